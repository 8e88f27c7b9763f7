"""Agents that speak by asking themselves what they would understand (Choi et al., 2018)."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from emcom.agents.layers import MOST_UNROLLED, CellState, Linear, normalised, zeros
from emcom.agents.one_shot.listeners import RecurrentListener
from emcom.agents.one_shot.pair import Pair
from emcom.agents.vision import Eye, eye_for
from emcom.channels.channel import Channel, Speech
from emcom.channels.signals import Signal, Wire
from emcom.core.game import Discrete, Round
from emcom.core.samplers import ILLEGAL
from emcom.settings.sections import AgentSettings

_SHARPNESS = 4.0


class Judge(eqx.Module):
    """Gives the logit that a message is about a picture."""

    eye: Eye
    seen: Linear
    ear: RecurrentListener
    bias: Float[Array, " 1"]
    enough: float = eqx.field(static=True)
    """The logit at which it stops speaking."""

    def __init__(
        self, rng: np.random.Generator, settings: AgentSettings, signal: Signal, view: tuple[int, ...]
    ) -> None:
        hidden = settings.hidden
        self.eye, self.seen = eye_for(rng, settings, view, hidden), Linear(rng, hidden, 2 * hidden)
        self.ear, self.bias = RecurrentListener(rng, settings, signal, 2 * hidden), zeros(1)
        self.enough = float(np.log(settings.confidence / (1 - settings.confidence)))

    def look(self, view: Float[Array, "*view"]) -> Float[Array, " joint"]:
        return self.seen(normalised(self.eye(view)))

    def weigh(self, heard: Float[Array, " joint"], look: Float[Array, " joint"]) -> Float[Array, ""]:
        # Under a distance, pictures differ in their best message from the start. Under the paper's two layers
        # they mostly share one, and the listener settles on always saying no.
        return self.bias[0] + _SHARPNESS * (1 - jnp.square(heard - look).mean())

    def __call__(
        self, view: Float[Array, "*view"], channel: Channel, draws: Any, forced: Int[Array, " length"] | None
    ) -> tuple[Speech, Float[Array, ""]]:
        """Tries every next symbol on itself and keeps the most convincing, until it is convinced."""
        judge: Judge = jax.lax.stop_gradient(self)
        cell, look = judge.ear.cell, judge.look(view)
        symbols = jax.vmap(cell.input)(judge.ear.embedding)

        def turn(carry: tuple[CellState, Bool[Array, ""]], forced: Array | None) -> tuple[Any, Speech]:
            state, done = carry
            tried = jax.vmap(cell.gate, (None, 0, None))(state, symbols, state[0] @ cell.recurrent)
            logits = jax.vmap(lambda output: judge.weigh(judge.ear.head(output), look))(tried[0])
            speech = channel.choose(jnp.concatenate([jnp.where(done, -ILLEGAL, ILLEGAL)[None], logits]), draws, forced)
            said = speech.weights[1:]
            state = tuple((said[:, None] * part).sum(0) for part in tried)
            return (state, done | ((said * logits).sum() > judge.enough)), speech

        start = (cell.blank(), jnp.asarray(False))
        return jax.lax.scan(turn, start, forced, channel.signal.length, unroll=MOST_UNROLLED)[1], jnp.zeros(())


class Obverters(Pair):
    """Two judges of one build, which can change places."""

    speaker: Judge
    listener: Judge

    def __init__(
        self, rng: np.random.Generator, settings: AgentSettings, channel: Channel, round: Round, answers: Discrete
    ) -> None:
        self.speaker, self.listener = (Judge(rng, settings, channel.signal, round.speaker_view.shape) for _ in range(2))

    def look(self, candidate: Float[Array, "*view"]) -> Float[Array, " hidden"]:
        return self.listener.look(candidate)

    def answer(
        self, wire: Wire, signal: Signal, looks: Float[Array, "choices hidden"] | None
    ) -> Float[Array, " answers"]:
        assert looks is not None
        return jax.vmap(self.listener.weigh, (None, 0))(self.listener.ear(wire, signal), looks)
