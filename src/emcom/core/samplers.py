"""Ways to turn a network's outputs into a choice. Messages and actions share them.

Randomness is drawn apart from its use, so that one call can draw a whole episode's.
"""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.core.fusion import computed_once
from emcom.core.types import Number

ILLEGAL = -1e9
"""The output given to a choice that may not be made. It is finite, so that zero times it is zero."""

Outputs = Float[Array, "*slots choices"]


def any_legal(key: PRNGKeyArray, legal: Bool[Array, "*slots choices"]) -> Int[Array, "*slots"]:
    return jax.random.categorical(key, jnp.where(legal, 0.0, -jnp.inf))


class Sampler(eqx.Module):
    """Turns a network's outputs into a choice, with random numbers that were drawn beforehand."""

    @abstractmethod
    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Outputs | None: ...

    @abstractmethod
    def perturb(self, outputs: Outputs, noise: Outputs) -> Outputs:
        """Values whose largest is the choice; for real numbers, the choice itself."""

    def relax(self, perturbed: Outputs, choice: Int[Array, "*slots"]) -> Outputs:
        """The weight that travels for each alternative."""
        return jax.nn.one_hot(choice, perturbed.shape[-1])


class Greedy(Sampler):
    """Takes the best choice, or real numbers as they are."""

    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> None:
        return None

    def perturb(self, outputs: Outputs, noise: Outputs) -> Outputs:
        return outputs


class Softmax(Sampler):
    """Samples in proportion to the exponent of the outputs."""

    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Outputs:
        return computed_once(jax.random.gumbel(key, shape))

    def perturb(self, outputs: Outputs, noise: Outputs) -> Outputs:
        return outputs + noise


class GumbelSoftmax(Softmax):
    """Samples as `Softmax` does, but lets a gradient through a softened choice."""

    temperature: Number
    straight_through: bool

    def relax(self, perturbed: Outputs, choice: Int[Array, "*slots"]) -> Outputs:
        soft = jax.nn.softmax(perturbed / self.temperature)
        if not self.straight_through:
            return soft
        return jax.nn.one_hot(choice, soft.shape[-1]) + (soft - jax.lax.stop_gradient(soft))


class Gaussian(Sampler):
    """Adds Gaussian noise. Over discrete choices it then squashes, which is DIAL's noisy unit."""

    deviation: Number

    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Outputs:
        return jax.random.normal(key, shape)

    def perturb(self, outputs: Outputs, noise: Outputs) -> Outputs:
        return outputs + self.deviation * noise

    def relax(self, perturbed: Outputs, choice: Int[Array, "*slots"]) -> Outputs:
        return jax.nn.softmax(perturbed)


class EpsilonGreedy(Sampler):
    epsilon: Number

    def draw(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Outputs:
        return jax.random.uniform(key, (*shape[:-1], shape[-1] + 1))

    def perturb(self, outputs: Outputs, noise: Outputs) -> Outputs:
        explores = (noise[..., :1] < self.epsilon) & (outputs > ILLEGAL)
        return jnp.where(explores, noise[..., 1:], outputs)
