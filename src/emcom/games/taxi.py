"""Two taxis in Dietterich's grid (Ghavamzadeh and Mahadevan, 2004)."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame

SIDE, NOBODY = 5, -1
PICK_UP, PUT_DOWN, STAY = range(4, 7)
STATIONS = {"red": 0, "green": 4, "yellow": 20, "blue": 23}
_PAINTS = ("#d55e00", "#009e73", "#e6b800", "#0072b2")
_WALLS = (1, 6, 15, 20, 17, 22)
"""The cells with a wall to their east."""
_STEP, _DELIVERY, _MISTAKE = -1.0, 20.0, -10.0


def _moved(cell: int, action: int) -> int:
    row, column = divmod(cell, SIDE)
    free = row > 0, row < SIDE - 1, column < SIDE - 1 and cell not in _WALLS, column > 0 and cell - 1 not in _WALLS
    return cell + (-SIDE, SIDE, 1, -1)[action] if action < PICK_UP and free[action] else cell


MOVES = np.array([[_moved(cell, action) for action in range(STAY + 1)] for cell in range(SIDE**2)], np.int32)


@cache
def distances() -> Int[np.ndarray, "cells stations"]:
    found = np.where(np.arange(SIDE**2)[:, None] == list(STATIONS.values()), 0, SIDE**2)
    for _ in range(SIDE**2):
        found = np.minimum(found, found[MOVES].min(1) + 1)
    return found


class State(NamedTuple):
    cells: Int[Array, " agents"]
    bound_for: Int[Array, " agents"]
    """The station that each taxi's passenger wants, or `NOBODY`."""
    waiting: Int[Array, " stations"]
    """The same of the passenger at each station."""
    deliveries: Int[Array, ""]
    pick_ups: Int[Array, ""]
    steps_waited: Int[Array, ""]


class Taxi(SteppedGame):
    """Taxis that cannot see each other carry passengers between four stations, and may chase the same one."""

    kind: ClassVar[str] = "taxi"
    score_name: ClassVar[str] = "deliveries in 5,000 steps"
    action_names: ClassVar[tuple[str, ...]] = ("north", "south", "east", "west", "pick up", "put down", "wait")
    endless: ClassVar[bool] = True
    measure_ratios: ClassVar[Mapping[str, tuple[str, str]]] = {"waiting_time": ("steps_waited", "pick_ups")}
    agents: Annotated[int, Field(ge=1, le=2)] = 2
    steps: Annotated[int, Field(ge=1, le=10_000)] = 200
    arrivals: Annotated[float, Field(ge=0, le=1)] = 0.1

    @property
    def actions(self) -> Discrete:
        return Discrete(STAY + 1)

    def reset(self, key: PRNGKeyArray) -> State:
        cells, none = jax.random.randint(key, (self.agents,), 0, SIDE**2), jnp.asarray(0)
        return State(cells, jnp.full(self.agents, NOBODY), jnp.full(len(STATIONS), NOBODY), none, none, none)

    def _at(self, state: State) -> Bool[Array, "agents stations"]:
        return state.cells[:, None] == jnp.array([list(STATIONS.values())])

    def observe(self, state: State) -> Float[Array, "agents 37"]:
        """A taxi's cell, its passenger's goal, the stations where someone waits, and the station that it is at."""
        waiting = jnp.tile(state.waiting != NOBODY, (self.agents, 1))
        own = jax.nn.one_hot(state.cells, SIDE**2), jax.nn.one_hot(state.bound_for, len(STATIONS))
        return jnp.concatenate([*own, waiting, self._at(state)], 1)

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], bool]:
        draws, at, stations = jax.random.uniform(key, (4,)), self._at(state), jnp.arange(len(STATIONS))
        tries = at & ((actions == PICK_UP) & (state.bound_for == NOBODY))[:, None] & (state.waiting != NOBODY)[None]
        # A coin settles a tie.
        takes = tries & ((tries.sum(0) == 1)[None] | (jnp.arange(self.agents) == (draws[0] < 0.5))[:, None])
        delivers = (actions == PUT_DOWN) & (at & (state.bound_for[:, None] == stations[None])).any(1)
        mistakes = ((actions == PICK_UP) & ~tries.any(1)) | ((actions == PUT_DOWN) & ~delivers)
        bound_for = jnp.where(takes.any(1), (takes * state.waiting[None]).sum(1), state.bound_for)

        # Whoever comes to a station where someone waits already goes away.
        waiting, start = jnp.where(takes.any(0), NOBODY, state.waiting), (draws[2] * len(stations)).astype(int)
        comes = (draws[1] < self.arrivals) & (stations == start) & (waiting == NOBODY)
        goal = (start + 1 + (draws[3] * (len(stations) - 1)).astype(int)) % len(stations)
        after = State(
            cells=jnp.asarray(MOVES)[state.cells, actions],
            bound_for=jnp.where(delivers, NOBODY, bound_for),
            waiting=jnp.where(comes, goal, waiting),
            deliveries=state.deliveries + delivers.sum(),
            pick_ups=state.pick_ups + takes.sum(),
            steps_waited=state.steps_waited + (state.waiting != NOBODY).sum(),
        )
        return after, _STEP + _DELIVERY * delivers + _MISTAKE * mistakes, False

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        return {
            "score": state.deliveries * 5000 / self.steps,
            "pick_ups": state.pick_ups,
            "steps_waited": state.steps_waited,
        }

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jax.random.randint(key, (self.agents,), 0, STAY + 1),
            "nearest": lambda state, key: self._dispatch(state, False),
            "oracle": lambda state, key: self._dispatch(state, True),
        }

    def _dispatch(self, state: State, shares_out: bool) -> Int[Array, " agents"]:
        """Empty taxis head for the nearest passenger. To share out is to leave one to whichever is nearer."""
        far, loaded, away = 2 * SIDE**2, state.bound_for != NOBODY, jnp.asarray(distances())
        costs = jnp.where((state.waiting != NOBODY)[None] & ~loaded[:, None], away[state.cells], far)
        if shares_out:
            first, claimed = jnp.divmod(costs.argmin(), len(STATIONS))
            taken = (jnp.arange(self.agents) != first)[:, None] & (jnp.arange(len(STATIONS)) == claimed)[None]
            costs = jnp.where(taken, far, costs)
        goals = jnp.where(loaded, state.bound_for, costs.argmin(1))
        move = away[jnp.asarray(MOVES)[state.cells, :PICK_UP], goals[:, None]].argmin(1)
        actions = jnp.where(away[state.cells, goals] == 0, PICK_UP + loaded, move)
        return jnp.where(loaded | (costs.min(1) < far), actions, STAY)

    def references(self) -> Mapping[str, Reference]:
        return {"silent": Reference(None, "Nobody knows it. Train with channel.signal=none for a stand-in.")}

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        def at(cell: int, right: float = 0, up: float = 0) -> tuple[float, float]:
            return cell % SIDE + right, up - cell // SIDE

        shapes = [drawing.line(at(cell, 0.5, -0.5), at(cell, 0.5, 0.5), "#444444") for cell in _WALLS]
        shapes += [drawing.ring(at(cell), 0.42, paint) for cell, paint in zip(STATIONS.values(), _PAINTS, strict=True)]
        for taxi, (cell, goal) in enumerate(zip(state.cells, state.bound_for, strict=True)):
            place = at(cell, 0.3 * taxi - 0.15, -0.08)
            shapes += [drawing.disc(place, 0.2, (*_PAINTS, "#cccccc")[goal]), drawing.text(place, str(taxi + 1))]
        waiting = zip(STATIONS.values(), state.waiting, strict=True)
        shapes += [drawing.disc(at(cell, 0, 0.26), 0.09, _PAINTS[goal]) for cell, goal in waiting if goal != NOBODY]
        return drawing.picture(
            shapes,
            f"Deliveries: {state.deliveries}.",
            bounds=(-0.6, 0.4 - SIDE, SIDE - 0.4, 0.6),
            agents=[f"taxi {taxi + 1}" for taxi in range(self.agents)],
            legend="Rings are stations, lines are walls, and numbered discs are taxis, grey when empty. A small disc "
            "is a waiting passenger. It has the colour of its goal, and so has the taxi that carries it.",
        )
