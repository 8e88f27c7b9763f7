"""Trains a population, a pair at a time, so that an update costs the same however many there are."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from emcom.agents.one_shot.population import Population
from emcom.channels.channel import Channel
from emcom.learners.learner import Learned, Play, Wrapping


def _is_population(node: Any) -> bool:
    return isinstance(node, Population)


class Meetings(Wrapping):
    pairs: Int[Array, "pairs 2"]

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        speaker, listener = jnp.asarray(self.pairs)[jax.random.randint(play.key(0), (), 0, len(self.pairs))]

        def taken(node: Any) -> Any:
            return node.pair(speaker, listener) if _is_population(node) else node

        def returned(node: Any, after: Any) -> Any:
            return node.with_pair(after, speaker, listener) if _is_population(node) else after

        # The optimiser's moments have the team's form, so each member's go with it. Without the barrier XLA
        # reads the members where it writes them, and so has to copy the whole population.
        met = jax.lax.optimization_barrier(jax.tree.map(taken, learned, is_leaf=_is_population))
        after = jax.lax.optimization_barrier(self.learner.update(met, play, channel, number))
        return jax.tree.map(returned, learned, after, is_leaf=_is_population)
