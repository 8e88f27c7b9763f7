"""Q-learning on whole episodes.

With replay it is DQN or DRQN, and without, DDRQN. With a noisy unit it is DIAL; with Q-values for messages, RIAL.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import ILLEGAL, EpsilonGreedy, Sampler
from emcom.core.types import Number
from emcom.learners.learner import Descending, Learned, Play, replay_of
from emcom.learners.replay import Replay
from emcom.learners.terms import lambda_returns, per_episode, picked, reinforce_messages, staying, thinking
from emcom.play.arena import Script, Trace
from emcom.play.batch import Team


class TemporalDifference(Descending):
    discount: Number
    trace: Number
    epsilon: Number
    target_every: int
    endless: bool
    replay: Replay | None

    def start(self, team: Team) -> Learned:
        target = team if self.target_every > 1 else None
        return Learned(team, self.descent.start(team), target, self.replay and self.replay.start())

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return EpsilonGreedy(self.epsilon)

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        script = Script()
        if self.replay:
            fresh = replay_of(play(learned.team, script), channel)
            memory, keys, script = self.replay.exchange(learned.memory, play.keys, fresh, number)
            learned, play = learned._replace(memory=memory), play._replace(keys=keys)

        def loss(team: Team) -> tuple[Float[Array, ""], Trace]:
            trace = play(team, script)
            judged = trace if learned.extra is None else play(learned.extra, replay_of(trace, channel))
            return self._loss(trace, jax.lax.stop_gradient(judged), channel), trace

        stepped, _ = self.descent.step(learned, channel, loss)
        if learned.extra is None:
            return stepped
        due = (number + 1) % self.target_every == 0
        target = jax.tree.map(lambda new, old: jnp.where(due, new, old), stepped.team, learned.extra)
        return stepped._replace(extra=target)

    def _loss(self, trace: Trace, judged: Trace, channel: Channel) -> Float[Array, ""]:
        episode = trace.episode
        by_part = (*episode.active.shape, -1)
        best = judged.outputs.max(-1).reshape(by_part).mean(-1)
        if channel.credit == "q":
            best_message = jnp.mean(judged.speech.logits.max(-1), -1, where=trace.emitted)
            best = jnp.where(episode.spoke, (best + best_message) / 2, best)
        horizon = self.discount, self.trace, self.endless, trace.waits
        targets = lambda_returns(episode.rewards, best, staying(trace), *horizon)[..., None]
        counted = (thinking(trace).at[:, -1].set(False) if self.endless else thinking(trace))[..., None]

        errors = picked(trace.outputs, episode.actions).reshape(by_part) - targets
        # With whole returns nothing reads the value of a turn without a choice, and its error is only noise.
        matters = (self.trace < 1) | ((trace.outputs > ILLEGAL).sum(-1) > 1).reshape(by_part)
        loss = per_episode(jnp.where(counted & matters, jnp.square(errors), 0.0))
        if channel.credit == "q":
            errors = picked(trace.speech.logits, trace.speech.choices) - targets
            loss += per_episode(jnp.where(trace.emitted & counted, jnp.square(errors), 0.0))
        if channel.credit == "reinforce":
            loss += reinforce_messages(trace, episode.rewards)
        return loss
