"""Policy gradient: REINFORCE with a learned baseline, and PPO when a batch is used more than once."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Gaussian, Sampler, Softmax
from emcom.core.types import Number
from emcom.learners.learner import Descending, Learned, Play, replay_of
from emcom.learners.terms import (
    PerTurn,
    categorical,
    lambda_returns,
    message_policy,
    per_episode,
    per_turn,
    standardised,
    staying,
)
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class PolicyGradient(Descending):
    action_entropy: Number
    discount: Number
    trace: Number
    value_weight: Number
    epochs: int
    ratio_clip: Number
    action_noise: Number | None
    endless: bool

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return Softmax() if self.action_noise is None else Gaussian(self.action_noise)

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        def first_loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            # Real actions would carry a gradient through the world, so they are played first and then imposed.
            script = Script() if self.action_noise is None else replay_of(play(team, Script()), channel)
            trace = play(team, script)
            return self._loss(trace, jax.lax.stop_gradient(trace), channel), trace

        learned, played = self.descent.step(learned, channel, first_loss)

        def later_loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            trace = play(team, replay_of(played, channel))
            return self._loss(trace, played, channel), trace

        if self.epochs == 1:
            return learned
        return jax.lax.fori_loop(
            1, self.epochs, lambda _, learned: self.descent.step(learned, channel, later_loss)[0], learned
        )

    def _loss(self, trace: Trace, played: Trace, channel: Channel) -> Float[Array, ""]:
        active = played.episode.active
        returns = lambda_returns(
            played.episode.rewards, played.values, staying(played), self.discount, self.trace, self.endless
        )
        advantages = standardised(returns - played.values, active)
        log_probability, entropy = self._policy(trace, channel)
        if self.epochs == 1:
            gain = advantages * log_probability
        else:
            ratio = jnp.exp(log_probability - self._policy(played, channel)[0])
            clipped = jnp.clip(ratio, 1 - self.ratio_clip, 1 + self.ratio_clip)
            gain = jnp.minimum(advantages * ratio, advantages * clipped)
        loss = self.value_weight * jnp.square(trace.values - returns) - gain - self.action_entropy * entropy
        return per_episode(jnp.where(active, loss, 0.0))

    def _policy(self, trace: Trace, channel: Channel) -> tuple[PerTurn, PerTurn]:
        """The log probability of all that was sampled on each turn, and the entropy of the action."""
        if self.action_noise is None:
            log_probability, entropy = map(per_turn, categorical(trace.outputs, trace.episode.actions))
        else:
            log_probability = -0.5 * per_turn(jnp.square((trace.episode.actions - trace.outputs) / self.action_noise))
            entropy = jnp.zeros_like(log_probability)
        if channel.credit == "reinforce":
            log_probability += message_policy(trace)[0]
        return log_probability, entropy
