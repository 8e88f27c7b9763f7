import equinox as eqx
import jax
import numpy as np
import pytest

from emcom.channels import controls
from emcom.learners.learner import replay_of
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
