"""Columns that would give a withheld row away are no features, and real features stay."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.data.table_objects import objects_from_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

ITEMS, COPIES = 80, 3
ROWS = ITEMS * COPIES
FEATURES = tuple("abcdefg")


def make(table, **settings):
    return objects_from_table(table, DataSettings(**settings), 0.25)


def said(objects):
    return " ".join(objects.notes)


def trials(seed=0, features=FEATURES):
    """Each item several times over, with a random label, and the item of each row."""
    rng = np.random.default_rng(seed)
    item = rng.permutation(np.arange(ROWS) % ITEMS)
    codes = rng.choice(5 ** len(features), ITEMS, replace=False)[item]
    table = {name: codes // 5**place % 5 for place, name in enumerate(features)}
    return table | {"label": rng.integers(4, size=ITEMS)[item]}, item


def twins_in_training(objects, features=FEATURES):
    rows = list(map(tuple, objects.attributes[:, [objects.attribute_names.index(name) for name in features]]))
    seen = {row for row, withheld in zip(rows, objects.held_out, strict=True) if not withheld}
    assert objects.held_out.any()
    return sum(row in seen for row, withheld in zip(rows, objects.held_out, strict=True) if withheld)


SERIALS = {
    "with gaps": lambda rng: np.cumsum(rng.integers(1, 500, ROWS)),
    "shuffled": lambda rng: rng.choice(5 * ROWS, ROWS, replace=False),
    "text": lambda rng: np.array([f"S{number:06x}" for number in rng.choice(10**7, ROWS, replace=False)]),
    "seconds": lambda rng: 1.7e9 + np.cumsum(rng.random(ROWS) + 0.1),
    "times": lambda rng: np.datetime64("2021-01-01") + rng.permutation(ROWS) * np.timedelta64(77, "s"),
}


@pytest.mark.parametrize("serial", SERIALS.values(), ids=SERIALS)
@given(seed=st.integers(0, 999))
def test_a_serial_number_is_no_feature(serial, seed):
    table, _ = trials(seed)
    objects, control = make(table | {"ticket": serial(np.random.default_rng(seed))}), make(table)
    assert np.array_equal(objects.features, control.features)
    assert np.array_equal(objects.held_out, control.held_out)
    assert "ticket" in said(objects)


@pytest.mark.parametrize("features", [FEATURES, FEATURES[:3]], ids=["by their number", "by their labels"])
@pytest.mark.parametrize("scale", [1, 1e-9])
def test_repeats_behind_a_number_that_may_be_real_stay_on_one_side(features, scale):
    table = trials(features=features)[0] | {"ticket": np.random.default_rng(1).integers(10**9, size=ROWS) * scale}
    objects = make(table)
    assert (len(objects), twins_in_training(objects, features)) == (ROWS, 0)
    assert "differ only in ticket" in said(objects)


ROW = np.arange(ROWS)
COUNTERS = {
    "starting again": {"trial": ROW % 60},
    "text": {"trial": np.char.add("t", (ROW % 90).astype(str))},
    "fractions": {"onset": ROW % 50 / 4},
    "in blocks": {"trial": ROW % 30, "block": ROW // 30},
    "in blocks and halves": {"trial": ROW % 20, "block": ROW // 20 % 6, "half": ROW // 120},
    "timed": {"clock": np.sqrt(ROW * 7 % ROWS), "room": np.array(list("xyz"))[ROW % 3]},
}


@pytest.mark.parametrize("counters", COUNTERS.values(), ids=COUNTERS)
@given(seed=st.integers(0, 999))
def test_repeats_behind_counters_stay_on_one_side(counters, seed):
    objects = make(trials(seed)[0] | counters)
    assert objects.attribute_names == (*FEATURES, *counters)
    assert twins_in_training(objects) == 0
    named = said(objects).split("differ only in ")[1].split(" seem")[0]
    assert set(named.split(", ")) == set(counters)
    assert "never sees" not in said(objects)


@pytest.mark.parametrize("shape", [(ITEMS, 20), (3, ITEMS)], ids=["an embedding", "whole numbers"])
def test_repeated_measurements_behind_a_counter_stay_on_one_side(shape):
    item, values = trials()[1], np.random.default_rng(0).normal(50, 15, shape)
    table = {"vector": values[item]} if len(values) == ITEMS else dict(zip("xyz", values.round()[:, item], strict=True))
    objects = make(table | {"trial": ROW % 40, "item": item}, name="item")
    sides = {(names, withheld) for names, withheld in zip(objects.names, objects.held_out, strict=True)}
    assert objects.held_out.any()
    assert len(sides) == ITEMS


def sorted_by_label():
    rng = np.random.default_rng(0)
    return {name: rng.integers(5, size=ROWS) for name in FEATURES} | {"label": ROW * 4 // ROWS}


@pytest.mark.parametrize("slips", [1, 8])
def test_a_serial_number_with_slips_is_no_feature(slips):
    ticket = ROW - np.isin(ROW, 7 + 20 * np.arange(slips))
    assert make(sorted_by_label() | {"ticket": ticket}).attribute_names == FEATURES


@pytest.mark.parametrize("clock", [np.sqrt(ROW), -np.sqrt(ROW), np.maximum(ROW, 1) ** 3])
def test_a_number_in_the_order_of_the_label_is_refused(clock):
    table = sorted_by_label() | {"clock": clock}
    with pytest.raises(EmcomError, match="order of both the label and 'clock'"):
        make(table)
    assert make(table, ignore=["clock"]).attribute_names == FEATURES
    assert make(table, keep=["clock"]).attribute_names == (*FEATURES, "clock")
    assert make(table | {"label": ROW % 4}).attribute_names == (*FEATURES, "clock")


@pytest.mark.parametrize("sizes", [(2, 2, 3, 3), (60, 2), (20, 18), (40, 3, 3)])
@pytest.mark.parametrize("rule", [lambda a, b: a % 2 * 2 + b % 2, lambda a, b: a % 2 * (1 + b % 2)])
def test_a_grid_keeps_its_columns_and_is_split_by_row(sizes, rule):
    grid = np.array(list(product(*map(range, sizes))))
    table = dict(zip(FEATURES, grid.T, strict=False))
    objects = make(table | {"label": rule(table["a"], table["b"])})
    assert objects.attribute_names == tuple(table)
    assert objects.held_out.sum() == len(grid) / 4
    assert "repeats" not in said(objects)


def test_the_index_of_a_small_data_frame_is_no_feature():
    assert make({"": [7, 2, 4], "legs": [0, 2, 4]}).attribute_names == ("legs",)


@pytest.mark.parametrize("ticket", [np.arange(ROWS), np.random.default_rng(1).random(ROWS)])
def test_repeats_across_an_own_split_are_not_withheld(ticket):
    table, item = trials()
    is_test = (item < 10) | (np.arange(ROWS) < 40)
    objects = make(table | {"ticket": ticket, "split": np.where(is_test, "test", "train")})
    assert twins_in_training(objects) == 0
    assert "equal to a training row" in said(objects)


def test_measurements_that_all_differ_stay_features():
    rng = np.random.default_rng(0)
    table = {name: rng.integers(4, size=300) for name in "abc"}
    objects = make(table | {"people": rng.choice(10**7, 300, replace=False), "height": rng.random(300)})
    assert objects.attribute_names == ("a", "b", "c", "people", "height")
    assert objects.held_out.sum() == 75


def slipped(label, share):
    return np.where(np.arange(ROWS) < share * ROWS, (label + 1) % 4, label)


COPIES_OF_LABEL = {
    "recoded": lambda label: {"kind": np.array(["w", "z", "x", "y"])[label]},
    "numeric": lambda label: {"kind": 7.25 - label / 2},
    "nearly": lambda label: {"kind": slipped(label, 0.05)},
    "with gaps": lambda label: {"kind": np.where(np.arange(ROWS) % 3, label, np.nan)},
    "one-hot": lambda label: {f"is{value}": label == value for value in range(4)},
    "all flags but one": lambda label: {f"is{value}": label == value for value in range(1, 4)},
    "inverted flags": lambda label: {f"not{value}": label != value for value in range(3)},
    "flags with slips": lambda label: {f"is{value}": slipped(label, 0.02) == value for value in range(3)},
    "finer, and named so": lambda label: {"label_detail": 2 * label + np.arange(ROWS) % 2},
    "coarser, and named so": lambda label: {"superclass": label // 2},
}


@pytest.mark.parametrize("copy", COPIES_OF_LABEL.values(), ids=COPIES_OF_LABEL)
def test_a_copy_of_the_label_is_no_feature(copy):
    table, _ = trials()
    copies = copy(table["label"])
    objects = make(table | copies)
    assert objects.attribute_names == FEATURES
    assert f"Left out: {', '.join(copies)} (restates the label)." in objects.notes
    assert make(table | copies, keep=list(copies)).attribute_names == (*FEATURES, *copies)


def test_features_that_predict_a_class_stay():
    table, item = trials()
    label = table["label"]
    real = {"milk": label == 0, "wings": label == 1, "odour": 2 * label + item % 2}
    real |= {"coat": slipped(label, 0.3), "target": item % 3}
    objects = make(table | real)
    assert objects.attribute_names == (*FEATURES, *real)
    assert "The label can be read off odour." in said(objects)


def test_a_table_of_nothing_but_the_label_is_refused():
    with pytest.raises(EmcomError, match=r"code \(restates the label\)"):
        make({"label": list("xyz") * 9, "code": [1, 2, 3] * 9})


def test_a_wildcard_does_not_show_the_label():
    assert make(trials()[0], label="label", features="*").attribute_names == FEATURES


@pytest.mark.parametrize("name", ["id", "index", "row", "date", "class", "split", "Unnamed: 0"])
def test_a_name_alone_leaves_no_column_out(name):
    table, item = trials()
    assert name in make(table | {name: item % 3}, label="label").attribute_names


@pytest.mark.parametrize("width", [40, 400])
def test_every_column_is_named(width):
    names = [f"has {chr(0x4E00 + index)}" for index in range(width)]
    table = dict(zip(names, np.random.default_rng(0).integers(2, size=(width, 60)), strict=True))
    table |= dict.fromkeys(names[10:18], np.ones(60))
    wide = f"all from {names[0]} to {names[9]}, all from {names[18]} to {names[-1]}"
    assert f"({wide if width > 40 else ', '.join(names[:10] + names[18:])})" in said(make(table))
    assert f"Left out: {', '.join(names[10:18])} (constant)." in said(make(table))
