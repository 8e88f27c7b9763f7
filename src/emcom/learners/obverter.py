"""The obverter technique: only the listener learns, and now and then the two change places."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PyTree

from emcom.agents.one_shot.obverter import Obverters
from emcom.channels.channel import Channel
from emcom.learners.backprop import Backprop
from emcom.learners.learner import Learned, Play


class Obverter(Backprop):
    swap_every: int

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        swaps = (number + 1) % self.swap_every == 0

        def settle(before: PyTree, after: PyTree) -> PyTree:
            if not isinstance(after, Obverters):
                return after
            # Momentum would move even a speaker that gets no gradient.
            speaker, listener = jax.tree.leaves(before.speaker), jax.tree.leaves(after.listener)
            seats = zip(speaker + listener, listener + speaker, strict=True)
            return jax.tree.unflatten(jax.tree.structure(after), [jnp.where(swaps, new, old) for old, new in seats])

        stepped = super().update(learned, play, channel, number)
        # The optimiser's moments have the team's form, so each agent's go with it.
        return jax.tree.map(settle, learned, stepped, is_leaf=lambda node: isinstance(node, Obverters))
