"""Encodes pictures by their regions, and texts by their words, so that attention can choose among those."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emcom.agents.layers import normalised, weights, zeros
from emcom.agents.vision import is_picture, patches
from emcom.core.samplers import ILLEGAL
from emcom.core.turns import Shown, Texts, as_real

_REGIONS_A_SIDE = 4
_MOST_ENCODED_AT_ONCE = 256


class Looks(NamedTuple):
    """Things, each encoded in parts: a picture's regions, or a text's words."""

    parts: Float[Array, "things parts hidden"]
    counted: Bool[Array, "things parts"]
    whole: Float[Array, "things hidden"]
    visible: Bool[Array, " things"] | None = None

    def attention(self, query: Float[Array, " hidden"]) -> Float[Array, "things parts"]:
        return jax.nn.softmax(jnp.where(self.counted, self.parts @ query / len(query) ** 0.5, ILLEGAL))


class Encoder(eqx.Module):
    weight: Float[Array, "..."]
    """For each region of a picture, for a vector, or for words."""
    bias: Float[Array, "parts hidden"]

    def __init__(self, rng: np.random.Generator, stock: Any, hidden: int) -> None:
        if isinstance(stock, Texts):
            kinds, width = stock.vectors.shape
            self.weight = weights(rng, width, hidden) if width else weights(rng, kinds, hidden, kinds**0.5)
            self.bias = zeros(hidden)[None]
            return
        regions, width = jax.eval_shape(_regions, jax.ShapeDtypeStruct(stock.shape[1:], stock.dtype)).shape
        self.weight = np.stack([weights(rng, width, hidden) for _ in range(regions)])  # type: ignore[assignment]
        self.bias = np.zeros((regions, hidden), np.float32)  # type: ignore[assignment]

    def __call__(self, shown: Shown) -> Looks:
        stock, picked, typical = shown.stock, shown.picked, min(shown.typical, _MOST_ENCODED_AT_ONCE)
        if not isinstance(stock, Texts) and picked is not None and len(stock) > _MOST_ENCODED_AT_ONCE:
            (parts, counted), picked = self._parts(jnp.asarray(stock)[picked]), None
            usual = self._parts(stock[:typical])[0] if typical else None
        else:
            parts, counted = self._parts(stock)
            usual = parts[:typical] if typical else None
        total = parts.sum(1, where=counted[..., None])
        if usual is not None:
            # In place of the paper's batch normalisation: what all faces share would drown what tells them apart.
            total -= usual.sum(1).mean(0, keepdims=True)
        looks = Looks(parts, counted, jax.vmap(lambda look: normalised(look - look.mean()))(total))
        if picked is not None:
            # A product, since the gradient of a gather is a scatter, which is slow.
            chosen = jax.nn.one_hot(picked, len(parts))
            looks = Looks(jnp.tensordot(chosen, parts, 1), counted[picked], chosen @ looks.whole)
        return looks._replace(visible=shown.visible)

    def _parts(self, things: Any) -> tuple[Float[Array, "things parts hidden"], Bool[Array, "things parts"]]:
        if isinstance(things, Texts):
            table = things.vectors @ self.weight if things.vectors.size else jnp.asarray(self.weight)
            return table[jnp.maximum(things.words - 1, 0)] + self.bias[None], things.words > 0
        seen = jnp.einsum("trp,rph->trh", jax.vmap(_regions)(things), self.weight) + self.bias[None]
        return jax.nn.leaky_relu(seen, 0.3), jnp.ones(seen.shape[:2], bool)


def _regions(thing: Array) -> Float[Array, "regions features"]:
    if not is_picture(thing.shape):
        return normalised(thing)[None]
    side = math.ceil(max(thing.shape[:2]) / _REGIONS_A_SIDE)
    # `patches` takes a stride of 1 for overlapping windows, which at a side of 1 are the same.
    regions = patches(3 * (as_real(thing) - 0.5), side, side)
    return regions.reshape(-1, regions.shape[-1])
