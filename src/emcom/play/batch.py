"""Plays a batch of either shape of game."""

from typing import Any

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from emcom.agents.actor import Actor
from emcom.agents.pair import Pair
from emcom.play.arena import Arena, Script, Trace
from emcom.play.one_shot import play_rounds
from emcom.play.seating import SteppedTeam
from emcom.play.stepped import play_episode
from emcom.play.tacit import play_moves

Team = Pair | SteppedTeam


def play(
    arena: Arena, team: Team, script: Script, keys: PRNGKeyArray, chosen: Int[Array, " batch"] | None = None
) -> Trace:
    """An episode for each key, or for each of the `chosen` keys."""
    if isinstance(team, Pair):
        return play_rounds(arena, team, script, keys, chosen)
    episode: Any = play_moves if isinstance(team, Actor) else play_episode
    return jax.vmap(episode, (None, None, 0, 0))(arena, team, keys if chosen is None else keys[chosen], script)
