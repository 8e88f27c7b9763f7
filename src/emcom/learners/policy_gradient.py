"""Policy gradient: REINFORCE with a learned baseline, and PPO when a batch is used more than once."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Gaussian, Sampler, Softmax
from emcom.core.trees import take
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
    thinking,
)
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class PolicyGradient(Descending):
    """REINFORCE with a learned baseline, or PPO."""

    action_entropy: Number
    discount: Number
    trace: Number
    value_weight: Number
    epochs: int
    minibatches: int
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

        steps, done = self.epochs * self.minibatches, int(self.minibatches == 1 and not play.arena.keeps_views)
        if done:
            learned, played = self.descent.step(learned, channel, first_loss)
        else:
            played = play(learned.team, Script())
        if done == steps:
            return learned
        parts = jax.tree.map(
            lambda array: array.reshape(self.minibatches, -1, *array.shape[1:]) if array.size else None,
            (play.keys, played._replace(states=None)),
        )

        def later_step(index: Int[Array, ""], learned: Learned) -> Learned:
            keys, part = take(parts, index % self.minibatches)

            def loss(team: Team) -> tuple[Float[Array, ""], Trace]:
                trace = play._replace(keys=keys).again(team, part)
                return self._loss(trace, part, channel), trace

            return self.descent.step(learned, channel, loss)[0]

        return jax.lax.fori_loop(done, steps, later_step, learned)

    def _loss(self, trace: Trace, played: Trace, channel: Channel) -> Float[Array, ""]:
        active, horizon = thinking(played), (self.discount, self.trace, self.endless, played.waits)
        returns = lambda_returns(played.episode.rewards, played.values, staying(played), *horizon)
        advantages = standardised(returns - played.values, active)
        log_probability, entropy = self._policy(trace, channel)
        if self.epochs == self.minibatches == 1:
            gain = advantages * log_probability
        else:
            ratio = jnp.exp(log_probability - self._policy(played, channel)[0])
            clipped = jnp.clip(ratio, 1 - self.ratio_clip, 1 + self.ratio_clip)
            gain = jnp.minimum(advantages * ratio, advantages * clipped)
        if trace.unplayed is not None:
            gain += advantages * trace.unplayed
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
