"""A dictionary says "means" on evidence alone, and for the right speaker, situation and values."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from emcom.metrics import dictionary as dictionaries
from emcom.metrics.corpus import Corpus
from emcom.metrics.dictionary import dictionary, set_in_words
from emcom.metrics.pairings import _log_tail

pytestmark = pytest.mark.filterwarnings("error")


def grid(*sizes, repeats=1):
    return np.array(list(product(*map(range, sizes)))).repeat(repeats, 0)


def read(messages, meanings, **fields):
    return dictionary(Corpus(messages, meanings, **fields), np.random.default_rng(0))


def said(entries, *keys):
    return {tuple(entry[key] for key in keys or ("symbol", "attribute", "value")) for entry in entries}


RANDOM = {
    "each row at random": lambda rng: Corpus(rng.integers(5, size=(300, 2)), rng.integers(6, size=(300, 1))),
    "a small table": lambda rng: Corpus(rng.integers(3, size=(12, 3)), grid(3, 4)),
    "repeats of arbitrary names": lambda rng: Corpus(
        rng.integers(3, size=(25, 2)).repeat(20, 0), grid(5, 5, repeats=20)
    ),
    "a word and a meaning that last an episode": lambda rng: Corpus(
        *(rng.integers(4, size=(30, 1)).repeat(20, 0) for _ in range(2)), episodes=np.arange(30).repeat(20)
    ),
}


@pytest.mark.parametrize("kind", RANDOM)
def test_random_messages_seldom_mean_anything(kind):
    rng = np.random.default_rng(0)
    assert sum(bool(dictionary(RANDOM[kind](rng), rng).entries) for _ in range(40)) <= 2


def test_a_sure_but_small_link_is_no_meaning():
    rng = np.random.default_rng(0)
    values = rng.integers(10, size=20_000)
    found = read(rng.random(20_000) < np.where(values == 3, 0.6, 0.4), values)
    assert (found.entries, found.undecided) == ([], [])


def test_a_noisy_compositional_code_is_read():
    rng, meanings = np.random.default_rng(0), grid(6, 6, repeats=20)
    messages = np.where(rng.random(meanings.shape) < 0.3, rng.integers(6, size=meanings.shape), meanings)
    expected = {(str(value), place, f"attribute {place}", str(value)) for value in range(6) for place in (1, 2)}
    assert said(read(messages, meanings).entries, "symbol", "position", "attribute", "value") == expected


def test_few_meanings_leave_a_link_undecided_however_often_they_repeat():
    meanings = grid(2, 2, repeats=500)
    found = read(meanings[:, :1], meanings)
    assert found.entries == []
    assert said(found.undecided) == {("0", "attribute 1", "0"), ("1", "attribute 1", "1")}


def test_words_for_sets_and_ranges():
    meanings = grid(4, 9, repeats=10)
    messages = np.column_stack([meanings[:, 0] % 2, 2 + (meanings[:, 1] >= 4)])
    names = [["red", "green", "blue", "grey"], [str(size) for size in range(7, 16)]]
    assert said(read(messages, meanings, attribute_names=["colour", "size"], value_names=names).entries) == {
        ("0", "colour", "red or blue"),
        ("1", "colour", "green or grey"),
        ("2", "size", "7 to 10"),
        ("3", "size", "11 to 15"),
    }


@pytest.mark.parametrize(
    ("chosen", "every", "words"),
    [
        ("a", "a b", "a"),
        ("a b c", "a b c d e f", "a, b or c"),
        ("0 1 2", "none 0 1 2", "anything but none"),
        ("10 8 9", "10 11 7 8 9", "8 to 10"),
        ("1 2 4", "1 2 3 4", "1, 2 or 4"),
        ("a b c d e", "a b c d e f g", "anything but f or g"),
        ("a b c d e f g h", "a b c d e f g h i j k l m n o p", "a, b, c, d, e, f or 2 more"),
    ],
)
def test_a_set_in_words(chosen, every, words):
    assert set_in_words(chosen.split(), every.split()) == words


def test_each_speaker_situation_and_step_has_its_own_entries():
    rng = np.random.default_rng(0)
    episodes, steps, speakers = grid(400, 3, 2).T
    zones, serving = rng.integers(4, size=400)[episodes], episodes % 2 == 0
    messages = np.where((speakers == 0) & serving & (steps < 2), zones, rng.integers(2, size=len(zones)))
    found = read(
        messages,
        np.column_stack([speakers, zones]),
        attribute_names=["speaker", "zone"],
        speakers=np.array(["scout", "server"])[speakers],
        situations=np.where(serving, "serving", "receiving"),
        steps=steps,
        episodes=episodes,
    )
    assert said(found.entries, "speaker", "situation", "symbol", "attribute", "value", "precision") == {
        ("scout", "serving, step 1 to 2", str(zone), "zone", str(zone), 1) for zone in range(4)
    }
    assert found.undecided == []


def test_speakers_that_share_a_code_share_their_entries():
    values = np.random.default_rng(0).integers(3, size=600)
    found = read(values, values, speakers=np.arange(600) % 3, steps=np.arange(600) % 5)
    assert said(found.entries, "speaker", "situation", "symbol") == {(None, None, str(value)) for value in range(3)}


def test_a_word_for_seeing_the_prey_is_not_read_as_the_place_where_it_is_mostly_seen():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(5, size=(2, 4000))
    sees = rng.random(4000) < np.where(columns == 2, 0.9, 0.05)
    fields = {"attribute_names": ["row", "col", "sees"], "value_names": [list("01234")] * 2 + [["no", "yes"]]}
    found = read(sees, np.column_stack([rows, columns, sees]), **fields)
    assert said(found.entries + found.undecided) == {("0", "sees", "no"), ("1", "sees", "yes")}
    assert found.undecided == []


def test_a_code_that_holds_in_one_situation_alone():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(6, size=(2, 6000))
    sees = rng.random(6000) < 0.2
    messages = np.where(sees, columns, rng.integers(6, size=6000))
    found = read(messages, np.column_stack([rows, columns, sees]), attribute_names=["row", "col", "sees"])
    assert said(found.entries, "situation", "symbol", "attribute", "value") == {
        ("sees = 1", str(column), "col", str(column)) for column in range(6)
    }


def test_silence_can_mean_something():
    values = np.arange(60) % 2
    assert said(read(values - 1, values).entries) == {("", "attribute 1", "0"), ("0", "attribute 1", "1")}


def test_what_is_cut_is_stated(monkeypatch):
    monkeypatch.setattr(dictionaries, "_ROWS", (100, 2000))
    values = np.arange(3000) % 120
    found = read(values, values)
    assert len(found.entries) == 100
    assert found.notes == [
        "The dictionary is counted on a sample of 2,000 of the 3,000 messages.",
        "The dictionary has the 100 strongest of 120 entries.",
    ]


@given(st.integers(2, 200), st.data())
def test_the_bound_is_never_below_fishers_exact_p(rows, data):
    uses, held = (data.draw(st.integers(1, rows - 1)) for _ in range(2))
    hits = np.arange(max(uses + held - rows, 0), min(uses, held) + 1)
    exact, bound = hypergeom.sf(hits - 1, rows, held, uses), np.exp(_log_tail(hits, uses, held, rows))
    assert (bound >= exact * (1 - 1e-9)).all()
    assert (bound <= 1.5 * exact)[exact < 0.01].all()
