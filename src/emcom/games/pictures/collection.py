"""The user's pictures, features or table as a world."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from emcom.data.objects import Objects
from emcom.games.pictures.world import Stock, Thing, World
from emcom.games.pool import Pool, Urn, below, coded, distinct


class Collection(World):
    """A concept is a class of pictures or embeddings. In a table of attributes, each row is a concept.

    A concept's one trait is its category, which is its class where no wider one is known.
    """

    pool: Pool
    concept_of: Int[Array, " rows"]
    labels: Int[Array, " rows"] | None
    members: Int[Array, " rows"]
    """The rows by concept, and within a concept with the training rows first."""
    spans: Int[Array, "2 2 concepts"]
    """Where each concept's drawable rows start in `members`, and their number; then the same of its other rows."""
    classes: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(cls, objects: Objects) -> Self:
        classes, labels = coded(objects.labels or ())
        are_examples = objects.labels and (objects.pictures is not None or not objects.attribute_names)
        concept_of = labels if are_examples else np.arange(len(objects), dtype=np.int32)
        count = concept_of.max() + 1
        traits = np.arange(count, dtype=np.int32)
        if groups := objects.categories or objects.labels:
            traits[concept_of] = coded(groups)[1]
        seen, withheld = (
            np.bincount(concept_of[rows], minlength=count) for rows in (~objects.held_out, objects.held_out)
        )
        starts = np.cumsum(seen + withheld) - seen - withheld
        arrays: dict[str, Any] = {
            "traits": traits[:, None],
            "concept_of": concept_of,
            "labels": labels if objects.labels else None,
            "members": np.lexsort((objects.held_out, concept_of)).astype(np.int32),
            "spans": np.array([[starts, seen], [starts + seen, withheld]], np.int32),
        }
        return cls(pool=Pool.of(objects), concepts=Urn.without(seen == 0), classes=classes, **arrays)

    @property
    def label_names(self) -> tuple[str, ...]:
        return self.classes

    def example(self, key: PRNGKeyArray, concept: Int[Array, ""], another: Bool[ArrayLike, ""] = False) -> Thing:
        draws, (start, count) = jax.random.uniform(key, (2,)), jnp.asarray(self.spans)[0, :, concept]
        place = (below(draws[0], count) + another * (1 + below(draws[1], count - 1))) % count
        return self._thing(jnp.asarray(self.members)[start + place])

    def _thing(self, row: Int[Array, ""]) -> Thing:
        concept, meaning = jnp.asarray(self.concept_of)[row], jnp.asarray(self.pool.attributes)[row]
        if self.labels is None:
            return Thing(self.pool.view(row), meaning, concept, item=row)
        category, label = jnp.asarray(self.traits)[concept, 0], jnp.asarray(self.labels)[row]
        return Thing(self.pool.view(row), meaning, concept, category, label, row)

    def stock(self, key: PRNGKeyArray, count: int) -> Stock:
        pool = self.pool
        draws = jax.random.uniform(key, (2, min(count, len(pool.order))))
        places = distinct(draws[0], jnp.maximum(pool.size, draws.shape[1]))
        places = places[jnp.argsort(draws[1] + 2 * (places >= pool.size))]
        return Stock(jax.vmap(self._thing)(pool.at(places)), jnp.minimum(pool.size, count))

    def rest(self) -> Self:
        spans = self.spans[::-1]
        concepts = Urn.without(np.asarray(spans)[0, 1] == 0)
        return dataclasses.replace(self, pool=self.pool.rest(), concepts=concepts, spans=spans)

    def partners(self) -> Bool[Array, " concepts"]:
        return jnp.asarray(self.spans)[0, 1] > 0

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return dict(self.pool.names)
