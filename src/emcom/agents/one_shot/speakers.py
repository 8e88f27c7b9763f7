"""The speakers of one-shot games."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from emcom.agents.layers import CELLS, MOST_UNROLLED, Cell, Linear, normalised, weights, zeros
from emcom.agents.one_shot.codebook import Codebook
from emcom.agents.one_shot.transformer import Block
from emcom.agents.vision import Comparer, Eye, are_several, eye_for
from emcom.channels.channel import Channel, Speech
from emcom.channels.signals import Signal
from emcom.settings.sections import AgentSettings


class Voice(NamedTuple):
    """How one message is spoken."""

    state: PyTree
    opening: PyTree
    """The first turn's input."""
    turn: Callable[[PyTree, PyTree, Int[Array, ""]], tuple[PyTree, Float[Array, " hidden"]]]
    """From a state, an input and the turn's number to the next state and an output."""
    feed_back: Callable[[Float[Array, " choices"]], PyTree]
    """From what was said to the next input."""


class Speaker(eqx.Module):
    """Encodes its view, then takes a turn for each symbol."""

    encoder: Eye | Comparer
    head: Linear
    baseline: Linear
    sharpness: Linear | None
    """Sets the Gumbel-softmax's temperature from the speaker's state."""
    shortcut: Linear | None
    """Adds to every turn's logits straight from the view, so that the turns say different things from the start."""
    codebook: Codebook | None

    def __init__(
        self, rng: np.random.Generator, settings: AgentSettings, channel: Channel, view: tuple[int, ...]
    ) -> None:
        signal, width = channel.signal, settings.embedding if settings.cell == "transformer" else settings.hidden
        self.encoder = (Comparer if are_several(view) else eye_for)(rng, settings, view, width)
        slots = self._turns(signal)[1]
        self._build(rng, settings, signal, slots * signal.choices)
        outputs = channel.code_size or signal.choices
        self.head = Linear(rng, width, slots * outputs)
        if signal.choices > signal.width > 1:
            # A speaker that starts by stopping early tends never to find out what more symbols would earn.
            self.head.bias[:: signal.choices] = -2.0
        self.baseline = Linear(rng, width, 1, scale=0.1)
        self.sharpness = Linear(rng, width, 1, scale=0.1) if channel.learns_temperature else None
        self.shortcut = Linear(rng, width, signal.length * outputs) if settings.shortcut else None
        self.codebook = Codebook(rng, signal.choices, channel.code_size) if channel.code_size else None

    @property
    def eye(self) -> Eye:
        return self.encoder.eye if isinstance(self.encoder, Comparer) else self.encoder

    def _turns(self, signal: Signal) -> tuple[int, int]:
        return signal.turns

    @abstractmethod
    def _build(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None: ...

    @abstractmethod
    def _voice(self, encoded: Float[Array, " hidden"]) -> Voice: ...

    def __call__(
        self, view: Float[Array, "*view"], channel: Channel, draws: Any, forced: Int[Array, " length"] | None
    ) -> tuple[Speech, Float[Array, ""]]:
        """What the speaker says, and the reward that it expects."""
        turns, slots = self._turns(channel.signal)
        encoded = normalised(self.encoder(view))
        state, fed, step, feed_back = self._voice(encoded)

        def turn(carry: tuple[PyTree, Array], inputs: Any) -> tuple[tuple[PyTree, Array], Speech]:
            number, draws, forced, direct = inputs
            state, output = step(*carry, number)
            tuned = channel if self.sharpness is None else channel.sharpened(jax.nn.softplus(self.sharpness(output)[0]))
            outputs = self.head(output).reshape(slots, -1) + (0 if direct is None else direct)
            if self.codebook:
                speech = self.codebook.quantised(tuned.choose(self.codebook.nearness(outputs), draws, forced), outputs)
            else:
                speech = tuned.choose(outputs, draws, forced)
            return (state, feed_back(speech.weights.ravel())), speech

        direct = self.shortcut and self.shortcut(encoded).reshape(channel.signal.length, -1)
        by_turn = jax.tree.map(lambda array: array.reshape(turns, slots, *array.shape[1:]), (draws, forced, direct))
        _, speech = jax.lax.scan(turn, (state, fed), (jnp.arange(turns), *by_turn), unroll=MOST_UNROLLED)
        speech = jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), speech)
        return speech, self.baseline(jax.lax.stop_gradient(encoded))[0]


class RecurrentSpeaker(Speaker):
    embedding: Float[Array, "choices embedding"]
    opening: Float[Array, " gates"]
    cell: Cell

    def _build(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        self.embedding = weights(rng, outputs, settings.embedding, scale=outputs**0.5 / 2)
        self.cell = CELLS[settings.cell](rng, settings.embedding, settings.hidden)
        self.opening = zeros(self.cell.recurrent.shape[1])

    def _voice(self, encoded: Float[Array, " hidden"]) -> Voice:
        def step(state: PyTree, fed: Array, number: Array) -> tuple[PyTree, Array]:
            state = self.cell(state, fed)
            return state, state[0]

        return Voice(self.cell.start(encoded), self.opening, step, self.cell.reader(self.embedding))


class TransformerSpeaker(Speaker):
    """A decoder. Attending to a single encoded view comes to adding a linear function of it."""

    embedding: Float[Array, "choices width"]
    positions: Float[Array, "turns width"]
    contexts: tuple[Linear, ...]
    blocks: tuple[Block, ...]

    def _build(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        width, turns = settings.embedding, signal.turns[0]
        self.embedding = weights(rng, outputs, width, scale=outputs**0.5 / 4)
        self.positions = weights(rng, turns, width, scale=turns**0.5)
        self.contexts = tuple(Linear(rng, width, width) for _ in range(settings.layers))
        self.blocks = tuple(Block(rng, width, settings.hidden, settings.heads) for _ in range(settings.layers))

    def _voice(self, encoded: Float[Array, " hidden"]) -> Voice:
        turns, width = self.positions.shape
        contexts = [context(encoded) for context in self.contexts]

        def step(memories: list[Array], fed: Array, number: Array) -> tuple[list[Array], Array]:
            row, kept = fed + jnp.asarray(self.positions)[number], []
            for block, context, memory in zip(self.blocks, contexts, memories, strict=True):
                row += context
                kept.append(jnp.where(jnp.arange(turns)[:, None] == number, block.remember(row)[None], memory))
                row = block(row, kept[-1], jnp.arange(turns) <= number)
            return kept, normalised(row)

        blank = [jnp.zeros((turns, 2 * width))] * len(self.blocks)
        return Voice(blank, jnp.zeros(width), step, lambda said: said @ self.embedding)


class PlainSpeaker(Speaker):
    """Scores every symbol at once, straight from the encoded view."""

    def _turns(self, signal: Signal) -> tuple[int, int]:
        return 1, signal.length

    def _build(self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, outputs: int) -> None:
        pass

    def _voice(self, encoded: Float[Array, " hidden"]) -> Voice:
        return Voice(None, None, lambda *_: (None, encoded), lambda said: None)


SPEAKERS: dict[str, type[Speaker]] = {"transformer": TransformerSpeaker, "none": PlainSpeaker}
