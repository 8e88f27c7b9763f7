"""One-shot games about objects: generated combinations of attributes, or the rows of a table."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, Policy, Reference, Round, derived
from emcom.data.objects import Objects, generated_objects, withhold_combinations
from emcom.errors import EmcomError
from emcom.games.data_game import OneShotDataGame
from emcom.games.pool import Pool, coded, on_the_rest


class ObjectGame(OneShotDataGame):
    """The speaker sees one object and nothing else, so its language can be listed object by object."""

    fixed_after_training: ClassVar[tuple[str, ...]] = ("attributes", "values", "holdout")
    pool: eqx.AbstractVar[Pool]

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects:
        return generated_objects(settings["attributes"], settings["values"], settings["holdout"])

    def draw(self, key: PRNGKeyArray) -> Round:
        return self.draw_at(key, -1)

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return dict(self.pool.names)

    def held_out(self) -> Self | None:
        return on_the_rest(self)


class Naming(ObjectGame):
    """The listener answers from the message alone."""

    frequencies: Any = dataclasses.field(default=None, kw_only=True, metadata={"derived": True})
    """How often each row is drawn, beside the others. Without them, all alike."""

    @property
    def answers(self) -> Int[Array, "rows *parts"]:
        return self.pool.attributes

    def draw_at(self, key: PRNGKeyArray, place: Int[ArrayLike, ""]) -> Round:
        uniform = jax.random.uniform(key)
        if self.frequencies is not None:
            odds = jnp.asarray(self.frequencies)[self.pool.order] * (jnp.arange(len(self.pool.order)) < self.pool.size)
            drawn = jnp.searchsorted(odds.cumsum(), uniform * odds.sum(), side="right").clip(max=self.pool.size - 1)
            place = jnp.where(jnp.asarray(place) < 0, drawn, place)
        row = self.pool.at(self.pool.place(uniform, place))
        return self.pool.round(row, jnp.asarray(self.answers)[row])

    def commonest(self) -> tuple[Int[np.ndarray, "*parts"], float]:
        rows = self.pool.order[: self.pool.size]
        answers, kinds = np.unique(np.asarray(self.answers)[rows], axis=0, return_inverse=True)
        counts = np.bincount(kinds.ravel(), None if self.frequencies is None else self.frequencies[rows])
        return answers[counts.argmax()], counts.max() / counts.sum()

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": self.guess,
            "silent": lambda round, key: jnp.asarray(self.commonest()[0]),
            "oracle": lambda round, key: round.target,
        }


class Reconstruction(Naming):
    """A speaker describes an object, and a listener names each of its attributes."""

    kind: ClassVar[str] = "reconstruction"
    score_name: ClassVar[str] = "share of objects with every attribute right"
    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    attributes: Annotated[int, Field(ge=1, le=100)] = 4
    values: Annotated[int, Field(ge=2, le=10_000)] = 10
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    skew: Annotated[float, Field(ge=0, le=10)] = 0.0
    pool: Pool = derived()

    def __post_init__(self, objects: Objects) -> None:
        self.pool = Pool.of(objects)
        if self.skew:
            self.frequencies = (np.cumsum(~objects.held_out).clip(1) ** -self.skew).astype(np.float32)
        if not self.pool.names:
            raise EmcomError("These objects have no attributes to rebuild. Train 'referential'.")

    @property
    def actions(self) -> Discrete:
        return Discrete(max(self._value_counts), len(self.pool.names))

    @staticmethod
    def split(table: Objects, holdout: float) -> Objects:
        # A picture's only attributes are its class and category, and no listener could name a class that it never met.
        return withhold_combinations(table, holdout) if table.pictures is None else table

    @property
    def _value_counts(self) -> list[int]:
        return [len(values) for _, values in self.pool.names]

    def legal(self) -> Bool[Array, "attributes values"]:
        return jnp.asarray(np.arange(self.actions.choices) < np.array(self._value_counts)[:, None])

    def measure(self, round: Round, answer: Int[Array, " attributes"]) -> dict[str, Array]:
        return super().measure(round, answer) | {"attribute_accuracy": self.reward(round, answer)}

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(1 / math.prod(self._value_counts), "Guessing every attribute at random."),
            "silent": Reference(self.commonest()[1], "Always naming the commonest object."),
            "oracle": Reference(1.0, "A listener that sees the object."),
        }


class Classification(Naming):
    """A speaker describes an object, and a listener names its class."""

    kind: ClassVar[str] = "classification"

    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    attributes: Annotated[int, Field(ge=1, le=100)] = 3
    values: Annotated[int, Field(ge=2, le=10_000)] = 10
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    pool: Pool = derived()
    classes: Int[Array, " rows"] = derived()
    class_names: tuple[str, ...] = derived(static=True)

    def __post_init__(self, objects: Objects) -> None:
        self.pool = Pool.of(objects)
        self.class_names, classes = coded(objects.labels or ())
        self.classes = classes  # type: ignore[assignment]
        if len(self.class_names) < 2:
            raise EmcomError("Classification needs at least two classes. Name their column with --set data.label=NAME.")

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects:
        objects = super().own_objects(settings)
        labels = tuple(map(str, objects.attributes.max(1)))
        return dataclasses.replace(objects, labels=labels, notes=(*objects.notes, "The class is the highest value."))

    @property
    def actions(self) -> Discrete:
        return Discrete(len(self.class_names))

    @property
    def answers(self) -> Int[Array, " rows"]:
        return self.classes

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(1 / len(self.class_names), "Guessing at random."),
            "silent": Reference(self.commonest()[1], "Always naming the commonest class."),
            "oracle": Reference(1.0, "A listener that is told the class."),
        }
