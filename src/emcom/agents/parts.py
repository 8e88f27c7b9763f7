"""Names the parts of a team, so that they can be frozen, or taken from other weights."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from emcom.agents.one_shot.pair import Pair
from emcom.agents.one_shot.population import Population, is_speakers
from emcom.agents.stepped.agent import Roles, Separate

Part = int | str
"""A seat, counting from 0, or in a one-shot game `speaker` or `listener`."""


def parts_of(team: Any) -> list[Part]:
    """Empty where all agents share their weights."""
    if isinstance(team, Pair | Population):
        return ["speaker", "listener"]
    if isinstance(team, Separate):
        return list(range(len(jax.tree.leaves(team)[0])))
    return list(range(len(team.members))) if isinstance(team, Roles) else []


def belongs(team: Any, parts: Sequence[Part]) -> PyTree:
    """For each array, which of its entries are those parts', in a shape that broadcasts."""

    def of(path: tuple[Any, ...], array: Any) -> Any:
        if isinstance(team, Separate):
            return np.isin(np.arange(len(array)), parts).reshape(-1, *[1] * (array.ndim - 1))
        if isinstance(team, Roles):
            return path[1].idx in parts
        return ("speaker" if is_speakers(path[isinstance(team, Population) :]) else "listener") in parts

    return jax.tree.map_with_path(of, team)


def mixed(parts: Sequence[Part], first: Any, second: Any, where: Any = np.where) -> Any:
    """A team with those parts of the first, and the others of the second."""
    return jax.tree.map(where, belongs(first, parts), first, second)
