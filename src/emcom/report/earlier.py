"""Judges the summaries and claims that were written before 0.4 by today's rules, as far as they allow."""

import re
from collections.abc import Mapping
from typing import Any

from emcom.metrics.communication import communication
from emcom.metrics.intervals import BOUNDS, HOLDS, INCONCLUSIVE, decide, wilson, within
from emcom.metrics.limits import limits_of

_BEYOND_LUCK = 0.5
"""Without its error, a gain counts only if it is this share of what there is to gain."""


def current_summary(summary: Mapping[str, Any]) -> Mapping[str, Any]:
    """An earlier summary has no errors or limits, and its `communicates` did not allow for luck."""
    if "verdicts" in (passed := summary.get("communicates") or {}):
        return summary
    reference, controls = summary.get("reference") or {}, summary.get("controls") or {}
    gains = []
    for row, score in enumerate(summary["metrics"]["score"]["per_seed"]):
        levels = {name: control["per_seed"][row] for name, control in controls.items() if control}
        levels["silent"] = reference.get("silent")
        checks = {name: "beats_silent" if name == "silent" else "falls_under_control" for name in levels}
        gains.append(
            {
                name: _gain(score, level, reference.get("oracle"), checks[name] in passed and passed[checks[name]][row])
                for name, level in levels.items()
                if score is not None and level is not None
            }
        )
    is_share = reference.get("oracle") == 1 and (reference.get("chance") or 0) > 0

    def limited(results: Mapping[str, Any]) -> dict[str, Any]:
        found = dict(results)
        for name, result in results.items():
            if result:
                is_score = name in ("score", "holdout_score", "cross_play_score", *controls)
                limits = limits_of("accuracy" if is_share and is_score else name, result["per_seed"])
                found[name] = within(result, limits) | {"limits": limits}
        return found

    communicates = communication(gains, reference.get("silent") is not None)
    return {**summary, "metrics": limited(summary["metrics"]), "controls": limited(controls)} | {
        "communicates": communicates,
        "rejudged": True,
    }


def _gain(score: float, level: float, oracle: float | None, passed: bool) -> dict[str, Any]:
    is_large = oracle is not None and score - level > _BEYOND_LUCK * max(oracle - level, 0)
    return {"gain": score - level, "verdict": HOLDS if passed and is_large else INCONCLUSIVE}


def current_claim(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """An earlier row has no `verdict`, and may have been decided by its mean. Its `test` states its bounds."""
    if "verdict" in row:
        return row
    measured, _, limits = re.sub(r", mean (?=at |above|below)", ", interval ", row["test"]).partition(", interval ")
    bounds = {
        name: float(found[1]) for name in BOUNDS if (found := re.search(rf"{name.replace('_', ' ')} (\S+)", limits))
    }
    value, counts, row = row["measured"], row.get("n", ()), dict(row)
    if value is not None and re.fullmatch(r"\S+:communicates", measured):
        row["ci95"] = wilson(value, counts[0]) if counts[0] > 1 else None
    if not bounds:
        return row | {"verdict": None}
    verdict = decide(row["ci95"] if counts or value is None else [value], **bounds)
    return row | {"verdict": verdict, "holds": verdict == HOLDS, "test": f"{measured}, interval {limits}"}
