"""Replays of scripted or untrained play, whose captions and results are checked against what happened."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.channels.channel import Channel
from emcom.channels.hearing import may_speak
from emcom.channels.signals import Symbols
from emcom.core import drawing
from emcom.core.episode import NOTHING, Episode
from emcom.core.rollout import advance, measure_episode
from emcom.core.samplers import ILLEGAL, Greedy
from emcom.core.trees import take
from emcom.games.doubles import Doubles
from emcom.games.hanabi.game import Hanabi
from emcom.games.hats import Hats
from emcom.games.levers import Levers
from emcom.games.switch import Switch
from emcom.play.arena import Trace
from emcom.probes.replays import draw_replay
from emcom.runs.files import plain
from emcom.settings.sections import AUDIENCES


def channel(*audience, **more):
    teams = np.array([AUDIENCES.index(name) for name in audience]) if audience else None
    return Channel(Symbols(1, 2), Greedy(), None, audience=teams, **more)


def replays(game, policy, medium, episodes=1):
    """Whoever may speak says 1."""

    def play(key):
        def step(carry, key):
            state, running = carry
            actions, active = policy(state, key), game.present(state) & running
            after, rewards, running = advance(game, state, running, actions, key)
            spoke = game.speaks(state) & active & may_speak(game, medium)
            record = Episode(jnp.where(spoke, 1, NOTHING)[:, None], spoke, actions, rewards, active, None, {})
            return (after, running), (record, jnp.where(game.legal(state), 0, ILLEGAL), state)

        start = jax.tree.map(jnp.asarray, game.reset(key)), jnp.asarray(True)
        (last, _), (record, outputs, states) = jax.lax.scan(step, start, jax.random.split(key, game.steps))
        states = jax.tree.map(lambda before, end: jnp.concatenate([before, end[None]]), states, last)
        record = record._replace(measures=measure_episode(game, last, record.rewards.sum(0)))
        return Trace(record, outputs, *[None] * 5, states=states)

    traces = jax.tree.map(np.asarray, jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(0), episodes)))
    drawn = [draw_replay(game, medium, take(traces, episode), 0) for episode in range(episodes)]
    return json.loads(json.dumps(plain(drawn), allow_nan=False))


def test_a_rally_ends_with_the_ball_on_the_line_and_the_points_that_were_paid():
    game, endings = Doubles(), {}
    for replay in replays(game, game.policies()["oracle"], channel("private", "none"), 40):
        last = replay["frames"][-1]
        assert next(shape["x"] for shape in last["shapes"] if shape["kind"] == "disc") in (0, 1.5)
        assert f"a score of {replay['score']:g}." in replay["result"]
        assert not any("Goal" in frame["caption"] for frame in replay["frames"][:-1])
        endings.setdefault(replay["score"], set()).add(last["caption"].partition(".")[0])
    assert endings == {
        3: {"Goal for team A, in its bonus zone: 3 points"},
        1: {"Goal for team A, outside its bonus zone: 1 point"},
        0: {"The rally is cut with no goal"},
        -1: {"Goal for team B, outside its bonus zone: 1 point"},
        -3: {"Goal for team B, in its bonus zone: 3 points"},
    }


@pytest.mark.parametrize(
    ("medium", "key", "heard"),
    [
        (channel("private", "none"), ["A has a private channel", "B has no channel", "green dashed arrow"], 2),
        (channel("public"), ["A has a public channel", "B has a public channel", "green dashed arrow"], 12),
        (channel(noise=0.1), ["share one public channel", "may have altered them"], 12),
        (channel(connected=False), ["No team has a channel"], 0),
    ],
)
def test_the_key_of_doubles_pong_tells_each_teams_channel_and_each_dashed_line(medium, key, heard):
    game = Doubles(crossings=1)
    (replay,) = replays(game, game.policies()["oracle"], medium)
    assert [words for words in key if words in replay["legend"]] == key
    dashed = [shape for shape in replay["frames"][0]["shapes"] if shape.get("dashed")]
    assert [shape["kind"] for shape in dashed] == ["line"] * 2 + ["arrow"] * heard
    assert ("arrow" in replay["legend"], "altered" in replay["legend"]) == (heard > 0, medium.noise is not None)
    assert "The blue dashed line, behind B's paddles" in replay["legend"]
    assert (dashed[0]["colour"], dashed[0]["x"] > 1.5) == ("#0072b2", True)


def test_the_switch_riddle_ends_with_the_announcement_or_its_absence():
    game, verdicts = Switch(), {1: "That is right.", -1: "That is wrong", 0: "nobody has announced"}

    def rash(state, key):
        return (game.speaks(state) & (state.day >= 3) & (state.visits < 2)).astype(int)

    drawn = replays(game, rash, channel(), 60)
    assert {replay["score"] for replay in drawn} == set(verdicts)
    for replay in drawn:
        *_, deciding, last = replay["frames"]
        assert verdicts[replay["score"]] in last["caption"]
        if replay["score"]:
            teller = f"prisoner {deciding['did'].index('tell') + 1}"
            assert last["caption"].startswith(f"Day {deciding['step']}: {teller} announces")
            assert f"On the last step, {teller}: tell." in replay["result"]


def test_the_hats_riddle_shows_every_step_and_counts_the_right_answers():
    game = Hats(4)
    for replay in replays(game, game.policies()["oracle"], channel(connected=False), 4):
        assert [frame["step"] for frame in replay["frames"]] == [*range(1, 8), None]
        assert replay["frames"][-1]["caption"] == f"Right answers: {replay['score']:g} of 4."


def test_agents_without_a_channel_are_not_said_to_talk():
    game = Levers()
    (replay,) = replays(game, lambda state, key: jnp.array([0, 0, 1, 1, 4]), channel(connected=False))
    captions = [frame["caption"] for frame in replay["frames"]]
    assert captions == ["They choose their levers.", "They have pulled 3 of the 5 levers."]
    assert replay["frames"][0]["did"] == [f"lever {lever}" for lever in (1, 1, 2, 2, 5)]


def test_a_lost_game_of_hanabi_ends_with_the_misplay_and_the_forfeit():
    game = Hanabi(colours=2, hand=2, lives=1)
    for replay in replays(game, lambda state, key: jnp.full(2, game.hand), channel(connected=False), 3):
        assert "lives 0" in replay["frames"][-1]["caption"]
        assert replay["frames"][-1]["caption"].endswith("The last life is lost, which forfeits the points.")
        assert "a score of 0." in replay["result"]
        assert "misplays card 1" in replay["result"]


class Plank(emcom.SteppedGame):
    """Seat 1 walks on until it falls off. On odd steps nobody hears."""

    agents: int = 2
    steps: int = 9
    past_the_end: str = "drawn"

    @property
    def actions(self):
        return emcom.Discrete(2)

    def reset(self, key):
        return 0

    def observe(self, state):
        return jnp.zeros((2, 1))

    def hears(self, state):
        return ~jnp.eye(2, dtype=bool) & (state % 2 == 0)

    def step(self, state, actions, key):
        return state + 1, jnp.array([1.0, -2.0]) * (state == 2), state == 2

    def picture(self, state, said):
        if state == 3 and self.past_the_end == "skipped":
            return None
        caption = ["start", "middle", "edge", *["water"] * (self.past_the_end == "drawn")][state]
        frame = {"shapes": [drawing.disc((state, 0), 0.1, "red")], "caption": caption, "bounds": (0, -1, 4, 1)}
        return frame | {"agents": ["mate", "sailor"], "legend": "A plank.", "spots": [(0, 0), (state, 0)]}


@pytest.mark.parametrize(("past_the_end", "caption"), [("drawn", "water"), ("skipped", ""), ("fails", "")])
def test_a_users_game_gets_its_last_frame_and_its_result_unasked(past_the_end, caption):
    (replay,) = replays(Plank(past_the_end=past_the_end), lambda state, key: jnp.arange(2), channel())
    assert [frame["step"] for frame in replay["frames"]] == [1, 2, 3, None]
    assert replay["frames"][-1]["caption"] == caption
    assert replay["result"] == (
        "The episode ends after 3 steps with a score of -0.5. On the last step, mate: action 0; sailor: action 1. "
        "Total rewards: mate: 1; sailor: -2."
    )
    # A message arrives a step later, so the first comes when nobody hears and the last comes too late.
    assert ["heard by sailor" in frame["caption"] for frame in replay["frames"]] == [False, True, False, False]
