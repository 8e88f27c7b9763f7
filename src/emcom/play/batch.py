"""Plays a batch of either shape of game."""

from typing import Any

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from emcom.agents.one_shot.pair import Pair
from emcom.agents.stepped.actor import Actor
from emcom.play.arena import Arena, Script, Trace
from emcom.play.one_shot import play_rounds
from emcom.play.seating import SteppedTeam
from emcom.play.stepped import play_episode
from emcom.play.tacit import play_moves

Team = Pair | SteppedTeam


def play(
    arena: Arena,
    team: Team,
    script: Script,
    keys: PRNGKeyArray,
    chosen: Int[Array, " batch"] | None = None,
    at_once: int | None = None,
) -> Trace:
    """An episode for each key, or for each of the `chosen` keys. A stepped game plays `at_once` so many."""
    if isinstance(team, Pair):
        return play_rounds(arena, team, script, keys, chosen)
    rollout: Any = play_moves if isinstance(team, Actor) else play_episode

    def episode(inputs: tuple[PRNGKeyArray, Script]) -> Trace:
        return rollout(arena, team, *inputs)

    inputs = keys if chosen is None else keys[chosen], script
    if not at_once:
        return jax.vmap(episode)(inputs)
    # `lax.map` could split the batch itself, but fails on arrays of no size.
    count = len(inputs[0])
    parts = jax.tree.map(lambda array: array.reshape(count // at_once, at_once, *array.shape[1:]), inputs)
    return jax.tree.map(lambda array: array.reshape(count, *array.shape[2:]), jax.lax.map(jax.vmap(episode), parts))
