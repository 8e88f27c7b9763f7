"""Holds every seed's state on the device, and advances it."""

import threading
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import cycle
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PyTree

from emcom.core.trees import joined, stacked, take
from emcom.training.checkpoint import TEAM, fill
from emcom.training.compiling import as_inputs, seed_key
from emcom.training.experiment import Experiment
from emcom.training.programs import Seeds, start_learning, train_chunk
from emcom.training.tracing import arrays_of, lower

_TRACING = threading.Lock()
"""Arms that start together wait for one trace, and share it."""


def fresh_seeds(experiment: Experiment, seeds: list[int], weights: dict[str, np.ndarray] | None = None) -> Seeds:
    """`weights` are those to start from, with a row for each seed."""
    learner, teams = as_inputs(experiment.learner), [experiment.new_team(seed) for seed in seeds]
    if weights:
        weights = {name: array for name, array in weights.items() if name.startswith(TEAM)}
        teams = [fill(team, take(weights, row), TEAM) for row, team in enumerate(teams)]
    learned = [jax.device_get(start_learning(learner, team)) for team in teams]
    keys: Any = np.stack([seed_key(seed) for seed in seeds])
    return Seeds(stacked(learned), keys)


class Trainer:
    """Seeds advance in groups, and a group is one vectorised call.

    Each accelerator takes its share of the seeds as one group, with a program of its own. A CPU is faster with a
    seed to each core, and then one compiled program serves any number of seeds.
    """

    def __init__(self, experiment: Experiment, seeds: Seeds, *, vectorise: bool | None = None) -> None:
        fixed = (experiment.inputs, as_inputs(experiment.learner), experiment.settings.train.batch)
        count, together = len(seeds.key), jax.default_backend() != "cpu" if vectorise is None else vectorise
        devices = jax.local_devices()[:count] if together else []
        shares = np.array_split(np.arange(count), len(devices) or count)
        groups = [take(seeds, slice(share[0], share[-1] + 1)) for share in shares]
        if len(devices) > 1:
            self.groups = [jax.device_put(group, device) for group, device in zip(groups, devices, strict=True)]
            self.fixed = [_copied_to(device, fixed) for device in devices]
            arguments = [
                _shapes_on(device, (*fixed, group, *_bounds(0, 0)))
                for group, device in zip(groups, devices, strict=True)
            ]
        else:
            self.groups, self.fixed = jax.device_put(groups), [fixed]
            arguments = [(*fixed, self.groups[0], *_bounds(0, 0))]
        with _TRACING:
            self.lowered = [lower(train_chunk, each, keep=experiment.is_built_in) for each in arguments]

    def compile(self) -> None:
        self.programs = [lowered.compile() for lowered in self.lowered]

    def advance(self, first: int, last: int, workers: Executor) -> None:
        def run(group: Seeds, program: jax.stages.Compiled, fixed: Any) -> Seeds:
            arrays = program(*arrays_of((fixed, group, _bounds(first, last))))
            return jax.tree.unflatten(jax.tree.structure(group), jax.block_until_ready(arrays))

        # Devices must not wait for each other where they outnumber the cores.
        with ThreadPoolExecutor(len(self.programs)) if len(self.programs) > 1 else nullcontext(workers) as threads:
            self.groups = list(threads.map(run, self.groups, cycle(self.programs), cycle(self.fixed)))

    def on_host(self) -> Seeds:
        return joined(jax.device_get(self.groups))


def _copied_to(device: Any, tree: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: jax.device_put(leaf, device) if eqx.is_array(leaf) else leaf, tree)


def _shapes_on(device: Any, tree: PyTree) -> PyTree:
    """Lowering for these gives a program that runs on that device alone."""
    place = jax.sharding.SingleDeviceSharding(device)

    def shape(leaf: Any) -> Any:
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=place) if eqx.is_array(leaf) else leaf

    return jax.tree.map(shape, tree)


def _bounds(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(first, np.int32), np.asarray(last, np.int32)
