"""Means over seeds, their 95% intervals, and the verdict that an interval gives."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from statistics import covariance, fmean, variance
from typing import Any

METHOD = "95% Student t over seeds"
HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
Z95 = 1.959963984540054
_UNBOUNDED = "The divisor cannot be told from zero, so the ratio has no bounded interval."

Limits = Sequence[float | None]
"""The least and the most that a quantity can be, with None where it has no limit."""
UNLIMITED: Limits = (None, None)


def decide(interval: Sequence[float] | None, **bounds: float) -> str:
    """A claim holds if the whole interval meets all its `BOUNDS`, and fails if the whole interval misses one."""
    if not interval:
        return INCONCLUSIVE
    met = [[BOUNDS[name](end, bound) for end in interval] for name, bound in bounds.items()]
    return HOLDS if all(map(all, met)) else INCONCLUSIVE if all(map(any, met)) else FAILS


def within(result: Mapping[str, Any], limits: Limits) -> dict[str, Any]:
    """The result, less the part of its interval that lies beyond what is possible."""
    if not result["ci95"]:
        return dict(result)
    (low, high), (least, most), mean = result["ci95"], limits, result["mean"]
    low = low if least is None else max(low, min(least, mean))
    high = high if most is None else min(high, max(most, mean))
    return {**result, "ci95": [low, high]}


def difference_limits(a: Limits, b: Limits) -> Limits:
    return [None if mine is None or other is None else mine - other for mine, other in zip(a, b[::-1], strict=True)]


def ratio_limits(a: Limits, b: Limits) -> Limits:
    """Known where the divisor is a positive constant, or where neither side can be negative."""
    if (divisor := b[0]) == b[1] and divisor is not None and divisor > 0:
        return [None if limit is None else limit / divisor for limit in a]
    return (0.0, None) if all(side[0] is not None and side[0] >= 0 for side in (a, b)) else UNLIMITED


def wilson(share: float, count: int) -> list[float]:
    """Wilson's 95% interval for a share of `count` seeds."""
    pull = Z95**2 / count
    half_width = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * half_width) / (1 + pull) for sign in (-1, 1))
    return [0.0 if share == 0 else low, 1.0 if share == 1 else high]


def compare_shares(a: Mapping[str, Any], b: Mapping[str, Any], *, divide: bool) -> dict[str, Any]:
    """The difference or the ratio of two results, from their own intervals, as Newcombe did for shares."""
    mean: Any = (a["mean"] / b["mean"] if b["mean"] else None) if divide else a["mean"] - b["mean"]
    if not (a["ci95"] and b["ci95"]) or a["n"] == b["n"] == 2:
        return {"mean": mean, "ci95": None, "reason": "Comparing a share of seeds takes three seeds or more."}
    if not divide:
        down = math.hypot(a["mean"] - a["ci95"][0], b["ci95"][1] - b["mean"])
        up = math.hypot(a["ci95"][1] - a["mean"], b["mean"] - b["ci95"][0])
        return {"mean": mean, "ci95": [mean - down, mean + up]}
    if b["ci95"][0] <= 0 <= b["ci95"][1]:
        return {"mean": mean, "ci95": None, "reason": _UNBOUNDED}
    corners = [above / below for above in a["ci95"] for below in b["ci95"]]
    return {"mean": mean, "ci95": [min(corners), max(corners)]}


def over_seeds(values: Sequence[float | None], reason: str | None = None, limits: Limits = UNLIMITED) -> dict[str, Any]:
    """One value a seed, summarised as `per_seed`, `mean`, `ci95` (Student t) and `n`.

    None, NaN and infinity count as missing, and `reason` says why a value may be. The result has a `reason`
    whenever any part of it is None. Its interval stays within any `limits`, which it records.
    """
    per_seed = _finite_or_none(values)
    present = [value for value in per_seed if value is not None]
    n = len(present)
    result: dict[str, Any] = {
        "per_seed": per_seed,
        "mean": fmean(present) if n else None,
        "ci95": None,
        "n": n,
    }
    reasons = []
    if n < len(per_seed) or not n:
        reasons.append(reason or f"{len(per_seed) - n} of {len(per_seed)} seeds have no value.")
    if n == 1:
        reasons.append("One seed gives no interval.")
    if n > 1:
        result["ci95"] = _interval(result["mean"], variance(present) / n, n - 1)
    if any(limit is not None for limit in limits):
        result = within(result, limits) | {"limits": list(limits)}
    return {**result, "reason": " ".join(reasons)} if reasons else result


def paired_difference(a: Sequence[float], b: Sequence[float]) -> dict[str, Any]:
    """The mean of each seed's `a` less its `b`, as `over_seeds` gives it."""
    result = over_seeds(list(map(operator.sub, a, b)))
    return result | {"ci95": None, "reason": untested} if (untested := _untested(a, b)) else result


def difference(a: Sequence[float | None], b: Sequence[float | None]) -> dict[str, Any]:
    """The mean of `a` minus the mean of `b`, as `mean`, `ci95` (Welch) and `n` (the two arms' seed counts).

    Missing values are treated as in `over_seeds`.
    """
    arms = [[value for value in _finite_or_none(arm) if value is not None] for arm in (a, b)]
    counts = [len(arm) for arm in arms]
    mean = fmean(arms[0]) - fmean(arms[1]) if min(counts) else None
    if (untested := _untested(*arms)) or mean is None:
        return {"mean": mean, "ci95": None, "n": counts, "reason": untested}
    parts = [variance(arm) / len(arm) for arm in arms]
    total = sum(parts)
    if total == 0:
        return {"mean": mean, "ci95": [mean, mean], "n": counts}
    return {"mean": mean, "ci95": _interval(mean, total, _welch_freedom(parts, counts)), "n": counts}


def ratio(a: Sequence[float], b: Sequence[float], *, paired: bool) -> dict[str, Any]:
    """The mean of `a` over the mean of `b`, as `mean` and `ci95` (Fieller), with a `reason` for any None.

    The interval holds every r for which a t-test cannot tell the mean of `a - r * b` from zero.
    """
    if (below := fmean(b)) == 0:
        return {"mean": None, "ci95": None, "reason": "The divisor is zero."}
    mean, counts = fmean(a) / below, [len(a), len(b)]
    if untested := _untested(a, b):
        return {"mean": mean, "ci95": None, "reason": untested}
    # Squared errors of the means, in units of the divisor.
    error_a, error_b = (variance(arm) / len(arm) / below**2 for arm in (a, b))
    shared = covariance(a, b) / len(a) / below**2 if paired else 0.0
    freedom = len(a) - 1 if paired else _welch_freedom([error_a, mean**2 * error_b], counts)
    t_squared = _t95(freedom) ** 2
    if (scale := 1 - t_squared * error_b) <= 0:
        return {"mean": mean, "ci95": None, "reason": _UNBOUNDED}
    shift = t_squared * (mean * error_b - shared) / scale
    spread = t_squared * (error_a - 2 * mean * shared + mean**2 * error_b) / scale
    half_width = math.sqrt(shift**2 + max(spread, 0.0))
    return {"mean": mean, "ci95": [mean + shift - half_width, mean + shift + half_width]}


def _t95(freedom: float) -> float:
    # Imported late, so that the page of one seed need not wait for SciPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def _untested(a: Sequence[float], b: Sequence[float]) -> str | None:
    """Why two sets of values cannot be compared, if they cannot."""
    if min(len(a), len(b)) < 2:
        return "A comparison needs two seeds on each side: train more with --seeds."
    if len(a) == len(b) == 2 and a[0] == a[1] and b[0] == b[1]:
        # If seeds either learn or do not, two succeed while two fail in one comparison of 16.
        return "Two equal values on each side say nothing of the spread. It takes a third seed."
    return None


def _welch_freedom(squared_errors: Sequence[float], counts: Sequence[int]) -> float:
    if not (total := sum(squared_errors)):
        return min(counts) - 1
    return 1 / sum((part / total) ** 2 / (n - 1) for part, n in zip(squared_errors, counts, strict=True))


def _finite_or_none(values: Iterable[float | None]) -> list[float | None]:
    return [float(value) if value is not None and math.isfinite(value) else None for value in values]


def _interval(mean: float, squared_error: float, freedom: float) -> list[float]:
    half_width = _t95(freedom) * math.sqrt(squared_error)
    return [mean - half_width, mean + half_width]
