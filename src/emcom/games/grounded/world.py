"""The grounded world's state and physics."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from emcom.core.types import Number

DT = 0.1
DAMPING = 0.5
THRUST = 20.0
"""The force that an action of 1 stands for, so that useful actions are near 1."""
REACH = 0.15
"""A goal is met within this distance."""

GOALS = ("go", "look", "nothing")
GO, LOOK, NOTHING = range(3)
COLOURS = {
    "red": "#d62728",
    "green": "#2ca02c",
    "blue": "#1f77b4",
    "orange": "#ff7f0e",
    "purple": "#9467bd",
    "brown": "#8c564b",
    "pink": "#e377c2",
    "grey": "#7f7f7f",
    "olive": "#bcbd22",
    "cyan": "#17becf",
    "navy": "#1b2a6b",
    "black": "#111111",
}

Points = Float[Array, "agents 2"]


class State(NamedTuple):
    position: Points
    velocity: Points
    gaze: Points
    heading: Points
    """The cosine and sine of each agent's private frame."""
    present: Bool[Array, " agents"]
    landmarks: Float[Array, "landmarks 2"]
    standing: Bool[Array, " landmarks"]
    """Which landmarks this episode has."""
    recipient: Int[Array, " agents"]
    """Whose task each agent knows."""
    task: Int[Array, " agents"]
    """What each agent must do, though only another knows it."""
    target: Int[Array, " agents"]
    place: Points
    time: Int[Array, ""]


def to_world(vectors: Float[Array, "agents *more 2"], heading: Points) -> Float[Array, "agents *more 2"]:
    """Turns vectors from each agent's own frame into the world's."""
    heading = heading.reshape(len(heading), *[1] * (vectors.ndim - 2), 2)
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], heading[..., 0], heading[..., 1]
    return jnp.stack([cos * x - sin * y, sin * x + cos * y], -1)


def to_own(vectors: Float[Array, "agents *more 2"], heading: Points) -> Float[Array, "agents *more 2"]:
    return to_world(vectors, heading * jnp.array([[1.0, -1.0]]))


def length(vectors: Float[Array, "*batch 2"]) -> Float[Array, "*batch"]:
    # The small term keeps the gradient finite at zero.
    return jnp.sqrt(jnp.square(vectors).sum(-1) + 1e-8)


def contact(position: Points, present: Bool[Array, " agents"], radius: Number) -> Points:
    """The push that overlapping agents give each other at a stiffness of 1, smoothed so that it has a gradient."""
    apart = position[:, None] - position[None]
    distance, margin = length(apart), radius / 4
    overlap = margin * jax.nn.softplus((2 * radius - distance) / margin)
    # An agent is no distance from itself, so it gives itself no push.
    return jnp.sum(apart * (overlap / (distance + margin / 4) * present[None])[..., None], 1)


def move(state: State, force: Points, gaze: Points) -> State:
    return state._replace(
        position=state.position + DT * state.velocity,
        velocity=DAMPING * state.velocity + DT * force,
        gaze=gaze,
        time=state.time + 1,
    )


def miss(state: State) -> Points:
    """How far each agent's position, or its gaze, is from where its task wants it. Zero if it has none."""
    pointer = jnp.where(state.task[:, None] == LOOK, state.gaze, state.position)
    return jnp.where(state.task[:, None] == NOTHING, 0.0, pointer - state.place)


def centroid(state: State) -> Float[Array, " 2"]:
    return jnp.mean(state.landmarks, 0, where=state.standing[:, None])
