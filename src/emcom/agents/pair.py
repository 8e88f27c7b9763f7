"""The speaker and the listener of a one-shot game."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from emcom.agents.layers import CELLS, Cell, CellState, Linear, normalised, weights, zeros
from emcom.channels.channel import Channel, Speech
from emcom.channels.signals import Signal, Wire
from emcom.core.game import Discrete, Round
from emcom.settings.sections import AgentSettings

# Unrolled steps run far faster than a loop's, but each one adds to the time to compile.
_MOST_UNROLLED = 10


def _turns(signal: Signal) -> tuple[int, int]:
    """How many steps of a cell a message takes, and how many of its choices each step handles."""
    return (signal.length, 1) if signal.serial else (1, signal.length)


class Speaker(eqx.Module):
    encoder: Linear
    embedding: Float[Array, "choices embedding"]
    opening: Float[Array, " gates"]
    cell: Cell
    head: Linear
    baseline: Linear

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, features: int) -> None:
        outputs = _turns(signal)[1] * signal.choices
        self.encoder = Linear(rng, features, settings.hidden)
        self.embedding = weights(rng, outputs, settings.embedding, scale=outputs**0.5 / 2)
        self.cell = CELLS[settings.cell](rng, settings.embedding, settings.hidden)
        self.opening = zeros(self.cell.recurrent.shape[1])
        self.head = Linear(rng, settings.hidden, outputs)
        if signal.choices > signal.width > 1:
            # A speaker that starts by stopping early tends never to find out what more symbols would earn.
            self.head.bias[0] = -2.0
        self.baseline = Linear(rng, settings.hidden, 1, scale=0.1)

    def __call__(
        self,
        view: Float[Array, " features"],
        channel: Channel,
        draws: Any,
        forced: Int[Array, " length"] | None,
    ) -> tuple[Speech, Float[Array, ""]]:
        """What the speaker says, and the reward that it expects."""
        turns, slots = _turns(channel.signal)
        # A vocabulary is usually no wider than an embedding, so the two products are cheaper as one.
        feed = self.embedding @ self.cell.input.weight
        encoded = normalised(self.encoder(view))

        def turn(carry: tuple[CellState, Array], inputs: Any) -> tuple[tuple[CellState, Array], Speech]:
            state = self.cell(*carry)
            speech = channel.choose(self.head(state[0]).reshape(slots, -1), *inputs)
            return (state, speech.weights.ravel() @ feed + self.cell.input.bias), speech

        by_turn = jax.tree.map(lambda array: array.reshape(turns, slots, *array.shape[1:]), (draws, forced))
        start = (self.cell.start(encoded), self.opening)
        _, speech = jax.lax.scan(turn, start, by_turn, turns, unroll=_MOST_UNROLLED)
        speech = jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), speech)
        return speech, self.baseline(jax.lax.stop_gradient(encoded))[0]


class Listener(eqx.Module):
    embedding: Float[Array, "width embedding"]
    cell: Cell
    head: Linear
    """Gives the answers' scores, or a description to hold against each candidate."""

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        inputs = _turns(signal)[1] * signal.width
        self.embedding = weights(rng, inputs, settings.embedding, scale=signal.width**0.5)
        self.cell = CELLS[settings.cell](rng, settings.embedding, settings.hidden)
        self.head = Linear(rng, settings.hidden, outputs)

    def __call__(self, wire: Wire, signal: Signal) -> Float[Array, " outputs"]:
        feed = self.embedding @ self.cell.input.weight
        rows, presence = wire.reshape(_turns(signal)[0], -1), signal.presence(wire)

        def hear(state: CellState, inputs: tuple[Array, Array | None], fed_back: Array) -> CellState:
            row, there = inputs
            heard = self.cell.gate(state, row @ feed + self.cell.input.bias, fed_back)
            if there is None:
                return heard
            return tuple(old + there * (new - old) for old, new in zip(state, heard, strict=True))

        def turn(state: CellState, inputs: tuple[Array, Array | None]) -> tuple[CellState, None]:
            return hear(state, inputs, state[0] @ self.cell.recurrent), None

        # A blank state feeds nothing back, which spares the first step its largest product.
        first = jax.tree.map(lambda array: array[0], (rows, presence))
        state = hear(self.cell.blank(), first, jnp.zeros(feed.shape[1]))
        rest = jax.tree.map(lambda array: array[1:], (rows, presence))
        return self.head(jax.lax.scan(turn, state, rest, unroll=_MOST_UNROLLED)[0][0])


class Pair(eqx.Module):
    speaker: Speaker
    listener: Listener
    candidate_encoder: Linear | None

    def __init__(
        self,
        rng: np.random.Generator,
        settings: AgentSettings,
        signal: Signal,
        round: Round,
        answers: Discrete,
    ) -> None:
        self.speaker = Speaker(rng, settings, signal, round.speaker_view.shape[0])
        if round.candidates is None:
            self.listener = Listener(rng, settings, signal, math.prod(answers.shape))
            self.candidate_encoder = None
        else:
            self.listener = Listener(rng, settings, signal, settings.hidden)
            self.candidate_encoder = Linear(rng, round.candidates.shape[1], settings.hidden)

    def answer(
        self, wire: Wire, signal: Signal, candidates: Float[Array, "choices features"] | None
    ) -> Float[Array, " answers"]:
        """The listener's score for every answer."""
        understood = self.listener(wire, signal)
        if self.candidate_encoder is None or candidates is None:
            return understood
        encoded = jax.vmap(normalised)(jax.vmap(self.candidate_encoder)(candidates))
        return (encoded * understood[None]).sum(-1) / len(understood) ** 0.5
