from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.core.rollout import advance
from emcom.games.switch import OFF, ON, TELL, WAIT, State, Switch


def every_schedule(game):
    return np.indices((game.agents,) * game.steps, np.int32).reshape(game.steps, -1).T


def exact_value(game, policy):
    """The mean reward over every possible order of visits."""

    def play(visitors):
        def day(carry, _):
            state, rewards, running = advance(game, *carry, policy(carry[0], None), None)
            return (state, running), rewards[0]

        start = game.reset(jax.random.key(0))._replace(visitors=visitors)
        return jax.lax.scan(day, (start, jnp.asarray(True)), length=game.steps)[1].sum()

    rewards = np.asarray(jax.jit(jax.vmap(play))(every_schedule(game)))
    return Fraction(int(rewards.sum()), len(rewards))


@pytest.mark.parametrize(
    ("agents", "steps", "silent", "oracle"),
    [
        (2, 4, Fraction(7, 8), Fraction(7, 8)),
        (3, 0, Fraction(130, 243), Fraction(20, 27)),
        (4, 0, Fraction(74931, 131072), Fraction(102315, 131072)),
    ],
)
def test_scripted_policies_earn_the_known_values(agents, steps, silent, oracle):
    game = Switch(agents, steps)
    for name, value in {"chance": 0, "silent": silent, "oracle": oracle}.items():
        assert exact_value(game, game.policies()[name]) == value
        assert game.references()[name].value == pytest.approx(float(value))


def test_always_telling_on_the_last_day_earns_13_in_27():
    assert exact_value(Switch(), lambda state, _: jnp.full(3, state.day == 5).astype(int)) == Fraction(13, 27)


def test_an_unknown_silent_value_is_none():
    assert Switch(5).references()["silent"].value is None


def test_only_the_prisoner_in_the_room_reads_or_writes_the_bulb_or_tells():
    game, state = Switch(), State(jnp.array([1, 2, 0, 0, 0, 0]), jnp.asarray(1), jnp.array([0, 1, 0]), False, False)
    assert game.hears(state).any(1).tolist() == game.speaks(state).tolist() == [False, False, True]
    assert game.observe(state).tolist() == [[0], [0], [1]]
    assert game.legal(state)[:, TELL].tolist() == [False, False, True]
    assert not game.step(state, jnp.array([TELL, TELL, WAIT]), None)[2]
    assert game.secret(state) == 2


def test_too_few_days_are_refused():
    with pytest.raises(emcom.EmcomError, match="cannot all visit"):
        Switch(agents=5, steps=4)


def test_a_real_bulb_carries_the_best_one_bit_protocol_for_four(simulate):
    def parity(game):
        def policy(state, key):
            in_room, lit = game.observe(state).T > 0
            after = lit ^ (state.visits == 0)
            return in_room * jnp.where(state.day == 9, ~after * TELL, jnp.where(after, ON, OFF))

        return {"parity": policy}

    game = Switch(agents=4, bulb=True)
    assert simulate(game, parity(game), 65536)["parity"]["score"] == pytest.approx(203097 / 262144, abs=0.005)
    assert simulate(game.muted(), parity(game.muted()))["parity"]["score"] < 0.55
