"""A hint for XLA on a CPU. It never changes a value."""

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Shaped


def computed_once(values: Shaped[Array, "*shape"]) -> Shaped[Array, "*shape"]:
    """Makes XLA store these values. It would otherwise work them out again, one at a time, inside what reads them.

    `optimization_barrier` is dropped too early to do this, but a call that may not be inlined is not.
    """
    if jax.default_backend() != "cpu":
        return values
    return set_xla_metadata(_passed_on(values), inlineable="false")


@jax.jit
def _passed_on(values: Array) -> Array:
    return values + jax.numpy.zeros_like(values)
