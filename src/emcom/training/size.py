"""Refuses a run that clearly cannot fit in memory, before anything is compiled."""

import math
import os

import jax

from emcom.agents.agent import Sizes
from emcom.cores import usable_cores
from emcom.errors import EmcomError
from emcom.games.pictures.rules import Lineup
from emcom.settings.relevance import is_on
from emcom.training.evaluator import BATCH
from emcom.training.experiment import Experiment

_BYTES = 4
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
    if isinstance(needs, Sizes) and is_on(experiment.settings, "learner.replay"):
        batches += 2 * seeds * experiment.settings.learner.replay * turns
    return int(_BYTES * (_COPIES_OF_A_WEIGHT * seeds * weights + batches))


def check_size(experiment: Experiment, seeds: int) -> None:
    device = jax.devices()[0]
    if limit := (device.memory_stats() or {}).get("bytes_limit"):
        at_once = seeds
    elif hasattr(os, "sysconf"):
        limit, at_once = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), min(seeds, usable_cores())
    else:
        return
    if (needed := least_bytes(experiment, seeds, at_once)) > limit:
        raise EmcomError(
            f"This run needs at least {needed / 1e9:,.0f} GB, and the {device.device_kind} has {limit / 1e9:,.0f} GB. "
            "Lower train.batch, agent.hidden, the number of seeds, or the size of the game or of a message."
        )
