"""Grounds a speaker's symbols by teaching it the targets' names between games (Lazaridou et al., 2017)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.types import Number
from emcom.learners.learner import Descent, Learned, Play, Wrapping
from emcom.learners.terms import picked
from emcom.play.arena import Script
from emcom.play.batch import Team

_WEIGHT = 0.055
"""Light, so that the game still wins out where a name would not tell the candidates apart."""


class Naming(Wrapping):
    """Gives a share of another learner's updates to naming. Label n is symbol n + 1, as far as the symbols go."""

    descent: Descent
    share: Number

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        signal = channel.signal

        def loss(team: Team) -> Float[Array, ""]:
            trace = play(team, Script())
            first = jax.nn.log_softmax(trace.speech.logits[:, 0, 0, 0])
            return -_WEIGHT * picked(first, trace.states.label + signal.choices - signal.width).mean()

        return jax.lax.cond(
            jnp.floor((number + 1) * self.share) > jnp.floor(number * self.share),
            lambda: self.descent.apply(learned, jax.grad(loss)(learned.team)),
            lambda: self.learner.update(learned, play, channel, number),
        )
