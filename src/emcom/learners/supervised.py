"""Learning a stepped game's actions from its oracle, while the messages must still be invented."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Greedy, Sampler
from emcom.learners.learner import Descending, Learned, Play
from emcom.learners.terms import categorical, per_episode, per_turn, reinforce_messages
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class Supervised(Descending):
    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return Greedy()

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        def loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            trace = play(team, Script())
            assert trace.advice is not None
            gains = jnp.where(trace.episode.active, per_turn(categorical(trace.outputs, trace.advice)[0]), 0.0)
            value = -per_episode(gains)
            if channel.credit == "reinforce":
                value += reinforce_messages(trace, gains.mean(2, keepdims=True) - trace.prices)
            return value, trace

        return self.descent.step(learned, channel, loss)[0]
