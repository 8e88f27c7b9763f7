"""The listeners of one-shot games. Each turns a message into answers' scores, or into a description of the target."""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import CELLS, MOST_UNROLLED, Cell, CellState, Linear, normalised, weights
from emcom.agents.one_shot.transformer import Block
from emcom.channels.signals import Signal, Wire
from emcom.core.trees import take
from emcom.settings.sections import AgentSettings


class Listener(eqx.Module):
    @abstractmethod
    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None: ...

    @abstractmethod
    def __call__(self, wire: Wire, signal: Signal) -> Float[Array, " outputs"]: ...


class RecurrentListener(Listener):
    embedding: Float[Array, "width embedding"]
    cell: Cell
    head: Linear

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        self.embedding = weights(rng, signal.turns[1] * signal.width, settings.embedding, scale=signal.width**0.5)
        self.cell = CELLS[settings.cell](rng, settings.embedding, settings.hidden)
        self.head = Linear(rng, settings.hidden, outputs)

    def __call__(self, wire: Wire, signal: Signal) -> Float[Array, " outputs"]:
        read = self.cell.reader(self.embedding)
        rows, presence = wire.reshape(signal.turns[0], -1), signal.presence(wire)

        def hear(state: CellState, inputs: tuple[Array, Array | None], fed_back: Array) -> CellState:
            row, there = inputs
            heard = self.cell.gate(state, read(row), fed_back)
            if there is None:
                return heard
            return tuple(old + there * (new - old) for old, new in zip(state, heard, strict=True))

        def turn(state: CellState, inputs: tuple[Array, Array | None]) -> tuple[CellState, None]:
            return hear(state, inputs, state[0] @ self.cell.recurrent), None

        # A blank state feeds nothing back, which spares the first step its largest product.
        first = take((rows, presence), 0)
        state = hear(self.cell.blank(), first, jnp.zeros(self.cell.recurrent.shape[1]))
        rest = jax.tree.map(lambda array: array[1:], (rows, presence))
        return self.head(jax.lax.scan(turn, state, rest, unroll=MOST_UNROLLED)[0][0])


class TransformerListener(Listener):
    """An encoder, read at an extra first position."""

    embedding: Float[Array, "symbols width"]
    positions: Float[Array, "rows width"]
    blocks: tuple[Block, ...]
    head: Linear

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        width, (turns, slots) = settings.embedding, signal.turns
        self.embedding = weights(rng, slots * signal.width, width, scale=signal.width**0.5)
        self.positions = weights(rng, turns + 1, width, scale=(turns + 1) ** 0.5 / 2)
        self.blocks = tuple(Block(rng, width, settings.hidden, settings.heads) for _ in range(settings.layers))
        self.head = Linear(rng, width, outputs)

    def __call__(self, wire: Wire, signal: Signal) -> Float[Array, " outputs"]:
        turns, presence = signal.turns[0], signal.presence(wire)
        rows = jnp.pad(wire.reshape(turns, -1) @ self.embedding, [(1, 0), (0, 0)]) + self.positions
        there = jnp.concatenate([jnp.ones(1), jnp.ones(turns) if presence is None else presence])
        for block in self.blocks:
            # Nothing reads the last block's other rows.
            wanted = rows[:1] if block is self.blocks[-1] else rows
            rows = jax.vmap(block, (0, None, None))(wanted, jax.vmap(block.remember)(rows), there)
        return self.head(normalised(rows[0]))


class PlainListener(Listener):
    """Adds up an embedding of each symbol in its place."""

    head: Linear

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        self.head = Linear(rng, signal.length * signal.width, outputs, scale=signal.width**0.5 / 2)

    def __call__(self, wire: Wire, signal: Signal) -> Float[Array, " outputs"]:
        return self.head(wire.ravel())


LISTENERS: dict[str, type[Listener]] = {"transformer": TransformerListener, "none": PlainListener}
