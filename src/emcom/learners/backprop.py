"""Backpropagation through a differentiable world or loss."""

from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Gaussian, Greedy, Sampler
from emcom.core.types import Number
from emcom.learners.learner import Descending, Learned, Play
from emcom.learners.terms import hinge, per_episode, per_turn, reinforce_messages
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class Backprop(Descending):
    action_noise: Number | None
    loss: str

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return Greedy() if self.action_noise is None else Gaussian(self.action_noise)

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        def loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            trace = play(team, Script())
            gains = trace.gains
            if self.loss == "hinge":
                gains = -per_turn(hinge(trace.outputs, trace.states.target[:, None, None]))
            value = -per_episode(gains)
            if channel.credit == "reinforce":
                value += reinforce_messages(trace, gains - trace.prices)
            return value, trace

        return self.descent.step(learned, channel, loss)[0]
