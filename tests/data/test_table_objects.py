import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from emcom.data.table_objects import objects_from_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

PETS = {
    "pet": ["rex", "tom", "fido", "kit", "bo", "max"],
    "colour": ["red", "blue", "red", "green", "blue", None],
    "tame": [1, 0, 1, 1, 1, 0],
    "class": ["dog", "cat", "dog", "cat", "dog", "dog"],
}


def make(source, holdout=0.0, **settings):
    return objects_from_table(source, DataSettings(**settings), holdout)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_small_table_in_full():
    objects = make(PETS)
    assert objects.names == (("rex", "fido"), ("tom",), ("kit",), ("bo",), ("max",))
    assert objects.labels == ("dog", "cat", "cat", "dog", "dog")
    assert objects.attribute_names == ("colour", "tame")
    assert objects.value_names == (("blue", "green", "red", "missing"), ("0", "1"))
    assert objects.attributes.tolist() == [[2, 1], [0, 0], [1, 1], [0, 1], [3, 0]]
    assert objects.features[:, :4].tolist() == np.eye(4)[[2, 0, 1, 0, 3]].tolist()
    assert objects.features[:, 4:].tolist() == [[1], [0], [1], [1], [0]]
    assert (objects.features.dtype, objects.attributes.dtype) == (np.float32, np.int32)
    assert "Names: pet. Labels: class." in objects.notes


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_files_and_data_frames_agree(tmp_path, suffix):
    frame = pd.DataFrame(PETS | {"weight": [1.5, 2.25, None, 40.5, 0.5, 3.0]})
    path = tmp_path / f"pets.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, **({"sep": "\t", "decimal": ",", "na_rep": "NA"} if suffix == "tsv" else {}))
    from_file, from_frame = make(path, 0.3), make(frame.set_index("pet"), 0.3)
    assert np.array_equal(from_file.features, from_frame.features)
    assert np.array_equal(from_file.held_out, from_frame.held_out)
    assert from_file.names == from_frame.names == tuple((name,) for name in PETS["pet"])


def test_columns_that_give_a_row_away_or_say_nothing_are_left_out():
    rows = range(600)
    objects = make(
        {
            "Unnamed: 0": [row % 50 for row in rows],
            "userId": [7 * row for row in rows],
            "name": [f"{row:03}x" for row in rows],
            "seen": [f"2020-01-{row % 28 + 1:02}" for row in rows],
            "about": [f"this is item number {row}" for row in rows],
            "town": [f"town{row // 2}" for row in rows],
            "planet": ["earth"] * 600,
            "nothing": [None] * 600,
            "size": normal(600).tolist(),
        }
    )
    assert objects.attribute_names == ("size",)
    assert objects.names[7] == ("007x",)
    assert objects.notes[-2] == (
        "Left out: Unnamed: 0, userId (identifier); seen (dates or times); about (free text); "
        "town (too many different values); planet (constant); nothing (empty)."
    )


def test_overrides():
    assert make(PETS, label="").attribute_names == ("colour", "tame", "class")
    assert make(PETS, label="Tame", ignore="class").labels == ("1", "0", "1", "0")
    assert make(PETS, name="").names is None
    assert make(PETS, features="pet, tame").attribute_names == ("pet", "tame")
    assert make(PETS, features="c*", ignore="class").attribute_names == ("colour",)
    assert make({"code": [10 * row for row in range(20)]}, categorical="code").features.shape == (20, 20)
    assert make({"key": ["007", "1.10"], "x": [0, 1]}, name="key").names == (("007",), ("1.10",))


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (PETS, {"label": "color"}, "Did you mean 'colour'"),
        (PETS, {"label": "c*"}, "matches both"),
        (PETS, {"name": "pet", "ignore": "pet"}, "both data.name and data.ignore"),
        (PETS, {"ignore": "colour,tame"}, "No column is left"),
        (PETS | {"split": ["train"] * 5 + ["tset"]}, {}, "holds 'tset'"),
        (PETS | {"split": ["train"] * 5 + [None]}, {}, "an empty cell"),
        (PETS | {"split": ["test"] * 6}, {}, "0 distinct rows to train on"),
        ({"vector": [[1, 2], [1, 2]]}, {}, "same features"),
        ({"vector": [[1, 2], [3, 4]]}, {"label": "vector"}, "neither text nor numbers"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.zeros((0, 3)), {}, "empty"),
        (np.ones(3, complex), {}, "complex"),
        (np.broadcast_to(0.0, (10**6, 10**4)), {}, "too large"),
        ({"train": normal(4, 2), "test": normal(4, 3)}, {}, "same columns"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, settings, message):
    with pytest.raises(EmcomError, match=message):
        make(source, **settings)


def test_numbers_fall_in_named_quartiles():
    objects = make({"x": [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, None]})
    assert objects.value_names == (("up to 1.5", "1.5 to 3.5", "3.5 to 5.5", "over 5.5", "missing"),)
    assert objects.attributes[:, 0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4]
    assert objects.binned == (True,)
    assert objects.features[:, 1].tolist() == [0] * 8 + [1]


def test_neither_scale_nor_an_outlier_matters():
    values = normal(500)
    objects = make({"plain": values, "huge": 1e200 * (values + 9), "outlier": np.append(values[:-1], 1e300)})
    plain, huge, outlier = objects.features.T
    assert plain.std() == pytest.approx(1, abs=0.15)
    assert huge == pytest.approx(plain, abs=1e-5)
    assert outlier[:-1] == pytest.approx(plain[:-1], abs=0.05)
    assert 3 < outlier[-1] < 10


@given(st.lists(st.floats() | st.none(), min_size=1, max_size=30))
def test_any_numbers_give_bounded_distinct_features(cells):
    objects = make({"x": [*cells, 0.5, 1.5], "flag": [0] * len(cells) + [0, 1]}, 0.2)
    assert np.abs(objects.features).max() < 10
    assert len(np.unique(objects.features, axis=0)) == len(objects)
    assert objects.attributes[:, 0].max() < len(objects.value_names[0])


@pytest.mark.parametrize("form", ["npy", "images", "csv", "parquet"])
def test_embeddings_keep_their_geometry(tmp_path, form):
    vectors = 1000 + normal(30, 32) * np.linspace(1, 5, 32)
    path = tmp_path / f"vectors.{form.replace('images', 'npy')}"
    if form == "csv":
        pd.DataFrame(vectors).to_csv(path)
    elif form == "parquet":
        pd.DataFrame({"vector": list(vectors)}).to_parquet(path)
    else:
        np.save(path, vectors.reshape(30, 4, 8) if form == "images" else vectors)
    objects = make(path)
    assert objects.attributes.shape == (30, 0)
    assert objects.features.std() == pytest.approx(1, abs=0.1)
    assert np.ptp(pdist(objects.features) / pdist(vectors)) < 1e-5


def test_gaps_in_an_embedding_are_flagged():
    vectors = normal(20, 16)
    vectors[3, 5], vectors[4] = np.inf, np.nan
    features = make(vectors).features
    assert np.isfinite(features).all()
    assert np.flatnonzero(features[:, 16]).tolist() == [3, 4]


def test_a_large_embedding_is_held_once(tmp_path):
    vectors = np.random.default_rng(0).random((40_000, 256), np.float32)
    vectors[1] = vectors[0]
    np.save(tmp_path / "large.npy", vectors)
    tracemalloc.start()
    objects = make(tmp_path / "large.npy", 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.8 * vectors.nbytes
    assert len(objects) == 39_999
    assert np.ptp(pdist(objects.features[-9:]) / pdist(vectors[-9:])) < 1e-4


def test_pickles_are_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", x=np.array([Trap()]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(EmcomError, match="Python objects"):
            make(tmp_path / name)
    assert not (tmp_path / "ran").exists()


GRID = np.array([*product(range(3), repeat=3), (9, 0, 0)])


@pytest.mark.parametrize("table", [GRID, normal(28, 3), normal(28, 20)], ids=["codes", "numbers", "embedding"])
@given(order=st.permutations(range(28)))
def test_the_withheld_rows_do_not_depend_on_row_order(table, order):
    held_out = make(table, 0.25).held_out
    assert held_out.sum() == 7
    assert np.array_equal(make(table[order], 0.25).held_out, held_out[order])


def test_training_sees_every_category_where_it_can():
    objects = make(GRID, 0.75)
    assert objects.held_out.sum() == 21
    assert [len(set(column)) for column in objects.attributes[~objects.held_out].T] == [4, 3, 3]
    assert any("never sees" in note for note in make(np.eye(10), 0.2).notes)


@pytest.mark.parametrize(
    ("column", "train", "test", "settings"),
    [
        ("split", "Train", "valid", {}),
        ("part", "training set", "TEST", {}),
        ("is_train", True, False, {"split": "is_train"}),
        ("unseen", 0, 1, {"split": "unseen"}),
    ],
)
def test_own_split_is_honoured_without_rows_seen_in_training(column, train, test, settings):
    objects = make(PETS | {column: [train, train, test, test, train, train]}, 0.5, **settings)
    assert objects.own_split
    assert objects.held_out.tolist() == [False, False, True, False, False]
    assert any("1 test row equal to a training row" in note for note in objects.notes)


def test_npz_arrays_give_the_split_and_labels(tmp_path):
    x, y = normal(10, 20), np.arange(10) % 2
    np.savez(tmp_path / "a.npz", x_test=x[:3], y_train=y[3:], x_train=x[3:], y_test=y[:3], classes=["a", "b"])
    objects = make(tmp_path / "a.npz", 0.5)
    assert objects.held_out.tolist() == [True] * 3 + [False] * 7
    assert objects.labels == ("0", "1") * 5
    assert "Left out: classes (not one for each row)." in objects.notes


def test_categories_and_captions_follow_the_label_that_wins():
    table = {
        "legs": [4, 4, 4, 2],
        "class": ["cat", "cat", "desk", "hen"],
        "group": ["pet", "tame", "furniture", "bird"],
        "said": [None, None, "It has 4 legs.", None],
    }
    objects = make(table, label="class", category="group", caption="said")
    assert objects.attribute_names == ("legs",)
    assert (objects.labels, objects.categories) == (("cat", "hen"), ("pet", "bird"))
    assert objects.captions == ("It has 4 legs.", "")
    assert "Labels: class. Categories: group. Captions: said." in objects.notes
    assert (make(PETS).categories, make(PETS).captions) == (None, None)


def test_rounds_saved_by_egg_give_their_objects(tmp_path):
    rounds = GRID[:12].reshape(4, 3, 3)
    np.savez(tmp_path / "a.npz", train=rounds[:3], test=rounds[3:], train_labels=[0, 1, 2], n_distractors=2)
    objects = make(tmp_path / "a.npz")
    assert objects.attributes.tolist() == GRID[:12].tolist()
    assert (objects.held_out.sum(), objects.labels) == (3, None)


def test_a_list_of_features_is_pivoted():
    pairs = {
        "concept": ["owl", "cat", "owl", "cat", "bat", "bat"],
        "feature": ["flies", "fur", "hoots", "purrs", "flies", "fur"],
    }
    objects = make(pairs)
    assert objects.names == (("bat",), ("cat",), ("owl",))
    assert objects.attribute_names == ("flies", "fur", "hoots", "purrs")
    assert objects.features.tolist() == [[1, 1, 0, 0], [0, 1, 0, 1], [1, 0, 1, 0]]
    assert make(pairs, pivot="").attribute_names == ("feature",)


@pytest.mark.parametrize(
    ("file", "shape", "roles"),
    [
        ("zoo.csv", (59, 16), "Names: animal_name. Labels: class_type."),
        ("visa.csv", (500, 694), "Names: concept. Labels: category."),
        ("awa.csv", (50, 85), "Names: class."),
        ("awa/predicate-matrix-binary.txt", (50, 85), "50 rows, all distinct."),
        ("mcrae_CONCS_FEATS_concstats_brm.txt", (541, 2526), "Names: Concept."),
    ],
)
def test_published_tables(shared_data, file, shape, roles):
    objects = make(shared_data / file, 0.2)
    assert objects.attributes.shape == shape
    assert objects.held_out.sum() == round(0.2 * shape[0])
    assert roles in objects.notes
    assert len(" ".join(objects.notes)) < 1000
