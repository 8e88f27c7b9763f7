from itertools import combinations

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from emcom.analysis import analyze
from emcom.errors import EmcomError
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import UndefinedMetric
from emcom.metrics.distances import Edit
from emcom.metrics.topsim import mantel_p, topsim


def noisy_language(rows, attributes=4, values=5, seed=0):
    rng = np.random.default_rng(seed)
    meanings = rng.integers(values, size=(rows, attributes))
    said = meanings[:, :6]
    messages = np.where(rng.random(said.shape) < 0.2, rng.integers(values, size=said.shape), said)
    messages[rng.random(rows) < 0.3, -1] = -1
    return messages, meanings


def plain_topsim(messages, meanings, metric):
    texts = [row[row >= 0].tolist() for row in messages]
    edits = [Levenshtein.distance(*pair) for pair in combinations(texts, 2)]
    return spearmanr(pdist(meanings, metric).round(10), edits).statistic


@pytest.mark.parametrize(("attributes", "values"), [(2, 2), (4, 5), (3, 1000), (12, 3), (300, 2)])
def test_blocks_and_merged_rows_agree_with_the_plain_definition(attributes, values):
    messages, meanings = noisy_language(300, attributes, values)
    found = topsim(Corpus(messages, meanings))
    assert found.value == pytest.approx(plain_topsim(messages, meanings, "hamming"), abs=1e-12)
    assert (found.pairs, found.ci95) == (300 * 299 // 2, None)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_real_valued_meanings(metric, jitter):
    messages, meanings = noisy_language(300)
    features = 1 + meanings + np.random.default_rng(1).normal(0, jitter, meanings.shape)
    found = analyze(messages, features, meaning_distance=metric, quick=True).metrics["topsim"]
    assert found == pytest.approx(plain_topsim(messages, features, metric), abs=1e-6)


def test_pictures_are_flattened():
    messages, _ = noisy_language(60)
    pictures = np.random.default_rng(0).random((60, 4, 5))
    expected = plain_topsim(messages, pictures.reshape(60, -1), "euclidean")
    assert analyze(messages, pictures).metrics["topsim"] == pytest.approx(expected, abs=1e-5)
    assert analyze(messages, pictures.tolist()).metrics["topsim"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["edit-mean", "edit-max"])
def test_wholly_different_messages_are_one_apart_when_normalised(name):
    distances = Edit(Corpus(np.array([[1, 2], [3, 4], [-1, -1]])), name).between(slice(0, 2), slice(1, 3))
    assert distances[:, 0].tolist() == [1, 0]


def test_edit_distances_past_255_do_not_wrap():
    assert Edit(Corpus(np.repeat([[1], [2]], 300, axis=1))).between(slice(0, 1), slice(1, 2)).item() == 300


def test_sampled_intervals_cover_the_exact_value():
    corpus = Corpus(*noisy_language(2500, values=8))
    exact = topsim(corpus).value
    sampled = [topsim(corpus, work=3e5, seed=seed) for seed in range(20)]
    assert sum(one.ci95[0] <= exact <= one.ci95[1] for one in sampled) >= 17
    assert all(one.ci95[1] - one.ci95[0] < 0.08 for one in sampled)


def test_an_analysis_says_when_it_samples():
    result = analyze(*noisy_language(12_000, values=12), quick=True)
    low, high = result.metrics["topsim_ci95"]
    assert low < result.metrics["topsim"] < high
    assert any("sample" in note and "95% interval" in note for note in result.notes)


def test_mantel_p_is_uniform_when_there_is_no_link():
    rng = np.random.default_rng(0)
    corpora = [Corpus(rng.integers(4, size=(30, 4)), rng.integers(3, size=(30, 3))) for _ in range(100)]
    p = np.array([mantel_p(corpus, permutations=99) for corpus in corpora])
    assert (p <= 0.05).mean() <= 0.1
    assert p.mean() == pytest.approx(0.5, abs=0.08)


def test_what_cannot_be_measured_says_why():
    messages, meanings = noisy_language(20)
    with pytest.raises(UndefinedMetric, match="meanings are equally far"):
        topsim(Corpus(messages, np.arange(20)))
    with pytest.raises(UndefinedMetric, match="all zeros"):
        topsim(Corpus(messages, features=meanings * 0.0), meaning_distance="cosine")
    with pytest.raises(EmcomError, match="Did you mean 'hamming'"):
        topsim(Corpus(messages, meanings), "haming")
