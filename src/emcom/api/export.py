"""Writes a run's messages and curves in other tools' formats."""

import io
import json
import shlex
import shutil
import uuid
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from emcom.api.probing import agents_of, require_channel
from emcom.api.tensorboard import Log, check_logs
from emcom.core.game import SteppedGame
from emcom.core.turns import Questioning
from emcom.data.hanab_live import record_text
from emcom.data.tables import write_csv
from emcom.errors import EmcomError, suggest
from emcom.games.data_game import OneShotDataGame
from emcom.games.digits import DigitGame
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.records import to_record
from emcom.plurals import counted
from emcom.probes.messages import as_lists, spell
from emcom.probes.sample import Sample, episode_scores, take
from emcom.probes.utterances import Utterances, collect, object_columns
from emcom.report.wording import listed
from emcom.runs.files import plain, write_atomic, writing
from emcom.training.compiling import SCORING
from emcom.training.evaluator import BATCH, Agents, Evaluator, estimates

if TYPE_CHECKING:
    from emcom.api.run import Run

Contents = str | Mapping[str, str]
"""A file's text, or the text of each file in a folder."""

_NAVIGATION = ("grounded", "taxi", "traffic")
_RECORDED_GAMES = 20
_ABSOLUTE_BATCHES = 10
"""marl-eval asks for ten times the episodes of a point on the curves."""


class Export(NamedTuple):
    path: Path
    notes: list[str]
    """What was written, and how to read it."""


def export(run: "Run", out: str | Path, format: str, update: int | None, overwrite: bool) -> Export:
    if format == "tensorboard":
        return _tensorboard(run, out, update, overwrite)
    writers = {"csv": _csv, "elcc": _elcc, "marl-eval": _marl_eval, "hanab-live": _hanab_live}
    if format not in writers:
        raise EmcomError(f"There is no format '{format}'. {suggest(format, [*writers, 'tensorboard'])}")
    path = Path(out).expanduser()
    _check_free(run, path, format in ("elcc", "hanab-live"), overwrite)
    evaluator, everyone = agents_of(run, update)
    contents, notes = writers[format](run, evaluator, everyone, path)
    if isinstance(contents, str):
        write_atomic(path, contents)
    else:
        _write_folder(path, contents)
    if lost := [agents.seed for agents in everyone if not agents.finite]:
        notes.append(f"There are no values for the seeds that diverged: {listed(lost)}.")
    return Export(path, notes)


def _check_free(run: "Run", path: Path, is_folder: bool, overwrite: bool) -> None:
    with writing(path):
        if path.exists() and path.is_dir() != is_folder:
            found, wanted = ("file", "folder") if is_folder else ("folder", "file")
            raise EmcomError(f"{path} is a {found}, but this format is a {wanted}. Choose another --out.")
        if path.resolve() in run.folder.own_paths():
            raise EmcomError(f"{path} is part of the run. Choose another --out.")
        if not overwrite and path.exists() and (not is_folder or any(path.iterdir())):
            raise EmcomError(f"{path} already exists. Choose another --out, or add --overwrite.")


def _write_folder(path: Path, files: Mapping[str, str]) -> None:
    """A new folder appears whole. In an old one each file is replaced whole, and the others stay."""
    staged = path if path.exists() else path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        for name, text in files.items():
            write_atomic(staged / name, text)
        if staged != path:
            with writing(path):
                staged.rename(path)
    finally:
        if staged != path:
            shutil.rmtree(staged, ignore_errors=True)


def _speakers(run: "Run", evaluator: Evaluator, everyone: list[Agents]) -> list[Sample]:
    require_channel(run, evaluator)
    samples = [Sample(evaluator, agents) for agents in everyone if agents.finite]
    if not samples:
        raise EmcomError("Every seed diverged. Export weights that were kept before then, with --update.")
    return samples


def _csv(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    columns: dict[str, list[Any]] = {}
    samples = _speakers(run, evaluator, everyone)
    for sample in samples:
        rows = collect(sample, most_objects=None)
        for name, cells in _columns(rows, sample.agents).items():
            columns.setdefault(name, []).extend(cells)
    text = io.StringIO(newline="")
    write_csv(text, columns)
    notes = [f"{counted(len(columns['seed']), 'row')} at update {everyone[0].update:,}. {rows.note}"]
    if evaluator.channel.signal.discrete:
        options = " --group seed" * (len(samples) > 1) + " --complete" * rows.complete
        notes.append(f"Read it back with `emcom analyze {shlex.quote(str(path))} --eos none{options}`.")
    return text.getvalue(), notes


def _columns(rows: Utterances, agents: Agents) -> dict[str, Any]:
    game, objects = rows.experiment.game, rows.experiment.objects
    known = object_columns(objects, rows.items) if objects and rows.items is not None else {}
    names, held_out = game.meaning_names(), known.get("held_out", rows.held_out)
    meanings = rows.meanings if names else known.get("features")
    columns = {
        "seed": [agents.seed] * len(rows),
        "step": [agents.update] * len(rows),
        "episode": rows.episodes if isinstance(game, SteppedGame) else None,
        "time": rows.times,
        "speaker": rows.speakers,
        "row": rows.items,
        "name": known.get("names"),
        "label": known.get("labels"),
        "meaning": None if meanings is None else list(map(spell, meanings.tolist())),
        "message": list(map(spell, as_lists(rows.messages))),
        "outcome": rows.outcomes,
        "held_out": None if held_out is None else held_out.astype(int),
    }
    for (name, values), codes in zip(names.items(), rows.meanings.T, strict=False):
        columns[f"meaning:{name}"] = [values[code] for code in codes]
    return {name: cells for name, cells in columns.items() if cells is not None}


def _elcc(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    samples, game = _speakers(run, evaluator, everyone), run.experiment.game
    if not evaluator.channel.signal.discrete:
        raise EmcomError("ELCC holds whole numbers, and these agents send real ones. Use --format csv.")
    stepped, files, variants = isinstance(game, SteppedGame), {}, {}
    for sample in samples:
        if stepped:
            played = sample.episodes
            messages, scores = np.asarray(played.messages), episode_scores(played)
        else:
            rows = collect(sample, most_objects=None)
            messages, scores = rows.messages, rows.outcomes if rows.held_out is None else rows.outcomes[~rows.held_out]
        variant, score = f"seed-{sample.agents.seed}", np.nanmean(scores)
        variants[variant] = {"seed": sample.agents.seed, "update": sample.agents.update, **run.settings}
        lines = as_lists(messages.reshape(len(messages), -1))
        files[f"data/{variant}/corpus.jsonl"] = "".join(f"{line}\n" for line in lines)
        results = {"score": score} | ({"acc": 100 * score} if isinstance(game, OneShotDataGame) else {})
        files[f"data/{variant}/metadata.json"] = _json({"metrics": {"system": results}})
    agents = game.agents if isinstance(game, SteppedGame) else 2
    asks = isinstance(game, Questioning)
    kind, digits = run.settings["game"]["kind"], isinstance(game, DigitGame)
    system = {
        "game_type": "signaling" if not stepped else "navigation" if kind in _NAVIGATION else "conversation",
        "game_subtype": kind,
        "observation_type": "image" if run.experiment.sees_pictures or digits or asks else "vector",
        "observation_continuous": _sees_fractions(samples[0]),
        "data_source": "natural" if run.folder.info.get("data") or digits else "synthetic",
        "variants": variants,
        "seeding_available": True,
        "multi_step": stepped,
        "symmetric_agents": stepped and not asks,
        "multi_utterance": stepped,
        "more_than_2_agents": agents > 2,
    }
    origin = {"source": "emcom", "upstream_source": None, "paper": None}
    files["system.json"] = _json({"origin": origin, "system": system})
    line = "an episode, its utterances joined in order" if stepped else "a round"
    first = shlex.quote(str(path / "data" / next(iter(variants))))
    return files, [
        f"A corpus of {counted(len(lines), 'line')} for each seed. A line is {line}. ELCC keeps no meanings.",
        f"Read one back with `emcom analyze {first} --eos none`.",
    ]


def _sees_fractions(sample: Sample) -> bool:
    game, states = sample.game, sample.trace.states
    if isinstance(game, SteppedGame):
        views = jax.tree.leaves(jax.jit(lambda state: game.observe(state))(take(states, (0, 0))))
    else:
        views = [states.speaker_view]
    return any((np.asarray(view, float) % 1).any() for view in views)


def _marl_eval(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    game, settings, curves = run.experiment.game, run.settings, run.curves
    update, horizon = everyone[0].update, game.steps if isinstance(game, SteppedGame) else 1
    if not curves:
        raise EmcomError(f"{run.path} has no curves. Resume it to write them again.")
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
    return _json({"emcom": {settings["game"]["kind"].lower(): {algorithm: runs}}}), [
        f"Each step holds one value a metric: its mean over {BATCH:,} episodes. step_count is the episodes "
        f"trained on times {counted(horizon, 'step')}, the most that one can last.",
        f"absolute_metrics is the policy at update {update:,}, which may not be the best, "
        f"over {_ABSOLUTE_BATCHES * BATCH:,} fresh episodes.",
    ]


def _hanab_live(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    if not isinstance(game := run.experiment.game, Hanabi):
        raise EmcomError("Only games of Hanabi can be written for hanab.live. Choose another --format.")
    files = {}
    for agents in (agents for agents in everyone if agents.finite):
        trace = Sample(evaluator, agents).trace
        for row, turns in enumerate(trace.episode.steps_played[:_RECORDED_GAMES]):
            record = to_record(game, trace.states.deck[row, 0], trace.episode.actions[row, :turns].sum(1))
            files[f"seed-{agents.seed}-game-{row + 1}.json"] = record_text(record)
    if not files:
        raise EmcomError("Every seed diverged. Export weights that were kept before then, with --update.")
    return files, [f"The first {_RECORDED_GAMES} sampled games of each seed. `emcom replay FILE` plays one through."]


def _tensorboard(run: "Run", out: str | Path, update: int | None, overwrite: bool) -> Export:
    """Laid out as training's own logs are, so that several runs can share a folder."""
    path, curves = check_logs(out) / run.path.resolve().name, run.curves
    if update is not None:
        raise EmcomError("--update would have no effect: the logs hold the whole curves. Remove it.")
    if not curves:
        raise EmcomError(f"{run.path} has no curves. Resume it to write them again.")
    if path.resolve() == run.path.resolve():
        raise EmcomError(f"The logs would go into {path}, which is the run itself. Choose another --out.")
    _check_free(run, path, True, overwrite)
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


def _json(record: Any) -> str:
    return json.dumps(plain(record), indent=1) + "\n"
