"""The junction's rules, as in the authors' code."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame
from emcom.games.traffic.roads import LEVELS, Roads, roads

GAS, BRAKE = range(2)
_COLLISION, _DELAY = 5.0, 0.01
_FIRST_SHARE = 0.25
"""Of the arrivals, at the start of a warm-up."""


class State(NamedTuple):
    present: Bool[Array, " agents"]
    route: Int[Array, " agents"]
    progress: Int[Array, " agents"]
    age: Int[Array, " agents"]
    collisions: Int[Array, ""]
    trips: Int[Array, ""]
    arrivals: Int[Array, "steps entries"]
    """The route of the car that comes to each entry after each step, or -1."""
    time: Int[Array, ""]


class Traffic(SteppedGame):
    """Cars on fixed routes choose gas or brake, and try to cross a junction soon and without any collision."""

    kind: ClassVar[str] = "traffic"
    score_name: ClassVar[str] = "share of episodes without a collision"
    action_names: ClassVar[tuple[str, ...]] = ("gas", "brake")
    fixed_after_training: ClassVar[tuple[str, ...]] = ("level", "warm_up")
    level: Literal["easy", "medium", "hard"] = "medium"
    agents: Annotated[int, Field(ge=1, le=200)] = 10
    steps: Annotated[int, Field(ge=1, le=2000)] = 40
    arrivals: Annotated[float, Field(ge=0, le=1)] = 0.2
    warm_up: Annotated[int, Field(ge=0, lt=2**31)] = 0
    blind: bool = False
    shared_reward: Annotated[float, Field(ge=0, le=1)] = 0.0

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    @property
    def roads(self) -> Roads:
        return roads(self.level)

    @property
    def map_size(self) -> tuple[int, int]:
        return (LEVELS[self.level].side,) * 2

    def in_training(self, update: Int[Array, ""]) -> Self:
        if not self.warm_up:
            return self
        share: Any = _FIRST_SHARE + (1 - _FIRST_SHARE) * jnp.minimum(update / self.warm_up, 1)
        return dataclasses.replace(self, arrivals=self.arrivals * share)

    def reset(self, key: PRNGKeyArray) -> State:
        entries, each = self.roads.entries, len(self.roads.routes) // self.roads.entries
        # A draw that brings a car is uniform below the rate, so it can choose the route too.
        draws = jax.random.uniform(key, (self.steps, entries))
        choices = jnp.minimum((draws / jnp.maximum(self.arrivals, 1e-9)).clip(0, 1) * each, each - 1).astype(int)
        arrivals = jnp.where(draws < self.arrivals, jnp.arange(entries)[None] * each + choices, -1)
        nobody, none = jnp.zeros(self.agents, int), jnp.asarray(0)
        return State(nobody.astype(bool), nobody, nobody, nobody, none, none, arrivals, none)

    def present(self, state: State) -> Bool[Array, " agents"]:
        return state.present

    def newcomers(self, state: State) -> Bool[Array, " agents"]:
        return state.present & (state.age == 0)

    def agent_places(self, state: State, ahead: int = 0) -> Int[Array, "agents 2"]:
        return jnp.asarray(self.roads.routes)[state.route, state.progress + ahead]

    def _cells(self, state: State, ahead: Any = 0) -> Int[Array, " agents"]:
        return jnp.asarray(self.roads.cells)[state.route, state.progress + ahead]

    def _others(self, state: State) -> Bool[Array, "agents agents"]:
        return state.present[None] & ~jnp.eye(self.agents, dtype=bool)

    def observe(self, state: State) -> tuple[Array, ...]:
        """A car's cell, route and age, and in each cell that it can see, how many others are heading where."""
        places, sight = self.agent_places(state), 0 if self.blind else LEVELS[self.level].sight
        own = (
            jax.nn.one_hot(self._cells(state), self.roads.cells.max() + 1),
            jax.nn.one_hot(state.route, len(self.roads.routes)),
        )
        offsets = places[None] - places[:, None] + sight
        seen = self._others(state) & ((offsets >= 0) & (offsets <= 2 * sight)).all(-1)
        where = jnp.where(seen, offsets[..., 0] * (2 * sight + 1) + offsets[..., 1], -1)
        traits = jnp.pad(self.agent_places(state, 1) - places, [(0, 0), (1, 0)], constant_values=1).astype(float)
        around = jnp.einsum("aoc,ot->act", jax.nn.one_hot(where, (2 * sight + 1) ** 2), traits)
        return *own, around, state.age[:, None] / self.steps

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], bool]:
        present = state.present
        state = state._replace(progress=state.progress + (present & (actions == GAS)), age=state.age + present)
        cells = self._cells(state)
        crashed = present & ((cells[:, None] == cells[None]) & self._others(state)).any(1)
        rewards = jnp.where(present, -_COLLISION * crashed - _DELAY * state.age, 0.0)
        rewards += self.shared_reward * (rewards.sum() - rewards)
        arrived = present & (state.progress == jnp.asarray(self.roads.lengths)[state.route] - 1)
        state = state._replace(
            present=present & ~arrived, collisions=state.collisions + crashed.sum(), trips=state.trips + arrived.sum()
        )
        return self._admit(state), rewards, False

    def _admit(self, state: State) -> State:
        """Entry by entry, new cars take the free seats, even where a car stands already."""
        routes, free = state.arrivals[state.time], ~state.present
        takes = (jnp.cumsum(free)[:, None] == jnp.cumsum(routes >= 0)[None]) & free[:, None] & (routes >= 0)[None]
        return state._replace(
            present=state.present | takes.any(1),
            route=jnp.where(free, (takes * routes[None]).sum(1), state.route),
            progress=jnp.where(free, 0, state.progress),
            age=jnp.where(free, 0, state.age),
            time=state.time + 1,
        )

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        return {"score": state.collisions == 0, "failures": state.collisions > 0, "trips": state.trips}

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        entries, longest = self.roads.entries, self.roads.lengths.max()
        counts = {"entry": entries, "exit": len(self.roads.routes) // entries, "cell of the route": longest}
        return {name: tuple(str(number + 1) for number in range(count)) for name, count in counts.items()}

    def meaning(self, state: State) -> Int[Array, "agents 3"]:
        return jnp.stack([*jnp.divmod(state.route, len(self.roads.routes) // self.roads.entries), state.progress], 1)

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jax.random.randint(key, (self.agents,), 0, 2),
            "gas": lambda state, key: jnp.full(self.agents, GAS),
            "oracle": lambda state, key: self._give_way(state),
        }

    def _give_way(self, state: State) -> Int[Array, " agents"]:
        """Of cars that want one cell the oldest goes, and whoever wants the cell of a car that stays, stays too."""
        here, wanted, others = self._cells(state), self._cells(state, 1), self._others(state)
        rank = state.age * self.agents + jnp.arange(self.agents)
        yields = ((wanted[:, None] == wanted[None]) & others & (rank[None] > rank[:, None])).any(1)
        behind = (wanted[:, None] == here[None]) & others
        return jax.lax.fori_loop(0, self.agents, lambda _, stays: stays | (behind & stays[None]).any(1), yields).astype(
            int
        )

    def references(self) -> Mapping[str, Reference]:
        return {"silent": Reference(None, "Nobody knows it. Train with channel.signal=none for a stand-in.")}

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        side, lanes, _ = LEVELS[self.level]
        ends = [((at, 0), (at, 1 - side)) if heading[0] else ((0, -at), (side - 1, -at)) for heading, at in lanes]
        shapes = [drawing.line(start, end, "#bbbbbb", dashed=True) for start, end in ends]
        places = self.roads.routes[state.route, state.progress]
        for car in np.flatnonzero(state.present):
            at, shared = (places[car, 1], -places[car, 0]), (places[state.present] == places[car]).all(1).sum() > 1
            shapes += [drawing.disc(at, 0.45, "#d55e00" if shared else "#56b4e9"), drawing.text(at, str(car + 1))]
        return drawing.picture(
            shapes,
            f"Trips finished: {state.trips}. Collisions, counting each car on each step: {state.collisions}.",
            bounds=(-1, -side, side, 1),
            agents=[f"car {car + 1}" for car in range(self.agents)],
            legend="Dashed lines are lanes, and cars keep to the right. Orange cars share a cell, so that one may hide "
            "another. A new car takes the number of one that has left.",
        )
