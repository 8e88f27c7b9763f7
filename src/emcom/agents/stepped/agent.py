"""What an agent of a stepped game takes and gives. One set of weights serves all, unless they are `Separate`."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from emcom.agents.layers import Linear
from emcom.core.game import OneHot, Scene
from emcom.core.turns import Shown
from emcom.core.types import Number


class Percept(NamedTuple):
    """What one agent sees, hears and remembers doing on a step."""

    view: Float[Array, " features"] | Scene
    heard: Float[Array, "speakers wire"]
    """Zeros for a speaker that is not audible."""
    audible: Bool[Array, " speakers"]
    mean_heard: Float[Array, " wire"]
    last_action: Float[Array, " action"]
    last_wire: Float[Array, " wire"]
    seat: Int[Array, ""]
    time: Int[Array, ""] = None  # type: ignore[assignment]
    hop: int = None  # type: ignore[assignment]
    """How many rounds of talk this step has had."""


class Decision(NamedTuple):
    """What one agent would do and say on a step, and the return that it expects."""

    action: Float[Array, "*parts choices"]
    """Logits, Q-values or the action itself, as the learner reads them."""
    message: Float[Array, "length choices"]
    value: Float[Array, ""]
    guesses: Float[Array, "others goal"] | None = None
    beliefs: Float[Array, " values"] | None = None
    """Logits for the game's `unknowns`."""
    workings: PyTree = None
    """Whatever else this kind of agent must tell its learner."""
    thought: Float[Array, " hidden"] | None = None
    """The last hidden layer, which probes of a dialogue read."""


class Shake(NamedTuple):
    """The noise that a network suffers in training. None is none, and draws nothing."""

    dropout: Number | None = None
    memory_noise: Number | None = None
    epsilon: Number | None = None
    """For agents that explore by themselves."""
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
    unknowns: int = 0
    """Their number of values, if the agent is to guess them."""
    shown: Any = None
    """In a game of questions, what each seat is `Shown`, as shapes."""
    yes_or_no: bool = False
    """Whether its answers have two symbols."""
    q_values: bool = False
    """Whether the learner reads the outputs for actions as Q-values."""

    @property
    def features(self) -> int:
        return sum(part.size for part in _parts(self.view))

    @property
    def outputs(self) -> int:
        return math.prod(self.action) + math.prod(self.message) + 1


def _parts(view: PyTree) -> list[Any]:
    return jax.tree.leaves(view, is_leaf=lambda part: isinstance(part, OneHot))


def flat_view(view: PyTree) -> Float[Array, " features"]:
    """Any observation as one vector."""
    dense = (jax.nn.one_hot(part.index, part.size) if isinstance(part, OneHot) else part for part in _parts(view))
    return jnp.concatenate([part.ravel().astype(float) for part in dense])


def embedded(layer: Linear, view: PyTree) -> Float[Array, " outputs"]:
    return jnp.asarray(layer.weight)[view.index] + layer.bias if isinstance(view, OneHot) else layer(flat_view(view))


def decide(outputs: Float[Array, " outputs"], action: tuple[int, ...], message: tuple[int, int]) -> Decision:
    """Splits `Sizes.outputs` numbers into an action, a message and a value."""
    acting, speaking, value = jnp.split(outputs, [math.prod(action), len(outputs) - 1])
    return Decision(acting.reshape(action), speaking.reshape(message), value[0])


def others(seat: Int[Array, ""], agents: int) -> Int[Array, " others"]:
    """The other agents, in the order in which `Decision.guesses` has them."""
    return (seat + 1 + jnp.arange(agents - 1)) % agents


class Agent(eqx.Module):
    """A network for one seat of a stepped game. Its arrays are its weights."""

    @abstractmethod
    def start(self, agents: int) -> PyTree:
        """The memory at the start of an episode."""

    @abstractmethod
    def __call__(self, memory: PyTree, percept: Percept, shake: Shake) -> tuple[PyTree, Decision]:
        """One step of one agent."""


class Separate(eqx.Module):
    """Agents of one build, each with weights of its own."""

    members: Agent
    """Every array leads with an axis of agents."""


class Role(Agent):
    @abstractmethod
    def see(self, shown: Shown) -> PyTree:
        """Encodes what it is shown, once an episode. Each of its percepts has that as the view."""


class Roles(eqx.Module):
    """Agents of different builds, one for each seat."""

    members: tuple[Role, ...]
