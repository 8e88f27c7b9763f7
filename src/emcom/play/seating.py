"""Which weights think for which seat, and when."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from emcom.agents.stepped.agent import Agent, Decision, Percept, Roles, Separate, Shake
from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.core.turns import Dialogue, Questioning

SteppedTeam = Agent | Separate | Roles


class Together:
    """Everyone thinks on every step, in one vectorised call."""

    def __init__(self, team: SteppedTeam, game: SteppedGame, first: PyTree) -> None:
        self.agent: Any = team.members if isinstance(team, Separate) else team
        self.own_weights = 0 if isinstance(team, Separate) else None
        self.agents = game.agents

    def start(self) -> PyTree:
        begin = jax.vmap(lambda agent, _: agent.start(self.agents), (self.own_weights, 0))
        return begin(self.agent, jnp.arange(self.agents))

    def think(
        self, seat: Any, memories: PyTree, percepts: Percept, when: dict[str, Any], shake: Shake, keys: PRNGKeyArray
    ) -> tuple[PyTree, Decision]:
        def one(agent: Agent, memory: PyTree, percept: Percept, key: PRNGKeyArray) -> tuple[PyTree, Decision]:
            return agent(memory, percept._replace(**when), shake._replace(key=key))

        return jax.vmap(one, (self.own_weights, 0, 0, 0))(self.agent, memories, percepts, keys)

    def scan(self, step: Callable[..., Any], start: Any, inputs: PyTree, unroll: bool) -> tuple[Any, Any]:
        return jax.lax.scan(lambda carry, each: step(None, carry, each), start, inputs, unroll=unroll)


class InTurn:
    """Each side of a dialogue thinks only on its own steps. The seat is known in tracing, so no work is wasted."""

    def __init__(self, team: SteppedTeam, game: Dialogue, first: PyTree) -> None:
        self.steps, self.looks = game.steps, None
        self.members: Any = (team, team)
        if isinstance(team, Separate):
            self.members = [jax.tree.map(lambda array, seat=seat: array[seat], team.members) for seat in range(2)]
        elif isinstance(team, Roles):
            assert isinstance(game, Questioning)
            self.members = team.members
            self.looks = [role.see(game.shown(first, seat)) for seat, role in enumerate(team.members)]

    def start(self) -> PyTree:
        return tuple(member.start(2) for member in self.members)

    def think(
        self, seat: Any, memories: PyTree, percepts: Percept, when: dict[str, Any], shake: Shake, keys: PRNGKeyArray
    ) -> tuple[PyTree, Decision]:
        percept = take(percepts, seat)._replace(**when)
        if self.looks:
            percept = percept._replace(view=self.looks[seat])
        memory, decision = self.members[seat](memories[seat], percept, shake._replace(key=keys[seat]))

        def seated(array: Float[Array, "..."]) -> Float[Array, "2 ..."]:
            return jnp.pad(array[None], [(seat, 1 - seat), *[(0, 0)] * array.ndim])

        return ((memory, memories[1]), (memories[0], memory))[seat], jax.tree.map(seated, decision)

    def scan(self, step: Callable[..., Any], start: Any, inputs: PyTree, unroll: bool) -> tuple[Any, Any]:
        def exchange(carry: Any, both: PyTree) -> tuple[Any, Any]:
            carry, first = step(0, carry, take(both, 0))
            carry, second = step(1, carry, take(both, 1))
            return carry, jax.tree.map(lambda *parts: jnp.stack(parts), first, second)

        whole = self.steps // 2 * 2
        paired = jax.tree.map(lambda array: array[:whole].reshape(whole // 2, 2, *array.shape[1:]), inputs)
        carry, traces = jax.lax.scan(exchange, start, paired, unroll=unroll)
        traces = jax.tree.map(lambda array: array.reshape(whole, *array.shape[2:]), traces)
        if whole == self.steps:
            return carry, traces
        carry, last = step(0, carry, take(inputs, -1))
        return carry, jax.tree.map(lambda most, end: jnp.concatenate([most, end[None]]), traces, last)
