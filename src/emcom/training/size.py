"""Refuses a run that cannot fit in memory, before anything is written."""

import math

import equinox as eqx
import jax

from emcom.agents.stepped.agent import Sizes
from emcom.core.check import key_shape
from emcom.core.turns import TacitGame
from emcom.errors import EmcomError
from emcom.games.pictures.rules import Lineup
from emcom.machine import usable_cores, usable_memory
from emcom.settings.relevance import is_on
from emcom.training.compiling import use_compile_cache
from emcom.training.evaluator import BATCH, Agents, Evaluator
from emcom.training.experiment import Experiment
from emcom.training.programs import EVALUATED_AT_ONCE
from emcom.training.trainer import Trainer, fresh_seeds

WHAT_TO_LOWER = "Lower train.batch, agent.hidden, the number of seeds, or the size of the game or of a message."

_BYTES, _WORST_UNDERESTIMATE = 4, 20
_COPIES_OF_A_WEIGHT = 6
"""The weight and two moments, before and after a chunk."""
_ARRAYS_A_LAYER = 4
_PIXELS_A_PATCH = 48


def least_bytes(experiment: Experiment, seeds: int, at_once: int) -> int:
    """A low estimate: the weights with their optimiser state, and what one batch must keep."""
    agent, signal, needs = experiment.settings.agent, experiment.arena.channel.signal, experiment.needs
    message, seen = signal.length * signal.choices, 0
    if isinstance(needs, Sizes):
        turns = needs.steps * needs.agents
        layers = needs.agents + len(needs.view.entities) if agent.kind == "modular" else agent.layers
        features = needs.features
    else:
        # Rounds that share their candidates add one each.
        shown = 0 if needs.candidates is None else 1 if isinstance(experiment.game, Lineup) else len(needs.candidates)
        turns, layers = 1, 2 * signal.turns[0] + shown // _ARRAYS_A_LAYER
        features, seen = needs.speaker_view.size, (1 + shown) * needs.speaker_view.size
        if experiment.sees_pictures:
            features, seen = agent.filters, seen * (1 + agent.filters // _PIXELS_A_PATCH)
    weights = agent.hidden * (4 * agent.hidden + features + signal.choices)
    weights *= (agent.speakers + agent.listeners) // 2
    recorded = turns * (3 * message + math.prod(experiment.game.actions.shape)) + seen
    kept = recorded + turns * layers * agent.hidden * _ARRAYS_A_LAYER
    batches = max(at_once * experiment.settings.train.batch * kept, BATCH * recorded)
    batches += (
        max(at_once * experiment.settings.train.batch, EVALUATED_AT_ONCE) * _suppositions(experiment) * agent.hidden
    )
    if isinstance(needs, Sizes) and is_on(experiment.settings, "learner.replay"):
        batches += 2 * seeds * experiment.settings.learner.replay * turns
    return int(_BYTES * (_COPIES_OF_A_WEIGHT * seeds * weights + batches))


def _suppositions(experiment: Experiment) -> int:
    """The views that a Bayesian decoder tries on each move."""
    if not (isinstance(experiment.game, TacitGame) and experiment.settings.agent.decoder == "bayesian"):
        return 0
    possible = eqx.filter_eval_shape(
        lambda game, key: game.suppose(game.reset(key), key)[1], experiment.game, key_shape()
    )
    return possible.size


def compiled_bytes(experiment: Experiment, seeds: int) -> int:
    """What the compiler sets aside for training and for evaluation, which run side by side."""
    on_cpu = jax.default_backend() == "cpu"
    trainer = Trainer(experiment, fresh_seeds(experiment, list(range(1 if on_cpu else seeds))))
    trainer.compile()
    programs = trainer.programs[0], Evaluator(experiment).program(Agents(experiment.new_team(0), 0, 0))
    training, evaluation = (
        memory.temp_size_in_bytes + memory.output_size_in_bytes if (memory := program.memory_analysis()) else 0
        for program in programs
    )
    copies = min(seeds, usable_cores())
    return max(training * (copies if on_cpu else 1) + evaluation, evaluation * copies)


def check_size(experiment: Experiment, seeds: int, *, may_compile: bool = False) -> None:
    """With `may_compile`, a run whose estimate comes anywhere near the limit is compiled to make sure."""
    device = jax.devices()[0]
    own_limit = (device.memory_stats() or {}).get("bytes_limit")
    limit = own_limit or usable_memory()
    needed = least_bytes(experiment, seeds, seeds if own_limit else min(seeds, usable_cores()))
    if may_compile and needed <= limit < _WORST_UNDERESTIMATE * needed:
        use_compile_cache()
        needed = compiled_bytes(experiment, seeds)
    if needed > limit:
        raise EmcomError(
            f"This run needs at least {needed / 1e9:,.1f} GB, and the {device.device_kind} has {limit / 1e9:,.1f} GB. "
            f"{WHAT_TO_LOWER}"
        )
