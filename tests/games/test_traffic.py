import jax
import jax.numpy as jnp
import numpy as np
import pytest

from emcom.core.check import check_shapes
from emcom.games.traffic.roads import LEVELS, roads
from emcom.games.traffic.rules import BRAKE, GAS, Traffic

KEY = jax.random.key(0)


@pytest.mark.parametrize(("level", "entries", "each"), [("easy", 2, 2), ("medium", 4, 3), ("hard", 8, 7)])
def test_routes_go_cell_by_cell_from_edge_to_edge(level, entries, each):
    routes, lengths, _, found = roads(level)
    assert (found, len(routes), len({route.tobytes() for route in routes})) == (entries, *[entries * each] * 2)
    for route, length in zip(routes, lengths, strict=True):
        assert (np.abs(np.diff(route[:length], axis=0)).sum(1) == 1).all()
        assert all({0, LEVELS[level].side - 1} & {*cell} for cell in route[[0, -1]].tolist())


def test_the_medium_routes_are_the_authors():
    assert sorted(roads("medium").lengths[:3]) == [13, 14, 15]


@pytest.mark.parametrize(
    ("game", "failures"), [(Traffic("easy", 5, 20, 0.3), 0.76), (Traffic(), 0.97)], ids=["easy", "medium"]
)
def test_floors_match_an_independent_simulation(game, failures, simulate):
    played = simulate(game, game.policies() | {"brake": lambda state, key: jnp.full(game.agents, BRAKE)}, 4096)
    assert played["gas"]["failures"] == pytest.approx(failures, abs=0.02)
    assert min(played["chance"]["failures"], played["brake"]["failures"]) > 0.99
    assert played["brake"]["trips"] == 0
    assert played["oracle"]["failures"] < 0.05


def test_two_cars_on_a_cell_pay_five_each_and_see_each_other():
    game = Traffic(agents=3, arrivals=0.0)
    check_shapes(game)
    state = game.reset(KEY)._replace(present=jnp.array([True, True, False]), progress=jnp.array([2, 3, 3]))
    around = game.observe(state)[2]
    assert (around[0, 7].tolist(), around[1, 1].tolist(), around[:2, :, 0].sum()) == ([1, 1, 0], [1, 1, 0], 2)
    after, rewards, _ = game.step(state, jnp.array([GAS, BRAKE, GAS]), KEY)
    assert rewards == pytest.approx(np.array([-5.01, -5.01, 0]))
    assert not game.measure(after, rewards)["score"]


def test_a_warm_up_thins_the_traffic_only_in_training():
    game = Traffic(warm_up=100)
    assert [float(game.in_training(update).arrivals) for update in (0, 100, 500)] == pytest.approx([0.05, 0.2, 0.2])
    assert game.arrivals == 0.2
