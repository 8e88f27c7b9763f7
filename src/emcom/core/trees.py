"""NumPy's indexing and joining, for every array of a tree at once."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree


def take(tree: PyTree, index: Any) -> PyTree:
    return jax.tree.map(lambda array: array[index], tree)


def joined(trees: Iterable[PyTree]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *trees)


def stacked(trees: Iterable[PyTree]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)
