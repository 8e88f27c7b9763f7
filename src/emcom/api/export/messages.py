"""What the agents say, as a table or as an ELCC corpus."""

import io
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from emcom.api.export.files import Contents, as_json, finite_seeds
from emcom.api.probing import require_channel
from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.core.turns import Questioning
from emcom.data.tables import write_csv
from emcom.errors import EmcomError
from emcom.games.data_game import OneShotDataGame
from emcom.games.digits import DigitGame
from emcom.plurals import counted
from emcom.probes.language.utterances import Utterances, collect, object_columns
from emcom.probes.messages import as_lists, spell
from emcom.probes.sample import Sample, episode_scores
from emcom.training.evaluator import Agents, Evaluator

if TYPE_CHECKING:
    from emcom.api.run import Run

_NAVIGATION = ("grounded", "taxi", "traffic")


def _speakers(run: "Run", evaluator: Evaluator, everyone: list[Agents]) -> list[Sample]:
    require_channel(run, evaluator)
    return [Sample(evaluator, agents) for agents in finite_seeds(everyone)]


def as_csv(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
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
        notes.append(f"Read it back with `emcom analyze {shlex.quote(str(path))} --eos none --symbols words{options}`.")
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


def as_elcc(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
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
        files[f"data/{variant}/metadata.json"] = as_json({"metrics": {"system": results}})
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
    files["system.json"] = as_json({"origin": origin, "system": system})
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
