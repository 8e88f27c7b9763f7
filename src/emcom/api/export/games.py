"""Games of Hanabi, for hanab.live."""

from pathlib import Path
from typing import TYPE_CHECKING

from emcom.api.export.files import Contents, finite_seeds
from emcom.data.hanab_live import record_text
from emcom.errors import EmcomError
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.records import to_record
from emcom.probes.sample import Sample
from emcom.training.evaluator import Agents, Evaluator

if TYPE_CHECKING:
    from emcom.api.run import Run

_RECORDED_GAMES = 20


def as_hanab_live(run: "Run", evaluator: Evaluator, everyone: list[Agents], path: Path) -> tuple[Contents, list[str]]:
    if not isinstance(game := run.experiment.game, Hanabi):
        raise EmcomError("Only games of Hanabi can be written for hanab.live. Choose another --format.")
    files = {}
    for agents in finite_seeds(everyone):
        trace = Sample(evaluator, agents).trace
        for row, turns in enumerate(trace.episode.steps_played[:_RECORDED_GAMES]):
            record = to_record(game, trace.states.deck[row, 0], trace.episode.actions[row, :turns].sum(1))
            files[f"seed-{agents.seed}-game-{row + 1}.json"] = record_text(record)
    return files, [f"The first {_RECORDED_GAMES} sampled games of each seed. `emcom replay FILE` plays one through."]
