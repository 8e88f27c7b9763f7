import gzip
import struct
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from emcom.data.objects import save_objects
from emcom.data.sources import read_objects
from emcom.data.table_objects import objects_from_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

COLOUR = np.random.default_rng(0).integers(256, size=(60, 8, 10, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]
CLASSES = np.arange(60) % 12


def read(source, holdout=0.0, **settings):
    return read_objects(source, DataSettings(**settings), holdout)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (GREY, GREY[..., None]),
        (GREY[:, None] / 255, GREY[..., None]),
        (GREY > 99, 255 * (GREY[..., None] > 99)),
        (COLOUR.astype(np.float32), COLOUR),
        (COLOUR.astype(np.int64).transpose(0, 3, 1, 2), COLOUR),
        (np.concatenate([COLOUR, np.full_like(COLOUR[..., :1], 255)], -1), COLOUR),
        (list(COLOUR), COLOUR),
    ],
)
def test_every_layout_and_scale_gives_the_same_pixels(source, expected):
    objects = read(source)
    assert objects.pictures.dtype == np.uint8
    assert np.array_equal(objects.pictures, expected)
    assert (objects.features, objects.labels, objects.names, objects.attributes.shape) == (None, None, None, (60, 0))


@pytest.mark.parametrize(
    "source",
    [
        (COLOUR, CLASSES),
        (COLOUR, CLASSES.tolist()),
        {"images": COLOUR, "Labels": CLASSES[:, None].astype(float), "classes": np.arange(12)},
        {"arr_0": COLOUR, "arr_1": np.eye(12)[CLASSES]},
        {"X": COLOUR, "y": CLASSES.astype("S")},
    ],
)
def test_labels_are_found(source):
    objects = read(source)
    assert objects.labels == tuple(map(str, CLASSES))
    assert objects.attributes[:, 0].tolist() == CLASSES.tolist()


def test_a_keras_archive_gives_its_split_without_pictures_seen_in_training(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=GREY[:50], y_train=CLASSES[:50], x_test=GREY[49:], y_test=CLASSES[49:])
    objects = read(tmp_path / "a.npz", 0.5)
    assert (objects.own_split, objects.held_out.tolist()) == (True, [False] * 50 + [True] * 10)
    assert read(tmp_path / "a.npz", 0.5, split="").held_out.sum() == 30


def test_settings_choose_among_the_arrays():
    arrays = {"x": GREY, "shape": CLASSES, "family": CLASSES // 4, "text": CLASSES.astype(str), "age": CLASSES}
    objects = read(arrays, label="shape", category="family", caption="text", size=16)
    assert objects.attributes.tolist() == [[value, value // 4] for value in CLASSES]
    assert (objects.captions[:2], objects.pictures.shape) == (("0", "1"), (60, 16, 16, 1))
    assert "The label is in 'shape'." in objects.notes
    assert objects.notes[-1].startswith("Left out: age.")


def test_merging_leaves_the_users_array_alone():
    pictures = GREY[[0, 0, 0, 1]]
    objects = read((pictures, ["b", "a", "b", "c"]))
    assert objects.labels == ("b", "c")
    assert np.array_equal(pictures, GREY[[0, 0, 0, 1]])


@given(st.lists(st.integers(0, 7), min_size=2, max_size=60), st.floats(0, 0.9), st.randoms(use_true_random=False))
def test_a_drawn_split_covers_the_classes_in_any_order(labels, holdout, random):
    rows = list(range(len(labels)))
    random.shuffle(rows)
    objects = read((GREY[: len(labels)], labels), holdout)
    shuffled = read((GREY[rows], np.array(labels)[rows]), holdout)
    assert shuffled.held_out.tolist() == objects.held_out[rows].tolist()
    assert set(np.array(labels)[~objects.held_out]) == set(labels)
    can_spare = sum(count > 1 for count in Counter(labels).values())
    assert len(set(np.array(labels)[objects.held_out])) == min(can_spare, objects.held_out.sum())


def test_classes_are_withheld_in_proportion():
    objects = read((GREY, np.repeat([0, 1, 2], [40, 15, 5])), 0.2)
    assert np.bincount(objects.attributes[objects.held_out, 0]).tolist() == [8, 3, 1]


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (GREY[:, :4], {}),
        (GREY - 99.0, {}),
        (GREY % 4, {}),
        (np.eye(10)[GREY[..., 0] % 10], {}),
        (GREY, {"read_as": "table"}),
    ],
)
def test_other_arrays_are_still_tables(table, settings):
    assert save_objects(read(table, **settings)) == save_objects(objects_from_table(table, DataSettings(), 0.0))


@pytest.mark.parametrize(
    ("black", "white", "dtype"), [(0, 4095, "u2"), (0, 65535, "i4"), (-1, 1, "f4"), (-2.1, 2.6, "f8"), (9e4, 1e5, "f8")]
)
def test_pictures_are_scaled_by_their_own_range(black, white, dtype):
    objects = read((black + COLOUR / 255 * (white - black)).astype(dtype))
    assert np.array_equal(objects.pictures, COLOUR)
    assert f"Pixel values: {black:g} is taken as black, {white:g} as white." in objects.notes


@pytest.mark.parametrize("dtype", [float, np.uint8])
def test_digits_of_17_shades_are_read_as_when_divided_by_16(dtype):
    digits = load_digits().images[:100]
    assert np.array_equal(read(digits.astype(dtype)).pictures, read(digits / 16).pictures)


def test_tiny_pictures_are_read_on_request():
    assert read(GREY[:, :4], read_as="pictures").pictures.shape == (60, 4, 10, 1)


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (GREY, {"categorical": "*"}, "data.categorical would have no effect .* data.read_as=table"),
        (GREY[:, 0], {"size": 8}, "data.size would have no effect on a table"),
        (GREY[:, 0], {"read_as": "pictures"}, "holds no pictures"),
        (np.where(GREY, GREY, np.nan), {"read_as": "pictures"}, "missing or infinite"),
        ((GREY, CLASSES[1:]), {}, r"shape \(59,\), so it is not one label for each of 60 pictures"),
        ({"x": GREY, "y": CLASSES[1:]}, {}, "not one label for each of 60"),
        ({"x": GREY, "kind": CLASSES}, {"label": "kinds"}, "Did you mean 'kind'"),
        ("", {}, "path is empty"),
    ],
)
def test_mistakes_are_named(source, settings, message):
    with pytest.raises(EmcomError, match=message):
        read(source, **settings)


def test_idx_files_alone_and_as_a_split(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(GREY[:50])))
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx(GREY[:50]))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(CLASSES[:50])))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx(GREY[50:]))
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(idx(CLASSES[50:]))
    objects = read(tmp_path)
    assert np.array_equal(objects.pictures[..., 0], GREY)
    assert objects.labels == tuple(map(str, CLASSES))
    assert (objects.own_split, objects.held_out.tolist()) == (True, [False] * 50 + [True] * 10)
    alone = read(tmp_path / "t10k-images.idx3-ubyte", 0.2)
    assert (alone.labels, alone.own_split) == (objects.labels[50:], False)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (idx(GREY)[:-1], idx(CLASSES), "cut short"),
        (gzip.compress(idx(GREY))[:-4], idx(CLASSES), "cut short"),
        (b"<html>", idx(CLASSES), "no IDX file"),
        (idx(CLASSES), idx(CLASSES), "Give the file of images"),
        (idx(GREY), idx(CLASSES[1:]), "59 labels for the 60 pictures"),
        (struct.pack(">HBB3I", 0, 8, 3, 9, 60_000, 60_000), b"", "the limit is 4 GB"),
    ],
    ids=range(6),
)
def test_bad_idx_files_are_named(tmp_path, images, labels, message):
    (tmp_path / "a-images-idx3-ubyte").write_bytes(images)
    (tmp_path / "a-labels-idx1-ubyte").write_bytes(labels)
    with pytest.raises(EmcomError, match=message):
        read(tmp_path)
