"""The whole table of game, estimator and learner."""

import itertools

import equinox as eqx
import jax
import numpy as np
import pytest

import emcom
from emcom.settings.resolve import resolve
from emcom.training.compiling import as_inputs
from emcom.training.experiment import Experiment
from emcom.training.programs import train_chunk
from emcom.training.trainer import fresh_seeds

QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}
GAMES = ("referential", "switch-dial", "grounded")
ESTIMATORS = ("reinforce", "gumbel", "gumbel+reinforce", "dru", "q", "direct")


@pytest.mark.parametrize(
    ("recipe", "estimator", "learner"), [*itertools.product(GAMES, ESTIMATORS, ("backprop", "pg", "td"))]
)
def test_every_combination_runs_or_is_refused_with_a_way_out(recipe, estimator, learner):
    changes = {
        "channel.estimator": estimator,
        "learner.kind": learner,
        "agent.hidden": 4,
        "channel.length": 1,
    }
    changes |= {"channel.signal": "vector"} if estimator == "direct" else {}
    impossible = (recipe, learner) in (("switch-dial", "backprop"), ("grounded", "td"))
    if impossible or (estimator == "q" and learner != "td"):
        with pytest.raises(emcom.EmcomError, match=r"[Uu]se "):
            Experiment.build(resolve(recipe, changes=changes).settings)
        return
    experiment = Experiment.build(resolve(recipe, changes=changes).settings)
    before = fresh_seeds(experiment, [0])
    inputs = (*as_inputs((experiment.arena, experiment.learner)), 16, before, np.asarray(0), np.asarray(3))
    after = eqx.filter_jit(train_chunk, compiler_options=QUICK_TO_COMPILE)(*inputs)
    assert all(np.isfinite(array).all() for array in jax.tree.leaves(after))
    # Adam's second moment is positive exactly where a gradient has arrived.
    reached = after.learned.optimiser.nu
    if recipe == "referential":
        speaking = reached.speaker.head.bias
    else:
        head = reached.head if recipe == "switch-dial" else reached.final_head
        speaking = head.bias[:, -1 - experiment.arena.channel.signal.choices : -1]
    assert speaking.any()
