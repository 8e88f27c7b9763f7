"""Near-copies of a picture stay on one side of the split."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from emcom.data.pictures.near_copies import copy_groups
from emcom.data.sources import read_objects
from emcom.settings.data import DataSettings

RANDOM = np.random.default_rng(0)
BLOTS = np.array(
    [Image.fromarray(one).resize((32, 32)) for one in RANDOM.integers(256, size=(80, 6, 6, 3), dtype="u1")]
)
NOISE = RANDOM.integers(256, size=(80, 32, 32, 3), dtype="u1")
LABELS = RANDOM.integers(4, size=80)


def read(source, holdout=0.25):
    return read_objects(source, DataSettings(), holdout)


def as_jpeg(picture, quality=60):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


EDITS = {
    "jpeg": as_jpeg,
    "size": lambda picture: np.asarray(Image.fromarray(picture).resize((24, 24)).resize((32, 32))),
    "noise": lambda picture: (picture + np.random.default_rng(1).normal(0, 8, picture.shape)).clip(0, 255),
    "offset": lambda picture: (picture + 15.0).clip(0, 255),
    "gain": lambda picture: picture * 0.9,
}


def twice(pictures, edit=as_jpeg):
    return np.concatenate([pictures, list(map(edit, pictures))]).astype(np.uint8)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("pictures", [BLOTS, NOISE], ids=["blots", "noise"])
def test_a_copy_joins_its_original_and_no_other(pictures, edit):
    assert copy_groups(twice(pictures, EDITS[edit])).tolist() == 2 * list(range(80))


def test_memorising_a_folder_saved_three_times_gains_nothing(tmp_path):
    for name, (picture, label) in enumerate(zip(BLOTS, LABELS, strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        for suffix, side in (("png", 32), ("jpg", 32), ("webp", 100)):
            Image.fromarray(picture).resize((side, side)).save(tmp_path / f"{label}/{name}.{suffix}")
    objects = read(tmp_path)
    held_out, pixels, labels = objects.held_out, objects.pictures.reshape(240, -1), objects.attributes[:, 0]
    stems = np.array([names[0].split(".")[0] for names in objects.names])
    assert (held_out.sum(), set(stems[held_out]) & set(stems[~held_out])) == (60, set())
    memory = KNeighborsClassifier(1).fit(pixels[~held_out], labels[~held_out])
    assert memory.score(pixels[held_out], labels[held_out]) < 0.5
    assert any(note.startswith("Withheld 60") and "there are 160" in note for note in objects.notes)


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 99), st.floats(0.1, 0.9))
def test_the_split_does_not_depend_on_the_order(seed, holdout):
    pictures, labels, rows = twice(BLOTS), np.tile(LABELS, 2), np.random.default_rng(seed).permutation(160)
    held_out = read((pictures, labels), holdout).held_out
    assert np.array_equal(held_out[:80], held_out[80:])
    assert set(labels[held_out]) == set(labels[~held_out]) == {0, 1, 2, 3}
    assert np.array_equal(read((pictures[rows], labels[rows]), holdout).held_out, held_out[rows])


def test_a_test_picture_with_a_copy_in_training_is_not_withheld():
    test = np.concatenate([twice(BLOTS[:5])[5:], twice(BLOTS[70:])])
    objects = read({"x_train": BLOTS[:70], "x_test": test})
    assert (objects.own_split, objects.held_out.tolist()) == (True, [False] * 75 + [True] * 20)
    assert "Of those, 5 nearly copy a training picture and join it, which leaves 20." in " ".join(objects.notes)


def test_features_are_split_by_their_thumbnails():
    features = np.random.default_rng(0).random((160, 20), np.float32)
    held_out = read({"embedded_by": "model", "features": features, "thumbnails": twice(BLOTS)}).held_out
    assert (held_out.sum(), held_out[:80].tolist()) == (40, held_out[80:].tolist())


def squares():
    """Every place of a square, so that each picture differs from the next by one step."""
    places = np.arange(64)
    spans = [(start <= places) & (places < start + 20) for start in range(30)]
    return np.array([255 * np.outer(down, across) for down in spans for across in spans])


def marked():
    pictures = np.repeat(BLOTS[:1], 256, axis=0)
    pictures[np.arange(256), np.arange(256) // 16, np.arange(256) % 16] ^= 128
    return pictures


@pytest.mark.parametrize(
    "make",
    [lambda: load_digits().images * 255 / 16, squares, marked, lambda: np.ones((256, 8, 8)).cumsum(0) - 1],
    ids=["digits", "squares", "marked", "shades"],
)
def test_similar_pictures_are_not_lumped_together(make):
    pictures = make().astype(np.uint8)
    sizes = np.bincount(copy_groups(pictures.reshape(*pictures.shape[:3], -1)))
    assert sizes.max() <= 3
    assert (sizes > 0).sum() >= 0.98 * len(pictures)
