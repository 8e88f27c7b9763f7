"""Many speakers and listeners, of whom one pair plays at a time."""

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Int

from emcom.agents.one_shot.pair import Pair
from emcom.errors import EmcomError
from emcom.settings.sections import AgentSettings


class Population(eqx.Module):
    members: Pair
    """The speaker's arrays lead with an axis of speakers, and the listener's with one of listeners."""

    @classmethod
    def of(cls, pairs: list[Pair], speakers: int, listeners: int) -> "Population":
        def stacked(path: Any, *arrays: np.ndarray) -> np.ndarray:
            return np.stack(arrays[: speakers if is_speakers(path) else listeners])

        return cls(jax.tree.map_with_path(stacked, *pairs))

    def pair(self, speaker: Any, listener: Any) -> Pair:
        return jax.tree.map_with_path(
            lambda path, array: array[speaker if is_speakers(path) else listener], self.members
        )

    def with_pair(self, pair: Pair, speaker: Any, listener: Any) -> "Population":
        def put(path: Any, members: Any, member: Any) -> Any:
            return jax.lax.dynamic_update_index_in_dim(members, member, speaker if is_speakers(path) else listener, 0)

        return Population(jax.tree.map_with_path(put, self.members, pair))


def is_speakers(path: Any) -> bool:
    """Whether an array of a pair belongs to its speaker."""
    return path[0].name == "speaker"


def is_population(settings: AgentSettings) -> bool:
    return settings.speakers * settings.listeners > 1


def meetings(settings: AgentSettings) -> Int[np.ndarray, "pairs 2"]:
    """Each speaker and listener who meet in training."""
    counts = settings.speakers, settings.listeners
    if settings.meets == "all":
        return np.argwhere(np.ones(counts, bool)).astype(np.int32)
    if isinstance(settings.meets, str):
        places = np.arange(max(counts))
        steps = (0, 1) if settings.meets == "ring" else (0,)
        pairs = np.concatenate([np.stack([places % counts[0], (places + step) % counts[1]], 1) for step in steps])
    else:
        pairs = np.array(settings.meets).reshape(-1, 2)
    if any(set(side) != set(range(count)) for side, count in zip(pairs.T.tolist(), counts, strict=True)):
        raise EmcomError(
            f"agent.meets should name each of the speakers 0 to {counts[0] - 1} and of the listeners 0 to "
            f"{counts[1] - 1}, and no others, as in [[0, 0], [0, 1], [1, 1]]."
        )
    return np.unique(pairs, axis=0).astype(np.int32)
