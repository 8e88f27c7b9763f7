"""The agent of games in which partners speak through their moves. It has no memory: the public belief is one."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import Linear, weights
from emcom.agents.stepped.agent import Agent, Decision, Percept, Shake, Sizes
from emcom.settings.sections import AgentSettings


class Actor(Agent):
    """The public view enters apart from the private one, so that many suppositions share that product."""

    public: Linear
    private: Float[Array, "features hidden"]
    layers: tuple[Linear, ...]
    head: Linear
    shortcut: Float[Array, "features outputs"]
    """From the private view straight to the moves."""
    decoder: str = eqx.field(static=True)
    counterfactual: bool = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        (public, private), hidden = (part.size for part in sizes.view), settings.hidden
        self.public, self.private = Linear(rng, public, hidden), weights(rng, private, hidden, 2.0)
        self.layers = tuple(Linear(rng, hidden, hidden, 2**0.5) for _ in range(settings.layers - 1))
        self.head = Linear(rng, hidden, sizes.action[0] + 1, 0.1)
        self.shortcut = weights(rng, private, sizes.action[0] + 1, 0.0)
        self.decoder, self.counterfactual = settings.decoder, settings.counterfactual

    def start(self, agents: int) -> tuple[()]:
        return ()

    def judge(
        self, public: Float[Array, " features"], private: Float[Array, " features"]
    ) -> tuple[Float[Array, " choices"], Float[Array, ""]]:
        """The outputs for moves, and the value."""
        top = jax.nn.relu(self.public(public) + private @ self.private)
        for layer in self.layers:
            top = jax.nn.relu(layer(top))
        outputs = self.head(top) + private @ self.shortcut
        return outputs[:-1], outputs[-1]

    def __call__(self, memory: tuple[()], percept: Percept, shake: Shake) -> tuple[tuple[()], Decision]:
        moves, value = self.judge(*percept.view)
        return memory, Decision(moves, jnp.zeros((1, 2)), value)
