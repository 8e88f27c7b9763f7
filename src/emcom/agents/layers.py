"""Layers that every agent shares."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

# Unrolled steps run far faster than a loop's, but each one adds to the time to compile.
MOST_UNROLLED = 10


def weights(rng: np.random.Generator, inputs: int, outputs: int, scale: float = 1.0) -> Any:
    return rng.standard_normal((inputs, outputs), np.float32) * np.float32(scale / max(inputs, 1) ** 0.5)


def zeros(size: int) -> Any:
    return np.zeros(size, np.float32)


def normalised(values: Float[Array, " width"]) -> Float[Array, " width"]:
    """Rescaled to a mean square of one, so that no table's scale saturates or starves a network."""
    return values * jax.lax.rsqrt(jnp.mean(jnp.square(values)) + 1e-5)


class Linear(eqx.Module):
    """A dense layer, whose first weights come from a NumPy generator."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int, scale: float = 1.0) -> None:
        self.weight, self.bias = weights(rng, inputs, outputs, scale), zeros(outputs)

    @classmethod
    def of(cls, weight: Float[np.ndarray, "inputs outputs"]) -> Self:
        blank = cls(np.random.default_rng(0), 0, weight.shape[1])
        return eqx.tree_at(lambda layer: layer.weight, blank, weight)

    def __call__(self, values: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return values @ self.weight + self.bias


CellState = tuple[Float[Array, " hidden"], ...]
"""The output comes first."""


class Cell(eqx.Module):
    """A recurrent cell. It takes its input already projected, so that callers can hoist or fold that product."""

    input: eqx.AbstractVar[Linear]
    recurrent: eqx.AbstractVar[Float[Array, "hidden gates"]]

    @abstractmethod
    def start(self, output: Float[Array, " hidden"]) -> CellState: ...

    @abstractmethod
    def gate(self, state: CellState, fed: Float[Array, " gates"], fed_back: Float[Array, " gates"]) -> CellState: ...

    def reader(self, embedding: Float[Array, "inputs width"]) -> Callable[[Array], Float[Array, " gates"]]:
        """Embeds and projects an input: in one product where the inputs are few, and in two where that is cheaper."""
        (inputs, width), gates = embedding.shape, self.input.bias.size
        if inputs * gates > width * (inputs + gates):
            return lambda values: self.input(values @ embedding)
        folded = embedding @ self.input.weight
        return lambda values: values @ folded + self.input.bias

    def blank(self) -> CellState:
        return self.start(jnp.zeros(self.recurrent.shape[0]))

    def __call__(self, state: CellState, fed: Float[Array, " gates"]) -> CellState:
        return self.gate(state, fed, state[0] @ self.recurrent)


class GRU(Cell):
    input: Linear
    recurrent: Float[Array, "hidden gates"]

    def __init__(self, rng: np.random.Generator, inputs: int, hidden: int) -> None:
        self.input, self.recurrent = Linear(rng, inputs, 3 * hidden), weights(rng, hidden, 3 * hidden)

    def start(self, output: Float[Array, " hidden"]) -> CellState:
        return (output,)

    def gate(self, state: CellState, fed: Float[Array, " gates"], fed_back: Float[Array, " gates"]) -> CellState:
        (reset, keep, new), (reset_back, keep_back, new_back) = jnp.split(fed, 3), jnp.split(fed_back, 3)
        candidate = jnp.tanh(new + jax.nn.sigmoid(reset + reset_back) * new_back)
        return (candidate + jax.nn.sigmoid(keep + keep_back) * (state[0] - candidate),)


class LSTM(Cell):
    input: Linear
    recurrent: Float[Array, "hidden gates"]

    def __init__(self, rng: np.random.Generator, inputs: int, hidden: int) -> None:
        self.input, self.recurrent = Linear(rng, inputs, 4 * hidden), weights(rng, hidden, 4 * hidden)

    def start(self, output: Float[Array, " hidden"]) -> CellState:
        return output, output

    def gate(self, state: CellState, fed: Float[Array, " gates"], fed_back: Float[Array, " gates"]) -> CellState:
        write, keep, new, read = jnp.split(fed + fed_back, 4)
        # The 1 makes a fresh cell remember.
        store = jax.nn.sigmoid(keep + 1) * state[1] + jax.nn.sigmoid(write) * jnp.tanh(new)
        return jax.nn.sigmoid(read) * jnp.tanh(store), store


class RNN(Cell):
    input: Linear
    recurrent: Float[Array, "hidden gates"]

    def __init__(self, rng: np.random.Generator, inputs: int, hidden: int) -> None:
        self.input, self.recurrent = Linear(rng, inputs, hidden), weights(rng, hidden, hidden, 0.5)

    def start(self, output: Float[Array, " hidden"]) -> CellState:
        return (output,)

    def gate(self, state: CellState, fed: Float[Array, " gates"], fed_back: Float[Array, " gates"]) -> CellState:
        return (jnp.tanh(fed + fed_back),)


CELLS: dict[str, type[GRU] | type[LSTM] | type[RNN]] = {"gru": GRU, "lstm": LSTM, "rnn": RNN}
