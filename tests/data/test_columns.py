import numpy as np
import pyarrow as pa
import pytest

from emcom.data.columns import Unusable, typed_columns
from emcom.errors import EmcomError


def typed(cells, decimal=None, **others):
    raw = {name: pa.array(column) for name, column in {"x": cells, **others}.items()}
    return typed_columns(raw, decimal)["x"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "+2", "-.5", "1e3", "007"], [1.5, 2, -0.5, 1000, 7]),
        (["1,5", "0,056", "1.234,5"], [1.5, 0.056, 1234.5]),
        (["1,234.5", "2,000", "1,00,000"], [1234.5, 2000, 100_000]),
        (["1 234", "5\N{NO-BREAK SPACE}000", "1'000"], [1234, 5000, 1000]),
        (["$5", "7 €", "12%", "(3)", "\N{MINUS SIGN}4"], [5, 7, 12, -3, -4]),
        (["1.234", "5.5"], [1.234, 5.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1", "NA", "n/a", "?", None, " ", "inf", "1e999", "#DIV/0!"], [1] + [np.nan] * 8),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    np.testing.assert_array_equal(typed(cells).values, numbers)


def test_an_ambiguous_comma_is_never_guessed():
    cells = ["1,234", "950"]
    with pytest.raises(EmcomError, match=r"'x' holds '1,234'.*data\.decimal"):
        typed(cells)
    assert typed(cells, "point").values.tolist() == [1234, 950]
    assert typed(cells, "comma").values.tolist() == [1.234, 950]
    assert typed(cells, other=["0,5", "2"]).values.tolist() == [1.234, 950]
    assert typed(["1.234", "950"], other=["0,5", "2"]).values.tolist() == [1234, 950]


def test_a_point_that_may_mark_thousands_is_never_guessed():
    cells = ["870", "3.400", "15.000"]
    with pytest.raises(EmcomError, match=r"'x' holds '3.400'.*data\.decimal"):
        typed(cells)
    assert typed(cells, "comma").values.tolist() == [870, 3400, 15_000]
    assert typed(cells, "point").values.tolist() == [870, 3.4, 15]
    assert typed(cells, other=["0.5", "2"]).values.tolist() == [870, 3.4, 15]


@pytest.mark.parametrize(("sign", "mark", "other"), [(",", "comma", "point"), (".", "point", "comma")])
def test_pairs_of_numbers_do_not_merge_as_decimals(sign, mark, other):
    cells = [f"4{sign}3", f"4{sign}30", f"5{sign}3"]
    with pytest.raises(EmcomError, match="differ as pairs"):
        typed(cells)
    assert typed(cells, mark).values.tolist() == [4.3, 4.3, 5.3]
    assert typed(cells, other).texts() == cells
    assert typed_columns({"x": pa.array(cells)}, None, codes=["x"])["x"].texts() == cells


def test_a_word_among_many_numbers_is_missing_and_among_few_a_category():
    column = typed([*map(str, range(30)), "about 7"])
    assert column.strays == ("about 7",)
    assert np.isnan(column.values).tolist() == [False] * 30 + [True]
    assert typed(["2", "4", "more"]).values == ("2", "4", "more")


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (["Red", "red", " RED", "red", "red.", "blue"], ["red"] * 5 + ["blue"]),
        (["café", "café", "cafe\N{COMBINING ACUTE ACCENT}"], ["café"] * 3),
        (["TRUE", "no", "Yes", "False", "1"], ["yes", "no", "yes", "no", "yes"]),
        ([True, False, None], ["yes", "no", "missing"]),
        (["none", "foul", "N/A"], ["none", "foul", "missing"]),
    ],
)
def test_spellings_of_one_category_are_merged(cells, texts):
    assert typed(cells).texts() == texts


@pytest.mark.parametrize("cells", [[[1, 2.5], None], ["[1, 2.5]", None], ["[ 1.\n 2.5]", None]])
def test_lists_are_vectors(cells):
    np.testing.assert_array_equal(typed(cells).values, [[1, 2.5], [np.nan, np.nan]])


def test_ragged_lists_are_not():
    assert typed([[1], [1, 2]]) == Unusable("lists of 1 to 2 numbers")
