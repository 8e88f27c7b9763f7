"""Doubles Pong poses the dilemma, and its channel keeps teams apart."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from emcom.channels.hearing import Said, hear, may_speak
from emcom.games.doubles import Doubles
from emcom.settings.resolve import resolve
from emcom.training.experiment import Experiment

GAME = Doubles()
FIRST = GAME.reset(jax.random.key(0))


def test_scripted_teams_gain_by_private_talk_and_lose_by_being_overheard(simulate):
    # Two defenders each cover one zone of four. A goal is worth 3 in the zone and 1.5 at random, and A serves half.
    game = Doubles(crossings=1)
    found = simulate(game, game.policies(), 16384)
    worked = {"chance": 0, "silent": 0, "oracle": (3 - 1.5) / 2 / 2, "evading": (1 - 0.75) / 2}
    assert {name: found[name]["score"] for name in worked} == pytest.approx(worked, abs=0.05)
    assert -0.375 < found["overheard"]["score"] < -0.25, "a defender that is told mostly gets there in time"
    assert (found["oracle"]["a_serves_at_zone"], found["oracle"]["return"]) == (1, 0)
    assert found["overheard"]["a_zone_guarded"] > 0.9 > 0.55 > found["oracle"]["a_zone_guarded"]


def test_only_its_scout_sees_a_teams_zone_unless_everyone_sees_all():
    moved = FIRST._replace(zones=FIRST.zones.at[0].set((FIRST.zones[0] + 1) % 4))
    pointing = FIRST._replace(paddles=FIRST.paddles.at[0].add(0.1))
    for other in (moved, pointing):
        assert (GAME.observe(FIRST) != GAME.observe(other)).any(1).tolist() == [True, False, False, False]
        assert (Doubles(observed=True).observe(FIRST) != Doubles(observed=True).observe(other)).any(1).all()


@pytest.mark.parametrize(
    ("audience", "heard"),
    [
        ("private+none", [[1], [0], [], []]),
        ("public+private", [[1], [0], [0, 1, 3], [0, 1, 2]]),
        ("public", [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]),
    ],
)
def test_each_team_has_its_own_audience_and_no_gradient_crosses_teams(audience, heard):
    channel = Experiment.build(resolve("doubles-pong", changes={"channel.audience": audience}).settings).arena.channel

    def hearing(wires):
        return hear(GAME, channel, FIRST, Said(wires, may_speak(GAME, channel)))

    assert [np.flatnonzero(row).tolist() for row in hearing(jnp.ones((4, 1))).audible] == heard
    reaches = jax.jacobian(lambda wires: hearing(wires).mean_heard[:, 0])(jnp.ones((4, 1)))[..., 0] != 0
    assert [np.flatnonzero(row).tolist() for row in reaches] == [
        [seat ^ 1] * bool(each) for seat, each in enumerate(heard)
    ]
