"""A channel: a signal, a way to learn it, and the medium's noise and price."""

import dataclasses
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.channels.signals import Message, Signal, Weights, Wire
from emcom.core.episode import NOTHING
from emcom.core.samplers import Greedy, GumbelSoftmax, Sampler, Softmax
from emcom.core.types import Number


class Speech(NamedTuple):
    """A speaker's choices, before the signal makes a message of them."""

    logits: Float[Array, "*batch length choices"]
    weights: Weights
    choices: Int[Array, "*batch length"]


class Tampering(NamedTuple):
    """Messages that listeners get instead of the ones sent. Controls and probes work through this."""

    messages: Message
    replaces: Bool[Array, "*batch"]


class Channel(eqx.Module):
    signal: Signal
    sampler: Sampler
    credit: str | None
    """How a choice is credited beside any gradient that flows through it: 'reinforce', 'q' or not at all."""
    cost: Number = 0.0
    noise: Number | None = None
    """The chance that a symbol or bit is redrawn at random, or the deviation added to a vector."""
    connected: bool = True
    learns_temperature: bool = False
    hops: int = 0
    """Rounds of talk within a step. With none, a message is heard on the next step."""
    range: Number | None = None
    audience: Int[Array, " teams"] | None = None
    """Each team's place in `AUDIENCES`. An array, so that every match-up shares one compiled program."""

    @property
    def rounds(self) -> int:
        return max(self.hops, 1)

    def hard(self, *, sampled: bool = False) -> Self:
        """The channel as it is evaluated: real symbols, and unless `sampled` the likeliest."""
        samples = sampled and isinstance(self.sampler, Softmax | GumbelSoftmax)
        return dataclasses.replace(self, sampler=Softmax() if samples else Greedy())

    def sharpened(self, extra: Float[Array, ""]) -> Self:
        """With `extra` added to the inverse of the temperature, if there is one."""
        if not isinstance(self.sampler, GumbelSoftmax):
            return self
        sampler = dataclasses.replace(self.sampler, temperature=1 / (1 / self.sampler.temperature + extra))
        return dataclasses.replace(self, sampler=sampler)

    def draw_choices(self, key: PRNGKeyArray, batch: tuple[int, ...]) -> Array | None:
        return self.sampler.draw(key, (*batch, self.signal.length, self.signal.choices))

    def draw_noise(self, key: PRNGKeyArray, batch: tuple[int, ...]) -> Array | None:
        if self.noise is None:
            return None
        if self.signal.discrete:
            return jax.random.uniform(key, (*batch, self.signal.length, 2))
        return jax.random.normal(key, (*batch, self.signal.length, 1))

    def choose(
        self, logits: Float[Array, "*slots choices"], draws: Array, forced: Int[Array, "*slots"] | None
    ) -> Speech:
        perturbed = self.sampler.perturb(logits, draws)
        choices = perturbed.argmax(-1) if forced is None else forced
        return Speech(logits, self.signal.weights(logits, self.sampler.relax(perturbed, choices)), choices)

    def send(self, speech: Speech, speaks: Bool[Array, "*batch"]) -> tuple[Wire, Message]:
        """What travels and what is recorded. Both are empty for an agent that may not speak."""
        wire = jnp.where(speaks[..., None, None], self.signal.wire(speech.weights), 0.0)
        message = self.signal.record(speech.weights, speech.choices)
        return wire, jnp.where(speaks[..., None], message, NOTHING if self.signal.discrete else 0.0)

    def price(self, wire: Wire) -> Float[Array, "*batch"]:
        return self.cost * self.signal.size(wire)

    def carry(self, wire: Wire, draws: Array | None, tampering: Tampering | None) -> Wire:
        """The wire as it arrives."""
        if tampering is not None:
            wire = jnp.where(tampering.replaces[..., None, None], self.signal.encode(tampering.messages), wire)
        if self.noise is None or draws is None:
            return wire
        if not self.signal.discrete:
            return self.signal.disturbed(wire, self.noise * draws)
        if self.signal.serial:
            redrawn = jax.nn.one_hot((draws[..., 1] * self.signal.width).astype(int), self.signal.width)
            redrawn *= wire.sum(-1, keepdims=True)
        else:
            redrawn = (draws[..., 1:] < 0.5).astype(float)
        return jnp.where(draws[..., :1] < self.noise, redrawn, wire)
