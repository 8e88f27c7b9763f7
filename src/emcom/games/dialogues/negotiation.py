"""Negotiation over a pool of items (Cao et al., 2018)."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.core.game import Discrete, Policy, Reference, derived
from emcom.core.samplers import any_legal
from emcom.core.turns import Dialogue
from emcom.games.pool import below

ITEMS = ("peppers", "cherries", "strawberries")
MOST, DEAREST = 5, 10
PROPOSE, ACCEPT = range(2)
_LIMITS = range(4, 11)
_LIMIT_ODDS = np.array([7**turns / math.factorial(turns) for turns in _LIMITS])
"""Poisson's, with a mean of 7. Clipping in place of drawing again would double the longest."""


class State(NamedTuple):
    pool: Int[Array, " 3"]
    values: Int[Array, "2 3"]
    limit: Int[Array, ""]
    time: Int[Array, ""]
    kept: Int[Array, " 3"]
    """What the latest proposer would keep."""
    takings: Int[Array, "2 3"]
    """Zeros without a deal."""


class Negotiation(Dialogue):
    """Two agents with private values take turns to propose a split of some items, until one accepts."""

    kind: ClassVar[str] = "negotiation"
    score_name: ClassVar[str] = "joint optimality"
    measure_spreads: ClassVar[tuple[str, ...]] = ("score",)
    rewards: Literal["prosocial", "selfish"] = "prosocial"
    proposals: bool = False
    only_possible: bool = True
    agents: int = derived(2)
    steps: int = derived(_LIMITS[-1])

    @property
    def actions(self) -> Discrete:
        """Whether to accept, and else how many of each item to keep."""
        return Discrete(MOST + 1, 1 + len(ITEMS))

    @property
    def seat_names(self) -> tuple[str, ...]:
        return "first", "second"

    @property
    def team_of_seat(self) -> tuple[int, ...] | None:
        return (0, 1) if self.rewards == "selfish" else None

    def muted(self) -> Self | None:
        return dataclasses.replace(self, proposals=False) if self.proposals else None

    def reset(self, key: PRNGKeyArray) -> State:
        draws, base = jax.random.uniform(key, (6,)), DEAREST + 1
        # As one number that is never 0, since nobody's values are all 0.
        values = (1 + below(draws[:2], base**3 - 1))[:, None] // base ** jnp.arange(3)[None] % base
        limit = _LIMITS[0] + (draws[2] > np.cumsum(_LIMIT_ODDS / _LIMIT_ODDS.sum())[:-1]).sum()
        return State(below(draws[3:], MOST + 1), values, limit, jnp.asarray(0), jnp.zeros(3, int), 0 * values)

    def observe(self, state: State) -> Float[Array, "2 features"]:
        worth = state.pool[None] * state.values
        shares = worth / jnp.maximum(worth.sum(1, keepdims=True), 1)
        left = (state.pool - state.kept) / jnp.maximum(state.pool, 1) * (self.proposals and state.time > 0)
        public = [
            state.pool / 2 - 1,
            jax.nn.one_hot(state.pool, MOST + 1).ravel(),
            jax.nn.one_hot(state.time, self.steps),
        ]
        offered = (shares * left[None]).sum(1, keepdims=True)
        own = [(state.values - 5) / 2.5, 3 * shares - 1, 3 * offered]
        return jnp.concatenate([jnp.tile(jnp.concatenate([*public, 2 * left]), (2, 1)), *own], 1)

    def moves(self, state: State) -> Bool[Array, "4 6"]:
        highest = (
            jnp.concatenate([(state.time > 0)[None], state.pool]) if self.only_possible else np.array([1, 5, 5, 5])
        )
        return jnp.arange(MOST + 1)[None] <= highest[:, None]

    def step(
        self, state: State, actions: Int[Array, "2 4"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], Bool[Array, ""]]:
        move = self.move_in(state, actions)
        accepts = move[0] == ACCEPT
        deal = accepts & (state.time > 0) & (state.kept <= state.pool).all()
        accepter = (jnp.arange(2) == self.turn(state))[:, None]
        takings = deal * jnp.where(accepter, (state.pool - state.kept)[None], state.kept[None])
        after = state._replace(time=state.time + 1, kept=jnp.where(accepts, state.kept, move[1:]), takings=takings)
        joint, shares = self._outcome(after)
        rewards = shares if self.rewards == "selfish" else jnp.full(2, joint)
        return after, jnp.nan_to_num(rewards), accepts | (after.time == state.limit)

    def _outcome(self, state: State) -> tuple[Float[Array, ""], Float[Array, " 2"]]:
        """Joint optimality, and each one's share of what the pool is worth to it. NaN where that is nothing."""
        got = (state.takings * state.values).sum(1)
        return got.sum() / (state.pool * state.values.max(0)).sum(), got / (state.pool[None] * state.values).sum(1)

    def measure(self, state: State, returns: Float[Array, " 2"]) -> dict[str, Array]:
        joint, shares = self._outcome(state)
        deal = jnp.where(state.pool.any(), state.takings.any(), jnp.nan)
        return {"score": joint, "first_share": shares[0], "second_share": shares[1], "deals": deal, "turns": state.time}

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {f"value of {item}": tuple(map(str, range(DEAREST + 1))) for item in ITEMS}

    def meaning(self, state: State) -> Int[Array, "2 3"]:
        return state.values

    def secret(self, state: State) -> Int[Array, ""]:
        """Who values each item more."""
        return ((state.values[0] > state.values[1]) * 2 ** jnp.arange(3)).sum()

    def policies(self) -> Mapping[str, Policy]:
        def moving(state: State, accepts: Array, keeps: Bool[Array, " 3"]) -> Int[Array, "2 4"]:
            return jnp.tile(jnp.concatenate([accepts[None], keeps * state.pool]), (2, 1))

        def oracle(state: State, key: PRNGKeyArray) -> Int[Array, "2 4"]:
            return moving(state, state.time > 0, state.values[0] > state.values[1])

        def silent(state: State, key: PRNGKeyArray) -> Int[Array, "2 4"]:
            """The second overrules the first only if it cares much, and the first then gives way."""
            values = state.values[self.turn(state)]
            cares = (state.pool * (values - 5) ** 2).sum() > 10 * state.pool.sum()
            return moving(state, (state.time > 1) | ((state.time == 1) & ~cares), values >= 5)

        def chance(state: State, key: PRNGKeyArray) -> Int[Array, "2 4"]:
            return any_legal(key, self.legal(state))

        return {"chance": chance, "oracle": oracle} | ({"silent": silent} if self.rewards == "prosocial" else {})

    def references(self) -> Mapping[str, Reference]:
        known = {"oracle": Reference(1.0, "Each item goes to whoever values it more.")}
        unknown = Reference(None, "Rivals do not seek this score. Train with channel.signal=none for a stand-in.")
        return known | ({"silent": unknown} if self.rewards == "selfish" else {})

    def briefing(self, state: State, seat: int) -> list[str]:
        items = zip(state.pool, ITEMS, state.values[seat], strict=True)
        return [
            f"The pool: {', '.join(f'{count} {item} (worth {value} each to you)' for count, item, value in items)}."
        ]

    def commands(self, state: State) -> Mapping[str, Any]:
        legal = np.asarray(self.moves(state))
        splits = itertools.product(*map(np.flatnonzero, legal[1:]))
        proposals = {f"keep {' '.join(map(str, kept))}": np.array([PROPOSE, *kept]) for kept in splits}
        return ({"accept": np.array([ACCEPT, 0, 0, 0])} if legal[0, ACCEPT] else {}) | proposals

    def describe_move(self, state: State, action: Any) -> str:
        if action[0] == ACCEPT:
            return "accepts"
        items = zip(action[1:], state.pool, ITEMS, strict=True)
        return f"would keep {', '.join(f'{kept} of {count} {item}' for kept, count, item in items)}"

    def shows_move(self, state: State, action: Any) -> bool:
        return self.proposals or action[0] == ACCEPT
