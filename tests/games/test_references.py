"""Games whose reference scores are known exactly: the stated values, and the scripted policies that earn them."""

import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.core.check import check_shapes
from emcom.games.digits import ColourDigit, MultistepDigit
from emcom.games.flicker import Flicker
from emcom.games.hats import Hats, State
from emcom.games.levers import Levers

DIGITS = ColourDigit.own_objects({"holdout": 0.1})


@pytest.mark.parametrize(
    ("game", "chance", "silent", "oracle", "spread"),
    [
        (Flicker(), 0.5, 0.75, 1 - 0.5**11, 0.5),
        (Flicker(frames=4), 0.5, 0.96875, 1 - 0.5**11, 0.5),
        (Flicker(frames=4, once=True), 0.5, 0.5, 1, 0.5),
        (Hats(agents=5), 2.5, 2.5, 4.5, 1.2),
        (Levers(), 0.590, 0.592, 1, 0.2),
        (ColourDigit(DIGITS), 0, 0.037, 4, 4.5),
        (MultistepDigit(DIGITS), 0.1, 0.102, 1, 0.3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scripted_policies_earn_the_worked_values(game, chance, silent, oracle, spread, simulate):
    check_shapes(game)
    worked, played = {"chance": chance, "silent": silent, "oracle": oracle}, simulate(game, game.policies())
    assert {name: reference.value for name, reference in game.references().items()} == pytest.approx(worked, abs=2e-3)
    assert {name: found["score"] for name, found in played.items()} == pytest.approx(worked, abs=3 * spread / 90)


def test_sending_the_colour_earns_half_of_what_the_parity_does(simulate):
    game = ColourDigit(DIGITS)
    by_colour = {"colour": lambda state, key: (game._digits(state) + state.colours[::-1]) % 2}
    assert simulate(game, by_colour)["colour"]["score"] == pytest.approx(2, abs=0.15)


def test_a_prisoner_sees_only_the_hats_ahead_and_a_muted_one_no_answer():
    game, answers = Hats(agents=4), jnp.array([1, 0, 1, 1])

    def views(game, hats):
        states = (State(jnp.array(hats), answers, jnp.ones(4, bool), jnp.asarray(time)) for time in range(game.steps))
        return np.stack([game.observe(state) for state in states], 1)

    assert (views(game, [0, 0, 0, 0]) != views(game, [0, 0, 1, 0])).any((1, 2)).tolist() == [True, True, False, False]
    assert views(game, [0] * 4)[3, 4:, 1].tolist() == [1, 0, 1]
    assert not views(game.muted(), [0] * 4)[:, 3:, :2].any()


def test_digit_games_refuse_data_that_are_no_pictures_in_classes(tmp_path):
    with pytest.raises(emcom.EmcomError, match="pictures in at least two classes"):
        emcom.train("colour-digit-dial", data=np.eye(6), out=tmp_path)
