"""The recurrent agent of DIAL and its kin."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from emcom.agents.agent import Agent, Decision, Percept, Shake, Sizes, decide
from emcom.agents.layers import CELLS, Cell, CellState, Linear
from emcom.settings.sections import AgentSettings


class Recurrent(Agent):
    """Embeds its view, the mean of what it hears, its last action and its index, then steps a stack of cells."""

    encoder: Linear
    cells: tuple[Cell, ...]
    hidden: Linear
    head: Linear
    action: tuple[int, ...] = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        view = sum(leaf.size for leaf in jax.tree.leaves(sizes.view))
        inputs = view + sizes.wire + math.prod(sizes.action) + sizes.agents
        self.encoder = Linear(rng, inputs, settings.embedding, scale=2.0)
        widths = [settings.embedding] + [settings.hidden] * (settings.layers - 1)
        self.cells = tuple(CELLS[settings.cell](rng, width, settings.hidden) for width in widths)
        self.hidden = Linear(rng, settings.hidden, settings.hidden)
        self.head = Linear(rng, settings.hidden, sizes.outputs)
        self.action, self.message = sizes.action, sizes.message

    def start(self, agents: int) -> tuple[CellState, ...]:
        return tuple(cell.blank() for cell in self.cells)

    def __call__(
        self, memory: tuple[CellState, ...], percept: Percept, shake: Shake
    ) -> tuple[tuple[CellState, ...], Decision]:
        # The mean hides who spoke, as a light bulb does.
        heard = percept.heard.sum(0) / jnp.maximum(percept.audible.sum(), 1)
        view = [leaf.ravel().astype(float) for leaf in jax.tree.leaves(percept.view)]
        index = jax.nn.one_hot(percept.seat, len(percept.audible))
        inputs = jnp.concatenate([*view, heard, percept.last_action, index])

        first = self.cells[0]
        if len(inputs) < self.encoder.bias.size:
            # With few inputs, the embedding and the cell's projection are cheaper as one product.
            fed = inputs @ (self.encoder.weight @ first.input.weight) + first.input(self.encoder.bias)
        else:
            fed = first.input(self.encoder(inputs))
        states = [first(memory[0], fed)]
        for cell, state in zip(self.cells[1:], memory[1:], strict=True):
            states.append(cell(state, cell.input(states[-1][0])))
        outputs = self.head(jax.nn.relu(self.hidden(states[-1][0])))
        return tuple(states), decide(outputs, self.action, self.message)
