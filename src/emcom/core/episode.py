"""The record of play that every game gives."""

from typing import NamedTuple

from jaxtyping import Array, Bool, Float, Int, Shaped

NOTHING = -1
"""Stands where no symbol was sent. The end symbol is never recorded."""


class Episode(NamedTuple):
    """A one-shot round is one step with one seat, which holds the speaker's message and the listener's answer."""

    messages: Shaped[Array, "*batch steps agents length"]
    """Symbols count from 1, bits are 0 or 1, and vectors are real numbers."""
    spoke: Bool[Array, "*batch steps agents"]
    """Who had a turn to speak, even if the message was empty."""
    actions: Shaped[Array, "..."]
    """Batch, steps and agents, then the shape of one action."""
    rewards: Float[Array, "*batch steps agents"]
    """Net of the price of the agent's own message."""
    active: Bool[Array, "*batch steps agents"]
    """False for an absent agent, and after the episode has ended."""
    meanings: Int[Array, "*batch steps agents attributes"]
    measures: dict[str, Array]
    topic: Int[Array, "*batch"] | None = None
    """The table row of a one-shot round, or a stepped game's secret."""

    @property
    def steps_played(self) -> Int[Array, "*batch"]:
        """Up to the last on which anyone was active. Earlier ones may have had nobody."""
        busy = self.active.any(-1)
        return (busy[..., ::-1].cumsum(-1) > 0).sum(-1)
