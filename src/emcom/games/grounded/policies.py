"""Scripted policies for the grounded world."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from emcom.core.game import Policy
from emcom.games.grounded import world
from emcom.games.grounded.world import GO, LOOK, State

Spots = Float[Array, "#agents #tasks 2"]
"""Where each agent goes, then where it looks."""


def optimal_gains(steps: int, effort: float) -> Float[np.ndarray, "steps 2"]:
    """The force per unit of offset and of velocity that costs least at each step, from Riccati's recursion."""
    dynamics, push = np.array([[1, world.DT], [0, world.DAMPING]]), np.array([0, world.DT])
    to_come, gains = np.zeros((2, 2)), []
    for _ in range(steps):
        cost = to_come + np.diag([1.0, 0.0])
        gains.append(push @ cost @ dynamics / (effort + push @ cost @ push))
        to_come = dynamics.T @ cost @ (dynamics - np.outer(push, gains[-1]))
    return np.array(gains[::-1])


def scripted(steps: int, effort: float, possible: Bool[np.ndarray, "agents 2 landmarks"]) -> dict[str, Policy]:
    """`possible` says which landmarks each agent may be sent to, and which it may be told to look at."""
    gains, landmarks = optimal_gains(steps, effort), possible.shape[-1]

    def heading_for(choose: Callable[[State], Spots], *, knows_task: bool = False) -> Policy:
        def policy(state: State, key: PRNGKeyArray) -> Float[Array, "agents 4"]:
            offsets = choose(state) - state.position[:, None]
            gain = jnp.asarray(gains)[state.time]
            force = gain[0] * offsets[:, GO] - gain[1] * state.velocity
            if knows_task:
                force = jnp.where(state.task[:, None] == GO, force, 0.0)
            wanted = jnp.stack([force / world.THRUST, jnp.broadcast_to(offsets, (len(force), 2, 2))[:, LOOK]], 1)
            return world.to_own(wanted, state.heading).reshape(-1, 4)

        return policy

    def likeliest_spots(state: State) -> Spots:
        """The landmark, or the middle of two, that is within reach of the most possible goals."""
        places, standing = state.landmarks[:landmarks], state.standing[:landmarks]
        spots = ((places[:, None] + places[None]) / 2).reshape(-1, 2)
        distances = world.length(spots[:, None] - places[None])
        # Of spots that reach as many, the one that reaches them with most to spare.
        worth = jnp.where((distances < world.REACH) & standing[None], 1 - distances**2, 0.0)
        return spots[jnp.argmax(possible @ worth.T, -1)]

    return {
        "chance": lambda state, key: 0.1 * jax.random.normal(key, (len(state.position), 4)),
        "silent": heading_for(likeliest_spots),
        "centroid": heading_for(lambda state: world.centroid(state)[None, None]),
        "oracle": heading_for(lambda state: state.place[:, None], knows_task=True),
    }
