"""Who hears whom in a stepped game."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from emcom.channels.channel import Channel
from emcom.core.game import SteppedGame
from emcom.settings.sections import AUDIENCES

_NONE, _PUBLIC = AUDIENCES.index("none"), AUDIENCES.index("public")


class Said(NamedTuple):
    wires: Float[Array, "agents wire"]
    spoke: Bool[Array, " agents"]


class Hearing(NamedTuple):
    """The compiler drops whichever form the agents do not read."""

    heard: Float[Array, "listeners speakers wire"]
    audible: Bool[Array, "listeners speakers"]
    mean_heard: Float[Array, "listeners wire"]


def teammates(game: SteppedGame) -> Bool[np.ndarray, "agents agents"]:
    teams = np.array(game.team_of_seat or [0] * game.agents)
    return teams[:, None] == teams[None]


def _audiences(game: SteppedGame, channel: Channel) -> Int[Array, " agents"]:
    assert channel.audience is not None
    # A single entry stands for every team.
    return jnp.asarray(channel.audience)[np.array(game.team_of_seat) % len(channel.audience)]


def may_speak(game: SteppedGame, channel: Channel) -> Bool[Array, " agents"] | bool:
    return channel.connected if channel.audience is None else _audiences(game, channel) != _NONE


def audience(game: SteppedGame, channel: Channel, state: PyTree) -> Bool[Array, "listeners speakers"]:
    hears = jnp.asarray(game.hears(state))
    if channel.audience is not None:
        hears &= teammates(game) | (_audiences(game, channel) == _PUBLIC)[None]
    if channel.range is None or (places := game.agent_places(state)) is None:
        return hears
    return hears & (jnp.abs(places[:, None] - places[None]).max(-1) <= channel.range)


def hear(game: SteppedGame, channel: Channel, state: PyTree, said: Said) -> Hearing:
    audible = audience(game, channel, state) & said.spoke[None]
    heard = jnp.where(audible[..., None], said.wires[None], 0.0)
    if game.team_of_seat:
        heard = jnp.where(teammates(game)[..., None], heard, jax.lax.stop_gradient(heard))
    if type(game).hears is SteppedGame.hears and channel.range is None and not game.team_of_seat:
        # All less one's own, so that the cost grows with the agents and not with their pairs.
        wires = jnp.where(said.spoke[:, None], said.wires, 0.0)
        totals, counts = wires.sum(0, keepdims=True) - wires, said.spoke.sum() - said.spoke
    else:
        totals, counts = heard.sum(1), audible.sum(1)
    return Hearing(heard, audible, totals / jnp.maximum(counts, 1)[:, None])
