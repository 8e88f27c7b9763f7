"""Tries the user's own agent, channel, losses and learner on shapes alone, before anything is written."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from emcom.core.check import explaining_faults
from emcom.errors import EmcomError
from emcom.training.compiling import as_inputs, seed_key
from emcom.training.experiment import Experiment
from emcom.training.programs import Seeds, train_chunk


def check_own_parts(experiment: Experiment) -> None:
    def one_update(arena: Any, learner: Any, team: Any) -> Seeds:
        seeds = jax.tree.map(lambda array: array[None], Seeds(learner.start(team), seed_key(0)))  # type: ignore[arg-type]
        bound: Any = np.int32(0)
        return train_chunk(arena, learner, experiment.settings.train.batch, seeds, bound, bound + 1)

    team = experiment.new_team(0)
    for path, leaf in jax.tree.leaves_with_path(team):
        if leaf.dtype.kind != "f":
            raise EmcomError(
                f"The agent's field {jax.tree_util.keystr(path)} holds no real numbers, so cannot be trained. "
                "Declare it with equinox.field(static=True)."
            )
    with explaining_faults("One of your own parts"):
        eqx.filter_eval_shape(one_update, experiment.inputs, as_inputs(experiment.learner), team)
