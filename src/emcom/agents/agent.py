"""What an agent of a stepped game takes and gives. All agents of a game share one set of weights."""

import math
from abc import abstractmethod
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from emcom.core.game import Scene
from emcom.core.types import Number


class Percept(NamedTuple):
    view: Float[Array, " features"] | Scene
    heard: Float[Array, "speakers wire"]
    """Zeros for a speaker that is not audible."""
    audible: Bool[Array, " speakers"]
    last_action: Float[Array, " action"]
    seat: Int[Array, ""]


class Decision(NamedTuple):
    action: Float[Array, "*parts choices"]
    """Logits, Q-values or the action itself, as the learner reads them."""
    message: Float[Array, "length choices"]
    value: Float[Array, ""]
    guesses: Float[Array, "others goal"] | None = None


class Shake(NamedTuple):
    """The noise that a network suffers in training. None is none, and draws nothing."""

    dropout: Number | None = None
    memory_noise: Number | None = None
    key: PRNGKeyArray | None = None

    def kept(self, shape: tuple[int, ...]) -> tuple[Bool[Array, "..."] | None, Float[Array, ""] | None]:
        """The units that dropout keeps, and the factor that makes up for the others."""
        if self.dropout is None or self.key is None:
            return None, None
        # A byte a unit quarters the random bits, and rounds the rate to 256ths.
        units, threshold = math.prod(shape), jnp.round(self.dropout * 256)
        words = jax.random.bits(jax.random.fold_in(self.key, 1), (math.ceil(units / 4),), jnp.uint32)
        draws = jax.lax.bitcast_convert_type(words, jnp.uint8).ravel()[:units].reshape(shape)
        return draws >= threshold, 256 / (256 - threshold)

    def jitter(self, shape: tuple[int, ...]) -> Float[Array, "..."]:
        if self.memory_noise is None or self.key is None:
            return jnp.zeros(shape)
        return self.memory_noise * jax.random.normal(self.key, shape)


class Sizes(NamedTuple):
    """What a game and a channel ask of an agent."""

    agents: int
    steps: int
    view: PyTree
    """One agent's observation, as shapes."""
    wire: int
    action: tuple[int, ...]
    message: tuple[int, int]
    goal: int

    @property
    def outputs(self) -> int:
        return math.prod(self.action) + math.prod(self.message) + 1


def decide(outputs: Float[Array, " outputs"], action: tuple[int, ...], message: tuple[int, int]) -> Decision:
    acting, speaking, value = jnp.split(outputs, [math.prod(action), len(outputs) - 1])
    return Decision(acting.reshape(action), speaking.reshape(message), value[0])


def others(seat: Int[Array, ""], agents: int) -> Int[Array, " others"]:
    """The other agents, in the order in which `Decision.guesses` has them."""
    return (seat + 1 + jnp.arange(agents - 1)) % agents


class Agent(eqx.Module):
    @abstractmethod
    def start(self, agents: int) -> PyTree:
        """The memory at the start of an episode."""

    @abstractmethod
    def __call__(self, memory: PyTree, percept: Percept, shake: Shake) -> tuple[PyTree, Decision]:
        """One step of one agent."""
