"""Mordatch and Abbeel's policy: shared modules, pooled over any number of entities and speakers."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emcom.agents.layers import Linear, weights
from emcom.agents.stepped.agent import Agent, Decision, Percept, Shake, Sizes, decide, others
from emcom.agents.stepped.pooling import Attention, softmax_pool
from emcom.core.game import Scene
from emcom.settings.sections import AgentSettings


class Memories(NamedTuple):
    streams: Float[Array, "others memory"]
    own: Float[Array, " memory"]


class Dropout(NamedTuple):
    kept: Bool[Array, "*units"]
    scale: Float[Array, ""]


@jax.custom_vjp
def elu(values: Float[Array, " units"], dropout: Dropout | None) -> Float[Array, " units"]:
    """An ELU and its dropout. Their slope follows from the output, so a step keeps one array for it, not four."""
    output = jnp.where(values > 0, values, jnp.exp(jnp.minimum(values, 0)) - 1)
    return output if dropout is None else jnp.where(dropout.kept, dropout.scale * output, 0.0)


def _elu_forward(values: Array, dropout: Dropout | None) -> tuple[Array, tuple[Array, Array | None]]:
    output = elu.fun(values, dropout)
    return output, (output, dropout and dropout.scale)


def _elu_backward(saved: tuple[Array, Array | None], gradient: Array) -> tuple[Array, None]:
    output, scale = saved
    slope = jnp.minimum(output, 0) + (1 if scale is None else jnp.where(output == 0, 0, scale))
    return gradient * slope, None


elu.defvjp(_elu_forward, _elu_backward)


class Module(eqx.Module):
    """Two layers of ELUs."""

    first: Linear
    second: Linear

    def __init__(self, rng: np.random.Generator, hidden: int, *inputs: tuple[int, float | None]) -> None:
        """Each group of inputs has a width, and a size for its weights if the usual one would be too small.

        That is so for one-hots and places, of which few are non-zero: they would leave the ELUs linear.
        """
        groups = [weights(rng, width, hidden, size * width**0.5 if size else 1.0) for width, size in inputs]
        self.first, self.second = Linear.of(np.concatenate(groups)), Linear(rng, hidden, hidden)

    def __call__(
        self, inputs: Float[Array, " inputs"], kept: Bool[Array, "2 hidden"] | None, scale: Array | None
    ) -> Float[Array, " hidden"]:
        for index, layer in enumerate((self.first, self.second)):
            inputs = elu(layer(inputs), None if kept is None or scale is None else Dropout(kept[index], scale))
        return inputs


class Modular(Agent):
    entity: Module
    stream: Module
    final: Module
    attention: Attention | None
    stream_head: Linear
    """Gives a change to the stream's memory, then a guess at that speaker's goal."""
    final_head: Linear
    """Gives a change to the agent's own memory, then the decision."""
    action: tuple[int, ...] = eqx.field(static=True)
    message: tuple[int, int] = eqx.field(static=True)
    memory: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        hidden, memory = settings.hidden, settings.memory
        own, traits = sizes.view.own.size, sizes.view.entities.shape[1]
        self.entity = Module(rng, hidden, (traits, 1.0))
        self.stream = Module(rng, hidden, (sizes.wire, 1.0), (memory, None), (own * settings.attention, 0.05))
        self.final = Module(rng, hidden, (own, 0.2 if settings.attention else 1.0), (2 * hidden + memory, None))
        self.attention = Attention(rng, traits, own, hidden) if settings.attention else None
        self.stream_head = Linear(rng, hidden, memory + sizes.goal, scale=0.5)
        # Gentle at first in what it remembers and does, but loud enough in speech to be heard over the sampling.
        gentle = memory + math.prod(sizes.action)
        parts = weights(rng, hidden, gentle, 0.1), weights(rng, hidden, memory + sizes.outputs - gentle)
        self.final_head = Linear.of(np.concatenate(parts, 1))
        self.action, self.message, self.memory = sizes.action, sizes.message, memory

    def start(self, agents: int) -> Memories:
        return Memories(jnp.zeros((agents - 1, self.memory)), jnp.zeros(self.memory))

    def __call__(self, memory: Memories, percept: Percept, shake: Shake) -> tuple[Memories, Decision]:
        scene = percept.view
        assert isinstance(scene, Scene)
        speakers = others(percept.seat, len(percept.audible))
        streams, entities = len(speakers), len(scene.entities)
        jitter = shake.jitter((streams + 1, self.memory))
        mask, scale = shake.kept((streams + entities + 1, 2, self.final.second.bias.size))
        kept = (None,) * 3 if mask is None else (mask[:streams], mask[streams:-1], mask[-1])

        inputs = [percept.heard[speakers], memory.streams]
        if self.attention:
            # So that a stream can tell whether it is addressed to this agent before the streams are pooled.
            inputs.append(jnp.broadcast_to(scene.own, (streams, scene.own.size)))
        heard = jax.vmap(self.stream, (0, 0, None))(jnp.concatenate(inputs, 1), kept[0], scale)
        speech = softmax_pool(heard, percept.audible[speakers])
        seen = jax.vmap(self.entity, (0, 0, None))(scene.entities, kept[1], scale)
        world = self.attention(seen, scene, speech) if self.attention else softmax_pool(seen, scene.visible)
        outputs = self.final_head(self.final(jnp.concatenate([scene.own, speech, world, memory.own]), kept[2], scale))

        stream_change, guesses = jnp.split(jax.vmap(self.stream_head)(heard), [self.memory], 1)
        own_change, outputs = jnp.split(outputs, [self.memory])
        remembered = Memories(
            jnp.tanh(memory.streams + stream_change + jitter[1:]),
            jnp.tanh(memory.own + own_change + jitter[0]),
        )
        return remembered, decide(outputs, self.action, self.message)._replace(guesses=guesses)
