"""The two agents of a one-shot game."""

import math
from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import normalised
from emcom.agents.one_shot.listeners import LISTENERS, Listener, PlainListener, RecurrentListener
from emcom.agents.one_shot.speakers import SPEAKERS, RecurrentSpeaker, Speaker
from emcom.agents.vision import Eye, eye_for
from emcom.channels.channel import Channel, Speech
from emcom.channels.signals import Signal, Symbols, Wire
from emcom.core.game import Discrete, Round
from emcom.settings.sections import AgentSettings


class Pair(eqx.Module):
    """The speaker and the listener of a one-shot game."""

    speaker: eqx.AbstractVar[Any]
    """Is called as a `Speaker` is."""

    @abstractmethod
    def look(self, candidate: Float[Array, "*view"]) -> Float[Array, " hidden"]:
        """What the listener makes of one candidate, before it hears anything."""

    @abstractmethod
    def answer(
        self, wire: Wire, signal: Signal, looks: Float[Array, "choices hidden"] | None
    ) -> Float[Array, " answers"]:
        """The listener's score for every candidate, or without candidates for every answer."""

    def received(self, wire: Wire, speech: Speech | None = None) -> Wire:
        """What `answer` gets: the wire, or the codebook's entries that it names."""
        codebook = getattr(self.speaker, "codebook", None)
        return codebook.looked_up(wire, speech and speech.passage) if codebook else wire


class Partners(Pair):
    """One only speaks, and the other only listens."""

    speaker: Speaker
    listener: Listener
    candidate_encoder: Eye | None
    shortcut: Listener | None

    def __init__(
        self, rng: np.random.Generator, settings: AgentSettings, channel: Channel, round: Round, answers: Discrete
    ) -> None:
        shown, hidden = round.candidates, settings.hidden
        self.speaker = SPEAKERS.get(settings.cell, RecurrentSpeaker)(rng, settings, channel, round.speaker_view.shape)
        outputs = math.prod(answers.shape) if shown is None else hidden
        heard = Symbols(channel.signal.length, channel.code_size) if channel.code_size else channel.signal
        self.listener = LISTENERS.get(settings.cell, RecurrentListener)(rng, settings, heard, outputs)
        self.candidate_encoder = None if shown is None else eye_for(rng, settings, shown.shape[1:], hidden)
        self.shortcut = PlainListener(rng, settings, heard, outputs) if settings.shortcut else None

    def look(self, candidate: Float[Array, "*view"]) -> Float[Array, " hidden"]:
        assert self.candidate_encoder
        return normalised(self.candidate_encoder(candidate))

    def answer(
        self, wire: Wire, signal: Signal, looks: Float[Array, "choices hidden"] | None
    ) -> Float[Array, " answers"]:
        understood = self.listener(wire, signal) + (self.shortcut(wire, signal) if self.shortcut else 0)
        if looks is None:
            return understood
        # A few candidates are each round's own, and a batch of tiny matrix products is slow.
        products = jnp.dot(looks, understood) if len(looks) > 16 else (looks * understood[None]).sum(-1)
        return products / len(understood) ** 0.5
