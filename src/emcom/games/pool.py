"""What a one-shot game draws from: the objects, less those that are withheld."""

import dataclasses
from typing import Any, Self, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt8

from emcom.core.game import Round
from emcom.data.objects import Objects

Holder = TypeVar("Holder")


class Urn(eqx.Module):
    """Numbered things, of which some may be drawn."""

    order: Int[Array, " things"]
    """The drawable ones come first."""
    size: Int[Array, ""]
    """How many are drawable. An array, so that the withheld things share the compiled program."""

    @staticmethod
    def without(withheld: Bool[np.ndarray, " things"]) -> "Urn":
        arrays: Any = np.argsort(withheld, kind="stable").astype(np.int32), np.asarray((~withheld).sum(), np.int32)
        return Urn(*arrays)

    def rest(self) -> Self:
        """The things that this one never draws."""
        size = np.asarray(len(self.order) - self.size, np.int32)
        return dataclasses.replace(self, order=self.order[::-1], size=size)  # type: ignore[arg-type]

    def place(self, uniform: Float[Array, "*draws"], wanted: Int[ArrayLike, ""] = -1) -> Int[Array, "*draws"]:
        """The wanted place in `order`, or a drawable one at random if that is negative."""
        return jnp.where(jnp.asarray(wanted) < 0, below(uniform, self.size), wanted)

    def at(self, place: Int[Array, "*draws"]) -> Int[Array, "*draws"]:
        return jnp.asarray(self.order)[place]


class Pool(Urn):
    features: Float[Array, "rows features"] | None
    pictures: UInt8[Array, "rows height width colours"] | None
    attributes: Int[Array, "rows attributes"]
    names: tuple[tuple[str, tuple[str, ...]], ...] = eqx.field(static=True)

    @classmethod
    def of(cls, objects: Objects) -> Self:
        urn = Urn.without(objects.held_out)
        arrays: Any = objects.features, objects.pictures if objects.features is None else None, objects.attributes
        names = tuple(zip(objects.attribute_names, objects.value_names, strict=True))
        return cls(urn.order, urn.size, arrays[0], arrays[1], arrays[2], names)

    def view(self, row: Int[Array, ""]) -> Float[Array, "*view"]:
        if self.features is not None:
            return jnp.asarray(self.features)[row]
        if self.pictures is not None:
            return jnp.asarray(self.pictures)[row] / 255
        return jax.nn.one_hot(jnp.asarray(self.attributes)[row], len(self.names[0][1])).ravel()

    def round(self, row: Int[Array, ""], target: Array, shown: Int[Array, " choices"] | None = None) -> Round:
        candidates = None if shown is None else jax.vmap(self.view)(shown)
        return Round(self.view(row), target, jnp.asarray(self.attributes)[row], candidates, row, shown)


def on_the_rest(game: Holder) -> Holder | None:
    """A game that draws from a `pool`, with what that withholds in its place. None if it withholds nothing."""
    rest = game.pool.rest()  # type: ignore[attr-defined]
    return eqx.tree_at(lambda game: game.pool, game, rest) if rest.size else None


def below(uniform: Float[Array, "*draws"], limit: Any) -> Int[Array, "*draws"]:
    return jnp.minimum((uniform * limit).astype(int), limit - 1)


def distinct(uniforms: Float[Array, " count"], limit: Int[Array, ""]) -> Int[Array, " count"]:
    """A uniformly drawn set of whole numbers below `limit`, by Floyd's method, whose cost ignores the limit."""
    count = len(uniforms)

    def add(index: Array, chosen: Array) -> Array:
        top = limit - count + index
        drawn = below(uniforms[index], top + 1)
        return jnp.where(jnp.arange(count) == index, jnp.where((chosen == drawn).any(), top, drawn), chosen)

    return jax.lax.fori_loop(0, count, add, jnp.full(count, -1), unroll=count <= 8)


def coded(texts: tuple[str, ...]) -> tuple[tuple[str, ...], Int[np.ndarray, " rows"]]:
    """The distinct texts in order, and each row's place among them."""
    names = tuple(sorted(set(texts)))
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[text] for text in texts], np.int32)
