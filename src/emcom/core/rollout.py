"""Runs a game's rules, with no agents or channel."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from emcom.core.game import Game, OneShotGame, Policy, SteppedGame


def advance(
    game: SteppedGame, state: PyTree, running: Bool[Array, ""], actions: Array, key: PRNGKeyArray
) -> tuple[PyTree, Float[Array, " agents"], Bool[Array, ""]]:
    """One step, after which an ended episode stands still and pays nothing."""
    after, rewards, done = game.step(state, actions, key)
    rewards = jnp.where(running & game.present(state), rewards, 0.0)
    if done is False:
        return after, rewards, running
    after = jax.tree.map(lambda new, old: jnp.where(running, new, old), after, state)
    return after, rewards, running & ~jnp.asarray(done)


def play_scripted(game: Game, policy: Policy, key: PRNGKeyArray) -> dict[str, Array]:
    """The game's measures of one episode under a scripted policy."""
    start_key, key = jax.random.split(key)
    if isinstance(game, OneShotGame):
        round = game.draw(start_key)
        return game.measure(round, policy(round, key))
    assert isinstance(game, SteppedGame)
    keys = jax.random.split(key, (game.steps, 2))
    return play_policy(game, policy, start_key, keys[:, 1], keys[:, 0])


def play_policy(
    game: SteppedGame, policy: Policy, reset_key: PRNGKeyArray, step_keys: PRNGKeyArray, policy_keys: PRNGKeyArray
) -> dict[str, Array]:
    """The measures of a stepped episode whose luck is given: a key for the start, and two for each step."""

    def step(carry: Any, keys: tuple[PRNGKeyArray, PRNGKeyArray]) -> tuple[Any, Array]:
        state, running = carry
        state, rewards, running = advance(game, state, running, policy(state, keys[0]), keys[1])
        return (state, running), rewards

    (state, _), rewards = jax.lax.scan(step, (game.reset(reset_key), jnp.asarray(True)), (policy_keys, step_keys))
    return measure_episode(game, state, rewards.sum(0))


def measure_episode(
    game: SteppedGame,
    state: PyTree,
    returns: Float[Array, " agents"],
    prices: Float[Array, " agents"] | float = 0.0,
) -> dict[str, Array]:
    """The game's own measures, and the mean `return` after paying for messages."""
    # Where agents come and go, a seat that is empty at the end has still earned something.
    counted = game.present(state) if game.newcomers(state) is None else None
    return game.measure(state, returns) | {"return": jnp.mean(returns - prices, where=counted)}
