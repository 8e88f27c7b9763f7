import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.errors import EmcomError
from emcom.metrics import cooccurrence
from emcom.metrics.analysis import Analysis, analyze_corpus, cheap_metrics
from emcom.metrics.corpus import Corpus
from emcom.metrics.evolution import EntropyEvolution

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def corpora(draw):
    """Anything from one empty message to a noisy compositional language."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, attributes, width = draw(st.integers(1, 120)), draw(st.integers(1, 3)), draw(st.integers(0, 4))
    meanings = rng.integers(draw(st.integers(1, 5)), size=(rows, attributes))
    noisy = rng.random((rows, width)) < draw(st.sampled_from([0, 0.3, 1]))
    messages = np.where(noisy, rng.integers(5, size=noisy.shape), meanings[:, np.arange(width) % attributes])
    lengths = rng.integers(draw(st.integers(0, width)), width + 1, size=(rows, 1))
    return np.where(np.arange(width)[None, :] < lengths, messages, -1), meanings


def assert_same_metrics(first, second):
    assert first.keys() == second.keys()
    for name, value in first.items():
        assert second[name] == pytest.approx(value, abs=1e-4), name


@given(corpora(), st.integers(0, 1000))
def test_renaming_symbols_and_reordering_rows_change_nothing(language, seed):
    (messages, meanings), rng = language, np.random.default_rng(seed)
    order, renaming = rng.permutation(len(messages)), np.append(rng.choice(10**8, 5, replace=False), -1)
    original = analyze_corpus(Corpus(messages, meanings), quick=True)
    changed = analyze_corpus(Corpus(renaming[messages][order], meanings[order]), quick=True)
    assert_same_metrics(original.metrics, changed.metrics)


@given(corpora())
def test_counted_drops_sum_to_the_mutual_information(language):
    metrics = analyze_corpus(Corpus(*language), estimator="counting", permutations=1).metrics
    assert sum(metrics["entropy_drops"]) == pytest.approx(metrics["mutual_information"], abs=1e-9)
    assert min(metrics["entropy_drops"], default=0) > -1e-9


@given(corpora(), st.sampled_from(["auto", "decoder"]), st.booleans())
def test_every_analysis_is_strict_json_and_explains_its_gaps(language, estimator, real):
    messages, meanings = language
    corpus = Corpus(messages, features=meanings / 3) if real else Corpus(messages, meanings)
    result = analyze_corpus(corpus, estimator=estimator, permutations=9)
    assert Analysis.from_json(result.to_json()) == result
    assert set(result.undefined) == {name for name, value in result.metrics.items() if value is None}
    assert result.metrics["entropy_evolution"] is not None


def test_sparse_and_dense_counting_agree(monkeypatch):
    rng = np.random.default_rng(0)
    corpus = Corpus(rng.integers(6, size=(200, 5)), rng.integers(4, size=(200, 3)))
    dense = analyze_corpus(corpus, quick=True)
    monkeypatch.setattr(cooccurrence, "_DENSE_CELLS", 0)
    monkeypatch.setattr(cooccurrence, "_CHUNK_ENTRIES", 300)
    assert analyze_corpus(corpus, quick=True) == dense
    assert dense.dictionary == []


def test_the_record_is_bounded_whatever_the_corpus():
    rng = np.random.default_rng(0)
    meanings = rng.integers(30, size=(400, 8))
    long_names = [f"{index}" * 500 for index in range(400)]
    corpus = Corpus(np.tile(meanings, 15), meanings, symbol_names=long_names, names=long_names)
    result = analyze_corpus(corpus, quick=True)
    assert len(result.to_json()) < 100_000
    assert len(result.metrics["entropy_evolution"]) == 101


def test_cheap_metrics_match_the_full_ones_and_keep_their_keys():
    meanings = np.random.default_rng(0).integers(3, size=(200, 2))
    corpus = Corpus(meanings, meanings)
    cheap, full = cheap_metrics(corpus), analyze_corpus(corpus, quick=True).metrics
    full |= {f"entropy_{index}": bits for index, bits in enumerate(full["entropy_evolution"])}
    assert cheap == pytest.approx({name: full[name] for name in cheap})
    silent = cheap_metrics(Corpus(np.full((200, 2), -1), meanings))
    assert silent.keys() == cheap.keys()
    assert (silent["topsim"], silent["entropy_2"]) == (None, pytest.approx(cheap["entropy_0"]))


def test_measures_from_live_agents_can_be_added():
    base = analyze_corpus(Corpus(np.array([[1], [2]])))
    curve = EntropyEvolution("Belief", "listener's belief", [1.0, 0.25], [1.0, 0.5])
    measures = {"causal_influence": np.float32(0.5), "omission_score": float("nan")}
    result = base.extended(measures, evolutions=[curve], undefined={"speaker_consistency": "It never acts."})
    record = json.loads(result.to_json())
    assert [record["metrics"][name] for name in (*measures, "speaker_consistency")] == [0.5, None, None]
    assert record["evolutions"][0]["drops"] == [0.75]
    assert Analysis.from_dict(record) == result
    assert "causal_influence" not in base.metrics


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"messages": np.zeros((0, 3), int)}, "no messages"),
        ({"messages": [[1, -1, 2]]}, "after its padding"),
        ({"messages": [[1.5]]}, "integers"),
        ({"messages": [[1], [2]], "meanings": [[0]]}, "2 messages but 1 rows of meanings"),
        ({"messages": [[1]], "features": [[np.nan]]}, "finite"),
        ({"messages": [[1]], "symbol_names": ["a"]}, "symbol_names"),
        ({"messages": [[1]], "meanings": [[2]], "value_names": [["a"]]}, "value_names"),
        ({"messages": np.broadcast_to(1, (10**6, 101))}, "limit"),
    ],
)
def test_a_malformed_corpus_is_refused(fields, cause):
    with pytest.raises(EmcomError, match=cause):
        Corpus(**fields)
