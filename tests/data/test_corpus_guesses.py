"""A corpus gives the right value or a question, and names every column."""

import json
from itertools import product

import pytest

import emcom
from emcom.analysis import analyze_groups
from emcom.data.corpora.reading import Layout, read_corpus
from emcom.errors import EmcomError

GRID = list(product(range(3), range(4)))
SPOKEN = [f"{x + 1} {y + 5}" for x, y in GRID]


def grid(first="x", **more):
    return {"message": SPOKEN, first: [x for x, _ in GRID], "y": [y for _, y in GRID], **more}


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text, **layout):
        (tmp_path / name).write_text(text)
        corpus = read_corpus(tmp_path / name, Layout(**layout))
        return [corpus.spell(row) for row in range(corpus.rows)], corpus.attribute_names

    return write_and_read


def test_a_row_of_a_grid_is_a_meaning():
    assert emcom.analyze(grid("row")).metrics["topsim"] == pytest.approx(1)


@pytest.mark.parametrize("name", ["length", "time", "agent", "step", "score"])
def test_bookkeeping_that_decides_the_messages_gets_a_question(name):
    with pytest.raises(EmcomError, match=f"depend on {name}.*--meaning.*--group"):
        emcom.analyze(grid(name))
    assert emcom.analyze(grid(name), meaning=[name, "y"]).metrics["topsim"] == pytest.approx(1)
    assert len(analyze_groups(grid(name), name)) == 3


def test_columns_that_are_no_meanings_are_named_with_their_reasons():
    delays = [None, *(row / 7 for row in range(11))]
    result = emcom.analyze(grid(row=range(12), reward=[0, 1] * 6, lab=["north"] * 12, delay=delays))
    assert result.metrics["topsim"] == pytest.approx(1)
    (note,) = (note for note in result.notes if note.startswith("Left out"))
    for part in ("row (identifier)", "reward (named like", "lab (constant)", "delay (real numbers with gaps)"):
        assert part in note
    assert "Left out: y (not among the meanings)." in read_corpus(grid(), Layout(meaning="x")).notes


def test_numbered_things_are_meanings_where_there_is_nothing_else():
    assert read_corpus({"message": range(40), "thing": range(40)}).attribute_names == ["thing"]
    for name in ("id", ""):
        assert not read_corpus({name: range(40), "message": range(40)}).has_meanings


@pytest.mark.parametrize("spell", [lambda x, y: f"{x}{y + 5}", lambda x, y: "abc"[x] + "wxyz"[y]])
def test_a_code_of_characters_gets_a_question(spell):
    table = grid(message=[spell(*cell) for cell in GRID])
    with pytest.raises(EmcomError, match=r"--symbols words.*--symbols chars"):
        emcom.analyze(table)
    assert emcom.analyze(table, symbols="chars").metrics["posdis"] == pytest.approx(1)
    assert emcom.analyze(table, symbols="words").metrics["mean_length"] == 1


def test_stored_numbers_are_symbols():
    assert read_corpus({"message": [11, 12, 21, 22]}).lengths.tolist() == [1] * 4


def test_outcomes_count_where_there_are_some():
    table = grid(correct=[None] * 4 + [1, 0, 0, 0] + [1, 1, None, 0])
    by_x = [one.metrics["accuracy"] for one in analyze_groups(table, "x").values()]
    assert by_x == [None, 0.25, pytest.approx(2 / 3)]
    assert emcom.analyze(table).metrics["accuracy"] == pytest.approx(3 / 7)


def test_gaps_make_up_no_accuracy_for_withheld_rows():
    metrics = emcom.analyze(grid(correct=[None] * 4 + [1] * 8, held_out=[1] * 4 + [0] * 8)).metrics
    assert (metrics["zero_shot_accuracy"], metrics["accuracy"]) == (None, 1)


def test_an_empty_cell_is_an_empty_message(read):
    assert read("a.csv", 'message\n""\n4 4\n""\n\n2\n')[0] == ["", "4 4", "", "2"]


@pytest.mark.parametrize("separator", "\t;,")
def test_a_table_below_titles_in_a_text_file(read, separator):
    text = "Pilot study\nDay 2\n\nmessage|size\nba bu|big\nbi|small\n".replace("|", separator)
    assert read("a.txt", text) == (["ba bu", "bi"], ["size"])


@pytest.mark.parametrize("layout", [{}, {"message": "utterance"}])
def test_messages_below_a_header_in_a_text_file(read, layout):
    assert read("a.txt", "Utterance\n3 1\n3 2\n4 1\n", **layout) == (["3 1", "3 2", "4 1"], None)
    assert read("a.txt", "signal\nno signal\n", header=False)[0] == ["signal", "no signal"]


def test_the_command_takes_the_options_that_the_notes_name(tmp_path, command):
    (path := tmp_path / "a.csv").write_bytes("дж,ф\nдя,ю\n".encode("cp1251"))
    options = ["--encoding", "cp1251", "--message", "column_1", "--symbols", "chars", "--json"]
    record = json.loads(command("analyze", path, "--header", "false", *options)[1])
    assert (record["rows"], record["metrics"]["symbols_used"]) == (2, 3)
