"""Means over seeds, with 95% intervals that are fit for small samples."""

import math
from collections.abc import Iterable, Sequence
from statistics import covariance, fmean, variance
from typing import Any

from scipy.special import stdtrit

METHOD = "95% Student t over seeds"


def over_seeds(values: Sequence[float | None], reason: str | None = None) -> dict[str, Any]:
    """One value a seed, summarised as `per_seed`, `mean`, `ci95` (Student t) and `n`.

    None, NaN and infinity count as missing, and `reason` says why a value may be. The result has a `reason`
    whenever any part of it is None.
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
    return {**result, "reason": " ".join(reasons)} if reasons else result


def difference(a: Sequence[float | None], b: Sequence[float | None]) -> dict[str, Any]:
    """The mean of `a` minus the mean of `b`, as `mean`, `ci95` (Welch) and `n` (the two arms' seed counts).

    Missing values are treated as in `over_seeds`.
    """
    arms = [[value for value in _finite_or_none(arm) if value is not None] for arm in (a, b)]
    counts = [len(arm) for arm in arms]
    mean = fmean(arms[0]) - fmean(arms[1]) if min(counts) else None
    if mean is None or min(counts) < 2:
        reason = "An interval needs two seeds with a value in each arm."
        return {"mean": mean, "ci95": None, "n": counts, "reason": reason}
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
    if min(counts) < 2:
        return {"mean": mean, "ci95": None, "reason": "One seed gives no interval."}
    # Squared errors of the means, in units of the divisor.
    error_a, error_b = (variance(arm) / len(arm) / below**2 for arm in (a, b))
    shared = covariance(a, b) / len(a) / below**2 if paired else 0.0
    freedom = len(a) - 1 if paired else _welch_freedom([error_a, mean**2 * error_b], counts)
    t_squared = float(stdtrit(freedom, 0.975)) ** 2
    if (scale := 1 - t_squared * error_b) <= 0:
        reason = "The divisor cannot be told from zero, so the ratio has no bounded interval."
        return {"mean": mean, "ci95": None, "reason": reason}
    shift = t_squared * (mean * error_b - shared) / scale
    spread = t_squared * (error_a - 2 * mean * shared + mean**2 * error_b) / scale
    half_width = math.sqrt(shift**2 + max(spread, 0.0))
    return {"mean": mean, "ci95": [mean + shift - half_width, mean + shift + half_width]}


def _welch_freedom(squared_errors: Sequence[float], counts: Sequence[int]) -> float:
    if not (total := sum(squared_errors)):
        return min(counts) - 1
    return 1 / sum((part / total) ** 2 / (n - 1) for part, n in zip(squared_errors, counts, strict=True))


def _finite_or_none(values: Iterable[float | None]) -> list[float | None]:
    return [float(value) if value is not None and math.isfinite(value) else None for value in values]


def _interval(mean: float, squared_error: float, freedom: float) -> list[float]:
    half_width = float(stdtrit(freedom, 0.975)) * math.sqrt(squared_error)
    return [mean - half_width, mean + half_width]
