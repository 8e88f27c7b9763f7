"""What Guess Who and the multimodal game share: rounds of a question and an answer, and then a pick."""

import dataclasses
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from emcom.core.game import Policy, derived
from emcom.core.samplers import any_legal
from emcom.core.turns import Questioning
from emcom.data.objects import Objects
from emcom.games.data_game import DataGame

ASK = 0


class State(NamedTuple):
    target: Int[Array, ""]
    """A row of the stock."""
    shown: Int[Array, " things"]
    time: Int[Array, ""]
    pick: Int[Array, ""]
    """Counting from 1, and 0 until it is made."""


class QuestionGame(DataGame, Questioning):
    score_name: ClassVar[str] = "accuracy"
    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    agents: int = derived(2)
    steps: int = derived(0)
    stock: Shaped[Array, "rows *view"] = derived()
    """The things that the answerer may see."""

    @abstractmethod
    def pickable(self, state: State) -> Bool[Array, " options"]: ...

    @abstractmethod
    def describe_target(self, state: State) -> str: ...

    def may_stop(self, state: State) -> Bool[Array, ""]:
        return state.time == self.steps - 1

    def moves(self, state: State) -> Bool[Array, " choices"]:
        may_pick = self.may_stop(state) & (self.turn(state) == 0)
        return jnp.concatenate([(state.time < self.steps - 1)[None], self.pickable(state) & may_pick])

    def speaks(self, state: State) -> Bool[Array, " 2"]:
        return super().speaks(state) & (state.time < self.steps - 1)

    def step(
        self, state: State, actions: Int[Array, " 2"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], Bool[Array, ""]]:
        after = state._replace(time=state.time + 1, pick=self.move_in(state, actions))
        return after, jnp.full(2, self._is_right(after), float), after.pick != ASK

    def _is_right(self, state: State) -> Bool[Array, ""]:
        return state.pick == 1 + self.sought(state)

    def measure(self, state: State, returns: Float[Array, " 2"]) -> dict[str, Array]:
        return {"score": self._is_right(state)}

    def unknowns(self, state: State) -> Float[Array, "2 options"]:
        return jnp.outer(jnp.arange(2) == 0, jax.nn.one_hot(self.sought(state), self.actions.shape[0] - 1))

    def policies(self) -> Mapping[str, Policy]:
        def picking(choose: Policy) -> Policy:
            return lambda state, key: jnp.array([(state.time == self.steps - 1) * (1 + choose(state, key)), ASK])

        guess = picking(lambda state, key: any_legal(key, self.pickable(state)))
        return {"chance": guess, "oracle": picking(lambda state, key: self.sought(state))}

    def briefing(self, state: State, seat: int) -> list[str]:
        if seat == 1:
            return [f"You see {self.describe_target(state)}."]
        options = zip(self.option_names(state), np.asarray(self.pickable(state)), strict=True)
        return ["It is one of these:", *(f"  {at}: {name}" for at, (name, there) in enumerate(options, 1) if there)]

    def commands(self, state: State) -> Mapping[str, Any]:
        return {f"pick {action}" if action else "": action for action in np.flatnonzero(self.moves(state))}

    def describe_move(self, state: State, action: Any) -> str:
        if action == ASK:
            return ""
        verdict = "rightly" if action == 1 + self.sought(state) else "wrongly"
        return f"{verdict} picks {action} ({self.option_names(state)[action - 1]})"


def seen_of(objects: Objects) -> Shaped[np.ndarray, "rows *view"]:
    """What a network is shown of each object."""
    if objects.features is not None:
        return objects.features
    assert objects.pictures is not None
    return objects.pictures


def row_name(objects: Objects, row: int) -> str:
    if objects.names:
        return objects.names[row][0]
    return next((texts[row] for texts in (objects.captions, objects.labels) if texts and texts[row]), f"row {row}")
