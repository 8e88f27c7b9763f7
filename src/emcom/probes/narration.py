"""What reached whom in a recorded episode, for replays and transcripts alike."""

from typing import Any

import numpy as np
from jaxtyping import Bool, PyTree

from emcom.channels.channel import Channel
from emcom.channels.hearing import audience
from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.core.turns import TurnGame


def listeners(game: SteppedGame, channel: Channel, trace: Any, step: int) -> Bool[np.ndarray, "listeners speakers"]:
    """Who hears what is said on this step. Without rounds of talk inside a step, that is settled on the next."""
    episode, arrival = trace.episode, step + (not channel.hops)
    if arrival == game.steps:
        return np.zeros((game.agents, game.agents), bool)
    active, spoke = episode.active[arrival], episode.spoke[step]
    if trace.newcomers is not None and arrival > step:
        # A message goes with the agent that leaves its seat.
        spoke = spoke & active & ~trace.newcomers[arrival]
    return np.asarray(audience(game, channel, take(trace.states, arrival))) & active[:, None] & spoke[None]


def describe_move(game: TurnGame, state: PyTree, action: Any) -> str:
    move = game.describe_move(state, action)
    hidden = f" (hidden from the other{'s' * (game.agents > 2)})"
    return move + hidden if move and not game.shows_move(state, action) else move


def describe_medium(channel: Channel) -> str:
    """A warning if the channel of evaluation can alter a message, since only what was sent is recorded."""
    hard = channel.hard()
    alters = any(part is not None for part in (hard.noise, hard.medium, *hard.faults))
    return "Messages are shown as they were sent, and the channel may have altered them on the way." * alters
