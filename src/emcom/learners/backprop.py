"""Backpropagation through a differentiable world or loss."""

from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Gaussian, Greedy, Sampler
from emcom.core.types import Number
from emcom.learners.learner import Descent, Learned, Learner, Play
from emcom.learners.terms import per_episode, reinforce_messages
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class Backprop(Learner):
    descent: Descent
    action_noise: Number | None

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return Greedy() if self.action_noise is None else Gaussian(self.action_noise)

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        def loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            trace = play(team, Script())
            value = -per_episode(trace.gains)
            if channel.credit == "reinforce":
                value += reinforce_messages(trace, trace.gains - trace.prices)
            return value, trace

        return self.descent.step(learned, channel, loss)[0]
