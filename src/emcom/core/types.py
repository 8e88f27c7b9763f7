"""Types that every part shares."""

from jaxtyping import Array, Float

Number = Float[Array, ""] | float
"""A real-valued setting. Inside a compiled program it is an array, with a schedule's value at that update."""
