"""The referential game on objects: with distractors drawn evenly or by likeness, or in ready-made rounds."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, Policy, Reference, Round, derived
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.data_game import DataGame, picking_references
from emcom.games.objects import ObjectGame
from emcom.games.pool import Pool, Urn, below, distinct

_SLATE = 32
"""Further objects that compete to be a similar distractor. All of a large table's would cost too much."""
_LEAST_SIMILARITY = 1e-3


class Referential(ObjectGame):
    """A speaker describes a target, and a listener picks it out among distractors."""

    kind: ClassVar[str] = "referential"

    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    attributes: Annotated[int, Field(ge=1, le=100)] = 4
    values: Annotated[int, Field(ge=2, le=10_000)] = 10
    distractors: Annotated[int, Field(ge=1, le=4095)] = 4
    similar: bool = False
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    pool: Pool = derived()

    def __post_init__(self, objects: Objects) -> None:
        self.pool = Pool.of(objects)
        if self.distractors >= self.pool.size:
            raise EmcomError(
                f"game.distractors = {self.distractors} needs {self.distractors + 1} objects that can be told "
                f"apart, but training has {self.pool.size}. Lower game.distractors or game.holdout."
            )

    @classmethod
    def fitted_to(cls, objects: Objects | None) -> tuple[type[DataGame], dict[str, Any]]:
        if objects is None or objects.rounds is None:
            return cls, {}
        return ReadyMade, {"distractors": objects.rounds.shape[1] - 1, "similar": False}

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
        if self.similar:
            rest = self._alike(jax.random.fold_in(key, 1), first, rest, size - 1)
        return self._round(pool.at(jnp.concatenate([first[None], rest + (rest >= first)])), draws[1])

    def _round(self, rows: Int[Array, " choices"], uniform: Float[Array, ""]) -> Round:
        """`rows` start with the target, which moves to a random place."""
        target = below(uniform, len(rows))
        return self.pool.round(rows[0], target, rows[(jnp.arange(len(rows)) - target) % len(rows)])

    def _alike(
        self, key: PRNGKeyArray, first: Int[Array, ""], drawn: Int[Array, " distractors"], limit: Int[Array, ""]
    ) -> Int[Array, " distractors"]:
        """Draws again from a wider slate, in proportion to the cosine of each object with the target."""
        uniforms, races = jax.random.uniform(key, (2, len(drawn) + _SLATE), minval=1e-12)
        slate = jnp.concatenate([drawn, below(uniforms[:_SLATE], limit)])
        views = jax.vmap(self.pool.view)(self.pool.at(slate + (slate >= first))).reshape(len(slate), -1)
        target = self.pool.view(self.pool.at(first)).ravel()
        cosines = (views * target[None]).sum(1) * jax.lax.rsqrt(jnp.square(views).sum(1) * (target @ target) + 1e-12)
        repeated = jnp.tril(slate[:, None] == slate[None], -1).any(1)
        arrivals = jnp.where(repeated, -jnp.inf, jnp.log(races) / jnp.maximum(cosines, _LEAST_SIMILARITY))
        return slate[jax.lax.top_k(arrivals, len(drawn))[1]]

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
            "oracle": lambda round, key: (round.candidate_items == round.item).argmax(),
        }

    def references(self) -> Mapping[str, Reference]:
        unknown = Reference(None, "The candidate most like the others is the likeliest target, so it is above chance.")
        return picking_references(self.distractors + 1) | ({"silent": unknown} if self.similar else {})


class ReadyMade(Referential):  # type: ignore[misc]
    """A speaker describes a target, and a listener picks it out, in the rounds that the data give."""

    fixed_after_training: ClassVar[tuple[str, ...]] = (*Referential.fixed_after_training, "distractors", "similar")
    rounds: Int[Array, "rounds choices"] = derived()
    urn: Urn = derived()

    def __post_init__(self, objects: Any) -> None:
        self.pool, self.rounds, self.urn = Pool.of(objects), objects.rounds, Urn.without(objects.rounds_held_out)

    def draw_at(self, key: PRNGKeyArray, place: Int[ArrayLike, ""]) -> Round:
        draws = jax.random.uniform(key, (2,))
        rows = jnp.asarray(self.rounds)[self.urn.at(self.urn.place(draws[0]))]
        # Not every object is some round's target, so a wanted one borrows a round.
        wanted = jnp.where(jnp.asarray(place) < 0, rows[0], self.pool.at(jnp.asarray(place)))
        return self._round(jnp.where(rows == wanted, rows[0], rows).at[0].set(wanted), draws[1])

    def held_out(self) -> Self | None:
        rest = self.urn.rest()
        return eqx.tree_at(lambda game: (game.pool, game.urn), self, (self.pool.rest(), rest)) if rest.size else None

    def notes(self) -> list[str]:
        return ["The rounds are the data's own, with their candidates turned to a random order."]

    def references(self) -> Mapping[str, Reference]:
        rounds = np.asarray(self.rounds)[self.urn.order[: self.urn.size]]
        oracle = float(np.mean(1 / (rounds == rounds[:, :1]).sum(1)))
        return picking_references(self.distractors + 1) | {
            "silent": Reference(None, "A listener could learn which objects tend to be targets in these rounds."),
            "oracle": Reference(oracle, "A listener that sees the target, and guesses among its copies."),
        }
