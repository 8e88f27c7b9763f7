"""Holds every seed's state on the device, and advances it."""

from concurrent.futures import Executor
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from emcom.training.checkpoint import TEAM, fill
from emcom.training.compiling import as_inputs, seed_key
from emcom.training.experiment import Experiment
from emcom.training.programs import Seeds, start_learning, train_chunk
from emcom.training.tracing import arrays_of, lower


def fresh_seeds(experiment: Experiment, seeds: list[int], weights: dict[str, np.ndarray] | None = None) -> Seeds:
    """`weights` are those to start from, with a row for each seed."""
    learner, teams = as_inputs(experiment.learner), [experiment.new_team(seed) for seed in seeds]
    if weights:
        teams = [fill(team, rows(weights, row), TEAM) for row, team in enumerate(teams)]
    learned = [jax.device_get(start_learning(learner, team)) for team in teams]
    keys: Any = np.stack([seed_key(seed) for seed in seeds])
    return Seeds(jax.tree.map(lambda *arrays: np.stack(arrays), *learned), keys)


class Trainer:
    """Seeds advance in groups, and a group is one vectorised call.

    An accelerator takes all seeds as one group. A CPU is faster with a seed to each core, and then one compiled
    program serves any number of seeds.
    """

    def __init__(self, experiment: Experiment, seeds: Seeds, *, vectorise: bool | None = None) -> None:
        self.fixed = (experiment.inputs, as_inputs(experiment.learner), experiment.settings.train.batch)
        together = jax.default_backend() != "cpu" if vectorise is None else vectorise
        groups = [seeds] if together else [rows(seeds, slice(row, row + 1)) for row in range(len(seeds.key))]
        self.groups = jax.device_put(groups)
        arguments = (*self.fixed, self.groups[0], *_bounds(0, 0))
        self.lowered = lower(train_chunk, arguments, keep=experiment.is_built_in)

    def compile(self) -> None:
        self.program = self.lowered.compile()

    def advance(self, first: int, last: int, workers: Executor) -> None:
        def run(group: Seeds) -> Seeds:
            arrays = self.program(*arrays_of((self.fixed, group, _bounds(first, last))))
            return jax.tree.unflatten(jax.tree.structure(group), jax.block_until_ready(arrays))

        self.groups = list(workers.map(run, self.groups))

    def on_host(self) -> Seeds:
        return jax.tree.map(lambda *arrays: np.concatenate(arrays), *jax.device_get(self.groups))


def rows(tree: PyTree, which: int | slice) -> PyTree:
    return jax.tree.map(lambda array: array[which], tree)


def _bounds(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(first, np.int32), np.asarray(last, np.int32)
