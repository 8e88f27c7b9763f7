"""What a message is.

A speaker makes `length` choices. They travel as a wire, a row for each, where a row of zeros is nothing at all.
"""

from abc import abstractmethod
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from emcom.core.episode import NOTHING
from emcom.plurals import counted

Weights = Float[Array, "*batch length choices"]
Wire = Float[Array, "*batch length width"]
Message = Shaped[Array, "*batch length"]


class Signal(eqx.Module):
    length: eqx.AbstractVar[int]
    discrete: ClassVar[bool] = True
    serial: ClassVar[bool] = False
    """Whether the choices are made and heard one after another, rather than all at once."""

    @property
    @abstractmethod
    def choices(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def turns(self) -> tuple[int, int]:
        """How many steps a message takes to say or hear, and how many of its choices each step handles."""
        return (self.length, 1) if self.serial else (1, self.length)

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def encode(self, message: Message) -> Wire:
        """The wire of a recorded message."""

    @abstractmethod
    def record(self, weights: Weights, choices: Int[Array, "*batch length"]) -> Message: ...

    def weights(self, outputs: Weights, sampled: Weights) -> Weights:
        """What a message is made of: the sampled choices, or the speaker's outputs themselves."""
        return sampled

    def wire(self, weights: Weights) -> Wire:
        return weights

    def disturbed(self, wire: Wire, noise: Wire) -> Wire:
        return wire + noise

    def emitted(self, choices: Int[Array, "*batch length"]) -> Bool[Array, "*batch length"]:
        """The choices that count: all up to and including the end symbol."""
        return jnp.ones(choices.shape, bool)

    def presence(self, wire: Wire) -> Float[Array, "*batch length"] | None:
        """How far each row is there at all, for signals that can stop early."""
        return None

    def size(self, wire: Wire) -> Float[Array, "*batch"]:
        """What the channel's cost multiplies."""
        return wire.sum((-2, -1))


class Bits(Signal):
    length: int

    @property
    def choices(self) -> int:
        return 2

    @property
    def width(self) -> int:
        return 1

    def describe(self) -> str:
        return f"A message is {counted(self.length, 'bit')}: {_possible(2**self.length)}."

    def encode(self, message: Message) -> Wire:
        return (message == 1)[..., None].astype(float)

    def record(self, weights: Weights, choices: Int[Array, "*batch length"]) -> Message:
        return choices

    def wire(self, weights: Weights) -> Wire:
        return weights[..., 1:]


class Symbols(Signal):
    """Exactly `length` symbols, each one of `vocab`."""

    serial: ClassVar[bool] = True
    length: int
    vocab: int

    @property
    def choices(self) -> int:
        return self.vocab

    @property
    def width(self) -> int:
        return self.vocab

    def describe(self) -> str:
        possible = _possible(self.vocab**self.length)
        return f"A message is {counted(self.length, 'symbol')} of {self.vocab}, with no end symbol: {possible}."

    def encode(self, message: Message) -> Wire:
        return jax.nn.one_hot(message - 1, self.vocab)

    def record(self, weights: Weights, choices: Int[Array, "*batch length"]) -> Message:
        return choices + 1


class Sequence(Signal):
    """Up to `length` symbols, each one of `vocab`. Choice 0 is the end symbol."""

    serial: ClassVar[bool] = True
    length: int
    vocab: int

    @property
    def choices(self) -> int:
        return self.vocab + 1

    @property
    def width(self) -> int:
        return self.vocab

    def describe(self) -> str:
        possible = _possible(sum(self.vocab**length for length in range(self.length + 1)))
        return (
            f"A message is up to {counted(self.length, 'symbol')} of {self.vocab}; the end symbol is extra and "
            f"takes no slot: {possible}, counting the empty one."
        )

    def encode(self, message: Message) -> Wire:
        return self.wire(jax.nn.one_hot(jnp.maximum(message, 0), self.choices))

    def record(self, weights: Weights, choices: Int[Array, "*batch length"]) -> Message:
        return jnp.where(self.emitted(choices) & (choices > 0), choices, NOTHING)

    def wire(self, weights: Weights) -> Wire:
        # A plain product: cumprod's gradient compiles to a far larger program.
        open_before = [jnp.ones_like(weights[..., 0, 0])]
        for position in range(self.length - 1):
            open_before.append(open_before[-1] * (1 - weights[..., position, 0]))
        return jnp.stack(open_before, -1)[..., None] * weights[..., 1:]

    def emitted(self, choices: Int[Array, "*batch length"]) -> Bool[Array, "*batch length"]:
        positions = jnp.broadcast_to(jnp.arange(self.length), choices.shape)
        return positions <= jnp.where(choices == 0, positions, self.length).min(-1, keepdims=True)

    def presence(self, wire: Wire) -> Float[Array, "*batch length"]:
        return wire.sum(-1)


class Vector(Signal):
    """Real numbers between -1 and 1. Unbounded ones could drown any noise."""

    discrete: ClassVar[bool] = False
    length: int

    @property
    def choices(self) -> int:
        return 1

    @property
    def width(self) -> int:
        return 1

    def describe(self) -> str:
        return f"A message is {counted(self.length, 'real number')} between -1 and 1."

    def encode(self, message: Message) -> Wire:
        return message[..., None]

    def record(self, weights: Weights, choices: Int[Array, "*batch length"]) -> Message:
        return self.wire(weights)[..., 0]

    def weights(self, outputs: Weights, sampled: Weights) -> Weights:
        return outputs

    def wire(self, weights: Weights) -> Wire:
        return jnp.tanh(weights)

    def size(self, wire: Wire) -> Float[Array, "*batch"]:
        return jnp.square(wire).sum((-2, -1))


class GatedVector(Vector):
    """A choice to speak or not, and then a vector (IC3Net). The gate takes the first slot, as 0 or 1."""

    @property
    def choices(self) -> int:
        return 2

    def describe(self) -> str:
        return f"A message is a gate of 0 or 1, and if it is open, {counted(self.length - 1, 'real number')}."

    def weights(self, outputs: Weights, sampled: Weights) -> Weights:
        return jnp.concatenate([sampled[..., :1, :], outputs[..., 1:, :]], -2)

    def wire(self, weights: Weights) -> Wire:
        gate = weights[..., :1, 1:]
        return jnp.concatenate([gate, gate * jnp.tanh(weights[..., 1:, 1:])], -2)

    def disturbed(self, wire: Wire, noise: Wire) -> Wire:
        return wire + (noise * wire[..., :1, :]).at[..., 0, :].set(0)

    def emitted(self, choices: Int[Array, "*batch length"]) -> Bool[Array, "*batch length"]:
        return jnp.broadcast_to(jnp.arange(self.length) == 0, choices.shape)

    def size(self, wire: Wire) -> Float[Array, "*batch"]:
        return wire[..., 0, 0]


def _possible(count: int) -> str:
    if count < 10**12:
        return f"{count:,} possible message{'' if count == 1 else 's'}"
    return f"at least 2^{count.bit_length() - 1} possible messages"
