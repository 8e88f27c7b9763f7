"""The agent of DIAL and its kin. Without cells, it is DQN's."""

import math
from itertools import compress
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import CELLS, Cell, CellState, Linear
from emcom.agents.stepped.agent import Agent, Decision, Percept, Shake, Sizes, decide, flat_view
from emcom.settings.sections import AgentSettings


class Recurrent(Agent):
    """Embeds its view, the mean of what it hears, its last action and its index, then steps a stack of cells."""

    encoder: Linear
    cells: tuple[Cell, ...]
    hidden: Linear
    head: Linear
    belief_head: Linear | None
    shortcut: tuple[Linear, Linear] | None
    """From the view to each step's message. In the cells, what only the others need is soon trained away."""
    action: tuple[int, ...] = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)
    told: tuple[bool, ...] = eqx.field(static=True)
    """Whether it is told its last action, its last message, its seat and the step."""
    steps: int = eqx.field(static=True)
    tallied: int = eqx.field(static=True)
    """The width of a message, if it keeps a total of each speaker's, and else 0."""

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        self.told, self.steps = (
            (settings.last_action, settings.last_message, settings.seat, settings.clock),
            sizes.steps,
        )
        own = sum(compress((math.prod(sizes.action), sizes.wire, sizes.agents, sizes.steps), self.told))
        width = settings.embedding if settings.cell in CELLS else settings.hidden
        self.tallied, heard = sizes.wire * settings.tallies, sizes.wire * (sizes.agents if settings.tallies else 1)
        self.encoder = Linear(rng, sizes.features + heard + own, width, scale=2.0)
        self.encoder.weight[sizes.features : sizes.features + heard] *= settings.loudness
        widths = [width] + [settings.hidden] * (settings.layers - 1) if settings.cell in CELLS else []
        self.cells = tuple(CELLS[settings.cell](rng, width, settings.hidden) for width in widths)
        self.hidden = Linear(rng, settings.hidden, settings.hidden)
        self.head = Linear(rng, settings.hidden, sizes.outputs)
        self.belief_head = Linear(rng, settings.hidden, sizes.unknowns) if sizes.unknowns else None
        self.shortcut = None
        if settings.shortcut:
            first = Linear(rng, sizes.features, settings.hidden, 2.0)
            self.shortcut = first, Linear(rng, settings.hidden, sizes.steps * math.prod(sizes.message), 2.0)
        self.action, self.message = sizes.action, sizes.message

    def start(self, agents: int) -> tuple[tuple[CellState, ...], Float[Array, " heard"] | None]:
        return tuple(cell.blank() for cell in self.cells), jnp.zeros(agents * self.tallied) if self.tallied else None

    def __call__(self, memory: Any, percept: Percept, shake: Shake) -> tuple[Any, Decision]:
        tally = memory[1] + percept.heard.ravel() if self.tallied else None
        seat, clock = jax.nn.one_hot(percept.seat, len(percept.audible)), jax.nn.one_hot(percept.time, self.steps)
        own = compress((percept.last_action, percept.last_wire, seat, clock), self.told)
        # The mean hides who spoke, as a light bulb does.
        inputs = jnp.concatenate([flat_view(percept.view), percept.mean_heard if tally is None else tally, *own])
        states = self._stepped(memory[0], inputs) if self.cells else ()
        top = states[-1][0] if states else jax.nn.relu(self.encoder(inputs))
        top = jax.nn.relu(self.hidden(top))
        decision = decide(self.head(top), self.action, self.message)
        if self.shortcut:
            direct = self.shortcut[1](jax.nn.relu(self.shortcut[0](flat_view(percept.view))))
            decision = decision._replace(message=decision.message + direct.reshape(-1, *self.message)[percept.time])
        beliefs = self.belief_head(top) if self.belief_head else None
        return (states, tally), decision._replace(beliefs=beliefs, thought=top)

    def _stepped(self, memory: tuple[CellState, ...], inputs: Float[Array, " inputs"]) -> tuple[CellState, ...]:
        first = self.cells[0]
        if len(inputs) < self.encoder.bias.size:
            # With few inputs, the embedding and the cell's projection are cheaper as one product.
            fed = inputs @ (self.encoder.weight @ first.input.weight) + first.input(self.encoder.bias)
        else:
            fed = first.input(self.encoder(inputs))
        states = [first(memory[0], fed)]
        for cell, state in zip(self.cells[1:], memory[1:], strict=True):
            states.append(cell(state, cell.input(states[-1][0])))
        return tuple(states)
