"""What transcripts and the other findings say, against cases with known answers."""

import shutil
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from emcom.channels.channel import Channel
from emcom.channels.hearing import may_speak
from emcom.channels.signals import Symbols
from emcom.core.episode import Episode
from emcom.core.samplers import Greedy
from emcom.core.trees import stacked
from emcom.games.dialogues.negotiation import Negotiation, State
from emcom.play.arena import Trace
from emcom.probes.inquiries.bargaining import Bargaining
from emcom.probes.inquiries.conventions import judge_gap
from emcom.probes.inquiries.questions import closest_trait
from emcom.report.run import write_report
from emcom.runs.files import write_json
from emcom.runs.folder import RunFolder
from emcom.settings.sections import AUDIENCES

ACCEPT, VALUES = [1, 0, 0, 0], [[1, 2, 3], [4, 0, 5]]


def transcript(moves, pool=(2, 3, 1), values=VALUES, connected=True, audience=None, **settings):
    """Of a negotiation with a limit of four turns, in which each message is the number of its turn."""
    game = Negotiation(only_possible=False, **settings)
    teams = audience and np.array([AUDIENCES.index(name) for name in audience])
    channel = Channel(Symbols(1, 10), Greedy(), None, connected=connected, audience=teams)
    states = [State(*map(np.array, (pool, values, 4, 0, [0] * 3, [[0] * 3] * 2)))]
    actions = np.array([[move, move] for move in moves] + [[ACCEPT] * 2] * (game.steps - len(moves)))
    for step, action in enumerate(actions):
        states.append(game.step(states[-1], action, None)[0] if step < len(moves) else states[-1])
    steps, seats = np.indices((game.steps, 2))
    spoke = (steps < len(moves)) & (steps % 2 == seats) & np.asarray(may_speak(game, channel))
    measures = game.measure(jax.tree.map(jax.numpy.asarray, states[-1]), None)
    episode = Episode(steps[..., None] + 1, spoke, actions, None, steps < len(moves), None, measures)
    trace = stacked([Trace(episode, *[None] * 6, states=stacked(states))] * 3)
    found = Bargaining(SimpleNamespace(game=game, channel=channel, trace=trace)).findings()[-1]
    return found | dict(zip(found["table"]["header"], zip(*found["table"]["rows"], strict=True), strict=True))


def test_a_negotiation_names_the_items_and_the_final_split():
    found = transcript([[0, 2, 3, 1], [0, 2, 0, 0], ACCEPT])
    assert "The pool: 2 peppers, 3 cherries, 1 strawberries." in found["text"]
    assert "To the second: 4 for peppers, 0 for cherries, 5 for strawberries." in found["text"]
    assert found["result"] == (
        "The final split: the first agent takes 0 peppers, 3 cherries, 1 strawberries, worth 9 to it; the second agent "
        "takes 2 peppers, 0 cherries, 0 strawberries, worth 8 to it. The best split is worth 19 in all, so the score "
        "is 0.895."
    )


@pytest.mark.parametrize(
    ("moves", "more", "result"),
    [
        ([[0, 0, 0, 0], ACCEPT], {"pool": (0, 0, 0)}, "The pool is empty, so there is nothing to split and no score."),
        ([[0, 0, 1, 0], ACCEPT], {"pool": (0, 2, 0), "values": [[1, 0, 1]] * 2}, "nothing to either, so there is no"),
        ([[0, 1, 1, 1]] * 4, {}, "The turns run out with no deal"),
        ([[0, 5, 0, 0], ACCEPT], {}, "The accepted proposal keeps more than the pool holds"),
        ([ACCEPT], {}, "There is no proposal to accept"),
    ],
)
def test_a_negotiation_without_a_deal_or_a_score_says_why(moves, more, result):
    found = transcript(moves, **more)
    assert result in found["result"]
    assert "nan" not in found["result"]


def test_what_the_other_never_gets_is_marked_or_left_out():
    moves, hidden = [[0, 1, 1, 1], [0, 2, 2, 0], ACCEPT], "(hidden from the other)"
    usual, open_but_private = (
        transcript(moves),
        transcript(moves, proposals=True, rewards="selfish", audience=("private", "public")),
    )
    assert [hidden in move for move in usual["does"]] == [True, True, False]
    assert usual["says"] == ("1", "2", "")
    assert not any(hidden in move for move in open_but_private["does"])
    assert open_but_private["says"] == (f"1 {hidden}", "2", "")
    mute = transcript(moves, connected=False)
    assert "says" not in mute
    assert "no channel" in mute["note"]


def test_a_trait_is_found_where_it_decides_the_answer_and_seldom_by_luck():
    rng = np.random.default_rng(0)
    traits = rng.integers((4, 3, 2, 2, 2, 2, 2), size=(24, 7))
    traits[:, 3] = np.arange(24) % 2
    assert closest_trait(traits[:, 3] + 1, traits) == pytest.approx((3, 1, 0.001))
    lucky = [closest_trait(rng.permutation(24) % 2, traits)[2] <= 0.05 for _ in range(200)]
    assert np.mean(lucky) < 0.08


def test_a_hint_says_more_than_its_word_only_if_independent_games_show_it():
    rng, games = np.random.default_rng(0), np.arange(2000)
    noise = rng.choice([-0.5, 0.5], 2000)
    noise -= noise.mean()
    assert [judge_gap(noise + gap, games)[1] for gap in (0, 0.05, 0.1)] == ["no", "inconclusive", "yes"]
    assert judge_gap(noise + 0.1, games)[0] == "7.8 to 12.2"
    # As many hints, but those of a game are all alike.
    assert judge_gap(np.repeat([-0.4, 0.6] * 5, 200), games // 200)[1] == "inconclusive"
    assert judge_gap(np.ones(100), np.zeros(100, int)) == ("n/a", "inconclusive")


def test_a_page_says_which_seeds_it_leaves_out_and_rounds_nothing_up_to_all(switch_run, tmp_path):
    folder = RunFolder.open(shutil.copytree(switch_run.path, tmp_path / "run"))
    leaf = {"deed": "wait", "share": 0.0004, "agreement": 0.9996}
    write_json(folder.findings_path, [{"seed": 0, "tree": leaf, "turns_explained": 1.0, "episodes_explained": 0.9999}])
    page = " ".join(write_report([folder]).read_text().split())
    assert "This is shown for 1 of the 2 seeds." in page
    assert "predicts 100% of turns, and every turn in over 99.9% of episodes" in page
    assert "under 0.1% of turns; over 99.9% follow it" in page
