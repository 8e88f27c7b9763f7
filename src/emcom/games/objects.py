"""One-shot games about objects: generated combinations of attributes, or the rows of a table."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, OneShotGame, Policy, Reference, Round, derived
from emcom.data.objects import Objects, withhold_combinations
from emcom.errors import EmcomError


class Pool(eqx.Module):
    """The objects, and which of them a round may draw."""

    features: Float[Array, "rows features"] | None
    attributes: Int[Array, "rows attributes"]
    order: Int[Array, " rows"]
    """The rows, with the drawable ones first."""
    size: Int[Array, ""]
    """How many are drawable. An array, so that the withheld objects share the compiled program."""
    names: tuple[tuple[str, tuple[str, ...]], ...] = eqx.field(static=True)

    @classmethod
    def of(cls, objects: Objects) -> Self:
        arrays: Any = objects.features, objects.attributes, np.argsort(objects.held_out, kind="stable")
        size: Any = np.asarray((~objects.held_out).sum(), np.int32)
        names = tuple(zip(objects.attribute_names, objects.value_names, strict=True))
        return cls(arrays[0], arrays[1], arrays[2].astype(np.int32), size, names)

    def rest(self) -> Self:
        """The pool of the objects that this one never draws."""
        size = np.asarray(len(self.order) - self.size, np.int32)
        return dataclasses.replace(self, order=self.order[::-1], size=size)  # type: ignore[arg-type]

    def view(self, row: Int[Array, ""]) -> Float[Array, " features"]:
        if self.features is not None:
            return jnp.asarray(self.features)[row]
        return jax.nn.one_hot(jnp.asarray(self.attributes)[row], len(self.names[0][1])).ravel()

    def place(self, uniform: Float[Array, ""], wanted: Int[ArrayLike, ""]) -> Int[Array, ""]:
        """The wanted place in `order`, or a drawable one at random if that is negative."""
        return jnp.where(jnp.asarray(wanted) < 0, _below(uniform, self.size), wanted)

    def round(self, row: Int[Array, ""], target: Array, shown: Int[Array, " choices"] | None = None) -> Round:
        candidates = None if shown is None else jax.vmap(self.view)(shown)
        return Round(self.view(row), target, jnp.asarray(self.attributes)[row], candidates, row, shown)


class ObjectGame(OneShotGame):
    fixed_after_training: ClassVar[tuple[str, ...]] = ("attributes", "values", "holdout")
    pool: eqx.AbstractVar[Pool]

    def draw(self, key: PRNGKeyArray) -> Round:
        return self.draw_at(key, -1)

    @staticmethod
    def split(table: Objects, holdout: float) -> Objects:
        """A table's objects, withheld in the way that tests this game."""
        return table

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return dict(self.pool.names)

    def held_out(self) -> Self | None:
        rest = self.pool.rest()
        return eqx.tree_at(lambda game: game.pool, self, rest) if rest.size else None

    def guess(self, round: Round, key: PRNGKeyArray) -> Int[Array, "*parts"]:
        return jax.random.categorical(key, jnp.where(self.legal(), 0.0, -jnp.inf))


class Referential(ObjectGame):
    """A speaker describes a target, and a listener picks it out among distractors."""

    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    attributes: Annotated[int, Field(ge=1, le=100)] = 4
    values: Annotated[int, Field(ge=2, le=10_000)] = 10
    distractors: Annotated[int, Field(ge=1, le=4095)] = 4
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    pool: Pool = derived()

    def __post_init__(self, objects: Objects) -> None:
        self.pool = Pool.of(objects)
        if self.distractors >= self.pool.size:
            raise EmcomError(
                f"game.distractors = {self.distractors} needs {self.distractors + 1} objects that can be told "
                f"apart, but training has {self.pool.size}. Lower game.distractors or game.holdout."
            )

    @property
    def actions(self) -> Discrete:
        return Discrete(self.distractors + 1)

    def draw_at(self, key: PRNGKeyArray, place: Int[ArrayLike, ""]) -> Round:
        count, pool = self.distractors + 1, self.pool
        draws = jax.random.uniform(key, (count + 1,))
        # A new target among old distractors could be found by elimination, so others fill in only when they must.
        size = jnp.where(pool.size >= count, pool.size, len(pool.order))
        first = pool.place(draws[0], place)
        rest = distinct(draws[2:], size - 1)
        places = jnp.concatenate([first[None], rest + (rest >= first)])
        target = _below(draws[1], count)
        rows = jnp.asarray(pool.order)[places[(jnp.arange(count) - target) % count]]
        return pool.round(rows[target], target, rows)

    def notes(self) -> list[str]:
        withheld = self.pool.rest().size
        if not withheld:
            return []
        if withheld > self.distractors:
            return ["The holdout score sets each withheld target among other withheld objects."]
        return ["Too few objects are withheld to fill a round, so the holdout score's distractors are any."]

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": self.guess,
            "silent": lambda round, key: jnp.asarray(0),
            "oracle": lambda round, key: jnp.all(round.candidates == round.speaker_view[None], -1).argmax(),
        }

    def references(self) -> Mapping[str, Reference]:
        chance = 1 / (self.distractors + 1)
        return {
            "chance": Reference(chance, "Picking at random."),
            "silent": Reference(chance, "Every candidate is as likely to be the target."),
            "oracle": Reference(1.0, "A listener that sees the target."),
        }


class Reconstruction(ObjectGame):
    """A speaker describes an object, and a listener names each of its attributes."""

    score_name: ClassVar[str] = "share of objects with every attribute right"
    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    attributes: Annotated[int, Field(ge=1, le=100)] = 4
    values: Annotated[int, Field(ge=2, le=10_000)] = 10
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    pool: Pool = derived()

    def __post_init__(self, objects: Objects) -> None:
        self.pool = Pool.of(objects)
        if not self.pool.names:
            raise EmcomError("These objects are embeddings, with no attributes to rebuild. Train 'referential'.")

    @property
    def actions(self) -> Discrete:
        return Discrete(max(self._value_counts), len(self.pool.names))

    @staticmethod
    def split(table: Objects, holdout: float) -> Objects:
        return withhold_combinations(table, holdout)

    @property
    def _value_counts(self) -> list[int]:
        return [len(values) for _, values in self.pool.names]

    def legal(self) -> Bool[Array, "attributes values"]:
        return jnp.asarray(np.arange(self.actions.choices) < np.array(self._value_counts)[:, None])

    def draw_at(self, key: PRNGKeyArray, place: Int[ArrayLike, ""]) -> Round:
        row = jnp.asarray(self.pool.order)[self.pool.place(jax.random.uniform(key), place)]
        return self.pool.round(row, jnp.asarray(self.pool.attributes)[row])

    def measure(self, round: Round, answer: Int[Array, " attributes"]) -> dict[str, Array]:
        return super().measure(round, answer) | {"attribute_accuracy": self.reward(round, answer)}

    def _commonest(self) -> tuple[Int[np.ndarray, " attributes"], float]:
        drawable = np.asarray(self.pool.attributes)[self.pool.order[: self.pool.size]]
        answers, counts = np.unique(drawable, axis=0, return_counts=True)
        return answers[counts.argmax()], counts.max() / counts.sum()

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": self.guess,
            "silent": lambda round, key: jnp.asarray(self._commonest()[0]),
            "oracle": lambda round, key: round.target,
        }

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(1 / math.prod(self._value_counts), "Guessing every attribute at random."),
            "silent": Reference(self._commonest()[1], "Always naming the commonest object."),
            "oracle": Reference(1.0, "A listener that sees the object."),
        }


def _below(uniform: Float[Array, ""], limit: Any) -> Int[Array, ""]:
    return jnp.minimum((uniform * limit).astype(int), limit - 1)


def distinct(uniforms: Float[Array, " count"], limit: Int[Array, ""]) -> Int[Array, " count"]:
    """A uniformly drawn set of whole numbers below `limit`, by Floyd's method, whose cost ignores the limit."""
    count = len(uniforms)

    def add(index: Array, chosen: Array) -> Array:
        top = limit - count + index
        drawn = _below(uniforms[index], top + 1)
        return jnp.where(jnp.arange(count) == index, jnp.where((chosen == drawn).any(), top, drawn), chosen)

    return jax.lax.fori_loop(0, count, add, jnp.full(count, -1), unroll=count <= 8)
