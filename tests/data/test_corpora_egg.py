"""EGG's interaction dumps, written here as torch.save lays them out."""

import os
import pickle
import zipfile
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.data.corpora.reading import Layout, read_corpus
from emcom.errors import EmcomError

ATTRIBUTES = np.array([[0, 1], [1, 2], [2, 0]])
ONE_HOT = np.eye(3, dtype=np.float32)[ATTRIBUTES].reshape(3, 6)
MESSAGE = np.array([[3, 0, 2, 0], [1, 2, 3, 0], [2, 1, 0, 0]])


def opcodes(value):
    return pickle.dumps(value, 2)[2:-1]


def tensor(array, key, shape=None):
    kind = {"int64": b"Long", "float32": b"Float"}[array.dtype.name]
    storage = b"(" + opcodes("storage") + b"ctorch\n" + kind + b"Storage\n" + opcodes(key) + opcodes("cuda:0")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    layout = opcodes(0) + opcodes(shape or array.shape) + opcodes(strides) + opcodes(False)
    hooks = b"ccollections\nOrderedDict\n)R"
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + opcodes(array.size) + b"tQ" + layout + hooks + b"tR"


def dump(path, edit=lambda data: data, shape=None, **fields):
    with zipfile.ZipFile(path, "w") as archive:
        stored = {}

        def entries(mapping):
            body = b""
            for name, value in mapping.items():
                if isinstance(value, np.ndarray):
                    stored[name] = value.tobytes("A")
                    body += opcodes(name) + tensor(value, name, shape)
                elif isinstance(value, bytes):
                    body += opcodes(name) + value
                else:
                    body += opcodes(name) + (entries(value) if value else b"N")
            return b"}(" + body + b"u"

        archive.writestr(
            "archive/data.pkl",
            edit(b"\x80\x02cegg.core.interaction\nInteraction\n)\x81" + entries(fields) + b"b."),
        )
        for name, data in stored.items():
            archive.writestr(f"archive/data/{name}", data)
    return path


@pytest.mark.parametrize(
    "fields",
    [
        {"message": MESSAGE, "labels": ATTRIBUTES, "sender_input": ONE_HOT},
        {"message": np.asfortranarray(MESSAGE), "labels": None, "sender_input": ONE_HOT},
        {"message": np.eye(4, dtype=np.float32)[MESSAGE] * 0.6 + 0.1, "sender_input": ONE_HOT},
        {
            "message": MESSAGE,
            "sender_input": ONE_HOT,
            "labels": np.array([0, 1, 0]),
            "receiver_input": ONE_HOT,
        },
    ],
    ids=["reinforce", "strided", "gumbel", "discrimination"],
)
def test_sequences_end_at_zero(tmp_path, fields):
    aux = {"acc": np.array([1, 0, 1], np.float32)}
    corpus = read_corpus(dump(tmp_path / "interaction_gpu0", aux=aux, aux_input=None, **fields))
    assert [corpus.spell(row) for row in range(3)] == ["3", "1 2 3", "2 1"]
    assert corpus.meanings.tolist() == ATTRIBUTES.tolist()
    assert (corpus.correct.tolist(), corpus.labels) == ([1, 0, 1], None)


@pytest.mark.parametrize("message", [np.arange(3), np.eye(3, dtype=np.float32)])
def test_one_symbol_games_have_no_end_symbol(tmp_path, message):
    pictures = np.random.default_rng(0).random((3, 2, 4), np.float32)
    corpus = read_corpus(dump(tmp_path / "a.pt", message=message, sender_input=pictures, labels=np.arange(3)))
    assert [corpus.spell(row) for row in range(3)] == ["0", "1", "2"]
    assert (corpus.features.shape, list(corpus.labels)) == ((3, 8), ["0", "1", "2"])


@pytest.mark.parametrize("factory", [None, list, int])
def test_arrays_and_lists_in_a_defaultdict_are_columns(tmp_path, factory):
    aux_input = defaultdict(factory, truth=np.asfortranarray(2 - ATTRIBUTES), files=["a", "b", "c"])
    aux_input |= {"kinds": np.array(["x", "y", "x"], object), "seed": np.int64(3), "dates": np.zeros(3, "M8[s]")}
    aux_input |= {"options": Namespace(root=PurePosixPath("data")), "seen": Counter("aab"), "ids": {1, 2}}
    path = dump(tmp_path / "interaction_gpu0", message=MESSAGE, sender_input=ONE_HOT, aux_input=opcodes(aux_input))
    assert read_corpus(path).meanings.tolist() == ATTRIBUTES.tolist()
    corpus = read_corpus(path, Layout(meaning="truth", name="files", label="kinds"))
    assert corpus.meanings.tolist() == (2 - ATTRIBUTES).tolist()
    assert (list(corpus.names), list(corpus.labels)) == (["a", "b", "c"], ["x", "y", "x"])
    assert "Not read from the interaction: seed, dates, options, seen, ids." in corpus.notes


@pytest.mark.parametrize(
    ("rows", "labels"),
    [([0, 1, 2], [[1, 0, 1], [0, 1, 1], [1, 1, 0]]), ([0, 1, 0], [[2, 0, 1], [0, 1, 2], [1, 2, 0]])],
    ids=["mask", "order"],
)
def test_the_positions_of_targets_are_no_meanings(tmp_path, rows, labels):
    path = dump(tmp_path / "dump", message=MESSAGE[rows], sender_input=ONE_HOT[rows], labels=np.array(labels))
    corpus = read_corpus(path)
    assert corpus.features.tolist() == ATTRIBUTES[rows].tolist()
    assert any("meanings: sender_input" in note and "--meaning" in note for note in corpus.notes)
    assert read_corpus(path, Layout(meaning="labels")).meanings.shape == (3, 3)


def test_attributes_in_labels_come_before_pictures(tmp_path):
    pictures = np.random.default_rng(0).random((3, 2, 4), np.float32)
    for labels in (ATTRIBUTES, np.array([[0, 0], [0, 1], [1, 1]])):
        corpus = read_corpus(dump(tmp_path / "dump", message=MESSAGE, sender_input=pictures, labels=labels))
        assert corpus.meanings.tolist() == labels.tolist()


def test_an_option_can_name_the_labels_of_a_game_with_candidates(tmp_path):
    path = dump(tmp_path / "dump", message=MESSAGE, sender_input=ONE_HOT, receiver_input=ONE_HOT, labels=np.arange(3))
    assert list(read_corpus(path, Layout(label="labels")).labels) == ["0", "1", "2"]


TEXT = "0 1;4 0;2;2\n1 0;3 4 0;1;1\n1 1;2 0;1;1\n"


@pytest.mark.parametrize(
    "text",
    [TEXT.replace("\n", ";\n"), TEXT.replace(" ", ",").replace("\n", ",,\n"), "# seed 1\n" + TEXT.replace(";", '";"')],
)
def test_a_text_dump_survives_a_spreadsheet(tmp_path, text):
    (tmp_path / "dump.txt").write_text(text)
    corpus = read_corpus(tmp_path / "dump.txt")
    assert [corpus.spell(row) for row in range(3)] == ["4", "3 4", "2"]
    assert corpus.meanings.tolist() == [[0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT + "#DIV/0!,1;2,0;1;1", "line 4: '#DIV/0!"),
        (TEXT + "0,1;2,,0;1;1", "line 4: '0,1;2,,0"),
        (TEXT + ",1;2,0;1;1", "line 4: expected 2 values in the input"),
        (TEXT.replace(";", ","), "which column holds the messages"),
        ('0;"1;4";"0;2;2"\n1;"0;3";"0;1;1"\n', "which column holds the messages"),
        ("0 1;4 0;2;\n1 0;3 4 0;1;\n", "which column holds the messages"),
    ],
)
def test_a_damaged_text_dump_is_not_misread(tmp_path, text, cause):
    (tmp_path / "dump.txt").write_text(text)
    with pytest.raises(EmcomError, match=cause):
        read_corpus(tmp_path / "dump.txt")


def test_code_among_the_extra_inputs_is_never_run(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for held in (np.array([Call()]), defaultdict(list, key=Call()), defaultdict(os.getcwd)):
        with pytest.raises(EmcomError, match=r"asks for \w+\.(mkdir|getcwd)"):
            read_corpus(dump(tmp_path / "dump", message=MESSAGE, aux_input={"held": opcodes(held)}))
    assert not (tmp_path / "made").exists()


def test_code_in_a_dump_is_refused_and_never_run(tmp_path):
    trace = tmp_path / "made"
    call = b"\x80\x02cos\nmkdir\n(" + opcodes(str(trace)) + b"tR."
    (tmp_path / "bare").write_bytes(call)
    with pytest.raises(EmcomError, match=r"asks for os\.mkdir"):
        read_corpus(dump(tmp_path / "zipped", edit=lambda _: call))
    with pytest.raises(EmcomError, match="pickle in another form"):
        read_corpus(tmp_path / "bare")
    assert not trace.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"message": None}, "holds no messages"),
        ({"message": MESSAGE, "shape": (30, 4)}, "outside its data"),
        ({"message": MESSAGE, "shape": (10**6, 10**6)}, "over the limit"),
        ({"message": MESSAGE, "labels": ATTRIBUTES[:2]}, "3 messages but 2 rows"),
        ({"message": ONE_HOT + 0.25}, "fractions"),
    ],
)
def test_unusable_dumps_name_the_cause(tmp_path, fields, cause):
    with pytest.raises(EmcomError, match=cause):
        read_corpus(dump(tmp_path / "interaction_gpu0", **fields))


@given(st.integers(0, 200))
def test_a_dump_cut_anywhere_is_refused(tmp_path_factory, length):
    path = dump(
        tmp_path_factory.mktemp("cut") / "dump",
        edit=lambda data: data[:length],
        message=MESSAGE,
        labels=ATTRIBUTES,
    )
    with pytest.raises(EmcomError, match="Cannot read"):
        read_corpus(path)
