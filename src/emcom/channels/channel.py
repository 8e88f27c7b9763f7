"""A channel: a signal, a way to learn it, and the medium's noise and price."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.channels.faults import Faults
from emcom.channels.signals import Message, Signal, Weights, Wire
from emcom.core.episode import NOTHING
from emcom.core.samplers import Greedy, GumbelSoftmax, Sampler, Softmax
from emcom.core.types import Number


class Speech(NamedTuple):
    """A speaker's choices, before the signal makes a message of them."""

    logits: Float[Array, "*batch length choices"]
    weights: Weights
    choices: Int[Array, "*batch length"]
    passage: Float[Array, "*batch length code"] | None = None
    """Under vector quantisation: zeros, through which the listener's gradient reaches the speaker."""
    strain: Float[Array, "*batch length"] | None = None
    """And how far the speaker's vectors are from their entries."""


class Luck(NamedTuple):
    """What the medium draws."""

    noise: Array | None
    faults: Array | None
    own: Array | None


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
    faults: Faults = eqx.field(default_factory=Faults)
    test: dict[str, Number | None] | None = None
    """The noise and the faults of evaluation, where they differ."""
    medium: Callable[[Wire, Wire], Wire] | None = None
    """The user's own, from one message's wire and as many uniform numbers to what arrives."""
    code_size: int = 0
    """Above 0, the symbols are entries of a codebook."""

    @property
    def rounds(self) -> int:
        return max(self.hops, 1)

    def hard(self, *, sampled: bool = False) -> Self:
        """The channel as it is evaluated: real symbols, and unless `sampled` the likeliest."""
        samples = sampled and isinstance(self.sampler, Softmax)
        test = dict(self.test or {})
        noise, sampler = test.pop("noise", self.noise), Softmax() if samples else Greedy()
        return dataclasses.replace(self, sampler=sampler, noise=noise, faults=self.faults._replace(**test), test=None)

    def sharpened(self, extra: Float[Array, ""]) -> Self:
        """With `extra` added to the inverse of the temperature, if there is one."""
        if not isinstance(self.sampler, GumbelSoftmax):
            return self
        sampler = dataclasses.replace(self.sampler, temperature=1 / (1 / self.sampler.temperature + extra))
        return dataclasses.replace(self, sampler=sampler)

    def draw_choices(self, key: PRNGKeyArray, batch: tuple[int, ...]) -> Array | None:
        return self.sampler.draw(key, (*batch, self.signal.length, self.signal.choices))

    def draw_noise(self, key: PRNGKeyArray, batch: tuple[int, ...]) -> Luck:
        def uniform(stream: int, width: int) -> Array:
            return jax.random.uniform(jax.random.fold_in(key, stream) if stream else key, (*rows, width))

        rows, noise = (*batch, self.signal.length), None
        if self.noise is not None:
            noise = uniform(0, 2) if self.signal.discrete else jax.random.normal(key, (*rows, 1))
        faulty = any(chance is not None for chance in self.faults)
        return Luck(noise, uniform(1, 3) if faulty else None, uniform(2, self.signal.width) if self.medium else None)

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

    def carry(self, wire: Wire, luck: Luck, tampering: Tampering | None) -> Wire:
        """The wire as it arrives."""
        if tampering is not None:
            wire = jnp.where(tampering.replaces[..., None, None], self.signal.encode(tampering.messages), wire)
        if luck.noise is not None:
            wire = self._noisy(wire, luck.noise)
        if luck.faults is not None:
            there = wire.sum(-1) if self.signal.serial else jnp.ones(wire.shape[:-1])
            wire = self.faults.applied(wire, there, luck.faults)
        return jnp.vectorize(self.medium, signature="(l,w),(l,w)->(l,w)")(wire, luck.own) if self.medium else wire

    def _noisy(self, wire: Wire, draws: Array) -> Wire:
        assert self.noise is not None
        if not self.signal.discrete:
            return self.signal.disturbed(wire, self.noise * draws)
        if self.signal.serial:
            redrawn = jax.nn.one_hot((draws[..., 1] * self.signal.width).astype(int), self.signal.width)
            redrawn *= wire.sum(-1, keepdims=True)
        else:
            redrawn = (draws[..., 1:] < 0.5).astype(float)
        return jnp.where(draws[..., :1] < self.noise, redrawn, wire)
