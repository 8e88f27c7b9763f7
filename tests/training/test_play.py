import equinox as eqx
import jax
import numpy as np
import pytest

from emcom.channels import controls
from emcom.channels.hearing import Said, hear
from emcom.learners.learner import replay_of
from emcom.learners.replay import Replay
from emcom.play.arena import Script
from emcom.play.batch import play
from emcom.settings.resolve import resolve
from emcom.training.compiling import as_inputs, at_update
from emcom.training.experiment import Experiment

KEYS = jax.random.split(jax.random.key(0), 64)


def build(recipe, **changes):
    experiment = Experiment.build(resolve(recipe, changes=changes).settings)
    return experiment.arena, experiment.new_team(0)


def played(arena, team, script=None):
    return jax.tree.map(
        np.asarray, eqx.filter_jit(play)(at_update(as_inputs(arena), 0), team, script or Script(), KEYS)
    )


@pytest.mark.parametrize("cell", ["gru", "lstm", "transformer", "none"])
def test_messages_that_differ_only_after_the_end_are_one_message(cell):
    arena, pair = build("reconstruction", channel={"length": 3, "estimator": "reinforce"}, agent={"cell": cell})
    first, second, longer = (
        played(arena, pair, Script(choices=np.broadcast_to(choices, (64, 1, 1, 3))))
        for choices in ([4, 0, 7], [4, 0, 2], [4, 7, 0])
    )
    assert np.array_equal(first.outputs, second.outputs)
    assert np.array_equal(first.gains, second.gains)
    assert not np.allclose(first.outputs, longer.outputs)
    assert first.emitted[0, 0, 0].tolist() == [True, True, False]


@pytest.mark.parametrize("cell", ["gru", "lstm", "transformer", "none"])
def test_a_speaker_that_never_stops_says_exactly_the_limit(cell):
    arena, pair = build("referential", channel={"length": 5}, agent={"cell": cell})
    pair.speaker.head.bias[:: arena.channel.signal.choices] = -100
    assert ((played(arena, pair).episode.messages > 0).sum(-1) == 5).all()


def test_a_bit_reaches_only_the_next_days_visitor():
    arena, agent = build("switch-dial")
    off = np.zeros((64, 6, 3, 1), np.int32)
    on = off.copy()
    on[:, 0] = 1
    wait = np.zeros((64, 6, 3), np.int32)
    dark, lit = (played(arena.strict(), agent, Script(wait, None, controls.instead(bits))) for bits in (off, on))
    assert np.array_equal(dark.values[:, 0], lit.values[:, 0])
    assert np.array_equal(dark.values[:, 1] != lit.values[:, 1], dark.episode.spoke[:, 1])


def test_an_ended_episode_pays_and_says_nothing_more():
    episode = played(*build("switch-dial", learner={"epsilon": 1.0})).episode
    told = np.cumsum(episode.actions.any(2) & episode.active.any(2), 1) > 0
    assert told[:, :-1].any()
    assert (episode.active[:, 1:].any(2) == ~told[:, :-1]).all()
    assert not episode.rewards[~episode.active].any()
    assert (episode.messages[~episode.active] == -1).all()


def test_a_script_repeats_an_episode_under_other_weights():
    arena, agent = build("switch-dial", channel={"estimator": "reinforce"}, learner={"kind": "pg"})
    first = played(arena, agent)
    again = played(arena, jax.tree.map(np.negative, agent), replay_of(first, arena.channel))
    assert jax.tree.all(jax.tree.map(np.array_equal, first.episode, again.episode))
    assert not np.allclose(first.values, again.values)


def test_a_world_asked_for_50_steps_runs_50_and_absent_agents_are_silent():
    trace = played(*build("grounded", game={"steps": 50, "agents": 4, "fewest_agents": 2}, agent={"dropout": 0.1}))
    assert trace.episode.rewards.shape == (64, 50, 4)
    assert (trace.states.time[:, -1] == 50).all()
    assert np.array_equal(trace.episode.spoke, trace.states.present[:, :-1])
    assert np.isfinite(trace.guess_error).all()


def test_each_round_within_a_step_can_be_muted_and_then_nothing_of_the_others_arrives():
    arena, agent = build("levers-commnet", channel={"length": 3}, game={"pool": 6})
    talking = played(arena.strict(), agent)
    muted = played(arena.strict(), agent, Script(tampering=controls.mute(talking.episode.messages)))
    assert talking.episode.messages.shape == (64, 1, 5, 6)
    first = muted.states.identities[:, 0] == 0
    assert np.ptp(muted.outputs[:, 0][first], 0).max() < 1e-5
    assert np.ptp(talking.outputs[:, 0][first], 0).max() > 1e-3


def test_commnet_hears_the_mean_of_the_other_cars_in_range():
    for reach in (0, 3):
        arena, _ = build("traffic-commnet", channel={"range": reach}, game={"agents": 4})
        state = arena.game.reset(KEYS[0])._replace(progress=np.array([0, 2, 9, 1]))
        said = Said(np.float32([[1], [2], [6], [100]]), np.array([True, True, True, False]))
        means = hear(arena.game, arena.channel, state, said).mean_heard.ravel().tolist()
        assert means == ([2, 1, 0, 1.5] if reach else [4, 3.5, 1.5, 3])


def test_a_new_car_remembers_nothing_of_its_seats_last_one():
    changes = {
        "agent": {"cell": "lstm", "hops": 0},
        "channel": {"signal": "none"},
        "game": {"agents": 1, "level": "easy"},
    }
    arena, agent = build("traffic-commnet", **changes)
    trace = played(arena, agent, Script(np.zeros((64, 20, 1), np.int32)))
    new = trace.newcomers & (trace.states.route[:, :-1] == 0)
    assert (trace.newcomers.sum(1) > 1).any()
    assert np.ptp(trace.values[new]) < 1e-6


def test_a_shut_gate_sends_nothing_and_costs_nothing():
    arena, agent = build(
        "levers-commnet", channel={"signal": "gated", "estimator": "reinforce", "cost": 0.5}, agent={"hops": 1}
    )
    trace = played(arena, agent)
    gates, vectors = trace.episode.messages[..., 0], trace.episode.messages[..., 1:]
    assert set(gates.ravel()) == {0, 1}
    assert np.array_equal(vectors.any(-1), gates == 1)
    assert np.array_equal(trace.prices, gates / 2)


def test_replay_gives_back_episodes_as_they_were_played():
    replay, batch = Replay(12, (2, 1), None), 4
    memory, exchange = replay.start(), jax.jit(replay.exchange)
    for number in range(6):
        ids = np.arange(batch, dtype=np.uint32) + batch * number + 1
        keys = jax.random.wrap_key_data(np.stack([ids, ids], 1))
        memory, drawn, script = exchange(memory, keys, Script(np.int32(ids).repeat(2).reshape(4, 2, 1)), number)
        assert np.array_equal(jax.random.key_data(drawn)[:, 0], script.actions[:, 0, 0])
        assert max(0, int(ids[-1]) - 12) < script.actions.min() <= script.actions.max() <= ids[-1]
