"""The switch riddle (Foerster et al., 2016)."""

import dataclasses
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame, derived
from emcom.errors import EmcomError

WAIT, TELL, ON, OFF = range(4)

# For (prisoners, days): the most earlier visits with which to tell on each day, and how sure that rule is.
_SILENT_RULES = {
    (3, 6): ({5: 0, 6: 2}, "Proved best: tell on day 5 if new, or on day 6 after at most two visits."),
    (4, 10): ({10: 4}, "The best known, not proved: tell on day 10 after at most four visits."),
}


class State(NamedTuple):
    visitors: Int[Array, " steps"]
    day: Int[Array, ""]
    """Counts from 0."""
    visits: Int[Array, " agents"]
    """Before today."""
    lit: Bool[Array, ""]
    told: Bool[Array, ""]
    """Whether yesterday's visitor announced, which ended the game."""


class Switch(SteppedGame):
    """Each day a random prisoner visits a room with a light bulb, and may announce that all have been there."""

    kind: ClassVar[str] = "switch"
    action_names: ClassVar[tuple[str, ...]] = ("wait", "tell", "switch on", "switch off")
    fixed_after_training: ClassVar[tuple[str, ...]] = ("hint",)
    agents: Annotated[int, Field(ge=2, le=100)] = 3
    steps: Annotated[int, Field(ge=0, le=2000)] = 0
    bulb: bool = False
    hint: Literal["count", "parity"] = "count"
    hidden: bool = derived(False)

    def __post_init__(self) -> None:
        self.steps = self.steps or 4 * self.agents - 6
        if self.steps < self.agents:
            raise EmcomError(
                f"{self.agents} prisoners cannot all visit in {self.steps} days. "
                f"Set game.steps to at least {self.agents}, or to 0 for the usual {4 * self.agents - 6}."
            )

    @property
    def actions(self) -> Discrete:
        return Discrete(4 if self.bulb else 2)

    def muted(self) -> Self | None:
        return dataclasses.replace(self, hidden=True) if self.bulb else None

    def reset(self, key: PRNGKeyArray) -> State:
        visitors = jax.random.randint(key, (self.steps,), 0, self.agents)
        return State(visitors, jnp.asarray(0), jnp.zeros(self.agents, int), jnp.asarray(False), jnp.asarray(False))

    def _in_room(self, state: State) -> Bool[Array, " agents"]:
        today = jnp.sum(state.visitors, where=jnp.arange(self.steps) == state.day)
        return jnp.arange(self.agents) == today

    def _visited(self, state: State) -> Int[Array, ""]:
        """How many have been in the room, today included."""
        return jnp.sum((state.visits > 0) | self._in_room(state))

    def observe(self, state: State) -> Float[Array, "agents features"]:
        in_room = self._in_room(state)
        return jnp.stack([in_room, in_room & state.lit & (not self.hidden)][: 1 + self.bulb], 1).astype(float)

    def legal(self, state: State) -> Bool[Array, "agents choices"]:
        return self._in_room(state)[:, None] | (jnp.arange(self.actions.choices) == WAIT)[None]

    def speaks(self, state: State) -> Bool[Array, " agents"]:
        return self._in_room(state)

    def hears(self, state: State) -> Bool[Array, "listeners speakers"]:
        return jnp.broadcast_to(self._in_room(state)[:, None], (self.agents, self.agents))

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], Bool[Array, ""]]:
        in_room = self._in_room(state)
        action = jnp.sum(actions, where=in_room)
        told, lit = action == TELL, (action == ON) | (state.lit & (action != OFF))
        reward = told * jnp.where(self._visited(state) == self.agents, 1.0, -1.0)
        after = state._replace(day=state.day + 1, visits=state.visits + in_room, lit=lit, told=told)
        return after, jnp.full(self.agents, reward), told

    def unknowns(self, state: State) -> Float[Array, "agents values"]:
        """To the visitor: how many have been in the room, or only whether that is odd."""
        count, values = self._visited(state), self.agents if self.hint == "count" else 2
        return jnp.outer(self._in_room(state), jax.nn.one_hot(count % values, values))

    def clue_names(self) -> Mapping[str, tuple[str, ...]]:
        return {
            "day": self.meaning_names()["day"],
            "earlier visits": tuple(map(str, range(self.steps))),
            **({"bulb": ("off", "on")} if self.bulb else {}),
        }

    def clues(self, state: State) -> Int[Array, "agents clues"]:
        return jnp.stack(jnp.broadcast_arrays(state.day, state.visits, state.lit)[: 2 + self.bulb], 1)

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {
            "day": tuple(str(day + 1) for day in range(self.steps)),
            "visitor": ("new", "returning"),
            "prisoners so far": tuple(str(count + 1) for count in range(self.agents)),
        }

    def meaning(self, state: State) -> Int[Array, "agents 3"]:
        return jnp.stack(jnp.broadcast_arrays(state.day, state.visits > 0, self._visited(state) - 1), 1)

    def secret(self, state: State) -> Int[Array, ""]:
        """The day by which all will have visited."""
        visits = state.visitors[:, None] == jnp.arange(self.agents)[None]
        return jnp.where(visits, jnp.arange(self.steps)[:, None], self.steps).min(0).max()

    def notes(self) -> list[str]:
        planted = "With learner.prediction above 0, the parity hint tells the agents which protocol to learn."
        return [planted] if self.hint == "parity" else []

    def policies(self) -> Mapping[str, Policy]:
        def oracle(state: State, key: PRNGKeyArray) -> Int[Array, " agents"]:
            return jnp.where(self._visited(state) == self.agents, TELL, WAIT) * self._in_room(state)

        def silent(state: State, key: PRNGKeyArray) -> Int[Array, " agents"]:
            limits = jnp.array([rule.get(day + 1, -1) for day in range(self.steps)])
            return jnp.where(state.visits <= limits[state.day], TELL, WAIT) * self._in_room(state)

        policies = {"chance": lambda state, key: jnp.full(self.agents, WAIT), "oracle": oracle}
        rule = self._silent_rule()[0]
        return policies | {"silent": silent} if rule else policies

    def _silent_rule(self) -> tuple[dict[int, int], str]:
        if self.agents == 2:
            rule = {day: day - 2 for day in range(2, self.steps + 1)}
            return rule, "Of two prisoners, each knows that the other took every day that it missed."
        unknown = "Nobody knows it for these sizes. Train with channel.signal=none for a stand-in."
        return _SILENT_RULES.get((self.agents, self.steps), ({}, unknown))

    def references(self) -> Mapping[str, Reference]:
        oracle = float(_all_visit(self.agents, self.steps))
        rule, note = self._silent_rule()
        silent = oracle if self.agents == 2 else float(_rule_value(self.agents, rule)) if rule else None
        return {
            "chance": Reference(0.0, "Never telling. Telling at random earns less."),
            "silent": Reference(silent, note),
            "oracle": Reference(oracle, "Telling as soon as all have visited."),
        }

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        day = int(state.day) - bool(state.told)
        visitor, spacing = int(state.visitors[day]) if day < self.steps else None, 2 / self.agents
        shapes = [drawing.ring((0, 0.35), 0.35, "#777777"), drawing.text((0, 0.78), "the room")]
        for agent in range(self.agents):
            at = (-0.14, 0.3) if agent == visitor else (spacing * (agent + 0.5) - 1, -0.35)
            colour = "#56b4e9" if state.visits[agent] or agent == visitor else "#cccccc"
            shapes += [drawing.disc(at, min(0.12, spacing / 2.2), colour), drawing.text(at, str(agent + 1))]
        if self.bulb:
            shapes.append(drawing.disc((0.15, 0.47), 0.07, "#f0c000" if state.lit else "#444444"))
        if visitor is not None and said[visitor]:
            shapes.append(drawing.text((0.16, 0.28), f"“{said[visitor]}”"))
        if state.told:
            shapes.append(drawing.text((0, -0.11), "“All have visited!”", "#b04a00"))
        signal = "The small disc is the bulb as the visitor finds it, yellow when on."
        return drawing.picture(
            shapes,
            self._describe_day(state, day, visitor),
            bounds=(-1, -0.6, 1, 0.9),
            agents=[f"prisoner {agent + 1}" for agent in range(self.agents)],
            legend="Blue prisoners have visited, and grey ones have not. "
            + (signal if self.bulb else "A message in the room is left for the next visitor alone."),
        )

    def _describe_day(self, state: State, day: int, visitor: int | None) -> str:
        visited = int((state.visits > 0).sum())
        if visitor is None:
            return f"The days are over, and nobody has announced. {visited} of {self.agents} prisoners have visited."
        if not state.told:
            return f"Day {day + 1}: prisoner {visitor + 1} is in the room."
        truth = "That is right." if visited == self.agents else f"That is wrong: it is only {visited} of {self.agents}."
        return f"Day {day + 1}: prisoner {visitor + 1} announces that all have visited. {truth}"


def _all_visit(agents: int, days: int) -> Fraction:
    """The chance that everyone visits, by inclusion and exclusion."""
    ways = sum((-1) ** out * math.comb(agents, out) * (agents - out) ** days for out in range(agents + 1))
    return Fraction(ways, agents**days)


def _rule_value(agents: int, rule: Mapping[int, int]) -> Fraction:
    """The exact reward of a silent rule, summed over every tally of visits."""
    value, chances = Fraction(0), {(0,) * agents: Fraction(1)}
    for day in range(1, max(rule) + 1):
        waiting: dict[tuple[int, ...], Fraction] = {}
        for visits, chance in chances.items():
            for visitor in range(agents):
                after = tuple(sorted(count + (agent == visitor) for agent, count in enumerate(visits)))
                if visits[visitor] <= rule.get(day, -1):
                    value += chance / agents * (1 if all(after) else -1)
                else:
                    waiting[after] = waiting.get(after, 0) + chance / agents
        chances = waiting
    return value
