"""Vector quantisation: a symbol is the entry of a learned codebook that lies nearest to what the speaker would say."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import normalised, weights
from emcom.channels.channel import Speech
from emcom.channels.signals import Wire

_COMMITMENT = 0.25
"""The speaker's pull towards its entry, beside the entry's towards the speaker (van den Oord et al., 2017)."""


class Codebook(eqx.Module):
    """Vectors and entries are all of one length, without which most entries would never be the nearest."""

    entries: Float[Array, "vocab code"]

    def __init__(self, rng: np.random.Generator, vocab: int, size: int) -> None:
        self.entries = weights(rng, vocab, size, vocab**0.5)

    def nearness(self, vectors: Float[Array, "length code"]) -> Float[Array, "length vocab"]:
        return jax.vmap(normalised)(vectors) @ jax.vmap(normalised)(self.entries).T

    def quantised(self, speech: Speech, vectors: Float[Array, "length code"]) -> Speech:
        vectors, entries = jax.vmap(normalised)(vectors), speech.weights @ jax.vmap(normalised)(self.entries)
        fixed_vectors, fixed_entries = jax.lax.stop_gradient((vectors, entries))
        strain = jnp.square(entries - fixed_vectors) + _COMMITMENT * jnp.square(vectors - fixed_entries)
        return speech._replace(passage=vectors - fixed_vectors, strain=strain.mean(-1))

    def looked_up(self, wire: Wire, passage: Float[Array, "length code"] | None) -> Float[Array, "length code"]:
        """What the listener gets. Its gradient goes straight through to the speaker's vectors."""
        entries = wire @ jax.lax.stop_gradient(jax.vmap(normalised)(self.entries))
        return entries if passage is None else entries + passage * wire.sum(-1, keepdims=True)
