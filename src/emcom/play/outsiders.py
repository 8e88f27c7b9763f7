"""Plays a stepped game one call at a time, for agents that are no part of emcom.

With rounds of talk, a step of the game takes a call for each round and then one for the actions.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree, Shaped

from emcom.agents.stepped.agent import flat_view
from emcom.channels.channel import Channel
from emcom.channels.hearing import Said, hear, may_speak
from emcom.channels.signals import GatedVector, Wire
from emcom.core.game import Discrete, Scene, SteppedGame
from emcom.core.rollout import advance, measure_episode
from emcom.core.turns import Dialogue


class Position(NamedTuple):
    state: PyTree
    said: Said
    returns: Float[Array, " agents"]
    prices: Float[Array, " agents"]


class Outlook(NamedTuple):
    """What the agents may know. An empty seat sees and hears zeros."""

    view: Float[Array, "agents features"]
    heard: Float[Array, "agents *speakers wire"]
    present: Bool[Array, " agents"]
    new: Bool[Array, " agents"] | None
    speaks: Bool[Array, " agents"]
    legal: Bool[Array, "agents *parts choices"]


class Table(eqx.Module):
    game: SteppedGame
    channel: Channel
    by_speaker: bool
    """Whether each speaker is heard apart. The mean hides who spoke."""

    @property
    def hops(self) -> int:
        return self.channel.hops if self.channel.connected else 0

    @property
    def symbols(self) -> Bool[np.ndarray, "agents length choices"]:
        """What each seat may choose in each slot of a message."""
        signal = self.channel.signal
        limits = self.game.vocabularies if isinstance(self.game, Dialogue) and signal.serial else None
        counts = [signal.choices - signal.width + (limit or signal.width) for limit in limits or [None]]
        allowed = np.arange(signal.choices) < np.array(counts)[:, None, None]
        return np.broadcast_to(allowed, (self.game.agents, signal.length, signal.choices))

    @eqx.filter_jit
    def reset(self, key: PRNGKeyArray) -> Position:
        nothing = jnp.zeros(self.game.agents)
        # Without weak types, so that the first step and the later ones share their programs.
        state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.asarray(leaf).dtype), self.game.reset(key))
        return Position(state, self._silence(), nothing, nothing)

    @eqx.filter_jit
    def look(self, position: Position) -> Outlook:
        game, state = self.game, position.state
        hearing, present, view = (
            hear(game, self.channel, state, position.said),
            game.present(state),
            game.observe(state),
        )
        if isinstance(view, Scene):
            view = view._replace(entities=jnp.where(view.visible[..., None], view.entities, 0.0))
        sensed = jax.vmap(flat_view)(view), hearing.heard if self.by_speaker else hearing.mean_heard
        seen, heard = (jnp.where(present.reshape(-1, *[1] * (each.ndim - 1)), each, 0.0) for each in sensed)
        return Outlook(seen, heard, present, game.newcomers(state), self._speaks(state), game.legal(state))

    @eqx.filter_jit
    def talk(
        self, position: Position, messages: Shaped[Array, "agents length"], key: PRNGKeyArray
    ) -> tuple[Position, Float[Array, " agents"]]:
        """Sends the messages, and gives their prices."""
        channel, speaks = self.channel, self._speaks(position.state)
        wires = jnp.where(speaks[:, None, None], self._wires(messages), 0.0)
        arriving = channel.carry(wires, channel.draw_noise(key, (self.game.agents,)), None)
        prices = channel.price(wires)
        said = Said(arriving.reshape(self.game.agents, -1), speaks)
        return position._replace(said=said, prices=position.prices + prices), prices

    @eqx.filter_jit
    def act(
        self, position: Position, actions: Shaped[Array, "agents ..."], key: PRNGKeyArray
    ) -> tuple[Position, Float[Array, " agents"], Bool[Array, ""]]:
        """The next position, the rewards, and whether play goes on."""
        state, rewards, running = advance(self.game, position.state, jnp.asarray(True), actions, key)
        state = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), state, position.state)
        said = self._silence() if self.hops else position.said
        if (new := self.game.newcomers(state)) is not None:
            # As in training, what a seat's former holder said leaves with it.
            said = said._replace(spoke=said.spoke & self.game.present(state) & ~new)
        return position._replace(state=state, said=said, returns=position.returns + rewards), rewards, running

    @eqx.filter_jit
    def measure(self, position: Position) -> dict[str, Array]:
        return measure_episode(self.game, position.state, position.returns, position.prices)

    @property
    def acts_discretely(self) -> bool:
        return isinstance(self.game.actions, Discrete)

    def _silence(self) -> Said:
        signal, agents = self.channel.signal, self.game.agents
        return Said(jnp.zeros((agents, signal.length * signal.width)), jnp.zeros(agents, bool))

    def _speaks(self, state: PyTree) -> Bool[Array, " agents"]:
        return self.game.speaks(state) & self.game.present(state) & may_speak(self.game, self.channel)

    def _wires(self, messages: Int[Array, "agents length"] | Float[Array, "agents length"]) -> Wire:
        signal = self.channel.signal
        if signal.discrete:
            return signal.wire(jax.nn.one_hot(messages, signal.choices))
        messages = messages.clip(-1, 1)
        if isinstance(signal, GatedVector):
            messages = messages.at[:, 0].set(1.0) * (messages[:, :1] > 0)
        return signal.encode(messages)
