"""Makes one of JaxMARL's environments, and reads what its agents can do."""

import hashlib
import inspect
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from emcom.core.game import Continuous, Discrete
from emcom.errors import EmcomError, suggest


@dataclass(frozen=True)
class Environment:
    name: str
    options: str
    """As JSON."""
    source: str
    """A hash of JaxMARL's. Traced programs are cached under this record's `repr`, and must not outlive an edit."""
    rules: Any = field(repr=False)
    actions: Discrete | Continuous = field(repr=False)
    """Wide enough for every agent."""
    features: tuple[int, ...] = field(repr=False)
    """How many numbers each agent observes."""
    available: Callable[[Any], Any] | None = field(repr=False)
    """From a state to each agent's legal actions, where some are not."""


@contextmanager
def broadcasting() -> Iterator[None]:
    """JaxMARL's rules mix arrays of different ranks, which JAX can be told to refuse."""
    with jax.numpy_rank_promotion("allow"):
        yield


@cache
@broadcasting()
def make_environment(name: str, options: str) -> Environment:
    """Cached, because JaxMARL's compiled methods belong to the instance."""
    try:
        with _streams_kept():
            import jaxmarl
    except ImportError as error:
        raise EmcomError(f"This game needs JaxMARL ({error}). Run: pip install jaxmarl") from None
    if name not in jaxmarl.registered_envs:
        raise EmcomError(f"JaxMARL has no environment '{name}'. {suggest(name, jaxmarl.registered_envs)}")
    arguments = _with_maps(name, json.loads(options))
    try:
        rules = jaxmarl.make(name, **arguments)
        if name.startswith("MPE_") and "max_steps" not in arguments:
            # A particle world would stop after its own 25 steps, and some take no argument to change that.
            rules.max_steps = np.iinfo(np.int32).max
        views, state = jax.eval_shape(lambda: rules.reset(jax.random.key(0)))
    except (AssertionError, AttributeError, ImportError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise EmcomError(
            f"JaxMARL cannot make {name} with {options}: {str(error).rstrip('.')}. Check game.options."
        ) from error
    files = sorted(Path(inspect.getfile(jaxmarl)).parent.rglob("*.py"))
    source = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    actions = _common_actions(name, [rules.action_space(agent) for agent in rules.agents])
    features = tuple(view.size for view in jax.eval_shape(lambda views: flat_views(views, rules.agents), views))
    available = _available(rules, state) if isinstance(actions, Discrete) else None
    return Environment(name, options, source, rules, actions, features, available)


def flat_views(views: PyTree, agents: list[Any]) -> list[Float[Array, " features"]]:
    """STORM numbers its agents, and stacks their observations where the others key them."""
    stacked = isinstance(agents[0], int) and not isinstance(views, tuple)
    each = (jax.tree.map(itemgetter(agent), views) if stacked else views[agent] for agent in agents)
    return [jnp.concatenate([jnp.ravel(part).astype(float) for part in jax.tree.leaves(view)]) for view in each]


def choice_counts(space: Any) -> list[int]:
    """For each part of a discrete action."""
    return np.asarray(space.num_categories).tolist() if space.shape else [int(space.n)]


@contextmanager
def _streams_kept() -> Iterator[None]:
    """Loading JaxMARL resets the standard streams, which would mute a notebook, and prints, which spoils `--json`."""
    names = ("stdout", "stderr", "__stdout__")
    usual = {name: vars(sys)[name] for name in names}
    vars(sys).update(stdout=io.StringIO(), __stdout__=io.StringIO())
    try:
        yield
    finally:
        vars(sys).update(usual)


def _with_maps(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Overcooked and SMAX take their maps as objects, which settings can only name."""
    maps: dict[str, Any]
    if name == "overcooked":
        from jaxmarl.environments.overcooked import overcooked_layouts

        option, maps = "layout", overcooked_layouts
    elif name.endswith("SMAX"):
        from jaxmarl.environments.smax.smax_env import MAP_NAME_TO_SCENARIO

        option, maps = "scenario", MAP_NAME_TO_SCENARIO
    else:
        return options
    if option not in options:
        return options
    if (chosen := str(options[option])) not in maps:
        raise EmcomError(f"{name} has no {option} '{chosen}'. {suggest(chosen, maps)}")
    return options | {option: maps[chosen]}


def _common_actions(name: str, spaces: list[Any]) -> Discrete | Continuous:
    # By name, since some environments use Gymnax's spaces and the others JaxMARL's own.
    kinds = {type(space).__name__ for space in spaces}
    if kinds == {"Box"}:
        return Continuous(max(int(np.prod(space.shape)) for space in spaces))
    if not kinds <= {"Discrete", "MultiDiscrete"}:
        raise EmcomError(
            f"{name} has actions of {' and '.join(sorted(kinds))}. Choose game.options under which all are discrete "
            "or all are continuous."
        )
    counts = [choice_counts(space) for space in spaces]
    return Discrete(max(map(max, counts)), None if kinds == {"Discrete"} else max(map(len, counts)))


def _available(rules: Any, state: Any) -> Callable[[Any], Any] | None:
    # Hanabi has its own name for the method, and most environments leave it unimplemented.
    method = getattr(rules, "get_legal_moves", rules.get_avail_actions)
    try:
        jax.eval_shape(method, state)
    except NotImplementedError:
        return None
    return method
