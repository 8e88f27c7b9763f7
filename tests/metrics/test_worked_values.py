"""Small cases whose answers can be worked out by hand."""

from itertools import product
from math import factorial

import numpy as np
import pytest

from emcom.analysis import analyze
from emcom.metrics.corpus import Corpus
from emcom.metrics.structure import absolute_reconstruction_error
from emcom.metrics.topsim import mantel_p

MEANINGS = list(product(range(3), repeat=2))
LANGUAGES = {
    "perfect": lambda a, b: [1 + a, 4 + b],
    "shared": lambda a, b: [1 + a, 1 + b],
    "entangled": lambda a, b: [1 + a, 1 + (a + b) % 3],
    "free order": lambda a, b: [4 + b, 1 + a] if (a + b) % 2 else [1 + a, 4 + b],
    "partial": lambda a, b: [1 + a, 1 + a],
    "holistic": lambda a, b: [1 + 3 * a + b] * 2,
    "constant": lambda a, b: [1, 1],
}
COLUMNS = (
    "lexicon_size",
    "mutual_information",
    "topsim",
    "posdis",
    "bosdis",
    "context_independence",
    "cbm",
    "tre",
)
VALUES = {
    "perfect": (9, 3.1699, 1, 1, 1, 1, 1, 0),
    "shared": (9, 3.1699, 1, 1, 0, 0.6, 0.5, 0),
    "entangled": (9, 3.1699, 0, 0.5, 0, 0.4, 0.5, 0.6667),
    "free order": (9, 3.1699, 0.4472, 0.0888, 1, 1, 1, 0.5926),
    "partial": (3, 1.5850, 0.5774, 1, 1, 0.5556, 0.5, 0),
    "holistic": (9, 3.1699, None, 0, 0, 0.3333, 0.3333, 0.8889),
    "constant": (1, 0, None, None, None, 0.3333, 0.1667, 0),
}


def spoken(language):
    return [LANGUAGES[language](*meaning) for meaning in MEANINGS]


@pytest.mark.parametrize("language", VALUES)
def test_nine_row_languages(language):
    result = analyze(spoken(language), MEANINGS)
    expected = dict(zip(COLUMNS, VALUES[language], strict=True))
    assert {name: result.metrics[name] for name in COLUMNS} == pytest.approx(expected, abs=1e-4)
    assert result.metrics["message_entropy"] == pytest.approx(expected["mutual_information"], abs=1e-4)
    assert result.metrics["entropy_removed"] == pytest.approx(expected["mutual_information"], abs=1e-4)
    assert set(result.undefined) == {name for name, value in result.metrics.items() if value is None}


@pytest.mark.parametrize(("language", "last"), [("perfect", 0), ("partial", 1.5850)])
def test_entropy_evolution_of_a_whole_table_is_counted(language, last):
    result = analyze(spoken(language), MEANINGS)
    assert result.metrics["entropy_evolution"] == pytest.approx([3.1699, 1.5850, last], abs=1e-4)
    assert result.methods["entropy_evolution"] == "counting"


@pytest.mark.parametrize(
    ("language", "p", "within"),
    [("perfect", 72 / 362880, 1e-12), ("free order", 0.0079, 5e-5), ("entangled", 0.654, 5e-4)],
)
def test_mantel_test_over_every_order(language, p, within):
    corpus = Corpus(np.array(spoken(language)), np.array(MEANINGS))
    assert mantel_p(corpus, permutations=factorial(9)) == pytest.approx(p, abs=within)
    assert mantel_p(corpus) == pytest.approx(p, abs=0.04)


def test_purity_and_its_exact_baseline():
    metrics = analyze([1, 1, 1, 1, 2, 2, 2, 3, 3, 3], labels=list("aaabbbbcca"), permutations=5000).metrics
    found = [metrics[name] for name in ("purity", "purity_shuffled", "purity_p")]
    assert found == pytest.approx([0.8, 0.5848, 0.0324], abs=1e-4)


def test_singleton_clusters_are_pure_by_chance():
    metrics = analyze(range(6), labels=list("aabbcc")).metrics
    assert metrics["purity"] == metrics["purity_shuffled"] == metrics["purity_p"] == 1


def test_zipf_statistics():
    metrics = analyze([[1]] * 8 + [[1, 2]] * 4 + [[2, 1]] * 2 + [[1, 2, 3]]).metrics
    names = ("zipf_slope", "mean_length", "mean_length_shuffled", "frequency_length_correlation")
    assert [metrics[name] for name in names] == pytest.approx([-1.459, 1.533, 2, -0.949], abs=1e-3)


@pytest.mark.parametrize(("possible", "bias"), [(10, 0.11), (1000, 3.23), (10**6, 3.99)])
def test_counting_is_biased_and_the_baseline_shows_it(possible, bias):
    rng = np.random.default_rng(0)
    metrics = analyze(rng.integers(possible, size=1000), rng.integers(16, size=1000), quick=True).metrics
    assert metrics["mutual_information"] == pytest.approx(bias, abs=0.05)
    assert metrics["mutual_information_shuffled"] == pytest.approx(bias, abs=0.05)
    assert metrics["entropy_removed"] < 0.02


@pytest.mark.parametrize(
    ("distance", "value", "named"),
    [("edit", 0.426, "not normalised"), ("edit-mean", 0.840, "mean"), ("edit-max", 0.671, "longer")],
)
def test_each_normalisation_of_edit_distance_is_named(distance, value, named):
    result = analyze(
        ["1", "12", "3", "3222"], list(product((0, 1), repeat=2)), symbols="chars", message_distance=distance
    )
    assert result.metrics["topsim"] == pytest.approx(value, abs=1e-3)
    assert named in result.methods["message_distance"]


def test_nothing_after_the_end_symbol_counts():
    rows = [[1, 0, 2], [1, 0, 3], [2, 0, 1], [2, 0, 2]]
    assert analyze(rows).metrics["message_entropy"] == 2
    assert analyze(rows, eos=0).metrics["message_entropy"] == 1


def test_bosdis_leaves_padding_out():
    padded = [([1 + a] * (1 + b) + [0, 0])[:3] for a, b in MEANINGS]
    assert analyze(padded, MEANINGS, eos=0).metrics["bosdis"] == pytest.approx(0.2696, abs=1e-4)
    assert analyze(padded, MEANINGS, eos="none").metrics["bosdis"] == pytest.approx(0.4522, abs=1e-4)


def test_zero_shot_accuracy():
    metrics = analyze([1, 2, 3, 4, 5], correct=[1, 1, 1, 0, 1], held_out=[False, False, False, True, True]).metrics
    assert [metrics[name] for name in ("accuracy", "seen_accuracy", "zero_shot_accuracy")] == [0.8, 1, 0.5]


def test_dictionary_tells_fixed_positions_from_free_ones():
    def entries(language):
        found = analyze(spoken(language), MEANINGS).dictionary
        return {(e["symbol"], e["position"], e["attribute"], e["value"], e["precision"], e["recall"]) for e in found}

    def expected(first, second):
        places = ((1, first, "meaning 1"), (4, second, "meaning 2"))
        return {(str(start + v), place, name, str(v), 1, 1) for start, place, name in places for v in range(3)}

    assert entries("perfect") == expected(1, 2)
    assert entries("free order") == expected(None, None)
    assert entries("constant") == set()


def test_grid_and_examples_show_the_commonest_messages():
    meanings = {"colour": ["red"] * 4 + ["blue"], "shape": ["box", "box", "box", "ball", "box"]}
    result = analyze(["a x", "a x", "a y", "a x", "b x"], meanings, names=["brick", "brick", "crate", "apple", "sea"])
    assert (result.grid["row_values"], result.grid["column_values"]) == (["blue", "red"], ["ball", "box"])
    assert result.grid["cells"][0][0] == {"count": 0, "messages": []}
    assert result.grid["cells"][1][1]["messages"] == [
        {"text": "a x", "count": 2},
        {"text": "a y", "count": 1},
    ]
    referents = [{"text": "brick", "count": 2}, {"text": "apple", "count": 1}]
    assert result.examples[0] == {"message": "a x", "count": 3, "kinds": 2, "referents": referents}


@pytest.mark.parametrize(("name", "error"), [("perfect", 0), ("entangled", 1), ("free order", 4 / 3), ("holistic", 2)])
def test_tree_reconstruction_error_under_the_l1_distance(name, error):
    corpus = Corpus(np.array([LANGUAGES[name](*meaning) for meaning in MEANINGS]), np.array(MEANINGS))
    assert absolute_reconstruction_error(corpus) == pytest.approx(error, abs=1e-5)
