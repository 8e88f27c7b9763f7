import jax
import jax.numpy as jnp

import emcom
from emcom.games.taxi import NOBODY, PICK_UP, PUT_DOWN, STATIONS, STAY, Taxi, distances

KEY = jax.random.key(0)


def test_the_walls_give_dietterichs_distances():
    assert distances()[list(STATIONS.values())].tolist() == [[0, 8, 4, 7], [8, 0, 8, 5], [4, 8, 0, 7], [7, 5, 7, 0]]


def test_one_taxi_wins_a_tie_and_is_paid_only_at_the_goal():
    game = Taxi(arrivals=0.0)
    state = game.reset(KEY)._replace(cells=jnp.array([0, 0]), waiting=jnp.array([3, NOBODY, NOBODY, NOBODY]))
    state, rewards, _ = game.step(state, jnp.array([PICK_UP, PICK_UP]), KEY)
    assert (sorted(state.bound_for.tolist()), rewards.tolist()) == ([NOBODY, 3], [-1, -1])
    actions = jnp.where(state.bound_for == 3, PUT_DOWN, STAY)
    assert sorted(game.step(state, actions, KEY)[1].tolist()) == [-11, -1]
    after, rewards, _ = game.step(state._replace(cells=jnp.array([23, 23])), actions, KEY)
    assert (sorted(rewards.tolist()), after.deliveries) == ([-1, 19], 1)


def test_sharing_out_passengers_delivers_more_but_never_more_than_come(simulate):
    game = Taxi()
    emcom.check_game(Taxi(steps=10))
    played = simulate(game, game.policies(), 2048)
    assert played["chance"]["score"] < 50 < played["nearest"]["score"] < played["oracle"]["score"] < 500
    assert played["oracle"]["waiting_time"] < played["nearest"]["waiting_time"]
