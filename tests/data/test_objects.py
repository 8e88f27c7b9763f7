import subprocess
import sys
from dataclasses import fields, replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.data.objects import MAX_GENERATED, generated_objects, load_objects, save_objects
from emcom.errors import EmcomError


def test_every_combination_is_generated_once():
    objects = generated_objects(3, 4, holdout=0.25)
    assert objects.attributes.tolist() == list(map(list, product(range(4), repeat=3)))
    assert objects.attributes.dtype == np.int32
    assert objects.features is None
    assert objects.held_out.sum() == 16
    assert np.array_equal(objects.held_out, generated_objects(3, 4, holdout=0.25).held_out)


@given(st.integers(1, 4), st.integers(2, 7), st.floats(0, 0.99))
def test_training_sees_every_value(attributes, values, holdout):
    objects = generated_objects(attributes, values, holdout)
    assert all(len(set(column)) == values for column in objects.attributes[~objects.held_out].T)
    if attributes > 1 and 0 < holdout < 0.3:
        assert objects.held_out.sum() == max(1, round(holdout * values**attributes))


def test_a_share_that_cannot_be_withheld_is_explained():
    objects = generated_objects(1, 10, holdout=0.2)
    assert not objects.held_out.any()
    assert "Withheld 0, not 2" in objects.notes[-1]


@pytest.mark.parametrize(("attributes", "values"), [(6, 8), (7, 7), (20, 10)])
def test_large_spaces_are_sampled(attributes, values):
    objects = generated_objects(attributes, values, holdout=0.1)
    assert len({row.tobytes() for row in objects.attributes}) == len(objects) == MAX_GENERATED
    assert objects.attributes.mean() == pytest.approx((values - 1) / 2, abs=0.02)
    assert "sample" in objects.notes[0]


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ((0, 5, 0), "attributes"),
        ((2, 1, 0), "values"),
        ((10**6, 10, 0), "attributes"),
        ((2, 5, 1), "holdout"),
    ],
)
def test_impossible_objects_are_refused(arguments, key):
    with pytest.raises(EmcomError, match=f"game.{key}"):
        generated_objects(*arguments)


GENERATED = generated_objects(2, 2, holdout=0.25)
EMBEDDED = replace(
    GENERATED,
    features=np.arange(12, dtype=np.float32).reshape(3, 4).T,
    attributes=np.zeros((4, 0), np.int32),
    names=(("é", "b"), (), ("c",), ("d",)),
    labels=tuple("xxyy"),
    own_split=True,
)


@pytest.mark.parametrize("objects", [GENERATED, EMBEDDED])
def test_saved_objects_load_unchanged(tmp_path, objects):
    (tmp_path / "objects").write_bytes(save_objects(objects))
    loaded = load_objects(tmp_path / "objects")
    for field in fields(objects):
        before, after = getattr(objects, field.name), getattr(loaded, field.name)
        assert np.array_equal(before, after) if isinstance(before, np.ndarray) else before == after


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "objects").write_bytes(save_objects(GENERATED)[:-5])
    with pytest.raises(EmcomError, match="Cannot read the objects"):
        load_objects(tmp_path / "objects")


def test_objects_need_neither_pyarrow_nor_jax():
    code = "import sys, emcom.data.objects, emcom.data.tables; print({'pyarrow', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
