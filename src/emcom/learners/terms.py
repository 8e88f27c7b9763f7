"""Pieces of losses. Arrays lead with batch, steps and agents."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from emcom.channels.channel import Channel
from emcom.core.types import Number
from emcom.play.arena import Trace

PerTurn = Float[Array, "batch steps agents"]
_CONCENTRATION = 1.0


def per_episode(values: Float[Array, "batch steps agents ..."]) -> Float[Array, ""]:
    """The sum over an episode's steps, as a mean over the batch and the agents."""
    return values.sum() / (values.shape[0] * values.shape[2])


def per_turn(values: Float[Array, "batch steps agents ..."]) -> PerTurn:
    return values.reshape(*values.shape[:3], -1).sum(-1)


def picked(values: Float[Array, "*slots choices"], choices: Int[Array, "*slots"]) -> Float[Array, "*slots"]:
    # A masked sum: the gradient of a gather is a scatter, which is slow.
    return jnp.where(jax.nn.one_hot(choices, values.shape[-1], dtype=bool), values, 0).sum(-1)


def categorical(
    logits: Float[Array, "*slots choices"], choices: Int[Array, "*slots"]
) -> tuple[Float[Array, "*slots"], Float[Array, "*slots"]]:
    """The log probability of each choice, and the entropy that it was drawn with."""
    # As a plain matrix, since XLA's reductions over many short axes take twice as long.
    logs = jax.nn.log_softmax(logits.reshape(-1, logits.shape[-1]))
    return picked(logs, choices.ravel()).reshape(choices.shape), -(jnp.exp(logs) * logs).sum(1).reshape(choices.shape)


def message_policy(trace: Trace) -> tuple[PerTurn, PerTurn]:
    """Each message's log probability and its mean entropy a symbol, up to and including the end symbol."""
    log_probability, entropy = categorical(trace.speech.logits, trace.speech.choices)
    symbols = jnp.maximum(trace.emitted.sum(-1), 1)
    return log_probability.sum(-1, where=trace.emitted), entropy.sum(-1, where=trace.emitted) / symbols


def lambda_returns(
    rewards: PerTurn,
    values: PerTurn,
    active: Bool[Array, "batch steps agents"],
    discount: Number,
    trace: Number,
    endless: bool = False,
    waits: Bool[Array, "batch steps agents"] | None = None,
) -> PerTurn:
    """Each step's reward, plus a blend of the next step's estimated value and its return.

    In an `endless` game the last step's return is taken to be its value, so that step teaches nothing.
    An agent that `waits` has no value on that step, which passes the return on.
    """
    if endless:
        rewards = rewards.at[:, -1].set(values[:, -1])

    def back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, alive, waiting = step
        returns, share = reward + discount * later, trace if waiting is None else jnp.where(waiting, 1.0, trace)
        return jnp.where(alive, (1 - share) * value + share * returns, 0.0), returns

    by_step = jax.tree.map(lambda array: array.swapaxes(0, 1), jax.lax.stop_gradient((rewards, values, active, waits)))
    return jax.lax.scan(back, jnp.zeros_like(rewards[:, 0]), by_step, reverse=True)[1].swapaxes(0, 1)


def staying(trace: Trace) -> Bool[Array, "batch steps agents"]:
    """Who is active, and is the agent that had the seat a step before. No return reaches back past a newcomer."""
    return trace.episode.active if trace.newcomers is None else trace.episode.active & ~trace.newcomers


def thinking(trace: Trace) -> Bool[Array, "batch steps agents"]:
    return trace.episode.active if trace.waits is None else trace.episode.active & ~trace.waits


def standardised(advantages: PerTurn, counted: Bool[Array, "batch steps agents"]) -> PerTurn:
    """Centred on each step's mean over the batch, and scaled to a deviation of one."""
    mean = advantages.sum(0, where=counted, keepdims=True) / jnp.maximum(counted.sum(0, keepdims=True), 1)
    centred = jnp.where(counted, advantages - mean, 0.0)
    return centred / (jnp.sqrt(jnp.square(centred).sum() / jnp.maximum(counted.sum(), 1)) + 1e-3)


def reinforce_messages(trace: Trace, rewards: PerTurn) -> Float[Array, ""]:
    """REINFORCE on messages alone, for learners that train actions in some other way."""
    returns = jax.lax.cumsum(jax.lax.stop_gradient(rewards), axis=1, reverse=True)
    return -per_episode(standardised(returns, trace.episode.spoke) * message_policy(trace)[0])


def hinge(scores: Float[Array, "*slots choices"], targets: Int[Array, "*slots"]) -> Float[Array, "*slots"]:
    """By how much the wrong choices, in sum, fail to trail the right one by a margin of one."""
    return jax.nn.relu(1 + scores - picked(scores, targets)[..., None]).sum(-1) - 1


def divergence_from(prior: Float[Array, "before after"], trace: Trace) -> PerTurn:
    """The Kullback-Leibler divergence of each message's choices from a bigram model's, summed over its symbols."""
    said, words = trace.speech.weights[..., :-1, :], len(prior) - 1
    before = jnp.concatenate([said[..., :words], said[..., words:].sum(-1, keepdims=True)], -1) @ prior
    expected = jnp.concatenate([jnp.broadcast_to(prior[0], (*said.shape[:3], 1, words + 1)), before], -2)
    own = jax.nn.log_softmax(trace.speech.logits)
    chances = jnp.exp(own)
    cross = (chances[..., :words] * expected[..., :-1]).sum(-1) + chances[..., words:].sum(-1) * expected[..., -1]
    return jnp.sum((chances * own).sum(-1) - cross, -1, where=trace.emitted)


def dirichlet_reward(counts: Float[Array, " vocab"]) -> Float[Array, ""]:
    """The mean log likelihood of a symbol under a Dirichlet process. It is highest when few are in use."""
    counts += 1e-6
    return jnp.sum(counts * jnp.log(counts / jnp.maximum(_CONCENTRATION + counts.sum() - 1, 1e-6))) / counts.sum()


def vocabulary_reward(trace: Trace, channel: Channel) -> Float[Array, ""]:
    """That reward on expected counts of the real symbols, pooled over agents, steps and the batch."""
    chances = jax.nn.softmax(trace.speech.logits)[..., -channel.signal.width :]
    return dirichlet_reward(jnp.sum(chances, (0, 1, 2, 3), where=trace.emitted[..., None]))
