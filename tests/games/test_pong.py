import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcom
from emcom.games.pong import CROSSING, REACH, SERVE, STAY, STEEPEST, Ball, Pong, fly

KEY = jax.random.key(0)
STILL = jnp.array([STAY, STAY])


def arriving(game, height):
    ball = Ball(jnp.asarray(CROSSING - 1), jnp.asarray(height), jnp.asarray(1), jnp.zeros(()))
    return game.step(game.reset(KEY)._replace(ball=ball, paddles=jnp.zeros(2)), STILL, KEY)


@given(st.floats(-0.5, 0.5), st.floats(-STEEPEST, STEEPEST))
def test_walls_keep_the_ball_in_and_its_speed_whole(height, slope):
    ball, bounced = jax.jit(fly)(Ball(3, height, 1, slope))
    assert abs(ball.height) <= 0.5
    assert float(ball.slope) == pytest.approx(-slope if bounced else slope, abs=1e-6)


def test_where_the_ball_meets_the_paddle_sets_its_slope():
    state, rewards, _ = arriving(Pong(), REACH / 2)
    assert (state.ball.heading, float(state.ball.slope)) == pytest.approx((-1, STEEPEST / 2))
    assert not rewards.any()


def test_a_miss_costs_one_pays_rho_and_gives_the_scorer_the_serve():
    game = Pong(rho=-0.5)
    state, rewards, _ = arriving(game, 2 * REACH)
    assert rewards.tolist() == [-0.5, -1]
    assert game.legal(state)[:, SERVE].tolist() == [True, False]
    assert game.step(state, jnp.array([SERVE, STAY]), KEY)[0].ball.across == 1


def test_a_serve_is_forced_and_good_players_can_still_be_beaten(simulate):
    game = Pong(steps=400)
    emcom.check_game(Pong(steps=20))
    played = simulate(game, game.policies(), 256)
    assert played["chance"]["serving_time"] == game.patience
    assert played["chance"]["bounces_per_point"] < 1 < played["oracle"]["bounces_per_point"] < 400 // CROSSING
    assert played["oracle"]["misses"] > 0


def test_both_players_see_the_same_court_from_their_own_side():
    game, ball = Pong(), Ball(jnp.asarray(2), jnp.asarray(0.1), jnp.asarray(1), jnp.asarray(0.05))
    state = game.reset(KEY)._replace(ball=ball)
    mirrored = state._replace(ball=ball._replace(across=CROSSING - 2, heading=-1), paddles=state.paddles[::-1])
    assert np.allclose(game.observe(state), game.observe(mirrored)[::-1])
