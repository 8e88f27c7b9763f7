"""A taxi's MAXQ task graph, as tables (Ghavamzadeh and Mahadevan, 2004).

The root fetches from a station, delivers or waits. Fetching and delivering are errands, which navigate and then
load or unload. Before the root chooses, a taxi may ask what the other is doing.
"""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from emcom.agents.stepped.agent import Agent, Decision, Percept, Shake, Sizes
from emcom.settings.sections import AgentSettings

CELLS, STATIONS, MOVES = 25, 4, 4
PICK_UP, PUT_DOWN, STAY = range(MOVES, MOVES + 3)
DELIVER, WAIT = STATIONS, STATIONS + 1
"""The root's tasks, after one for fetching from each station."""
QUESTION, FIRST_ANSWER = 1, 2
VOCAB = FIRST_ANSWER + WAIT
ASK, ROOT, ERRAND, NAVIGATE, PRIMITIVE = range(5)

_SITUATIONS = 2**STATIONS + STATIONS
"""Who waits where, or else where the passenger on board is going."""
_SHAPES = {
    ASK: (CELLS, _SITUATIONS, 2),
    ROOT: (CELLS, _SITUATIONS, VOCAB, WAIT + 1),
    ERRAND: (2 * STATIONS, CELLS, 2),
    NAVIGATE: (STATIONS, CELLS, MOVES),
    PRIMITIVE: (2, STAY + 1),
}


class Choice(NamedTuple):
    """What one level of the graph chose on a step."""

    made: Bool[Array, ""]
    entry: Int[Array, ""]
    """Its place in the level's flattened table."""
    child: Float[Array, ""]
    """The value of the chosen subtask, to which the entry adds the rest."""
    best: Float[Array, ""]


class Workings(NamedTuple):
    choices: tuple[Choice, ...]
    cut_short: Bool[Array, ""]
    """Whether a journey has just been given up, because the other taxi took the passenger."""


class Plan(NamedTuple):
    task: Int[Array, ""]
    navigating: Bool[Array, ""]
    asked: Bool[Array, ""]


class View(NamedTuple):
    cell: Int[Array, ""]
    bound_for: Bool[Array, " stations"]
    waiting: Bool[Array, " stations"]
    at: Bool[Array, " stations"]

    @property
    def situation(self) -> Int[Array, ""]:
        waiting = (self.waiting << jnp.arange(STATIONS)).sum()
        return jnp.where(self.bound_for.any(), 2**STATIONS + self.bound_for.argmax(), waiting)

    @property
    def open_tasks(self) -> Bool[Array, " tasks"]:
        loaded = self.bound_for.any(keepdims=True)
        return jnp.concatenate([self.waiting & ~loaded, loaded, ~loaded])


class Hierarchy(Agent):
    tables: tuple[Float[Array, "..."], ...]
    """For a primitive action its mean reward, and for each other level its completion values."""
    always_asks: bool = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        self.tables = tuple(np.zeros(shape, np.float32) for shape in _SHAPES.values())  # type: ignore[misc]
        self.always_asks, self.message = settings.always_asks, sizes.message

    def start(self, agents: int) -> Plan:
        return Plan(jnp.asarray(WAIT), jnp.asarray(False), jnp.asarray(False))

    def __call__(self, plan: Plan, percept: Percept, shake: Shake) -> tuple[Plan, Decision]:
        """A step has two rounds of talk, for a question and an answer, and then an action."""
        seen = jnp.asarray(percept.view) > 0
        view = View(seen[:CELLS].argmax(), *jnp.split(seen[CELLS:], 3))
        task = jnp.where(view.open_tasks[plan.task], plan.task, WAIT)
        chooses, heard = task == WAIT, jnp.pad(percept.mean_heard, (1, 0)).argmax()
        draws = None if shake.epsilon is None or shake.key is None else jax.random.uniform(shake.key, (PRIMITIVE, 2))
        chooser = _Chooser(self.tables, draws, shake)
        # A loaded taxi, or one with nobody to fetch, has no choice that an answer could change.
        may_ask = chooses & view.open_tasks[:STATIONS].any() & (self.message[1] > VOCAB)
        options = jnp.stack([~(may_ask & self.always_asks), may_ask])
        asks, asking = chooser(ASK, (view.cell, view.situation), jnp.zeros(2), options, chooses)
        if percept.hop < 2:
            said = asks * QUESTION if percept.hop == 0 else (heard == QUESTION) * (FIRST_ANSWER + task)
            return plan._replace(asked=asks == 1), self._decision(jnp.asarray(STAY), said)
        answer = jnp.where(plan.asked & (heard >= FIRST_ANSWER), heard - QUESTION, 0)
        cut_short = chooses & plan.navigating
        plan, action, choices = _act(chooser, view, plan._replace(task=task), answer)
        return plan, self._decision(action, jnp.asarray(0))._replace(workings=Workings((asking, *choices), cut_short))

    def _decision(self, action: Int[Array, ""], symbol: Int[Array, ""]) -> Decision:
        return Decision(jax.nn.one_hot(action, STAY + 1), jax.nn.one_hot(symbol, self.message[1])[None], jnp.zeros(()))


class _Chooser(NamedTuple):
    tables: tuple[Array, ...]
    draws: Float[Array, "levels 2"] | None
    shake: Shake

    def __call__(
        self, level: int, state: tuple[Array, ...], children: Array, allowed: Array, made: Array
    ) -> tuple[Int[Array, ""], Choice]:
        values = jnp.where(allowed, children + jnp.asarray(self.tables[level])[state], -jnp.inf)
        chosen = values.argmax()
        if self.draws is not None and self.shake.epsilon is not None:
            any_allowed = (jnp.cumsum(allowed) > self.draws[level, 1] * allowed.sum()).argmax()
            chosen = jnp.where(self.draws[level, 0] < self.shake.epsilon, any_allowed, chosen)
        return chosen, Choice(made, _entry(level, (*state, chosen)), children[chosen], values.max())


def _entry(level: int, place: tuple[Array, ...]) -> Int[Array, ""]:
    shape = _SHAPES[level]
    return jnp.asarray(sum(index * math.prod(shape[axis + 1 :]) for axis, index in enumerate(place)))


def _act(
    chooser: _Chooser, view: View, plan: Plan, answer: Int[Array, ""]
) -> tuple[Plan, Int[Array, ""], tuple[Choice, ...]]:
    """Values rise from the primitives to the root, and choices then fall from it."""
    tables = [jnp.asarray(table) for table in chooser.tables]
    can_transfer = (view.at & jnp.where(view.bound_for.any(), view.bound_for, view.waiting)).any().astype(int)
    rewards = tables[PRIMITIVE][can_transfer]
    journeys = (rewards[None, :MOVES] + tables[NAVIGATE][:, view.cell]).max(1)
    transfers = jnp.repeat(rewards[PICK_UP : PUT_DOWN + 1], STATIONS)
    steps = jnp.stack([jnp.tile(journeys, 2), transfers], 1)
    allowed = jnp.stack([jnp.tile(~view.at, 2), jnp.ones(2 * STATIONS, bool)], 1)
    errands = jnp.where(allowed, steps + tables[ERRAND][:, view.cell], -jnp.inf).max(1)
    delivery = STATIONS + view.bound_for.argmax()
    tasks = jnp.concatenate([errands[:STATIONS], errands[delivery][None], rewards[STAY:]])

    chosen, root = chooser(ROOT, (view.cell, view.situation, answer), tasks, view.open_tasks, plan.task == WAIT)
    task = jnp.where(root.made, chosen, plan.task)
    errand, busy = jnp.where(task == DELIVER, delivery, task), task != WAIT
    station = errand % STATIONS
    under_way = ~root.made & plan.navigating & ~view.at[station]
    transfers_now, step = chooser(ERRAND, (errand, view.cell), steps[errand], allowed[errand], busy & ~under_way)
    navigating = busy & (under_way | (transfers_now == 0))
    move, journey = chooser(NAVIGATE, (station, view.cell), rewards[:MOVES], jnp.ones(MOVES, bool), navigating)
    action = jnp.where(navigating, move, jnp.where(busy, PICK_UP + (task == DELIVER), STAY))
    primitive = Choice(jnp.asarray(True), _entry(PRIMITIVE, (can_transfer, action)), jnp.zeros(()), jnp.zeros(()))
    return Plan(task, navigating, plan.asked), action, (root, step, journey, primitive)
