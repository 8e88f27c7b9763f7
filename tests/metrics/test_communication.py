import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emcom.metrics.communication import communication, gain, luck, standard_error


def column(values):
    return np.asarray(values, float)[:, None]


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 20))
def test_repeating_a_meaning_adds_no_evidence(seed, count, repeats):
    means = np.random.default_rng(seed).random(count)
    meanings = np.repeat(np.arange(count), repeats)
    assert standard_error(column(means[meanings]), meanings=meanings) == pytest.approx(stats.sem(means))


def test_the_entries_of_an_episode_are_one_observation():
    scores = np.random.default_rng(0).random(50)
    entries = np.stack([scores, scores, np.full(50, np.nan)], 1)
    assert standard_error(entries) == pytest.approx(stats.sem(scores))
    assert standard_error(entries, column(scores**2)) == pytest.approx(stats.sem(scores - scores**2))


def test_luck_on_a_few_meanings_is_no_gain():
    meanings = np.arange(8000) % 10
    scores = column(meanings < 4)
    assert gain(scores, 0.2, 1.0)["verdict"] == "holds"
    assert (
        gain(scores, 0.2, 1.0, luck(scores, None, [column(np.arange(8000) % 5 == 0)], meanings))["verdict"]
        == "inconclusive"
    )


def test_a_narrow_channel_that_is_used_in_full_communicates():
    # Six messages can name six of 90 objects, and shuffling leaves one.
    meanings = np.arange(8100) % 90
    scores, shuffled = column(meanings < 6), column(np.arange(8100) < 90)
    assert gain(scores, shuffled, 1.0, luck(scores, None, [shuffled], meanings))["verdict"] == "holds"


def test_episodes_that_are_all_different_leave_no_luck():
    scores = column(np.arange(1000) % 2)
    assert luck(scores, None, [scores], np.arange(1000)) == pytest.approx(0, abs=1e-6)


def test_meanings_that_pay_the_oracle_less_are_no_luck():
    meanings = np.arange(1000) % 2
    scores = column(1 + 9 * meanings)
    assert gain(scores, 4.0, 5.5, luck(scores, scores, [], meanings))["verdict"] == "holds"


@pytest.mark.parametrize(
    ("score", "ceiling", "verdict"),
    [
        (0.52, 1.0, "fails"),
        (0.52, None, "fails"),
        (0.52, 0.53, "holds"),
        (0.55, 1.0, "inconclusive"),
        (0.6, None, "holds"),
    ],
)
def test_a_certain_gain_must_also_be_worthwhile(score, ceiling, verdict):
    scores = column(np.arange(100_000) < score * 100_000)
    assert gain(scores, 0.5, ceiling)["verdict"] == verdict


def test_a_seed_must_beat_every_baseline_and_have_a_control():
    yes, no, maybe = ({"verdict": word} for word in ("holds", "fails", "inconclusive"))
    seeds = [
        {"silent": yes, "mute": yes, "shuffle": yes},
        {"silent": yes, "mute": no, "shuffle": yes},
        {"silent": yes, "mute": yes, "shuffle": maybe},
        {"silent": yes},
    ]
    found = communication(seeds, True)
    assert found["verdicts"] == ["holds", "fails", "inconclusive", "fails"]
    assert found["beats_silent"] == [True, False, True, True]
    assert found["falls_under_control"] == [True, True, False, False]
