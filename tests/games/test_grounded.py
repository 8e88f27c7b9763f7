import jax
import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.games.grounded import world
from emcom.games.grounded.policies import optimal_gains
from emcom.games.grounded.rules import Grounded

KEYS = jax.random.split(jax.random.key(0), 2000)
RICH = {"agents": 3, "tasks": ("go", "look", "nothing")}


def starts(game):
    return jax.tree.map(np.asarray, jax.jit(jax.vmap(lambda key: game.reset(key)))(KEYS))


def start(game, **changes):
    return jax.jit(lambda key: game.reset(key))(KEYS[0])._replace(**changes)


def test_physics_follows_the_papers_equations():
    facing_north = jnp.array([[0.0, 1.0]] * 2)
    position, velocity = jnp.array([[0.0, 0.0], [1.0, 1.0]]), jnp.array([[1.0, 2.0], [0.0, 0.0]])
    state = start(Grounded(), position=position, velocity=velocity, heading=facing_north, place=position)
    actions = jnp.array([[3 / world.THRUST, 0, 0.5, 0], [0, 0, 0, 0]])
    after, rewards, _ = Grounded(effort=0.01).step(state, actions, None)
    assert np.allclose(after.position[0], [0.1, 0.2])
    assert np.allclose(after.velocity[0], [0.5, 1.3])
    assert np.allclose(after.gaze[0], [0, 0.5])
    assert np.allclose(rewards, -(0.05 + 0.01 * (9 + 0.25)) / 2)


def test_collisions_push_apart_equally_and_have_a_gradient_everywhere():
    present = jnp.ones(2, bool)
    push = world.contact(jnp.array([[0.0, 0.0], [0.05, 0.0]]), present, 0.05)
    assert push[0, 0] == pytest.approx(-0.05, rel=0.1)
    assert np.allclose(push[0], -push[1])
    assert np.isfinite(jax.grad(lambda at: world.contact(at, present, 0.05)[0, 0])(jnp.zeros((2, 2)))).all()


def test_a_view_shows_nothing_of_the_worlds_own_axes():
    game = Grounded(see_agents="everyone", see_gaze=True)
    state = start(game, velocity=jnp.array([[1.0, 0.5], [0.2, 0.0]]))

    def turn(points):
        return points @ jnp.array([[0.6, 0.8], [-0.8, 0.6]])

    moved = {name: turn(getattr(state, name)) + 0.3 for name in ("position", "gaze", "landmarks", "place")}
    turned = state._replace(velocity=turn(state.velocity), heading=turn(state.heading), **moved)
    for usual, other in zip(game.observe(state), game.observe(turned), strict=True):
        assert np.allclose(usual, other, atol=1e-5)


def test_an_agent_sees_neither_its_own_task_nor_the_other_agent():
    game = Grounded(tasks=("go", "look"))
    state = start(game)
    other = state._replace(
        task=state.task.at[0].set(1 - state.task[0]),
        target=state.target.at[0].set((state.target[0] + 1) % 3),
        place=state.place.at[0].add(0.5),
        position=state.position.at[1].add(0.5),
    )
    for usual, changed in zip(game.observe(state), game.observe(other), strict=True):
        assert np.array_equal(usual[0], changed[0])
    assert not np.array_equal(game.observe(state).own[1], game.observe(other).own[1])


def test_numbers_vary_and_each_agent_present_is_told_by_exactly_one_other():
    states = starts(Grounded(agents=5, fewest_agents=2, landmarks=4, fewest_landmarks=1))
    assert set(states.present.sum(1)) == {2, 3, 4, 5}
    assert set(states.standing.sum(1)) == {1, 2, 3, 4}
    assert np.take_along_axis(states.standing, states.target, 1).all()
    assert ((states.task == world.NOTHING) == ~states.present).all()
    for present, recipient in zip(states.present, states.recipient, strict=True):
        assert sorted(recipient[present]) == list(np.flatnonzero(present))
        assert (recipient != np.arange(5))[present].all()


def test_withheld_goals_are_never_trained_on_and_alone_count_in_the_holdout_score():
    game = Grounded(**RICH, holdout=0.2)
    hidden, colours = game.table.hidden, np.arange(3)[None]
    usual, withheld = starts(game), starts(game.held_out())
    assert hidden.sum() == 4
    assert not hidden[colours, usual.task, usual.target].any()
    scores = jax.vmap(lambda state: game.held_out().measure(state, None)["score"])(withheld)
    assert (~np.isnan(scores) == hidden[colours, withheld.task, withheld.target]).all()


def test_doing_nothing_is_not_counted_as_a_goal_met():
    game = Grounded(**RICH)
    state = start(game)
    state = state._replace(task=jnp.array([world.GO, world.LOOK, world.NOTHING]), position=state.place + 0.1)
    scores = game.measure(state._replace(gaze=state.place + 0.11), None)["score"]
    assert np.array_equal(scores, [1, 0, np.nan], equal_nan=True)


def test_twins_share_a_colour_and_a_task():
    game = Grounded(agents=4, twin_agents=1, twin_landmarks=1, new_landmarks=2)
    states = starts(game)
    assert game.agent_colours.tolist() == [0, 1, 2, 0]
    assert game.landmark_colours.tolist() == [0, 1, 2, 3, 4, 0]
    assert (states.place[:, 0] == states.place[:, 3]).all()
    assert states.target.max() == 2


@pytest.mark.parametrize("means", [{"see_gaze": True}, {"see_agents": "everyone"}])
def test_muting_hides_the_means_of_signalling(means):
    game = Grounded(one_sender=True, **means)
    state = start(game)
    assert game.observe(state).visible.sum() == 8
    assert game.muted().observe(state).visible.sum() == 6
    assert not game.muted().observe(state).entities[:, 3:].any()


def test_muting_the_pushing_world_takes_away_contact():
    game = Grounded(one_sender=True, see_agents="sender")
    state = start(game, position=jnp.array([[0.0, 0.0], [0.05, 0.0]]))
    assert game.step(state, jnp.zeros((2, 4)), None)[0].velocity.any()
    assert not game.muted().step(state, jnp.zeros((2, 4)), None)[0].velocity.any()
    assert sorted(game.observe(state).visible.sum(1).tolist()) == [3, 4]


def test_the_oracles_gains_equal_a_least_squares_solution():
    steps, effort = 12, 0.003
    speeds = np.array([[0.1 * 0.5 ** (t - s - 1) * (s < t) for s in range(steps)] for t in range(steps)])
    moves = 0.1 * np.cumsum(speeds, 0)
    forces = np.linalg.solve(moves.T @ moves + effort * np.eye(steps), moves.T @ np.ones(steps))
    assert optimal_gains(steps, effort)[0, 0] == pytest.approx(forces[0])


def test_reference_policies_reach_the_worked_values(simulate):
    # The worked ratio counts 16 positions from the start, where an agent is 4/3 from its goal, squared.
    found = simulate(game := Grounded(steps=15, effort=0.01, stiffness=0.0), game.policies(), 16_384)
    told, mute = (4 / 3 - found[policy]["return"] for policy in ("oracle", "centroid"))
    assert told / mute == pytest.approx(0.72, abs=0.01)
    found = simulate(Grounded(), Grounded().policies())
    assert found["oracle"]["score"] > 0.99
    assert 1 / 3 < found["silent"]["score"] < 0.42
    assert found["chance"]["score"] < 0.03


@pytest.mark.parametrize(
    "settings",
    [
        {"tasks": ("nothing",)},
        {"twin_agents": 1},
        {"fewest_agents": 3},
        {"twin_landmarks": 4},
        {"landmarks": 10, "new_landmarks": 3},
        {"holdout": 0.3},
        {"see_agents": "sender"},
    ],
)
def test_impossible_worlds_are_refused(settings):
    with pytest.raises(emcom.EmcomError, match=r"game\."):
        Grounded(**settings)


def test_the_silent_policy_knows_which_goals_are_withheld(simulate):
    game = Grounded(**RICH, holdout=0.15)
    assert game.table.hidden.sum(2).max() == 1
    informed, usual = (simulate(each, each.policies())["silent"]["score"] for each in (game, Grounded(**RICH)))
    assert informed > usual + 0.04
