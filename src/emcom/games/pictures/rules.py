"""The games of Lazaridou et al. (2017, 2018), Havrylov and Titov (2017) and Choi et al. (2018)."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Deal, Discrete, Policy, Reference, Round, derived
from emcom.core.trees import take
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.data_game import OneShotDataGame, picking_references
from emcom.games.pictures.collection import Collection
from emcom.games.pictures.shapes import Scenes, Shapes
from emcom.games.pictures.world import Thing, World
from emcom.games.pool import below

Side = Annotated[int, Field(ge=16, le=256)]
Share = Annotated[float, Field(ge=0, lt=1)]


class PictureGame(OneShotDataGame):
    fixed_after_training: ClassVar[tuple[str, ...]] = ("size", "holdout")
    fewest_concepts: ClassVar[int] = 2
    world: eqx.AbstractVar[World]

    def _world(self, objects: Objects | None, own: Shapes) -> World:
        world = own if objects is None else Collection.of(objects)
        if world.concepts.size < self.fewest_concepts:
            raise EmcomError("This game needs at least two classes to train on. Give more, or lower game.holdout.")
        return world

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return self.world.meaning_names()

    def label_names(self) -> tuple[str, ...]:
        return self.world.label_names

    def captions(self) -> list[str]:
        return self.world.captions()

    def notes(self) -> list[str]:
        return self.world.notes()

    def held_out(self) -> Self | None:
        rest = self.world.rest()
        return eqx.tree_at(lambda game: game.world, self, rest) if self._playable(rest) else None

    def _playable(self, world: World) -> bool:
        return bool(world.concepts.size >= self.fewest_concepts)

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": self.guess,
            "silent": lambda round, key: jnp.asarray(0),
            "oracle": lambda round, key: round.target,
        }


def _round(about: Thing, target: Array, **more: Any) -> Round:
    kinds: dict[str, Any] = {
        "item": about.item,
        "concept": about.concept,
        "category": about.category,
        "label": about.label,
    }
    return Round(about.view, target, about.meaning)._replace(**kinds, **more)


class Lineup(PictureGame):
    """A speaker describes a picture, and a listener picks that very picture out of many."""

    kind: ClassVar[str] = "lineup"
    fewest_concepts: ClassVar[int] = 1
    objects: dataclasses.InitVar[Objects | None]  # type: ignore[misc]
    distractors: Annotated[int, Field(ge=1, le=4095)] = 19
    scenes: bool = False
    size: Side = 32
    holdout: Share = 0.125
    world: World = derived()

    def __post_init__(self, objects: Objects | None) -> None:
        self.world = self._world(objects, (Scenes if self.scenes else Shapes).of(self.size, self.holdout, placed=True))
        if objects and (usable := int((~objects.held_out).sum())) <= self.distractors:
            raise EmcomError(
                f"game.distractors = {self.distractors} needs {self.distractors + 1} things that can be told "
                f"apart, but training has {usable}. Lower game.distractors or game.holdout."
            )

    @property
    def actions(self) -> Discrete:
        return Discrete(self.distractors + 1)

    def deal(self, keys: PRNGKeyArray, places: Int[Array, " batch"] | None = None) -> Deal:
        """Each round's distractors are the targets that follow it, so a listener looks at each picture once."""
        choices, rounds = self.distractors + 1, len(keys)
        stock_key, target_key = jax.random.split(keys[0])
        things, drawable = self.world.stock(stock_key, max(rounds, choices))
        own, targets = jnp.arange(rounds) % drawable, jax.random.randint(target_key, (rounds,), 0, choices)
        lineups = (own[:, None] + (jnp.arange(choices)[None] - targets[:, None]) % choices) % jnp.maximum(
            drawable, choices
        )
        items = None if things.item is None else things.item[lineups]
        return Deal(_round(take(things, own), targets, lineup=lineups, candidate_items=items), things.view)

    def draw(self, key: PRNGKeyArray) -> Round:
        rounds, stock = self.deal(key[None])
        round = take(rounds, 0)
        return round._replace(candidates=jnp.asarray(stock)[round.lineup], lineup=None)

    def notes(self) -> list[str]:
        withheld = self.world.rest()
        if isinstance(withheld, Collection) and 0 < withheld.pool.size <= self.distractors:
            return ["Too few things are withheld to fill a round, so training's make up the holdout score's rounds."]
        return super().notes()

    def references(self) -> Mapping[str, Reference]:
        return picking_references(self.distractors + 1)


class Signalling(PictureGame):
    """A speaker sees pictures of two concepts, and a listener must point to the first."""

    kind: ClassVar[str] = "signalling"

    objects: dataclasses.InitVar[Objects | None]  # type: ignore[misc]
    concept_level: bool = False
    size: Side = 32
    holdout: Share = 0.0
    world: World = derived()

    def __post_init__(self, objects: Objects | None) -> None:
        self.world = self._world(objects, Shapes.of(self.size, self.holdout))

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    def draw(self, key: PRNGKeyArray) -> Round:
        world, keys = self.world, jax.random.split(key, 3)
        draws, urn = jax.random.uniform(keys[2], (3,)), world.concepts
        first, second = urn.place(draws[0]), below(draws[1], urn.size - 1)
        concepts, target = urn.at(jnp.stack([first, second + (second >= first)])), below(draws[2], 2)
        seen = shown = jax.vmap(world.example)(keys[:2], concepts)
        if self.concept_level:
            shown = jax.vmap(world.example, (0, 0, None))(keys[:2], concepts, True)
        shown = take(shown, jnp.stack([target, 1 - target]))
        return _round(take(seen, 0), target, speaker_view=seen.view, candidates=shown.view, candidate_items=shown.item)

    def notes(self) -> list[str]:
        if self.concept_level and isinstance(self.world, Collection) and np.max(self.world.spans[0, 1]) == 1:
            return ["Each concept has one look, so the listener sees what the speaker does, even at concept level."]
        return super().notes()

    def references(self) -> Mapping[str, Reference]:
        return picking_references(2)


class Matching(PictureGame):
    """A speaker describes its picture, and a listener says whether its own shows the same kind of thing."""

    kind: ClassVar[str] = "matching"
    score_name: ClassVar[str] = "accuracy"
    action_names: ClassVar[tuple[str, ...]] = ("different", "same")
    objects: dataclasses.InitVar[Objects | None]  # type: ignore[misc]
    size: Side = 32
    holdout: Share = 0.125
    world: World = derived()

    def __post_init__(self, objects: Objects | None) -> None:
        self.world = self._world(objects, Shapes.of(self.size, self.holdout))
        if len(self.world.traits) > _MOST_MATCHED:
            raise EmcomError(f"Matching takes up to {_MOST_MATCHED:,} concepts. Give pictures or features in classes.")

    def _playable(self, world: World) -> bool:
        return bool(world.concepts.size) and int(world.partners().sum()) > 1

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    def _chances(self, first: Int[Array, ""]) -> Float[Array, " concepts"]:
        """Of each concept being the other picture's."""
        traits, allowed = jnp.asarray(self.world.traits), self.world.partners()
        same = jnp.arange(len(traits)) == first
        alike = (traits == traits[first][None]).T & (allowed & ~same)[None]
        # Where nothing else has the trait, anything else will do.
        alike = jnp.where(alike.any(1, keepdims=True), alike, (allowed & ~same)[None])
        ways = jnp.stack([same, alike[0], alike[-1], allowed])
        return jnp.array(_MIXTURE) @ (ways / ways.sum(1, keepdims=True))

    def draw(self, key: PRNGKeyArray) -> Round:
        world, (choice_key, look_key, other_key) = self.world, jax.random.split(key, 3)
        draws = jax.random.uniform(choice_key, (3,))
        first = world.concepts.at(world.concepts.place(draws[0]))
        totals = jnp.cumsum(self._chances(first))
        second = jnp.argmax(totals >= (1 - draws[1]) * totals[-1])
        # Either side may be the one that sees a withheld concept.
        spoken, shown = jnp.where(draws[2] < 0.5, jnp.stack([first, second]), jnp.stack([second, first]))
        same = first == second
        other_key = jnp.where(same, look_key, other_key)
        about, other = world.example(look_key, spoken), world.example(other_key, shown, True)
        return _round(about, same.astype(int), candidates=other.view[None])

    def measure(self, round: Round, answer: Int[Array, ""]) -> dict[str, Array]:
        right, same = answer == round.target, round.target == 1
        return {
            "score": right,
            "matches": jnp.where(same, right, jnp.nan),
            "non_matches": jnp.where(same, jnp.nan, right),
        }

    def references(self) -> Mapping[str, Reference]:
        matches = _MIXTURE[0] + _MIXTURE[-1] / int(self.world.concepts.size)
        return {
            "chance": Reference(0.5, "Guessing at random."),
            "silent": Reference(1 - matches, "Always answering that they differ."),
            "oracle": Reference(1.0, "A listener that is told the speaker's concept."),
        }


_MIXTURE = (0.25, 0.2, 0.3, 0.25)
"""The shares of rounds whose pictures have one concept, only one colour, only one shape, or are drawn freely."""
_MOST_MATCHED = 10_000
