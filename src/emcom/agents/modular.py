"""Mordatch and Abbeel's policy: shared modules, pooled over any number of entities and speakers."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emcom.agents.agent import Agent, Decision, Percept, Shake, Sizes, decide, others
from emcom.agents.layers import Linear, weights
from emcom.core.game import Scene
from emcom.core.samplers import ILLEGAL
from emcom.settings.sections import AgentSettings


import os

X = lambda k, d: float(os.environ.get(k, d))


class Memories(NamedTuple):
    streams: Float[Array, "others memory"]
    own: Float[Array, " memory"]


@jax.custom_jvp
def _elu(values: Array) -> Array:
    return jnp.where(values > 0, values, jnp.exp(jnp.minimum(values, 0)) - 1)


@_elu.defjvp
def _elu_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # The slope follows from the output, which spares an exponential and a stored array.
    output = _elu(primals[0])
    return output, tangents[0] * (jnp.minimum(output, 0) + 1)


def softmax_pool(
    features: Float[Array, "items width"], counted: Bool[Array, " items"]
) -> Float[Array, " width"]:
    """Each feature's mean over the items, weighted by its own softmax. Zeros when there are no items."""
    if len(features) > 1:
        features *= jax.nn.softmax(jnp.where(counted[:, None], features, ILLEGAL), axis=0)
    return jnp.where(counted[:, None], features, 0).sum(0)


def _input_weights(rng: np.random.Generator, raw: int, learned: int, hidden: int) -> Any:
    """Weights for raw inputs, then for other modules' outputs.

    Few raw inputs are non-zero. With the usual small weights the ELUs would stay linear, and could never
    begin to compare a goal's place with a landmark's.
    """
    return np.concatenate([weights(rng, raw, hidden, X("XR", 0.6) * raw**0.5), weights(rng, learned, hidden)])


class Module(eqx.Module):
    """Two layers of ELUs."""

    first: Linear
    second: Linear

    def __init__(self, rng: np.random.Generator, raw: int, learned: int, hidden: int) -> None:
        self.first = Linear.of(_input_weights(rng, raw, learned, hidden))
        self.second = Linear(rng, hidden, hidden)

    def __call__(
        self, inputs: Float[Array, " inputs"], kept: Float[Array, "2 hidden"] | None, extra: Any = 0.0
    ) -> Float[Array, " hidden"]:
        hidden = _elu(self.first(inputs) + extra)
        if kept is None:
            return _elu(self.second(hidden))
        return _elu(self.second(hidden * kept[0])) * kept[1]


class Modular(Agent):
    entity: Module
    stream: Module
    final: Module
    context: Float[Array, "context hidden"] | None
    attention: Any
    stream_head: Linear
    """Gives a change to the stream's memory, then a guess at that speaker's goal."""
    final_head: Linear
    """Gives a change to the agent's own memory, then the decision."""
    action: tuple[int, ...] = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)
    memory: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        hidden, memory, own = settings.hidden, settings.memory, sizes.view.own.size
        self.entity = Module(rng, sizes.view.entities.shape[1], 0, hidden)
        self.stream = Module(rng, sizes.wire, memory, hidden)
        self.final = Module(rng, own, 2 * hidden + memory, hidden)
        self.context = _input_weights(rng, own, hidden, hidden) if settings.context else None
        self.stream_head = Linear(rng, hidden, memory + sizes.goal, scale=0.5)
        # Gentle at first in what it remembers and does, but loud enough in speech to be heard over the sampling.
        gentle = memory + math.prod(sizes.action)
        parts = weights(rng, hidden, gentle, 0.1), weights(rng, hidden, memory + sizes.outputs - gentle)
        self.final_head = Linear.of(np.concatenate(parts, 1))
        self.attention = weights(rng, hidden, int(X("XP", 0)), X("XA", 1)) if X("XP", 0) else None
        self.action, self.message, self.memory = sizes.action, sizes.message, memory

    def start(self, agents: int) -> Memories:
        return Memories(jnp.zeros((agents - 1, self.memory)), jnp.zeros(self.memory))

    def __call__(self, memory: Memories, percept: Percept, shake: Shake | None) -> tuple[Memories, Decision]:
        scene = percept.view
        assert isinstance(scene, Scene)
        speakers = others(percept.index, len(percept.audible))
        streams, entities = len(speakers), len(scene.entities)
        kept: Any = [None] * 3
        jitter = jnp.zeros((streams + 1, self.memory))
        if shake is not None:
            jitter = shake.jitter(jitter.shape)
            if (mask := shake.kept((streams + entities + 1, 2, self.final.second.bias.size))) is not None:
                kept = mask[:streams], mask[streams:-1], mask[-1]

        heard = jax.vmap(self.stream)(jnp.concatenate([percept.heard[speakers], memory.streams], 1), kept[0])
        speech = softmax_pool(heard, percept.audible[speakers])
        extra = 0.0 if self.context is None else jnp.concatenate([scene.own, speech]) @ self.context
        seen = jax.vmap(self.entity, (0, 0, None))(scene.entities, kept[1], extra)
        world = softmax_pool(seen, scene.visible)
        if self.attention is not None:
            w = jax.nn.softmax(jnp.where(scene.visible[:, None], seen @ self.attention, ILLEGAL), axis=0)
            world = (seen.reshape(entities, w.shape[1], -1) * w[..., None]).sum(0).ravel()
        outputs = self.final_head(
            self.final(jnp.concatenate([scene.own, speech, world, memory.own]), kept[2])
        )

        stream_change, guesses = jnp.split(jax.vmap(self.stream_head)(heard), [self.memory], 1)
        own_change, outputs = jnp.split(outputs, [self.memory])
        remembered = Memories(
            jnp.tanh(memory.streams + stream_change + jitter[1:]),
            jnp.tanh(memory.own + own_change + jitter[0]),
        )
        return remembered, decide(outputs, self.action, self.message)._replace(guesses=guesses)
