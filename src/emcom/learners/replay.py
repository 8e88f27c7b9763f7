"""Experience replay. A key and the choices made repeat an episode exactly, so nothing else is kept."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from emcom.core.trees import take
from emcom.play.arena import Script


class Memory(NamedTuple):
    keys: UInt32[Array, "episodes words"]
    script: Script


class Replay(eqx.Module):
    capacity: int
    actions: tuple[int, ...]
    """The shapes of an episode's."""
    choices: tuple[int, ...] | None
    key_words: int = 2

    def start(self) -> Memory:
        def blank(shape: Any) -> Any:
            return shape and jnp.zeros((self.capacity, *shape), jnp.int32)

        keys = jnp.zeros((self.capacity, self.key_words), jnp.uint32)
        return Memory(keys, Script(blank(self.actions), blank(self.choices)))

    def exchange(
        self, memory: Memory, keys: PRNGKeyArray, script: Script, number: Int[Array, ""]
    ) -> tuple[Memory, PRNGKeyArray, Script]:
        """Puts a batch in place of the oldest, and draws as many episodes from all that are kept."""
        batch = len(keys)
        batches = self.capacity // batch
        memory = jax.tree.map(
            lambda kept, new: jax.lax.dynamic_update_slice_in_dim(kept, new, number % batches * batch, 0),
            memory,
            Memory(jax.random.key_data(keys), script),
        )
        rows = jax.random.randint(jax.random.fold_in(keys[0], 7), (batch,), 0, jnp.minimum(number + 1, batches) * batch)
        drawn = take(memory, rows)
        return memory, jax.random.wrap_key_data(drawn.keys, impl=jax.random.key_impl(keys)), drawn.script
