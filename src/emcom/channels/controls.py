"""The controls, as tamperings made from a batch of untouched episodes."""

import numpy as np
from jaxtyping import Bool, Shaped

from emcom.channels.channel import Tampering
from emcom.core.episode import NOTHING

Messages = Shaped[np.ndarray, "episodes steps agents length"]


def silence(messages: Messages) -> Messages:
    return np.full_like(messages, NOTHING if messages.dtype.kind == "i" else 0)


def instead(messages: Messages, replaces: Bool[np.ndarray, "..."] | bool = True) -> Tampering:
    return Tampering(messages, np.broadcast_to(replaces, messages.shape[:-1]))  # type: ignore[arg-type]


def mute(messages: Messages) -> Tampering:
    return instead(silence(messages))


def shuffle(
    messages: Messages, spoke: Bool[np.ndarray, "episodes steps agents"], rng: np.random.Generator
) -> Tampering:
    """Gives each turn to speak what that agent said on that step of some other episode.

    The messages stay as usual as ever, but say nothing about the episode in which they are heard.
    """
    shuffled = silence(messages)
    for step, agent in np.ndindex(spoke.shape[1:]):
        donors = rng.permutation(np.flatnonzero(spoke[:, step, agent]))
        if len(donors):
            # Tampering can give a turn to an agent that had none in the untouched episode.
            source = rng.choice(donors, len(messages))
            source[donors] = np.roll(donors, 1)
            shuffled[:, step, agent] = messages[source, step, agent]
    return instead(shuffled)
