"""The curves, for marl-eval or TensorBoard."""

import shlex
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emcom.api.export.files import Contents, Export, as_json, check_free
from emcom.api.libraries.tensorboard import Log, check_logs
from emcom.core.game import SteppedGame
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.runs.files import writing
from emcom.training.compiling import SCORING
from emcom.training.evaluator import BATCH, Agents, Evaluator, estimates

if TYPE_CHECKING:
    from emcom.api.run import Run

_ABSOLUTE_BATCHES = 10
"""marl-eval asks for ten times the episodes of a point on the curves."""


def _require_curves(run: "Run", curves: Mapping[str, np.ndarray]) -> None:
    if not curves:
        raise EmcomError(f"{run.path} has no curves. Resume it to write them again.")


def as_marl_eval(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    game, settings, curves = run.experiment.game, run.settings, run.curves
    update, horizon = everyone[0].update, game.steps if isinstance(game, SteppedGame) else 1
    _require_curves(run, curves)
    runs = {}
    for agents in everyone:
        played = (evaluator.play(agents, SCORING, number) for number in range(_ABSOLUTE_BATCHES))
        final = estimates((trace.episode.measures for trace in played), game)
        # A one-shot game has no return but its score.
        sources = {"return": "score"} | {name: name for name in final if name in curves}
        points = np.flatnonzero((curves["seed"] == agents.seed) & (curves["update"] <= update))
        record = {
            f"step_{number}": {"step_count": int(curves["episodes"][point]) * horizon}
            | {name: [curves[source][point]] for name, source in sources.items()}
            for number, point in enumerate(points, 1)
        }
        record["absolute_metrics"] = {
            name: [final[source].mean if agents.finite else None] for name, source in sources.items()
        }
        runs[f"seed_{agents.seed}"] = record
    estimator = run.experiment.settings.channel.estimator if evaluator.channel.connected else "no-channel"
    algorithm = f"{settings['learner']['kind']}-{estimator}"
    return as_json({"emcom": {settings["game"]["kind"].lower(): {algorithm: runs}}}), [
        f"Each step holds one value a metric: its mean over {BATCH:,} episodes. step_count is the episodes "
        f"trained on times {counted(horizon, 'step')}, the most that one can last.",
        f"absolute_metrics is the policy at update {update:,}, which may not be the best, "
        f"over {_ABSOLUTE_BATCHES * BATCH:,} fresh episodes.",
    ]


def to_tensorboard(run: "Run", out: str | Path, update: int | None, overwrite: bool) -> Export:
    """Laid out as training's own logs are, so that several runs can share a folder."""
    path, curves = check_logs(out) / run.path.resolve().name, run.curves
    if update is not None:
        raise EmcomError("--update would have no effect: the logs hold the whole curves. Remove it.")
    _require_curves(run, curves)
    if path.resolve() == run.path.resolve():
        raise EmcomError(f"The logs would go into {path}, which is the run itself. Choose another --out.")
    check_free(run, path, True, overwrite)
    with writing(path):
        for old in path.glob("seed-*/events.out.tfevents.*"):
            old.unlink()
    metrics = {name: column for name, column in curves.items() if name not in ("seed", "update", "episodes")}
    for seed in run.seeds:
        with closing(Log(path, seed, 0)) as log:
            for row in np.flatnonzero(curves["seed"] == seed):
                point = {name: column[row] for name, column in metrics.items() if np.isfinite(column[row])}
                log.add(int(curves["update"][row]), point)
    return Export(path, [f"A log for each seed. View them with `tensorboard --logdir {shlex.quote(str(out))}`."])
