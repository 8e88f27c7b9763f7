"""The two agents of a one-shot game."""

import math
from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import normalised
from emcom.agents.listeners import LISTENERS, Listener, PlainListener, RecurrentListener
from emcom.agents.speakers import SPEAKERS, RecurrentSpeaker, Speaker
from emcom.agents.vision import Eye, eye_for
from emcom.channels.channel import Channel
from emcom.channels.signals import Signal, Wire
from emcom.core.game import Discrete, Round
from emcom.settings.sections import AgentSettings


class Pair(eqx.Module):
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
        self.listener = LISTENERS.get(settings.cell, RecurrentListener)(rng, settings, channel.signal, outputs)
        self.candidate_encoder = None if shown is None else eye_for(rng, settings, shown.shape[1:], hidden)
        self.shortcut = PlainListener(rng, settings, channel.signal, outputs) if settings.shortcut else None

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
