"""Ways to make one vector of any number of them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emcom.agents.layers import Linear, weights
from emcom.core.game import Scene
from emcom.core.samplers import ILLEGAL

_KEY_WIDTH = 8
_SHARPNESS = 6.0


def softmax_pool(features: Float[Array, "items width"], counted: Bool[Array, " items"]) -> Float[Array, " width"]:
    """Each feature's mean over the items, weighted by its own softmax. Zeros when there are no items."""
    if len(features) > 1:
        features *= jax.nn.softmax(jnp.where(counted[:, None], features, ILLEGAL), axis=0)
    return jnp.where(counted[:, None], features, 0).sum(0)


class Attention(eqx.Module):
    """Softmax pooling that favours the entities whose keys are near a query.

    Half of the features follow a query made from the agent's own view, and half one made from what it has heard.
    """

    key: Linear
    own_query: Float[Array, "own key"]
    speech_query: Float[Array, "hidden key"]

    def __init__(self, rng: np.random.Generator, traits: int, own: int, hidden: int) -> None:
        # Near zero, so that a trait that training never shows draws no attention.
        key, own_query = weights(rng, traits, 2 * _KEY_WIDTH, 0.05), weights(rng, own, _KEY_WIDTH, 0.05)
        # The first query starts by comparing places. Finding that out through an untrained channel mostly fails.
        place = min(2, traits, own)
        key[:place, :place] = own_query[:place, :place] = _SHARPNESS * np.eye(place)
        self.key, self.own_query = Linear.of(key), own_query
        self.speech_query = weights(rng, hidden, _KEY_WIDTH, 0.02)

    def __call__(
        self, features: Float[Array, "entities hidden"], scene: Scene, speech: Float[Array, " hidden"]
    ) -> Float[Array, " hidden"]:
        query = jnp.concatenate([scene.own @ self.own_query, speech @ self.speech_query])
        gaps = jnp.square(jax.vmap(self.key)(scene.entities) - query[None]).reshape(-1, 2, _KEY_WIDTH).sum(-1)
        shares = jax.nn.softmax(jnp.where(scene.visible[:, None], -gaps, ILLEGAL), axis=0)
        first_half = jnp.arange(features.shape[1])[None] < features.shape[1] // 2
        return jnp.sum(features * jnp.where(first_half, shares[:, :1], shares[:, 1:]), 0)
