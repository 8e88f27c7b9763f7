"""What every learner is, and the gradient step that they share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from emcom.agents.parts import Part, mixed
from emcom.agents.stepped.actor import Actor
from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Gaussian, Sampler, Softmax
from emcom.core.types import Number
from emcom.learners.terms import divergence_from, message_policy, per_episode, vocabulary_reward
from emcom.play.arena import Arena, Script, Trace
from emcom.play.batch import Team, play
from emcom.play.tacit import judge_again

_RULES = {"adam": optax.scale_by_adam(), "rmsprop": optax.scale_by_rms(decay=0.95)}


class Play(NamedTuple):
    """Plays this update's batch. Every call draws the same random numbers."""

    arena: Arena
    keys: PRNGKeyArray

    def __call__(self, team: Team, script: Script) -> Trace:
        return play(self.arena, team, script, self.keys)

    def key(self, purpose: int) -> PRNGKeyArray:
        """For what a learner itself draws in this update."""
        return jax.random.fold_in(self.keys[0], 2**31 + purpose)

    def again(self, team: Team, played: Trace) -> Trace:
        """The same episodes under other weights."""
        if isinstance(team, Actor):
            return judge_again(team, played)
        return self(team, replay_of(played, self.arena.channel))


class Learned(NamedTuple):
    team: Team
    optimiser: PyTree
    extra: PyTree = None
    """What a learner keeps between updates, such as a target network."""
    memory: PyTree = None
    """Episodes to replay."""


class Descent(eqx.Module):
    """The optimiser, and the auxiliary terms that any learner may add to its loss."""

    optimiser: str
    learning_rate: Number
    gradient_clip: Number
    weight_decay: Number
    entropy: Number
    prediction: Number
    vocabulary: Number | None
    kl: Number
    prior: Float[Array, "before after"] | None
    """A `CaptionModel`'s log chances."""
    commitment: Number
    losses: tuple[tuple[Callable[[Trace], Float[Array, ""]], Number], ...]
    """The user's own terms, with their weights."""
    frozen: tuple[Part, ...] = eqx.field(static=True)

    def start(self, team: Team) -> PyTree:
        return _RULES[self.optimiser].init(team)

    def step(
        self, learned: Learned, channel: Channel, loss: Callable[[Team], tuple[Float[Array, ""], Trace]]
    ) -> tuple[Learned, Trace]:
        def total(team: Team) -> tuple[Float[Array, ""], Trace]:
            value, trace = loss(team)
            return value + self._auxiliary(trace, channel), trace

        gradient, trace = jax.grad(total, has_aux=True)(learned.team)
        return self.apply(learned, gradient), trace

    def apply(self, learned: Learned, gradient: Team) -> Learned:
        if self.frozen:
            gradient = mixed(self.frozen, optax.tree.zeros_like(gradient), gradient, jnp.where)
        shrink = jnp.minimum(1.0, self.gradient_clip / (optax.tree.norm(gradient) + 1e-12))
        direction, optimiser = _RULES[self.optimiser].update(optax.tree.scale(shrink, gradient), learned.optimiser)
        direction = optax.tree.add_scale(direction, self.weight_decay, learned.team)
        team: Any = optax.tree.add_scale(learned.team, -self.learning_rate, direction)
        if self.frozen:
            team = mixed(self.frozen, learned.team, team, jnp.where)
        return learned._replace(team=team, optimiser=optimiser)

    def _auxiliary(self, trace: Trace, channel: Channel) -> Float[Array, ""]:
        # Where a gradient passes through messages, this is how their price is felt.
        loss = trace.prices.sum(1).mean()
        if isinstance(channel.sampler, Softmax | Gaussian):
            loss -= self.entropy * per_episode(message_policy(trace)[1])
        if trace.guess_error is not None:
            loss += self.prediction * trace.guess_error.mean()
        if trace.surprise is not None:
            loss += self.prediction * per_episode(trace.surprise)
        if self.vocabulary is not None:
            loss -= self.vocabulary * vocabulary_reward(trace, channel)
        if self.prior is not None:
            loss += self.kl * per_episode(divergence_from(self.prior, trace))
        if trace.speech.strain is not None:
            loss += self.commitment * trace.speech.strain.mean()
        return loss + sum(weight * term(trace) for term, weight in self.losses)


class Learner(eqx.Module):
    """Makes one update of a team from one batch of play."""

    @abstractmethod
    def start(self, team: Team) -> Learned: ...

    @abstractmethod
    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        """How actions are chosen in training."""

    @abstractmethod
    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned: ...


class Descending(Learner):
    """A learner that follows a gradient."""

    descent: Descent

    def start(self, team: Team) -> Learned:
        return Learned(team, self.descent.start(team))


class Wrapping(Learner):
    """Does something around another learner's updates."""

    learner: Learner

    def start(self, team: Team) -> Learned:
        return self.learner.start(team)

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        return self.learner.explorer(actions)


def replay_of(trace: Trace, channel: Channel) -> Script:
    """The script under which other weights face the same episodes. Messages learned by gradient are made anew."""
    choices = trace.speech.choices if channel.credit else None
    return jax.lax.stop_gradient(Script(trace.episode.actions, choices))
