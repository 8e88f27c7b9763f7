"""What a medium does to a message, beside redrawing its symbols."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from emcom.channels.signals import Wire
from emcom.core.types import Number


class Faults(NamedTuple):
    """Each is a chance for every symbol or bit. None is none, and costs nothing."""

    swap: Number | None = None
    erase: Number | None = None
    delete: Number | None = None

    def applied(self, wire: Wire, there: Float[Array, "*batch length"], draws: Float[Array, "*batch length 3"]) -> Wire:
        """`there` is how far each row of the wire is a symbol at all."""
        length, width = wire.shape[-2:]
        places = jnp.broadcast_to(jnp.arange(length), there.shape)
        if self.erase is not None:
            # An even blend, so that the listener still knows that something was said there.
            wire = jnp.where(draws[..., 1:2] < self.erase, there[..., None] / max(width, 2), wire)
        if self.swap is not None:
            drawn = (draws[..., 0] < self.swap) & (jnp.roll(there, -1, -1) > 0.5) & (places < length - 1)
            later = drawn & ~jnp.roll(drawn, 1, -1)
            wire = _moved(wire, places + later - jnp.roll(later, 1, -1))
        if self.delete is not None:
            kept = jnp.broadcast_to(draws[..., 2] >= self.delete, there.shape)
            wire = _moved(wire, jnp.where(kept, kept.cumsum(-1) - 1, -1))
        return wire


def _moved(wire: Wire, destinations: Array) -> Wire:
    rows = jnp.broadcast_to(jnp.arange(wire.shape[-2]), destinations.shape)
    return jnp.einsum("...ts,...sw->...tw", (rows[..., None] == destinations[..., None, :]).astype(float), wire)
