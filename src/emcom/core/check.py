"""Checks that a game keeps the contract that training relies on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal
from jaxtyping import Array, PRNGKeyArray, PyTree

from emcom.core.game import Continuous, Discrete, Game, OneShotGame, SteppedGame
from emcom.core.rollout import advance
from emcom.core.samplers import any_legal
from emcom.errors import EmcomError
from emcom.plugins.faults import fault_in_own_code

_EPISODES, _TRACES = 64, 4


def key_shape() -> Any:
    return jax.eval_shape(lambda: jax.random.key(0))


def check_game(game: Game) -> None:
    """Plays a batch of random episodes under jit and vmap. Raises an `EmcomError` that names the first fault."""
    check_shapes(game)
    play = _random_round if isinstance(game, OneShotGame) else _random_episode
    keys = jax.random.split(jax.random.key(0), _EPISODES)
    for promise, kept in eqx.filter_jit(jax.vmap(play, (None, 0)))(game, keys).items():
        _require(bool(np.all(kept)), game, f"in random play it is not always so that {promise}")


def check_shapes(game: Game) -> None:
    """The part of `check_game` that compiles nothing."""
    _require(isinstance(game, OneShotGame | SteppedGame), game, "it is neither a SteppedGame nor a OneShotGame")
    _require(
        isinstance(game.actions, Discrete | Continuous),
        game,
        "`actions` is no @property that gives a Discrete or a Continuous",
    )
    check: Callable[..., Any] = _round_shapes if isinstance(game, OneShotGame) else _step_shapes
    traced = jax.tree.map(lambda leaf: np.asarray(leaf, np.float32) if isinstance(leaf, float) else leaf, game)
    with explaining_faults(type(game).__name__):
        # A new function each time, so that JAX traces it again.
        programs = [eqx.filter_make_jaxpr(lambda *given: check(*given))(traced, key_shape())[0] for _ in range(_TRACES)]
    _require(
        len({*map(_constants, programs)}) == 1,
        game,
        "it draws random numbers that do not come from its `key`, so every episode would get the same. Use jax.random",
    )


def _constants(program: ClosedJaxpr) -> tuple[bytes, ...]:
    inputs = (value for step in program.eqns for value in step.invars)
    literals = [value.val for value in (*inputs, *program.jaxpr.outvars) if isinstance(value, Literal)]
    return tuple(np.asarray(value).tobytes() for value in (*literals, *program.consts) if not _is_key(value))


def _is_key(value: Any) -> bool:
    return isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


@contextmanager
def explaining_faults(part: str) -> Iterator[None]:
    """Turns what goes wrong in tracing the user's code into one message that names the line."""
    try:
        yield
    except EmcomError:
        raise
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise EmcomError(
            f"{part} uses a traced value (the state, an action or a real-valued setting) in a Python branch, a size "
            f"or a NumPy call. Use jnp.where and fixed shapes. {fault_in_own_code(error)}"
        ) from error
    except Exception as error:
        raise EmcomError(f"{part} fails with {fault_in_own_code(error)}") from error


def _require(holds: bool, game: Game, fault: str) -> None:
    if not holds:
        raise EmcomError(f"{type(game).__name__} cannot be played: {fault}.")


def _require_shape(game: Game, name: str, value: Any, shape: tuple[int, ...]) -> None:
    _require(jnp.shape(value) == shape, game, f"{name} has shape {jnp.shape(value)} and should have {shape}")


def _round_shapes(game: OneShotGame, key: PRNGKeyArray) -> PyTree:
    round, answers = game.draw(key), game.actions.shape
    _require(1 <= round.speaker_view.ndim <= 4, game, "speaker_view should be a vector, a picture or a stack")
    _require_shape(game, "the target", round.target, answers[:-1])
    _require_shape(game, "the meaning", round.meaning, (len(game.meaning_names()),))
    if round.candidates is not None:
        _require(round.candidates.ndim in (2, 4), game, "candidates should be a stack of vectors or of pictures")
        choices = (2 if round.is_yes_or_no else len(round.candidates),)
        _require(choices == answers, game, f"its candidates allow {choices[0]} answers, and `actions` has {answers}")
    _require_shape(game, "legal()", game.legal(), answers)
    _require_shape(game, "reward()", game.reward(round, round.target), ())
    _require("score" in game.measure(round, round.target), game, "measure() gives no score")
    return jax.tree.map(jnp.asarray, round)


def _step_shapes(game: SteppedGame, key: PRNGKeyArray) -> PyTree:
    _require(min(game.agents, game.steps) >= 1, game, "it needs at least one agent and one step")
    # As in play, even what starts as a constant is traced.
    state = jax.tree.map(lambda leaf: jax.lax.optimization_barrier(jnp.asarray(leaf)), game.reset(key))
    agents = game.agents
    for view in jax.tree.leaves(game.observe(state)):
        _require(view.shape[:1] == (agents,), game, f"observe() should lead with an axis of {agents} agents")
    _require_shape(game, "legal()", game.legal(state), (agents, *game.actions.shape))
    _require_shape(game, "present()", game.present(state), (agents,))
    _require_shape(game, "speaks()", game.speaks(state), (agents,))
    _require_shape(game, "hears()", game.hears(state), (agents, agents))
    _require_shape(game, "meaning()", game.meaning(state), (agents, len(game.meaning_names())))
    after, rewards, done = game.step(state, _random_actions(game, state, key), key)
    _require_shape(game, "step()'s reward", rewards, (agents,))
    _require_shape(game, "step()'s done", done, ())
    same_structure = len({jax.tree.structure(state), jax.tree.structure(after)}) == 1
    _require(same_structure, game, "step() returns a state of another structure than reset() does")
    for (path, old), new in zip(jax.tree.leaves_with_path(state), jax.tree.leaves(after), strict=True):
        was, now = (f"{jnp.result_type(array)}{list(jnp.shape(array))}" for array in (old, new))
        _require(was == now, game, f"step() changes state{jax.tree_util.keystr(path)} from {was} to {now}")
    _require("score" in game.measure(after, rewards), game, "measure() gives no score")
    return jax.tree.map(jnp.asarray, (after, rewards))


def _random_actions(game: SteppedGame, state: PyTree, key: PRNGKeyArray) -> Array:
    if isinstance(game.actions, Continuous):
        return 0.1 * jax.random.normal(key, (game.agents, game.actions.size))
    return any_legal(key, game.legal(state))


def _common_promises(game: Game, views: PyTree, legal: Array, meaning: Array) -> dict[str, Array]:
    counts = jnp.array([len(values) for values in game.meaning_names().values()], int)
    return {
        "observations are finite": jnp.array([jnp.isfinite(view).all() for view in jax.tree.leaves(views)]),
        "some action is legal": legal.any(-1),
        "meanings fit meaning_names()": (meaning >= 0) & (meaning < jnp.broadcast_to(counts, meaning.shape)),
    }


def _random_round(game: Any, key: PRNGKeyArray) -> dict[str, Array]:
    round, legal = game.draw(key), game.legal()
    reachable = (jax.nn.one_hot(round.target, legal.shape[-1], dtype=bool) & legal).any(-1)
    views = (round.speaker_view, round.candidates)
    return _common_promises(game, views, legal, round.meaning) | {"the target is a legal answer": reachable}


def _random_episode(game: Any, key: PRNGKeyArray) -> dict[str, Array]:
    def step(carry: Any, key: PRNGKeyArray) -> tuple[Any, dict[str, Array]]:
        state, running = carry
        after, rewards, still = advance(game, state, running, _random_actions(game, state, key), key)
        promises = _common_promises(game, game.observe(state), game.legal(state), game.meaning(state))
        # Networks still run after the end, so only their inputs must stay sound there.
        promises["meanings fit meaning_names()"] |= ~running
        for seat in range(game.agents if game.redrawn_for(state, 0, key) is not None else 0):
            views = [(game.observe(each), game.legal(each)) for each in (state, game.redrawn_for(state, seat, key))]
            alike = jax.tree.map(lambda one, other, seat=seat: (one[seat] == other[seat]).all(), *views)
            promises[f"agent {seat}'s observation and legal actions keep what redrawn_for() hides"] = (
                jnp.array(jax.tree.leaves(alike)).all() | ~running
            )
        return (after, still), promises | {"rewards are finite": jnp.isfinite(rewards)}

    return jax.lax.scan(step, (game.reset(key), jnp.asarray(True)), jax.random.split(key, game.steps))[1]
