import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from emcom.data.corpora.reading import Layout, read_corpus, read_groups
from emcom.errors import EmcomError

MESSAGES = [[1, 12], [2], [3, 1, 12], [2, 0]]
MEANINGS = list(product(("blue", "red"), ("ball", "box")))
SPELLED = ["1 12", "2", "3 1 12", "2 0"]
CODES = [[0, 0], [0, 1], [1, 0], [1, 1]]


def spelled(corpus):
    return [corpus.spell(row) for row in range(corpus.rows)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text, **layout):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_corpus(tmp_path / name, Layout(**layout))

    return write_and_read


@pytest.mark.parametrize(
    "write",
    [
        lambda symbols: " ".join(map(str, symbols)),
        lambda symbols: ".".join(map(str, symbols)),
        lambda symbols: ",".join(map(str, symbols)),
        lambda symbols: ", ".join(map(str, symbols)),
        lambda symbols: "-".join(map(str, symbols)),
        str,
        lambda symbols: str(tuple(symbols)),
        lambda symbols: str(np.array(symbols, float)),
        lambda symbols: str(list(map(str, symbols))),
        lambda symbols: f"tensor({symbols}, device='cuda:0')",
    ],
)
def test_messages_as_people_write_them_in_a_cell(read, write):
    frame = pd.DataFrame(MEANINGS, columns=["colour", "shape"]).assign(message=list(map(write, MESSAGES)))
    corpus = read("corpus.csv", frame.to_csv())
    assert spelled(corpus) == SPELLED
    assert (corpus.attribute_names, corpus.meanings.tolist()) == (["colour", "shape"], CODES)


@pytest.mark.parametrize(
    "row",
    [
        lambda said, meant: {"message": said, "meaning": meant},
        lambda said, meant: {"message": said, "meaning": {"colour": meant[0], "shape": meant[1]}},
        lambda said, meant: {"id": 7, "utterance": " ".join(map(str, said)), "c": meant[0], "s": meant[1]},
        lambda said, meant: {"message": said, "meaning": str(meant)},
        lambda said, meant: [said, meant],
    ],
)
def test_json_lines_and_json_lists(read, row):
    rows = list(map(row, MESSAGES, MEANINGS))
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    for corpus in (
        read("a.jsonl", lines),
        read("b.json", lines),
        read("c.jsonl", json.dumps(rows, indent=1)),
    ):
        assert (spelled(corpus), corpus.meanings.tolist()) == (SPELLED, CODES)


def test_corpora_without_meanings(read):
    elcc, text = (
        read("corpus.jsonl", "\n".join(map(str, MESSAGES))),
        read("a.txt", "\r\n".join(SPELLED) + "\n\n"),
    )
    assert spelled(elcc) == spelled(text) == SPELLED
    assert not elcc.has_meanings
    assert spelled(read("b.txt", "Hello, world\nred box")) == ["Hello, world", "red box"]
    assert spelled(read("c.txt", "abé\n007", symbols="chars")) == ["a b é", "0 0 7"]
    assert any("--symbols chars" in note for note in read("c.txt", "abba\nbab").notes)


def test_arrays_and_parquet(tmp_path):
    padded = np.array([row + [-1] * (3 - len(row)) for row in MESSAGES])
    np.savez(tmp_path / "a.npz", messages=padded, meanings=np.eye(2)[CODES].reshape(4, 4), vocab=13)
    pd.DataFrame({"message": MESSAGES, "meaning": CODES}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.npz", "a.parquet"):
        corpus = read_corpus(tmp_path / name)
        assert (spelled(corpus), corpus.meanings.tolist()) == (SPELLED, CODES)
    np.savez(tmp_path / "b.npz", messages=np.array(MESSAGES, object))
    with pytest.raises(EmcomError, match="can run code"):
        read_corpus(tmp_path / "b.npz")


def test_a_symbol_in_each_column(read):
    corpus = read("a.csv", "m1,m2,m3,thing\n1,12,,a\n2,,,b\n3,1,12.0,c\n2,0,,d\n", message="m?")
    assert (spelled(corpus), corpus.attribute_names) == (SPELLED, ["thing"])


@pytest.mark.parametrize(
    ("text", "layout", "expected", "note"),
    [
        ("1 2 0\n1 0 0", {}, ["1 2", "1"], "plainly padding"),
        ("1 2 0\n1 0 0", {"eos": "none"}, ["1 2 0", "1 0 0"], "no end symbol"),
        ("1 2 0\n2 1 0", {}, ["1 2 0", "2 1 0"], "--eos 0"),
        ("1 2 3\n1 0 0", {}, ["1 2 3", "1 0 0"], "--eos 0"),
        ("0 2 0\n1 0 0", {}, ["0 2 0", "1 0 0"], "No end symbol was assumed"),
        ("1 1\n1 1", {}, ["1 1", "1 1"], "No end symbol was assumed"),
        ("1 2 3\n1 2 0", {"eos": 0}, ["1 2 3", "1 2"], "as you asked"),
        ("4 0 7\n4 0 2\n0 1 1", {"eos": "0"}, ["4", "4", ""], "as you asked"),
        ("a </s> b\nb", {"eos": "</s>"}, ["a", "b"], "as you asked"),
        ("none left\nall", {"eos": "none"}, ["none left", "all"], "no end symbol"),
        ("1 2\n3", {"eos": 9}, ["1 2", "3"], "occurs in no message"),
        ("0 1 1;4 0;2;2\n1,0,1;3,4,0;1;1", {}, ["4", "3 4"], "as the format says"),
    ],
)
def test_the_end_symbol_and_the_note_that_says_which(read, text, layout, expected, note):
    corpus = read("a.txt", text, **layout)
    assert spelled(corpus) == expected
    assert note in " ".join(corpus.notes)


def test_columns_are_found_by_their_usual_names(read):
    corpus = read(
        "a.tsv",
        "seed\tName\tMessage\tx\ty\tclass\tcorrect\theld out\n"
        "0\tant\ta b\t0,5\t1,25\tbug\tTRUE\t0\n1\tbee\tb\t0,75\t2,5\tbug\tFALSE\t1\n"
        "1\tcod\t\t0,1\t3\tfish\tTRUE\t0\n",
    )
    assert corpus.meanings is None
    assert corpus.features.tolist() == [[0.5, 1.25], [0.75, 2.5], [0.1, 3]]
    assert (list(corpus.names), list(corpus.labels)) == (["ant", "bee", "cod"], ["bug", "bug", "fish"])
    assert (corpus.correct.tolist(), corpus.held_out.tolist()) == ([1, 0, 1], [False, True, False])
    assert all(words in " ".join(corpus.notes) for words in ("meanings: x, y", "--group seed", "1 of the 3"))


def test_a_usual_column_that_does_not_fit_is_left_out_with_a_note(read):
    corpus = read("a.csv", "message,meaning,correct\n1,a,1\n2,b,twice\n")
    assert corpus.correct is None
    assert "correct (not the outcome. Row 2" in " ".join(corpus.notes)


def test_real_values_beside_categories_are_cut_into_quartiles():
    corpus = read_corpus({"message": range(8), "kind": list("ab") * 4, "size": np.arange(8) / 4})
    assert corpus.meanings[:, 1].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert corpus.features.shape == (8, 1)


def test_pixels_are_real_valued_though_whole():
    pictures = np.random.default_rng(0).integers(256, size=(40, 12, 12), dtype=np.uint8)
    corpus = read_corpus({"message": range(40), "meaning": pictures})
    assert (corpus.meanings, corpus.features.shape) == (None, (40, 144))


def test_groups_come_in_natural_order():
    frame = pd.DataFrame({"message": SPELLED, "epoch": [10, 2, 10, 2], "thing": list("abcd")})
    groups = read_groups(frame, "epoch")
    assert [(key, spelled(corpus)) for key, corpus in groups.items()] == [
        ("2", SPELLED[1::2]),
        ("10", SPELLED[::2]),
    ]
    with pytest.raises(EmcomError, match="limit is 200 groups"):
        read_groups({"message": range(201), "id": range(201)}, "id")


@pytest.mark.parametrize(
    ("name", "text", "layout", "cause"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.txt", "\n\n", {}, "is empty"),
        ("a.jsonl", "", {}, "is empty"),
        ("a.json", "[]", {}, "no messages"),
        ("a.csv", "message,meaning\n", {}, "no rows"),
        ("a.csv", "message,colour\n1,red\n", {"meaning": "color"}, "Did you mean 'colour'"),
        ("a.csv", "said,colour\n1,red\n", {}, "--message"),
        ("a.csv", "message,meaning\n1,red\n2,\n", {}, "Row 2 has a message but no meaning"),
        ("a.csv", "message,x,y\n1,0.5,0.1\n2,,0.2\n3,0.7,0.3\n4,0.9,0.5\n", {"meaning": "x,y"}, "Row 2 has no number"),
        ("a.csv", "message,meaning\n1,0 1\n2,0 1 2\n", {}, "2 values in row 1 but 3 in row 2"),
        ("a.csv", "message,won\n1,1\n2,7\n", {"outcome": "won"}, "Row 2 of 'won'"),
        ("a.jsonl", "[1, 2]\n[3,", {}, "line 2, is not valid JSON"),
        ("a.jsonl", "[" * 100_000, {}, "line 1, is not valid JSON"),
        ("a.jsonl", '{"message": [1]}\n[3]', {}, "line 2, is not laid out"),
        ("a.jsonl", '{"message": [1]}\n{"mesage": [3]}', {}, "line 2, has no 'message'"),
        ("a.jsonl", "[0.25, 0.5]\n[0.1, 0.3]", {}, "fractions"),
        ("a.jsonl", "[1, 2, null]\n[1, NaN, 3]", {}, "Row 2 has a missing symbol"),
        ("a.jsonl", "[[1], [2], [3]]", {}, "flat list"),
        ("a.txt", "1 2".encode("utf-16-le"), {}, "UTF-8"),
        ("a.txt", "1 " * 20_000 + "\n1" * 6000, {}, "limit"),
        ("a.npz", b"PK\x03\x04 cut short", {}, "damaged"),
        ("a.txt", "1 2", {"symbols": "char"}, "Did you mean 'chars'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_names_its_cause(read, name, text, layout, cause):
    with pytest.raises(EmcomError, match=cause):
        read(name, text, **layout)
