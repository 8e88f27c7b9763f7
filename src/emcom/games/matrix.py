"""The two-step matrix game of the Bayesian Action Decoder (Foerster et al., 2019)."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.core.game import Discrete, Policy, Reference, derived
from emcom.core.turns import Private, TacitGame

PAYOFF = np.array(
    [
        [[[10, 0, 0], [4, 8, 4], [10, 0, 0]], [[0, 0, 10], [4, 8, 4], [0, 0, 10]]],
        [[[0, 0, 10], [4, 8, 4], [0, 0, 0]], [[10, 0, 0], [4, 8, 4], [10, 0, 0]]],
    ],
    np.float32,
)
"""By the first card, the second card, the first move and the second move."""


class State(NamedTuple):
    cards: Int[Array, " 2"]
    time: Int[Array, ""]
    first_move: Int[Array, ""]
    announced: Int[Array, ""]
    belief: Float[Array, " 2"]
    """About the first player's card."""


class Matrix(TacitGame):
    """Two players each hold a card and make one move. The best payoff needs the first move to betray its card."""

    kind: ClassVar[str] = "matrix"
    action_names: ClassVar[tuple[str, ...]] = ("A", "B", "C")
    agents: int = derived(2)
    steps: int = derived(2)
    hidden: bool = derived(False)

    @property
    def actions(self) -> Discrete:
        return Discrete(3)

    def muted(self) -> Self:
        return dataclasses.replace(self, hidden=True)

    def reset(self, key: PRNGKeyArray) -> State:
        none = jnp.asarray(-1)
        return State(jax.random.randint(key, (2,), 0, 2), jnp.asarray(0), none, none, jnp.full(2, 0.5))

    def turn(self, state: State) -> Int[Array, ""]:
        return state.time % 2

    def public(self, state: State) -> Float[Array, " features"]:
        moves = jax.nn.one_hot(jnp.stack([state.first_move, state.announced]), 3).ravel()
        told = jnp.concatenate([moves, 4 * (state.belief - 0.5)]) * (not self.hidden)
        return jnp.concatenate([jax.nn.one_hot(state.time, 2), told])

    def _holding(self, card: Int[Array, ""]) -> Private:
        return Private(jax.nn.one_hot(card, 2), jnp.ones(3, bool), card)

    def private(self, state: State) -> Private:
        return self._holding(state.cards[self.turn(state)])

    def observe(self, state: State) -> tuple[Float[Array, "2 public"], Float[Array, "2 2"]]:
        return jnp.tile(self.public(state), (2, 1)), jax.nn.one_hot(state.cards, 2)

    def suppose(self, state: State, key: PRNGKeyArray) -> tuple[Private, Bool[Array, " 2"], None]:
        return jax.vmap(self._holding)(jnp.arange(2)), jnp.ones(2, bool), None

    def inferred(self, state: State, supposed: None, agree: Bool[Array, " 2"]) -> State:
        informs = (state.time == 0) & agree.any()
        return state._replace(belief=jnp.where(informs, agree / jnp.maximum(agree.sum(), 1), state.belief))

    def announced(self, state: State, greedy: Int[Array, ""]) -> State:
        return state._replace(announced=greedy)

    def beliefs(self, state: State) -> tuple[dict[str, Float[Array, "1 2"]], Int[Array, " 1"]]:
        return {"prior": jnp.full((1, 2), 0.5), "bayesian": state.belief[None]}, state.cards[:1]

    def step(
        self, state: State, actions: Int[Array, " 2"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], bool]:
        move = self.move_in(state, actions)
        reward = state.time * jnp.asarray(PAYOFF)[*state.cards, state.first_move, move]
        return state._replace(time=state.time + 1, first_move=move, announced=move), jnp.full(2, reward), False

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jax.random.randint(key, (2,), 0, 3),
            "silent": lambda state, key: jnp.ones(2, int),
            "oracle": lambda state, key: 2 * jnp.array([1 - state.cards[0], state.cards[0] != state.cards[1]]),
        }

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(float(PAYOFF.mean()), "Moving at random."),
            "silent": Reference(8.0, "Both make move B, whatever they hold."),
            "oracle": Reference(10.0, "The first makes move C with one card and A with the other."),
        }

    def briefing(self, state: State, seat: int) -> list[str]:
        return [f"You hold card {state.cards[seat]}."]

    def commands(self, state: State) -> Mapping[str, Any]:
        return {name.lower(): action for action, name in enumerate(self.action_names)}

    def describe_move(self, state: State, action: Any) -> str:
        return f"makes move {self.action_names[action]}"
