"""What crosses into a compiled program, and the cache that keeps programs between commands."""

import os
from functools import cache
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import platformdirs
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from emcom.settings.numbers import Schedule
from emcom.training import cache_repair

Tree = TypeVar("Tree")

# Like threefry, and unlike rbg, it gives a seed the same numbers in any batch. It compiles to far less on a CPU.
KEY_KIND = "philox4x32"
TRAINING, CURVES, SCORING, SAMPLING = range(4)
"""Separate streams of a seed's randomness, so that no episode is both trained on and scored."""

_CACHE_BYTES = 2 * 2**30


def use_compile_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX has been given a folder already."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("emcom") / "compiled"
        try:
            # Whoever can write there can run code as this user.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    cache_repair.repair_on_warnings()
    _open_once(jax.config.values["jax_compilation_cache_dir"])


@cache
def _open_once(location: str) -> None:
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES" not in os.environ:
        # XLA's side cache for GPUs has no bound, and fails the compilation when it cannot be written.
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    if folder := cache_repair.cache_folder():
        cache_repair.prepare(folder)


def seed_key(seed: int) -> UInt32[np.ndarray, " 2"]:
    return np.array([0, seed], np.uint32)


def episode_keys(seed: UInt32[Array, " 2"], stream: Any, number: Any, count: int) -> PRNGKeyArray:
    """The keys of one batch. They depend on nothing that came before, so a resumed run repeats an unbroken one."""
    key = jax.random.wrap_key_data(seed, impl=KEY_KIND)
    return jax.random.split(jax.random.fold_in(jax.random.fold_in(key, stream), number), count)


class _Ramp(eqx.Module):
    points: Float[Array, " 3"]

    def at(self, update: Int[Array, ""]) -> Float[Array, ""]:
        start, end, over = self.points
        return start + (end - start) * jnp.minimum(update / over, 1.0)


def as_inputs(tree: Tree) -> Tree:
    """Makes arrays of real numbers and schedules, so that changing one compiles nothing anew."""

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, Schedule):
            return _Ramp(jax.device_put(np.array([leaf.start, leaf.end, leaf.over], np.float32)))
        if isinstance(leaf, float):
            return _Ramp(jax.device_put(np.array([leaf, leaf, 1], np.float32)))
        return jax.device_put(leaf) if eqx.is_array(leaf) else leaf

    return jax.tree.map(convert, tree)


def at_update(tree: Tree, update: Int[Array, ""]) -> Tree:
    """Gives every number of `as_inputs` its value at this update."""

    def is_ramp(node: Any) -> bool:
        return isinstance(node, _Ramp)

    return jax.tree.map(lambda node: node.at(update) if is_ramp(node) else node, tree, is_leaf=is_ramp)
