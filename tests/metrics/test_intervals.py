import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emcom.metrics.intervals import compare_shares, decide, difference, over_seeds, wilson

scores = st.lists(st.integers(-1000, 1000).map(lambda value: value / 100), min_size=2, max_size=12, unique=True)


def test_three_seeds_use_students_t_with_two_degrees_of_freedom():
    # The standard error is 0.07, and tables give t = 4.303 where the normal curve gives 1.96.
    assert over_seeds([0.74, 0.74, 0.53]) == {
        "per_seed": [0.74, 0.74, 0.53],
        "mean": pytest.approx(0.67),
        "ci95": pytest.approx([0.67 - 4.303 * 0.07, 0.67 + 4.303 * 0.07], abs=1e-4),
        "n": 3,
    }


def test_one_seed_has_no_interval_and_says_why():
    result = over_seeds([0.5])
    assert (result["mean"], result["ci95"], result["n"]) == (0.5, None, 1)
    assert "One seed" in result["reason"]


def test_missing_seeds_keep_their_places():
    result = over_seeds([1.0, None, np.nan, np.float32(3), np.inf], reason="Diverged.")
    assert result["per_seed"] == [1.0, None, None, 3.0, None]
    assert (result["mean"], result["n"], result["reason"]) == (2.0, 2, "Diverged.")
    assert json.loads(json.dumps(result, allow_nan=False)) == result


@pytest.mark.parametrize("values", [[], [None, None]])
def test_no_values_give_null_with_a_reason(values):
    result = over_seeds(values)
    assert (result["mean"], result["ci95"], result["n"]) == (None, None, 0)
    assert "no value" in result["reason"]


def test_a_reason_is_left_out_when_nothing_is_missing():
    assert "reason" not in over_seeds([1.0, 2.0], reason="Diverged.")


def test_equal_seeds_give_an_interval_of_no_width():
    assert over_seeds([1.0, 1.0])["ci95"] == [1.0, 1.0]
    assert difference([1.0] * 3, [0.25] * 2)["ci95"] == [0.75, 0.75]


def test_two_equal_seeds_on_each_side_are_no_test():
    assert difference([1.0, 1.0], [0.25, 0.25])["ci95"] is None


def test_an_interval_stays_within_its_limits():
    result = over_seeds([1.0, 1.0, 0.9], limits=(0, 1))
    assert (result["ci95"], result["limits"]) == ([pytest.approx(0.8232, abs=1e-4), 1], [0, 1])


@given(st.integers(1, 200), st.floats(0, 1))
def test_wilsons_interval_agrees_with_scipy(count, share):
    passed = round(share * count)
    expected = stats.binomtest(passed, count).proportion_ci(method="wilson")
    assert wilson(passed / count, count) == pytest.approx(list(expected))


def test_newcombes_worked_example():
    shares = ({"mean": share, "ci95": wilson(share, n), "n": n} for share, n in ((0.8, 70), (0.6, 80)))
    found = compare_shares(*shares, divide=False)
    assert found["ci95"] == pytest.approx([0.0524, 0.3339], abs=1e-4)


@pytest.mark.parametrize(
    ("interval", "bounds", "verdict"),
    [
        ([0.1, 0.3], {"above": 0}, "holds"),
        ([-0.0093, 0.0107], {"above": 0}, "inconclusive"),
        ([-0.2, 0.0], {"above": 0}, "fails"),
        ([-0.2, 0.0], {"at_least": 0}, "inconclusive"),
        ([-0.01, 0.01], {"at_least": -0.1, "at_most": 0.1}, "holds"),
        ([-1, 1], {"at_least": -0.1, "at_most": 0.1}, "inconclusive"),
        ([0.2, 1], {"at_least": -0.1, "at_most": 0.1}, "fails"),
        (None, {"above": 0}, "inconclusive"),
    ],
)
def test_a_verdict_comes_from_the_whole_interval(interval, bounds, verdict):
    assert decide(interval, **bounds) == verdict


@given(scores)
def test_the_interval_agrees_with_scipy(values):
    assert over_seeds(values)["ci95"] == pytest.approx(list(stats.ttest_1samp(values, 0).confidence_interval()))


@given(scores, scores)
def test_the_difference_agrees_with_scipys_welch_test(a, b):
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert difference([*a, None], b)["ci95"] == pytest.approx(list(expected))


@pytest.mark.parametrize(("b", "mean", "n"), [([1.0], 1.5, [2, 1]), ([None], None, [2, 0])])
def test_a_difference_needs_two_seeds_an_arm_for_its_interval(b, mean, n):
    result = difference([2.0, 3.0], b)
    assert (result["mean"], result["ci95"], result["n"]) == (mean, None, n)
    assert "two seeds" in result["reason"]
