"""The lever game (Sukhbaatar et al., 2016)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, OneHot, Policy, Reference, SteppedGame, derived
from emcom.errors import EmcomError
from emcom.games.pool import distinct


class State(NamedTuple):
    identities: Int[Array, " agents"]
    pulled: Int[Array, " agents"]
    """-1 until then."""


class Levers(SteppedGame):
    """A few agents from a large pool, each knowing only its own number, try to pull different levers."""

    kind: ClassVar[str] = "levers"
    score_name: ClassVar[str] = "spread over the levers"
    agents: Annotated[int, Field(ge=2, le=10_000)] = 5
    levers: Annotated[int, Field(ge=2, le=1000)] = 5
    pool: Annotated[int, Field(ge=2, le=100_000)] = 500
    steps: int = derived(1)

    def __post_init__(self) -> None:
        if self.pool < self.agents:
            raise EmcomError(f"{self.agents} agents cannot be drawn from {self.pool}. Raise game.pool.")

    @property
    def actions(self) -> Discrete:
        return Discrete(self.levers)

    def reset(self, key: PRNGKeyArray) -> State:
        # Floyd's method costs the square of the agents, so a crowd is taken from a shuffled pool.
        if self.agents**2 > 10 * self.pool:
            return State(jax.random.permutation(key, self.pool)[: self.agents], jnp.full(self.agents, -1))
        draws = jax.random.uniform(key, (2, self.agents))
        return State(distinct(draws[0], jnp.asarray(self.pool))[jnp.argsort(draws[1])], jnp.full(self.agents, -1))

    def observe(self, state: State) -> OneHot:
        return OneHot(state.identities, self.pool)

    def _distinct(self, pulled: Int[Array, " agents"]) -> Int[Array, ""]:
        return (pulled[:, None] == jnp.arange(self.levers)[None]).any(0).sum()

    def _scaled(self, levers: Any) -> Any:
        return (levers - 1) / (min(self.agents, self.levers) - 1)

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], bool]:
        return state._replace(pulled=actions), jnp.full(self.agents, self._scaled(self._distinct(actions))), False

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        return {"score": returns[0], "share_of_levers": self._distinct(state.pulled) / self.levers}

    def notes(self) -> list[str]:
        return ["The score is the number of distinct levers less one, over the most that it could be."]

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {"part of the pool": tuple(f"{part + 1} of {self.levers}" for part in range(self.levers))}

    def meaning(self, state: State) -> Int[Array, "agents 1"]:
        return (state.identities * self.levers // self.pool)[:, None]

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jax.random.randint(key, (self.agents,), 0, self.levers),
            "silent": lambda state, key: self.meaning(state)[:, 0],
            "oracle": lambda state, key: jnp.argsort(jnp.argsort(state.identities)) % self.levers,
        }

    def references(self) -> Mapping[str, Reference]:
        others = self.pool - np.bincount(np.arange(self.pool) * self.levers // self.pool, minlength=self.levers)
        drawn = np.arange(self.agents)[None]
        unpulled = ((others[:, None] - drawn).clip(0) / (self.pool - drawn)).prod(1)
        at_random = self.levers * (1 - (1 - 1 / self.levers) ** self.agents)
        return {
            "chance": Reference(self._scaled(at_random), "Pulling at random."),
            "silent": Reference(float(self._scaled((1 - unpulled).sum())), "An equal part of the pool to each lever."),
            "oracle": Reference(1.0, "Each agent pulls the lever of its number's rank."),
        }

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        if max(self.agents, self.levers) > _MOST_DRAWN:
            return None
        levers = [((lever + 0.5) / self.levers, 0.5) for lever in range(self.levers)]
        shapes = [drawing.disc(at, 0.02, "#009e73" if n in state.pulled else "#cccccc") for n, at in enumerate(levers)]
        for rank, agent in enumerate(np.argsort(state.identities)):
            x = (rank + 0.5) / self.agents
            shapes.append(drawing.text((x, 0.05), str(state.identities[agent])))
            if state.pulled[agent] >= 0:
                shapes.append(drawing.line((x, 0.1), levers[state.pulled[agent]], "#0072b2", arrow=True))
        return drawing.picture(
            shapes,
            f"They have pulled {self._distinct(state.pulled)} of the {self.levers} levers."
            if state.pulled[0] >= 0
            else f"They {'talk, and ' * any(said)}choose their levers.",
            bounds=(0, 0, 1, 0.6),
            agents=[f"agent {identity}" for identity in state.identities],
            legend="The discs are the levers, counted from the left, and green once pulled. The agents stand below "
            "in the order of their numbers, and an arrow leads from each to its lever.",
            actions=[f"lever {lever + 1}" for lever in range(self.levers)],
        )


_MOST_DRAWN = 20
