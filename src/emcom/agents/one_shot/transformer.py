"""A transformer's block, for speakers and listeners."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import Linear, normalised


class Block(eqx.Module):
    """Attention, then two layers, each added to its normalised input."""

    query: Linear
    memory: Linear
    """Gives a key and a value."""
    mix: Linear
    widen: Linear
    narrow: Linear
    heads: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, width: int, hidden: int, heads: int) -> None:
        self.query, self.memory = Linear(rng, width, width), Linear(rng, width, 2 * width)
        self.mix = Linear(rng, width, width, 0.5)
        self.widen, self.narrow = Linear(rng, width, hidden), Linear(rng, hidden, width, 0.5)
        self.heads = heads

    def remember(self, row: Float[Array, " width"]) -> Float[Array, " key_and_value"]:
        return self.memory(normalised(row))

    def __call__(
        self, row: Float[Array, " width"], memories: Float[Array, "rows key_and_value"], there: Float[Array, " rows"]
    ) -> Float[Array, " width"]:
        """`there` says how far each remembered row counts; a soft end symbol leaves some half there."""
        keys, values = (part.reshape(len(part), self.heads, -1) for part in jnp.split(memories, 2, 1))
        query = self.query(normalised(row)).reshape(1, self.heads, -1)
        # Products and sums, since a batch of tiny matrix products is far slower on a CPU.
        fits = (keys * query).sum(-1) / keys.shape[-1] ** 0.5
        # A bounded fit needs no maximum taken off, which an absent row could otherwise set.
        shares = jnp.exp(10 * jnp.tanh(fits / 10)) * there[:, None]
        row += self.mix(((values * shares[..., None]).sum(0) / shares.sum(0)[:, None]).ravel())
        return row + self.narrow(jax.nn.relu(self.widen(normalised(row))))
