"""CommNet (Sukhbaatar et al., 2016): one module for all agents, fed the mean of what the others send."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import CELLS, Cell, CellState, Linear
from emcom.agents.stepped.agent import Agent, Decision, Percept, Shake, Sizes, decide, embedded
from emcom.core.samplers import ILLEGAL
from emcom.settings.sections import AgentSettings


class CommNet(Agent):
    """It knows neither its seat nor the number of agents, so any number can play."""

    encoder: Linear
    cell: Cell | None
    modules: tuple[tuple[Linear, ...], ...]
    """Without a cell: the layers that follow each round of talk."""
    query: Linear | None
    """TarMAC's. It is held against the first part of each message, which serves as a key."""
    head: Linear
    action: tuple[int, ...] = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)
    waits: bool = eqx.field(static=True)
    """Whether each step starts with a round in which nothing has been heard."""

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        hidden = settings.hidden
        # Views are mostly one-hot, so the usual size of weights would leave the encoding faint.
        self.encoder = Linear(rng, sizes.features, hidden, scale=max(sizes.features**0.5 / 4, 1))
        self.cell, self.modules = None, ()
        if settings.cell in CELLS:
            self.cell = CELLS[settings.cell](rng, hidden + sizes.wire, hidden)
        else:
            # After the first round the state is more than the encoded view, which then skips past it.
            inputs = [sizes.wire + hidden * (1 + (hop > 0)) for hop in range(max(settings.hops, 1))]
            widths = [[first, *[hidden] * (settings.layers - 1)] for first in inputs]
            self.modules = tuple(tuple(Linear(rng, width, hidden, 2**0.5) for width in each) for each in widths)
        self.query = Linear(rng, hidden, max(sizes.wire // 4, 1)) if settings.attention else None
        self.head = Linear(rng, hidden, sizes.outputs, scale=0.5)
        self.action, self.message, self.waits = sizes.action, sizes.message, settings.hops > 0

    def start(self, agents: int) -> CellState:
        return self.cell.blank() if self.cell else (jnp.zeros(self.encoder.bias.size),)

    def __call__(self, memory: CellState, percept: Percept, shake: Shake) -> tuple[CellState, Decision]:
        encoded = jax.nn.relu(embedded(self.encoder, percept.view))
        module = percept.hop - self.waits
        heard = self._heard(percept, memory[0] if self.cell or module > 0 else encoded)
        if self.cell:
            memory = self.cell(memory, self.cell.input(jnp.concatenate([encoded, heard])))
        elif module < 0:
            memory = (encoded,)
        else:
            state = jnp.concatenate([encoded, heard, *memory[: module > 0]])
            for layer in self.modules[module]:
                state = jax.nn.relu(layer(state))
            memory = (state,)
        return memory, decide(self.head(memory[0]), self.action, self.message)

    def _heard(self, percept: Percept, state: Float[Array, " hidden"]) -> Float[Array, " wire"]:
        if self.query is None:
            return percept.mean_heard
        query = self.query(state)
        fits = (percept.heard[:, : len(query)] * query[None]).sum(1)
        return (jax.nn.softmax(jnp.where(percept.audible, fits, ILLEGAL))[:, None] * percept.heard).sum(0)
