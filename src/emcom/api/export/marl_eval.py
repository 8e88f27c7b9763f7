"""The curves in marl-eval's JSON: environment, task, algorithm, run, step, metric."""

import hashlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from emcom.api.export.curves import required_curves
from emcom.api.export.files import Contents, as_json
from emcom.core.game import SteppedGame
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.report.wording import listed
from emcom.training.compiling import SCORING
from emcom.training.evaluator import BATCH, Agents, Evaluator, estimates

if TYPE_CHECKING:
    from emcom.api.run import Run

_ABSOLUTE_BATCHES = 10
"""marl-eval asks for ten times the episodes of a point on the curves."""


def as_marl_eval(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    game, curves, update = run.experiment.game, required_curves(run), everyone[0].update
    horizon, every = game.steps if isinstance(game, SteppedGame) else 1, run.experiment.settings.train.eval_every
    finals = [_final(evaluator, agents) for agents in everyone]
    # A one-shot game has no return but its score.
    sources = {"return": "score"} | {name: name for name in finals[0] if name in curves}
    # marl-eval spaces the points evenly, by the mean gap between their step counts, which starts from 0.
    updates = list(range(every, update + 1, every)) or [update]
    values = np.array([_values(curves, list(sources.values()), agents.seed, [0, *updates]) for agents in everyone])
    last = np.array([[final[source] for source in sources.values()] for final in finals])
    untrained, values = values[:, :1], np.concatenate([values[:, 1:], last[:, None]], axis=1)
    # marl-eval takes no gaps, and to drop a seed that diverged would flatter the method.
    is_lost = ~np.array([agents.finite for agents in everyone])[:, None] & ~np.isfinite(values[..., 0])
    values = np.where(is_lost[..., None], untrained, values)
    is_whole = np.isfinite(values).all(axis=(0, 1))
    if not is_whole[0]:
        raise EmcomError(f"The curves of {run.path} lack a return up to update {update:,}. Choose another --update.")

    steps: dict[str, Any] = {
        f"step_{number}": {"step_count": point * run.experiment.settings.train.batch * horizon}
        for number, point in enumerate(updates, 1)
    } | {"absolute_metrics": {}}
    runs = {
        f"seed_{agents.seed}": {
            step: start | {name: [value] for name, value, whole in zip(sources, point, is_whole, strict=True) if whole}
            for (step, start), point in zip(steps.items(), points, strict=True)
        }
        for agents, points in zip(everyone, values, strict=True)
    }
    task, algorithm = _names(run, evaluator, update)
    notes = [
        f"Each step holds one value a metric: its mean over {BATCH:,} episodes. step_count is the episodes "
        f"trained on times {counted(horizon, 'step')}, the most that one can last. The first step is update "
        f"{updates[0]:,}, which marl-eval draws at 0, and the last is update {updates[-1]:,}.",
        f"absolute_metrics is the policy at update {update:,}, which may not be the best, "
        f"over {_ABSOLUTE_BATCHES * BATCH:,} fresh episodes.",
        f"The task is {task}, and the algorithm {algorithm}. Each name ends in a hash of its settings.",
    ]
    if gaps := [name for name, whole in zip(sources, is_whole, strict=True) if not whole]:
        notes.append(f"Left out, since some points have no value: {listed(gaps)}.")
    if lost := [agents.seed for agents in everyone if not agents.finite]:
        notes.append(
            f"Seeds that diverged count as untrained from then on, with their values at update 0: {listed(lost)}."
        )
    return as_json({"emcom": {task: {algorithm: runs}}}), notes


def _final(evaluator: Evaluator, agents: Agents) -> dict[str, float]:
    played = (evaluator.play(agents, SCORING, number) for number in range(_ABSOLUTE_BATCHES))
    found = estimates((trace.episode.measures for trace in played), evaluator.experiment.game)
    return {name: estimate.mean if agents.finite else np.nan for name, estimate in found.items()}


def _values(
    curves: dict[str, np.ndarray], names: list[str], seed: int, updates: list[int]
) -> Float[np.ndarray, "updates names"]:
    rows = {curves["update"][row]: row for row in np.flatnonzero(curves["seed"] == seed)}
    return np.array([[curves[name][rows[at]] if at in rows else np.nan for name in names] for at in updates])


def _names(run: "Run", evaluator: Evaluator, update: int) -> tuple[str, str]:
    """marl-eval takes all runs under one task and algorithm for seeds, so any other setting must give another name."""
    method, data = dict(run.settings), run.folder.objects_path
    task = [method.pop("game"), method.pop("data", {}), data.exists() and hashlib.sha256(data.read_bytes()).hexdigest()]
    estimator = run.experiment.settings.channel.estimator if evaluator.channel.connected else "no-channel"
    algorithm = f"{method['agent']['kind']}-{method['learner']['kind']}-{estimator}"
    return _hashed(run.settings["game"]["kind"], task), _hashed(
        algorithm, [method, update, run.folder.info.get("code", {}).get("sha256")]
    )


def _hashed(name: str, settings: Any) -> str:
    """marl-eval lowers the case of names, and refuses commas in them."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    return f"{re.sub(r'[^a-z0-9_]+', '-', name.lower())}-{digest[:8]}"
