import os
import pickle
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from emcom.data.egg.pickles import unpickle_values
from emcom.data.egg.signal import CONCEPTS_FILE, FEATURES_FILE, PATHS_FILE
from emcom.data.objects import save_objects
from emcom.data.sources import read_objects
from emcom.data.table_objects import objects_from_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

VECTORS = np.random.default_rng(0).random((6, 20)) * np.arange(1, 7)[:, None]


def read(source, holdout=0.0, **settings):
    return read_objects(source, DataSettings(**settings), holdout)


def written(folder, text):
    (folder / "input.txt").write_text(text, newline="")
    return folder / "input.txt"


def values(objects):
    """Each object's attributes, as the numbers that were written."""
    names = objects.value_names
    return np.array([[int(names[at][code]) for at, code in enumerate(row)] for row in objects.attributes])


@pytest.mark.parametrize(
    "form",
    ["# my items\n{}\n\n{}", "#my items\n{}\n{}", "{}\n# x y\n{}", "{}\n#more\n{}", "{} # first\n{}", '"{}",\n,\n{}'],
)
def test_reconstruction_lines_are_a_table_of_categories(tmp_path, form):
    clean = read(written(tmp_path, "0 1 2\n1 2 0\n2 0 1\n0 1 2\n"))
    objects = read(written(tmp_path, form.format("0 1 2", "1 2 0\n2 0 1\n0 1 2\n")))
    assert save_objects(objects) == save_objects(clean)
    assert values(objects).tolist() == [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
    assert objects.features.shape == (3, 9)


def test_discrimination_lines_give_rounds_with_the_target_first(tmp_path):
    text = "\ufeffMy rounds\r\n0 0 . 0 1 . 2 1 . 2\r\n\r\n# again\r\n0 1 .\t1 2 . 0 1 . 0 # twins\r\n"
    objects = read(written(tmp_path, text))
    assert values(objects)[objects.rounds].tolist() == [[[2, 1], [0, 0], [0, 1]], [[0, 1], [1, 2], [0, 1]]]
    assert (objects.rounds.dtype, objects.features.shape) == (np.int32, (4, 6))
    assert objects.notes[-1].startswith("In 1 round a distractor equals the target")


@pytest.mark.parametrize(("encoding", "settings"), [("utf-16", {}), ("cp932", {"encoding": "cp932"})])
@pytest.mark.parametrize("text", ["0 1;0\n1 1;2\n1 0;2\n", "0 . 1 . 0\n1 . 2 . 1\n", "0 1\n1 2\n2 0\n"])
def test_lines_are_read_in_any_encoding(tmp_path, text, encoding, settings):
    (tmp_path / "saved.txt").write_text(f"# 、\n{text}", encoding)
    assert save_objects(read(tmp_path / "saved.txt", **settings)) == save_objects(read(written(tmp_path, text)))


def test_an_attribute_that_never_varies_is_named(tmp_path):
    objects = read(written(tmp_path, "0 7 . 1 7 . 0\n2 7 . 1 7 . 1\n"))
    assert (objects.attribute_names, objects.notes[1]) == (("a1",), "Left out: a2 (the same in every item).")


ITEMS = st.lists(st.integers(0, 40), min_size=3, max_size=3, unique=True)


@given(st.lists(st.tuples(ITEMS, st.integers(0, 2)), min_size=1, max_size=30))
def test_withheld_rounds_are_never_trained_on(tmp_path_factory, rounds):
    rounds += [(items[::-1], 2 - target) for items, target in rounds]
    lines = [" . ".join(map(str, [*items, target])) for items, target in rounds]
    objects = read(written(tmp_path_factory.getbasetemp(), "\n".join(lines)), 0.3)
    shown, held_out = values(objects)[objects.rounds, 0], objects.rounds_held_out
    assert shown[:, 0].tolist() == [items[target] for items, target in rounds]
    assert np.sort(shown).tolist() == [sorted(items) for items, _ in rounds]
    assert np.array_equal(*np.split(held_out, 2))
    assert held_out.any() == (len({(row[0], *sorted(row)) for row in shown}) > 2)
    assert set(values(objects)[~objects.held_out, 0]) == set(shown[~held_out].ravel())


@pytest.mark.parametrize("extra", [{"n_distractors": 1}, {}])
def test_an_objects_game_archive_gives_its_split(tmp_path, extra):
    a, b, c, d = [1, 1], [1, 2], [2, 1], [3, 3]
    rounds = {"train": [[a, b], [b, c]], "valid": [[b, a]], "test": [[a, b], [c, d]]}
    np.savez(tmp_path / "a.npz", **rounds, train_labels=[0, 1], valid_labels=[1], test_labels=[1, 1], **extra)
    objects = read(tmp_path / "a.npz", 0.5)
    assert values(objects)[objects.rounds].tolist() == [[a, b], [c, b], [a, b], [b, a], [d, c]]
    assert objects.rounds_held_out.tolist() == [False, False, False, True, True]
    assert (values(objects)[objects.held_out].tolist(), objects.own_split) == ([d], True)
    assert read(tmp_path / "a.npz", read_as="table").rounds is None


@pytest.mark.parametrize("labels", [{}, {"train_labels": [0, 2]}])
def test_an_archive_must_place_its_targets(labels):
    with pytest.raises(EmcomError, match="'train_labels' should give the target's position, from 0 to 1"):
        read({"train": np.arange(8).reshape(2, 2, 2), "n_distractors": 1, **labels})


def test_labelled_lines_are_read_whole(tmp_path):
    lines = [f"{' '.join(map(str, row))};{index // 2}" for index, row in enumerate(VECTORS)]
    objects = read(written(tmp_path, "\n".join(["# input; label", "", *lines])))
    assert objects.labels == ("0", "0", "1", "1", "2", "2")
    assert np.ptp(pdist(objects.features) / pdist(VECTORS)) < 1e-5


def test_labelled_lines_survive_a_spreadsheet(tmp_path):
    clean = read(written(tmp_path, "0 1;0\n1 1;2\n1 0;2\n"))
    saved = read(written(tmp_path, 'My data;;\r\n;;\r\n"0 1";"0";\r\n"1 1";2.0E+00;\r\n"1 0";"2";\r\n'))
    assert saved.notes == ("Skipped the title 'My data'.", *clean.notes)
    assert save_objects(replace(saved, notes=clean.notes)) == save_objects(clean)


@pytest.mark.parametrize(
    "text",
    [
        "1;0;1\n0;1;2\n1;1;0\n",
        "#size legs\n0 1\n1 1\n1 0\n",
        "0.5;1\n1.5;0\n2.5;1\n",
        "code;legs\n0 1;2\n1 1;4\n0 1;4\n",
        "12 500;3\n13 250;1\n1 100;3\n",
        "1.5 2.5\n0.5 3.5\n2.5 1.5\n",
        "1. 0. 1\n0. 1. 1\n1. 1. 0\n",
    ],
)
def test_tables_are_not_taken_for_eggs_lines(tmp_path, text):
    path = written(tmp_path, text)
    assert save_objects(read(path)) == save_objects(objects_from_table(path, DataSettings(), 0.0))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("0 . 1 . 0\n1 . 2 . 2\n", {}, "line 2: the target is at position 2 of 2 items"),
        ("0 . 1 . 0\n1 . 2 . 3 . 0\n", {}, "line 2: expected 1 value in each of 2 items"),
        ("0 . 1 . 0\n", {"label": "a1"}, "data.label would have no effect"),
        ("0 1;0\n\n1 1 1;0\n", {}, "line 3: expected 2 values"),
        ("0 1;0\n1 1;1\n1 x;0\n", {}, "line 3: '1 x;0' is not in the form"),
        ("#NAME?;0\n0 1;0\n1 1;1\n", {}, r"line 1: '#NAME\?;0' is not in the form"),
        ("0 1;0\n1 1;1\n1 0;#DIV/0!\n", {}, "line 3: '1 0;#DIV/0!' is not in the form"),
        ("0 . 1 . 0\n#N/A\n1 . 2 . 1\n", {}, "line 2: '#N/A' is not in the form"),
        ("0 1;0\n1 1;1\n", {"size": 8}, "data.size would have no effect"),
    ],
)
def test_mistakes_in_lines_are_named(tmp_path, text, settings, message):
    with pytest.raises(EmcomError, match=message):
        read(written(tmp_path, text), **settings)


def test_eggs_own_examples(shared_data):
    rebuilt = read(shared_data / "egg/example_reconstruction_input.txt")
    assert np.array_equal(values(rebuilt), np.loadtxt(shared_data / "egg/example_reconstruction_input.txt"))
    picked = read(shared_data / "egg/example_discriminative_input.txt", 0.1)
    assert (picked.rounds.shape, picked.rounds_held_out.sum()) == ((100, 2), 10)
    assert values(picked)[picked.rounds[0]].tolist() == [[1, 0, 1, 0, 1], [1, 0, 0, 0, 2]]
    counted = read(shared_data / "egg/classification.data")
    assert counted.labels == tuple(map(str, values(counted).sum(axis=1)))


@pytest.fixture
def signal(tmp_path):
    (folder := tmp_path / "train").mkdir()
    with h5py.File(folder / FEATURES_FILE, "w") as file:
        file["dataset_1"] = VECTORS
    (folder / CONCEPTS_FILE).write_bytes(pickle.dumps(np.array(["owl", "cat"] * 3)))
    (folder / PATHS_FILE).write_bytes(pickle.dumps([f"{row}.jpg" for row in range(6)]))
    return folder


def test_a_signal_game_folder_gives_directions_and_concepts(signal):
    objects = read(signal.parent, 0.34)
    assert (objects.labels, objects.names[5]) == (("owl", "cat") * 3, ("5.jpg",))
    assert np.ptp(pdist(objects.features) / np.sqrt(pdist(VECTORS, "cosine"))) < 1e-3
    assert sorted(np.array(objects.labels)[objects.held_out]) == ["cat", "owl"]
    assert save_objects(read(signal / FEATURES_FILE, 0.34)) == save_objects(objects)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize(
    "saved",
    [
        np.array([3, 500], ">i4"),
        np.array(["é", "owl"]),
        np.array([b"a", b"bc"]),
        np.array(["cat", "owl"], object),
        [np.float32(1.5), np.float32(2)],
    ],
)
def test_pickled_arrays_are_rebuilt(saved, protocol):
    assert unpickle_values(pickle.dumps(saved, protocol)).tolist() == list(saved)


def test_a_pickle_is_never_run(signal):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(signal / "ran"),)

    (signal / CONCEPTS_FILE).write_bytes(pickle.dumps(np.array([Call()])))
    with pytest.raises(EmcomError, match="mkdir, which is no part of an array"):
        read(signal)
    assert not (signal / "ran").exists()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (CONCEPTS_FILE, pickle.dumps([1, 2]), "2 values for 6 rows"),
        (CONCEPTS_FILE, pickle.dumps({}), "no list"),
        (CONCEPTS_FILE, b"", "Cannot read"),
        (FEATURES_FILE, b"", "as HDF5"),
    ],
)
def test_a_bad_signal_game_folder_is_named(signal, name, data, message):
    (signal / name).write_bytes(data)
    with pytest.raises(EmcomError, match=message):
        read(signal)


def test_the_missing_extra_is_named(signal, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(EmcomError, match="pip install h5py"):
        read(signal)
