"""Guess Who (Jorge, Kågebäck and Gustavsson, 2016)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, Reference, derived
from emcom.core.turns import Shown
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.data_game import picking_references
from emcom.games.dialogues.faces import generated_faces
from emcom.games.dialogues.questions import QuestionGame, State, row_name, seen_of
from emcom.games.pool import Urn, below, distinct, on_the_rest


class GuessWho(QuestionGame):  # type: ignore[misc]
    """An asker sees several faces, and finds the answerer's by questions that are answered yes or no."""

    kind: ClassVar[str] = "guess-who"
    vocabularies: ClassVar[tuple[int | None, int | None]] = (None, 2)
    fixed_after_training: ClassVar[tuple[str, ...]] = ("holdout", "faces", "size")
    faces: Annotated[int, Field(ge=2, le=100_000)] = 24
    images: Annotated[int, Field(ge=2, le=256)] = 2
    rounds: Annotated[int, Field(ge=1, le=50)] = 1
    size: Annotated[int, Field(ge=16, le=128)] = 32
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    pool: Urn = derived()
    rows: Int[Array, " stock"] = derived()
    """The stock's rows of the objects."""
    trained: int = derived(0)
    """So many of them are training's, and come first."""
    names: tuple[str, ...] = derived(static=True)

    def __post_init__(self, objects: Objects) -> None:
        order = np.random.RandomState(0).permutation(len(objects))
        seen, withheld = (order[objects.held_out[order] == hidden][: self.faces] for hidden in (False, True))
        if len(seen) < self.images:
            raise EmcomError(f"The asker is to see {self.images} faces, out of {len(seen)}. Lower game.images.")
        rows: Any = np.concatenate([np.sort(seen), withheld if len(withheld) >= self.images else []]).astype(np.int32)
        self.rows, self.stock, self.steps = rows, seen_of(objects)[rows], 2 * self.rounds + 1
        self.trained = len(seen)
        self.pool, self.names = Urn.without(objects.held_out[rows]), tuple(row_name(objects, row) for row in rows)

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects:
        if (faces := settings["faces"]) > 384:
            raise EmcomError("At most 384 faces can be drawn. Lower game.faces, or give pictures with --data.")
        people = round(faces / (1 - settings["holdout"]))
        return generated_faces(people, 1, settings["size"], np.arange(faces, people))

    @property
    def actions(self) -> Discrete:
        return Discrete(1 + self.images)

    @property
    def seat_names(self) -> tuple[str, ...]:
        return "asker", "answerer"

    def held_out(self) -> Self | None:
        return on_the_rest(self)

    def reset(self, key: PRNGKeyArray) -> State:
        draws = jax.random.uniform(key, (3, self.images))
        # Floyd's method draws a set, in no even order.
        ranks = (draws[1][None] < draws[1][:, None]).sum(1)
        shown = self.pool.at(distinct(draws[0], self.pool.size))[ranks]
        return State(shown[below(draws[2, 0], self.images)], shown, jnp.asarray(0), jnp.asarray(0))

    def shown(self, state: State, seat: int) -> Shown:
        return Shown(self.stock, state.target[None] if seat else state.shown, typical=self.trained)

    def pickable(self, state: State) -> Bool[Array, " images"]:
        return jnp.ones(self.images, bool)

    def sought(self, state: State) -> Int[Array, ""]:
        return (state.shown == state.target).argmax()

    def secret(self, state: State) -> Int[Array, ""]:
        """The answerer's face."""
        return state.target

    def references(self) -> Mapping[str, Reference]:
        return picking_references(self.images)

    def notes(self) -> list[str]:
        return [f"The pool holds {self.pool.size} faces. An answer is symbol 1 or 2."]

    def option_names(self, state: State) -> list[str]:
        return [self.names[row] for row in state.shown]

    def describe_target(self, state: State) -> str:
        return f"this face: {self.names[state.target]}"
