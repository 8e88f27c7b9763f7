"""Opens a run's agents for questions."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from emcom.core.game import OneShotGame
from emcom.core.turns import TurnGame
from emcom.errors import EmcomError, suggest
from emcom.machine import usable_cores
from emcom.metrics.analysis import Analysis
from emcom.probes.language.analysis import analyse_language
from emcom.probes.sample import Sample
from emcom.probes.talking.pair import PairProbe
from emcom.probes.talking.seat import Seat
from emcom.probes.talking.team import TeamProbe
from emcom.report.wording import listed
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.restore import load_agents

if TYPE_CHECKING:
    from emcom.api.run import Run

_OPTIONS = ("message_distance", "meaning_distance", "estimator", "permutations")


def agents_of(run: "Run", update: int | None) -> tuple[Evaluator, list[Agents]]:
    return Evaluator(run.experiment), load_agents(run.experiment, run.folder, update)[0]


def analyse(run: "Run", update: int | None, options: dict[str, Any]) -> list[Analysis | None]:
    for name in options:
        if name not in _OPTIONS:
            raise EmcomError(f"A run's analysis has no option '{name}'. {suggest(name, _OPTIONS)}")
    evaluator, everyone = agents_of(run, update)
    with ThreadPoolExecutor(usable_cores()) as workers:
        return list(
            workers.map(
                lambda agents: analyse_language(evaluator, agents, **options) if agents.finite else None,
                everyone,
            )
        )


def _one_seed(run: "Run", seed: int | None, update: int | None) -> tuple[Evaluator, Agents]:
    if seed is not None and seed not in run.seeds:
        raise EmcomError(f"{run.path} has no seed {seed!r}. Choose from {listed(run.seeds)}.")
    evaluator, everyone = agents_of(run, update)
    agents = everyone[0 if seed is None else run.seeds.index(seed)]
    if not agents.finite:
        raise EmcomError(f"Seed {agents.seed} diverged. Choose another seed, or weights kept before it did.")
    return evaluator, agents


def open_seat(run: "Run", seat: int | str | None, seed: int | None, update: int | None) -> Seat:
    if not isinstance(run.experiment.game, TurnGame):
        raise EmcomError("Only a game of turns has seats to take, such as a dialogue or Hanabi. Leave out --seat.")
    return Seat(*_one_seed(run, seed, update), seat)


def open_probe(run: "Run", seed: int | None, update: int | None, pair: Any) -> PairProbe | TeamProbe:
    evaluator, agents = _one_seed(run, seed, update)
    counts = run.experiment.settings.agent.speakers, run.experiment.settings.agent.listeners
    if pair is not None and tuple(pair) not in set(np.ndindex(counts)):
        raise EmcomError(f"The pair is a speaker from 0 to {counts[0] - 1} and a listener from 0 to {counts[1] - 1}.")
    sample = Sample(evaluator, agents._replace(meeting=pair))
    require_channel(run, sample.evaluator)
    return PairProbe(sample) if isinstance(sample.game, OneShotGame) else TeamProbe(sample)


def require_channel(run: "Run", evaluator: Evaluator) -> None:
    if not evaluator.channel.connected:
        raise EmcomError(f"The agents in {run.path} have no channel, so no messages. Train with one.")
