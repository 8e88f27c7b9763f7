"""Each sentence about a language rests on a test or an interval."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.analysis import analyze, analyze_groups
from emcom.cli.language import print_analyses
from emcom.metrics import readings
from emcom.metrics.analysis import Analysis
from emcom.metrics.conclusions import evolution_conclusion, metric_conclusion
from emcom.metrics.corpus import Corpus
from emcom.metrics.evolution import evolution_from_beliefs, evolution_from_corpus, evolution_from_steps
from emcom.metrics.topsim import mantel_test
from emcom.report.language import language_section

MEANINGS = np.array(list(product(range(4), repeat=2)))
UNDECIDED = "The evidence does not decide"


def reading(name, *analyses):
    return next(words for title, _, words in readings.metric_rows(analyses) if title == name)


def conclusion(curve):
    return evolution_conclusion(curve, [curve])


def test_a_topsim_far_below_zero_is_not_luck():
    found = analyze(*zip(*product("pqrst", "abcde"), strict=True))
    assert found.metrics["topsim"] == pytest.approx(-0.2)
    assert found.metrics["topsim_p"] < 0.02
    assert "It is lower than shuffling gives (two-sided Mantel p" in reading("topsim", found)


def test_repeats_of_arbitrary_names_are_no_evidence_of_structure():
    rng = np.random.default_rng(0)
    corpora = [Corpus(rng.integers(4, size=(16, 3)).repeat(15, 0), MEANINGS.repeat(15, 0)) for _ in range(60)]
    assert np.mean([mantel_test(corpus, permutations=99)["p"] for corpus in corpora]) == pytest.approx(0.5, abs=0.1)
    found = analyze(corpora[0].messages, corpora[0].meanings, labels=corpora[0].meanings[:, 0], quick=True)
    assert {name: test["rows"] for name, test in found.tests.items()} == dict.fromkeys(
        ("topsim", "posdis", "bosdis", "purity"), 16
    )
    assert all(UNDECIDED in reading(name, found) for name in found.tests)


def test_a_compositional_language_passes_every_test():
    meanings = MEANINGS.repeat(5, 0)
    found = analyze(meanings + np.array([[0, 4]]), meanings, quick=True)
    assert all("It is higher than shuffling gives" in reading(name, found) for name in ("topsim", "posdis", "bosdis"))


@pytest.mark.parametrize(
    ("ps", "words"),
    [
        ([0.01] * 5, "higher than shuffling gives in 5 of 5"),
        ([0.001, 0.6], "in 1 of 2"),
        ([0.04] + [0.5] * 19, UNDECIDED),
        ([0.04] * 8 + [0.5] * 12, "in 8 of 20"),
        ([0.04] * 50 + [0.5] * 1950, UNDECIDED),
    ],
)
def test_of_many_seeds_a_few_pass_by_luck(ps, words):
    assert words in metric_conclusion("topsim", [{"value": 0.3, "p": p, "rows": 9, "by_meaning": True} for p in ps])


def test_a_fall_holds_or_is_within_the_margin_or_is_undecided():
    rng = np.random.default_rng(0)
    meanings, noise = rng.integers(4, size=(2, 5000))
    assert "It falls by more than 0.05 bits" in conclusion(evolution_from_corpus(Corpus(meanings, meanings)))
    assert "It changes by less than 0.05 bits" in conclusion(evolution_from_corpus(Corpus(noise, meanings)))
    assert UNDECIDED in conclusion(evolution_from_corpus(Corpus(noise[:30], meanings[:30])))
    assert UNDECIDED in conclusion(evolution_from_corpus(Corpus(np.arange(5000), meanings), "counting"))
    assert UNDECIDED in conclusion(evolution_from_corpus(Corpus(noise, meanings), "decoder"))
    assert "That is exact" in conclusion(evolution_from_corpus(Corpus(np.arange(4), np.arange(4), complete=True)))
    assert "It rises by more" in conclusion(evolution_from_beliefs([[[1, 0], [0.5, 0.5]]] * 50))


@pytest.mark.parametrize("estimator", ["counting", "decoder"])
def test_turns_of_one_episode_are_not_independent_evidence(estimator):
    rng, episodes = np.random.default_rng(0), np.arange(20).repeat(50)
    corpora = [Corpus(*rng.integers(5, size=(2, 20))[:, episodes], episodes=episodes) for _ in range(20)]
    assert sum(evolution_from_corpus(corpus, estimator).fall_ci95[0] > 0 for corpus in corpora) <= 1


def test_the_counted_interval_covers_the_true_information():
    rng, truth, covered = np.random.default_rng(0), 0.5310, 0  # a fair bit, heard rightly nine times in ten
    for _ in range(100):
        bits = rng.integers(2, size=400)
        low, high = evolution_from_corpus(Corpus(bits ^ (rng.random(400) < 0.1), bits)).fall_ci95
        covered += low <= truth <= high
    assert covered >= 92


@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from(["counting", "decoder"]), st.booleans())
def test_an_interval_holds_its_estimate_and_stays_possible(seed, rows, estimator, cued):
    rng = np.random.default_rng(seed)
    states, cues = rng.integers(3, size=rows), rng.integers(2, size=(rows, 2)) if cued else None
    messages = np.where(rng.random((rows, 2, 2)) < rng.random(), states[:, None, None], -1)
    curve = evolution_from_steps(messages, states, cues=cues, estimator=estimator)
    low, high = curve.fall_ci95
    assert 0 <= low <= sum(curve.drops) + 1e-6 <= high + 2e-6 <= curve.entropies[0] + 3e-6


def test_a_dictionary_saved_by_0_3_0_claims_nothing():
    saved = Path(__file__).parents[1] / "runs" / "released" / "format-1" / "grounded" / "language.json"
    entry = {"symbol": "7", "position": 1, "attribute": "col", "count": 4000, "recall": 0.6, "base_rate": 0.093}
    entries = [entry | {"value": "weak", "precision": 0.113}, entry | {"value": "strong", "precision": 0.9}]
    found = Analysis.from_dict(json.loads(saved.read_text())[0] | {"dictionary": entries})
    page = language_section({"seed 0": found})
    assert ([one["value"] for one in found.undecided], found.dictionary) == (["strong"], [])
    assert [words for words in (">means<", "col = weak", "than shuffling gives") if words in page] == []
    assert all(words in page for words in ("col = strong", "loses 1 weak pairing", "emcom resume"))
    assert Analysis.from_json(found.to_json()) == found


def test_groups_are_called_by_their_column(capsys):
    groups = analyze_groups({"message": ["a", "b"] * 2, "meaning": ["x", "y"] * 2, "epoch": [1, 1, 2, 2]}, "epoch")
    print_analyses(groups)
    assert list(groups) == ["1", "2"]
    assert "epoch = 2" in capsys.readouterr().out
    assert "What the messages mean: epoch = 2" in language_section(groups)


def test_tables_that_are_cut_say_so():
    meanings = np.array(list(product(range(12), repeat=2)))
    page = " ".join(language_section({"": analyze(meanings, meanings, quick=True)}).split())
    assert "with 44 of the 144 messages, are left out" in page
    assert "These are 20 of the 144 distinct messages" in page


@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        ({}, "Each point has its own episodes"),
        (
            {"language_rows": [9, 9], "entropy_counted": [0, 0]},
            "9 messages, and the final analysis on 16. Estimator: the",
        ),
    ],
)
def test_a_chart_of_training_says_how_it_differs_from_the_final_figure(recorded, words):
    curves = {"seed": [0, 0], "update": [0, 9], "entropy_0": [4, 4], "entropy_2": [4, 3.5], "lexicon_size": [1, 9]}
    curves = {name: np.array(values, float) for name, values in (curves | recorded).items()}
    page = language_section({"seed 0": analyze(MEANINGS, MEANINGS, complete=True, quick=True)}, curves)
    assert words in page
    assert "This ends at 3.500, where the final curve (estimator: counting) ends at 0.000" in page
    assert "This ends at 9, where the final analysis gives 16" in page
