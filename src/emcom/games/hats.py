"""The hats riddle (Foerster et al., 2016)."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame, derived

BLUE, RED = range(2)
_COLOURS = ("#0072b2", "#d55e00")


class State(NamedTuple):
    hats: Int[Array, " agents"]
    answers: Int[Array, " agents"]
    """0 until given."""
    in_line: Bool[Array, " agents"]
    time: Int[Array, ""]


class Hats(SteppedGame):
    """Prisoners in a line each name their own hat's colour, from the hats ahead and the answers behind.

    They look at the hats one a step, and then answer one a step, so that a recurrent cell can read both lists.
    """

    kind: ClassVar[str] = "hats"
    score_name: ClassVar[str] = "right answers"
    action_names: ClassVar[tuple[str, ...]] = ("say blue", "say red")
    agents: Annotated[int, Field(ge=2, le=100)] = 3
    warm_up: Annotated[int, Field(ge=0, lt=2**31)] = 0
    steps: int = derived(0)
    grown: float = derived(1.0)
    """How far the line has grown from three prisoners to all."""
    deaf: bool = derived(False)

    def __post_init__(self) -> None:
        self.steps = 2 * self.agents - 1

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    def in_training(self, update: Int[Array, ""]) -> Self:
        return dataclasses.replace(self, grown=update / self.warm_up) if self.warm_up else self  # type: ignore[arg-type]

    def muted(self) -> Self:
        return dataclasses.replace(self, deaf=True)

    def reset(self, key: PRNGKeyArray) -> State:
        in_line = jnp.arange(self.agents) < 3 + jnp.floor(self.grown * max(self.agents - 3, 0))
        hats = jax.random.randint(key, (self.agents,), 0, 2) * in_line
        return State(hats, jnp.zeros(self.agents, int), in_line, jnp.asarray(0))

    def present(self, state: State) -> Bool[Array, " agents"]:
        return state.in_line

    def _answering(self, state: State) -> Bool[Array, " agents"]:
        return jnp.arange(self.agents) == state.time - (self.agents - 1)

    def observe(self, state: State) -> Float[Array, "agents 4"]:
        seats, looking = jnp.arange(self.agents), state.time < self.agents - 1
        place = jnp.where(looking, state.time + 1, state.time - self.agents)
        known = jnp.where(looking, (seats < place) & state.in_line[place], (place >= 0) & (not self.deaf))
        colour = jnp.where(looking, state.hats[place], state.answers[place])
        parts = known & (colour == BLUE), known & (colour == RED), looking, self._answering(state)
        return jnp.stack(jnp.broadcast_arrays(*parts), 1).astype(float)

    def legal(self, state: State) -> Bool[Array, "agents 2"]:
        return jnp.stack([jnp.ones(self.agents, bool), self._answering(state)], 1)

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], bool]:
        answering = self._answering(state) & state.in_line
        right = jnp.sum(answering & (actions == state.hats))
        after = state._replace(answers=jnp.where(answering, actions, state.answers), time=state.time + 1)
        return after, jnp.full(self.agents, right, float), False

    def _reds(self, state: State) -> tuple[Int[Array, " agents"], Int[Array, " agents"]]:
        """Among the hats ahead of each prisoner, and among the answers behind."""
        return state.hats.sum() - jnp.cumsum(state.hats), jnp.cumsum(state.answers) - state.answers

    def clue_names(self) -> Mapping[str, tuple[str, ...]]:
        counts, parities = tuple(map(str, range(self.agents + 1))), ("even", "odd")
        return {
            "place in line": counts[1:],
            "next hat": ("blue or none", "red"),
            "last answer": ("blue or none", "red"),
            "red hats ahead": parities,
            "red answers so far": parities,
        }

    def clues(self, state: State) -> Int[Array, "agents 5"]:
        (ahead, behind), seats = self._reds(state), jnp.arange(self.agents)
        neighbours = jnp.pad(state.hats[1:], (0, 1)), jnp.pad(state.answers[:-1], (1, 0))
        return jnp.stack([seats, *neighbours, ahead % 2, behind % 2], 1)

    def policies(self) -> Mapping[str, Policy]:
        def guess(state: State, key: PRNGKeyArray) -> Int[Array, " agents"]:
            return jnp.full(self.agents, BLUE)

        return {"chance": guess, "silent": guess, "oracle": lambda state, key: jnp.add(*self._reds(state)) % 2}

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(self.agents / 2, "Guessing."),
            "silent": Reference(self.agents / 2, "No hat ahead says anything about one's own."),
            "oracle": Reference(
                self.agents - 0.5, "The first says the parity of the red hats ahead, and can only guess."
            ),
        }

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        answered, gap, shapes = int(state.time) - (self.agents - 1), 1 / self.agents, []
        for seat in range(self.agents):
            x, radius = (seat + 0.5) * gap, min(0.3 * gap, 0.07)
            shapes += [drawing.ring((x, 0), radius, "#777777"), drawing.text((x, 0), str(seat + 1))]
            shapes += [drawing.disc((x, 1.5 * radius), 0.7 * radius, _COLOURS[state.hats[seat]])]
            answer = int(state.answers[seat])
            shapes += [drawing.text((x, -0.15), ("blue", "red")[answer], _COLOURS[answer])] * (seat < answered)
        caption = f"Right answers: {(state.answers == state.hats)[:answered].sum()} of {answered}."
        if answered < 0:
            caption = f"Those behind prisoner {state.time + 2} look at that prisoner's hat."
        elif answered < self.agents:
            caption = f"Prisoner {answered + 1} is to answer. {caption}"
        return drawing.picture(
            shapes,
            caption,
            bounds=(0, -0.25, 1, 0.25),
            agents=[f"prisoner {seat + 1}" for seat in range(self.agents)],
            legend="Above a prisoner is its hat, and below it is its answer. Each sees the hats to the right, and "
            "hears the answers to the left.",
        )
