"""The multimodal, multi-step game (Evtimova, Drozdov, Kiela and Cho, 2018)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, Reference, derived
from emcom.core.turns import Shown, Texts
from emcom.data.descriptions import class_descriptions, word_codes
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.data_game import picking_references
from emcom.games.dialogues.faces import MOST_PEOPLE, generated_faces
from emcom.games.dialogues.questions import QuestionGame, State, seen_of
from emcom.games.pool import Urn, below, coded, on_the_rest

_LOOKS = 100
_MOST_CLASSES = 2000


class Multimodal(QuestionGame):  # type: ignore[misc]
    """A sender sees a picture, and a receiver, who has only descriptions, talks with it until sure of the class."""

    kind: ClassVar[str] = "multimodal"
    score_name: ClassVar[str] = "accuracy"
    fixed_after_training: ClassVar[tuple[str, ...]] = ("holdout", "classes", "unseen", "size", "warm_up")
    takes_descriptions: ClassVar[bool] = True
    classes: Annotated[int, Field(ge=2, le=MOST_PEOPLE)] = 70
    unseen: Annotated[int, Field(ge=0)] = 10
    rounds: Annotated[int, Field(ge=1, le=50)] = 4
    delay_cost: Annotated[float, Field(ge=0, le=1)] = 0.01
    warm_up: Annotated[int, Field(ge=0, lt=2**31)] = 0
    size: Annotated[int, Field(ge=16, le=64)] = 16
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    earliest: int = derived(1)
    """The first step on which the receiver may stop."""
    pool: Urn = derived()
    """The classes in play."""
    labels: Int[Array, " rows"] = derived()
    members: Int[Array, " rows"] = derived()
    """The rows by class, with training's first."""
    spans: Int[Array, "2 classes"] = derived()
    """Where each class's drawable rows start in `members`, and their number."""
    training_spans: Int[Array, "2 classes"] = derived()
    texts: Texts = derived()
    difficulty: Int[Array, " classes"] = derived()
    """0, 1 or 2: the third that a class is in, by how like the others in play its description is."""
    names: tuple[str, ...] = derived(static=True)
    descriptions: tuple[str, ...] = derived(static=True)

    def __post_init__(self, objects: Objects) -> None:
        self.names, labels = coded(objects.labels or ())
        self.descriptions, count = class_descriptions(objects), len(self.names)
        if self.unseen == 1 or count - self.unseen < 2:
            raise EmcomError(f"Of {count} classes, at least two must be seen, and none or two unseen. Set game.unseen.")
        unseen = np.random.RandomState(0).permutation(count) < self.unseen
        trained, withheld = (np.bincount(labels[objects.held_out == hidden], minlength=count) for hidden in (0, 1))
        if len(lacking := np.flatnonzero((trained == 0) & ~unseen)):
            raise EmcomError(f"Every picture of '{self.names[lacking[0]]}' is withheld. Give it some for training.")
        starts, tested = np.cumsum(trained + withheld) - trained - withheld, (withheld > 0) & ~unseen
        words = word_codes(self.descriptions)
        own = words, np.zeros((words.max(), 0), np.float32)
        arrays: dict[str, Any] = {
            "stock": seen_of(objects),
            "labels": labels,
            "members": np.lexsort((objects.held_out, labels)).astype(np.int32),
            "spans": np.where(tested[None], [starts + trained, withheld], [starts, trained + withheld]).astype(
                np.int32
            ),
            "training_spans": np.array([starts, trained], np.int32),
            "texts": Texts(*own if objects.words is None else (objects.words, objects.word_vectors)),
            "difficulty": _difficulty(words, unseen),
        }
        for name, array in arrays.items():
            setattr(self, name, array)
        self.pool, self.steps = Urn.without(unseen), 2 * self.rounds + 1

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects:
        people, trained = settings["classes"], max(round(_LOOKS * (1 - settings["holdout"])), 1)
        return generated_faces(people, _LOOKS, settings["size"], np.arange(people * trained, people * _LOOKS))

    @classmethod
    def fitted_to(cls, objects: Objects | None) -> tuple[type["Multimodal"], dict[str, Any]]:
        if not 2 <= len(set(objects.labels or ()) if objects else ()) <= _MOST_CLASSES:
            raise EmcomError(f"The multimodal game needs pictures or features in 2 to {_MOST_CLASSES:,} classes.")
        return cls, {}

    @property
    def actions(self) -> Discrete:
        return Discrete(1 + len(self.names))

    @property
    def seat_names(self) -> tuple[str, ...]:
        return "receiver", "sender"

    def in_training(self, update: Int[Array, ""]) -> Self:
        """A receiver that may stop from the start soon always does, before later rounds have come to mean anything."""
        earliest = jnp.where(update < self.warm_up, self.steps - 1, 1)
        return eqx.tree_at(lambda game: (game.spans, game.earliest), self, (self.training_spans, earliest))

    def held_out(self) -> Self | None:
        return on_the_rest(self)

    def reset(self, key: PRNGKeyArray) -> State:
        draws = jax.random.uniform(key, (2,))
        start, count = jnp.asarray(self.spans)[:, self.pool.at(self.pool.place(draws[0]))]
        row = jnp.asarray(self.members)[start + below(draws[1], count)]
        return State(row, jnp.zeros(0, int), jnp.asarray(0), jnp.asarray(0))

    def shown(self, state: State, seat: int) -> Shown:
        return Shown(self.stock, state.target[None]) if seat else Shown(self.texts, None, self.pickable(state))

    def pickable(self, state: State) -> Bool[Array, " classes"]:
        return jnp.zeros(len(self.names), bool).at[self.pool.order].set(jnp.arange(len(self.names)) < self.pool.size)

    def may_stop(self, state: State) -> Bool[Array, ""]:
        return state.time >= self.earliest

    def step(
        self, state: State, actions: Int[Array, " 2"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], Bool[Array, ""]]:
        after, rewards, done = super().step(state, actions, key)
        return after, rewards - self.delay_cost * ((self.turn(state) == 0) & (state.time > 0) & ~done), done

    def sought(self, state: State) -> Int[Array, ""]:
        return jnp.asarray(self.labels)[state.target]

    def secret(self, state: State) -> Int[Array, ""]:
        """The picture's class."""
        return self.sought(state)

    def measure(self, state: State, returns: Float[Array, " 2"]) -> dict[str, Array]:
        rounds, third = state.time // 2, jnp.asarray(self.difficulty)[self.sought(state)]
        by_third = {"rounds_easy": jnp.where(third == 0, rounds, jnp.nan)}
        by_third["rounds_hard"] = jnp.where(third == 2, rounds, jnp.nan)
        return super().measure(state, returns) | {"rounds": rounds, **by_third}

    def references(self) -> Mapping[str, Reference]:
        return picking_references(int(self.pool.size))

    def notes(self) -> list[str]:
        tested = (np.asarray(self.spans) != np.asarray(self.training_spans)).any(0)[self.pool.order[: self.pool.size]]
        notes = [f"The score is among {self.pool.size} seen classes, and in {tested.sum()} on withheld pictures."]
        unseen = f"The holdout score is among {self.unseen} unseen classes, so chance is {1 / (self.unseen or 1):.3g}."
        return [*notes, unseen] if self.unseen else notes

    def option_names(self, state: State) -> list[str]:
        return [f"{name}: {text}" for name, text in zip(self.names, self.descriptions, strict=True)]

    def describe_target(self, state: State) -> str:
        return f"a picture of {self.option_names(state)[self.sought(state)]}"


def _difficulty(words: Int[np.ndarray, "classes words"], unseen: Bool[np.ndarray, " classes"]) -> Any:
    """By the mean cosine of a bag of words with its three nearest. It owes nothing to any agent."""
    bags = np.zeros((len(words), words.max() + 1), np.float32)
    bags[np.arange(len(words))[:, None], words] = 1
    bags = bags[:, 1:] / np.linalg.norm(bags[:, 1:], axis=1, keepdims=True)
    rivals = (unseen[:, None] == unseen[None]) & ~np.eye(len(words), dtype=bool)
    likeness, thirds = np.sort(bags @ bags.T * rivals)[:, -3:].mean(1), np.zeros(len(words), np.int32)
    for group in (np.flatnonzero(unseen), np.flatnonzero(~unseen)):
        thirds[group[np.argsort(likeness[group].round(5), kind="stable")]] = (
            3 * np.arange(len(group)) // max(len(group), 1)
        )
    return thirds
