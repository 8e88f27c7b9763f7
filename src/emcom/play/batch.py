"""Plays a batch of either shape of game."""

import jax
from jaxtyping import PRNGKeyArray

from emcom.agents.agent import Agent
from emcom.agents.pair import Pair
from emcom.play.arena import Arena, Script, Trace
from emcom.play.one_shot import play_round
from emcom.play.stepped import play_episode

Team = Pair | Agent


def play(arena: Arena, team: Team, script: Script, keys: PRNGKeyArray) -> Trace:
    """An episode for each key."""
    if isinstance(team, Pair):
        return jax.vmap(play_round, (None, None, 0, 0))(arena, team, keys, script)
    return jax.vmap(play_episode, (None, None, 0, 0))(arena, team, keys, script)
