"""A study's claims: their form, and whether measurements bear them out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from emcom.metrics import intervals
from emcom.metrics.intervals import BOUNDS, FAILS, HOLDS, INCONCLUSIVE, UNLIMITED, Limits
from emcom.metrics.limits import limits_of
from emcom.report.wording import listed
from emcom.runs.files import plain
from emcom.settings.sections import Section

LANGUAGE, CURVE_MEAN, COMMUNICATES = "language", "curve_mean", "communicates"


class Quantity(NamedTuple):
    """Something measured on an arm or an evaluation, written `SOURCE:METRIC`."""

    source: str
    metric: str

    @classmethod
    def parse(cls, text: str) -> Self:
        source, _, metric = text.partition(":")
        return cls(source.strip(), metric.strip() or "score")

    def __str__(self) -> str:
        return f"{self.source}:{self.metric}"

    @property
    def goal(self) -> float | None:
        """The score in a metric such as `updates_to(0.9)`."""
        found = re.fullmatch(r"updates_to\((-?\d+(?:\.\d+)?)\)", self.metric)
        return float(found[1]) if found else None

    @property
    def is_reference(self) -> bool:
        return self.metric.startswith(("reference.", "reference_metrics."))


class Claim(Section):
    claim: str = Field(min_length=1)
    published: float | str | None = None
    measure: str
    minus: str | None = None
    over: str | None = None
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    by: Literal["mean", "interval"] = "interval"
    informative: bool = False

    @model_validator(mode="after")
    def _is_testable(self) -> Self:
        if self.minus is not None and self.over is not None:
            raise ValueError("give minus or over, not both")
        if self.informative == bool(self.bounds):
            raise ValueError(f"give either a bound ({', '.join(BOUNDS)}) or informative = true")
        floors, ceilings = (self.at_least, self.above), (self.at_most, self.below)
        if any(low > high for low in floors for high in ceilings if low is not None and high is not None):
            raise ValueError("its lower bound is above its upper bound")
        return self

    @property
    def bounds(self) -> dict[str, float]:
        return {name: bound for name in BOUNDS if (bound := getattr(self, name)) is not None}

    @property
    def quantities(self) -> list[Quantity]:
        return [Quantity.parse(text) for text in (self.measure, self.minus, self.over) if text is not None]

    def gains_if_smaller(self, quantity: Quantity) -> bool:
        helped = {"at_most", "below"} if quantity == self.quantities[0] else {"at_least", "above"}
        return bool(helped & self.bounds.keys())

    @property
    def test(self) -> str:
        """What is computed and what it must satisfy, in words."""
        measured = (" / " if self.minus is None else " - ").join(map(str, self.quantities))
        limits = listed(f"{name.replace('_', ' ')} {bound:.12g}" for name, bound in self.bounds.items())
        return f"{measured}, {self.by} {limits}" if limits else measured


@dataclass(frozen=True)
class Source:
    """The results of an arm, or of an evaluation of that arm's agents."""

    arm: str
    summary: Mapping[str, Any]
    language: list[dict[str, Any] | None]
    curves: Mapping[str, Any] = field(default_factory=dict)

    def per_seed(self) -> dict[str, list[Any]]:
        """Each seed's value of every metric, under the names that claims use."""
        controls = {f"controls.{name}": result for name, result in self.summary["controls"].items()}
        results = {**self.summary["metrics"], **controls, COMMUNICATES: self.summary["communicates"]}
        values = {name: result["per_seed"] for name, result in results.items() if result}
        if self.curves:
            seeds, scores = np.asarray(self.curves["seed"]), np.asarray(self.curves["score"])
            values[CURVE_MEAN] = [float(scores[seeds == seed].mean()) for seed in self.summary["seeds"]]
        analyses: list[dict[str, Any]] = [analysis["metrics"] if analysis else {} for analysis in self.language]
        for name in dict.fromkeys(name for metrics in analyses for name in metrics):
            found = [metrics.get(name) for metrics in analyses]
            if not any(isinstance(value, list) for value in found):
                values[f"{LANGUAGE}.{name}"] = found
        return values

    def updates_to(self, goal: float) -> list[float | None]:
        """When each seed's curve first reaches a score."""
        seeds, updates, scores = (np.asarray(self.curves[name]) for name in ("seed", "update", "score"))
        reached = (updates[(seeds == seed) & (scores >= goal)] for seed in self.summary["seeds"])
        return [float(when.min()) if len(when) else None for when in reached]

    def reference(self, metric: str) -> list[float | None] | None:
        """A reference on each seed's own episodes, or its one value where it was not played on them."""
        group, policy, *measure = metric.split(".", 2)
        if played := (self.summary.get("reference_per_seed") or {}).get(policy):
            return played.get(measure[0] if measure else "score")
        value = (self.summary.get(group) or {}).get(policy)
        value = (value or {}).get(measure[0]) if measure else value
        return None if value is None else [value]

    def is_exact(self, metric: str) -> bool:
        """Whether it is a reference with one value for all seeds."""
        return metric.split(".")[1] not in (self.summary.get("reference_per_seed") or {})

    def limits(self, metric: str) -> Limits:
        """The least and the most that a seed's value can be."""
        if metric == COMMUNICATES:
            return 0.0, 1.0
        if Quantity("", metric).goal is not None:
            return 0.0, None
        group, _, name = metric.rpartition(".")
        if group == LANGUAGE:
            return limits_of(name, self.per_seed().get(metric, ()))
        if metric == CURVE_MEAN or group == "reference":
            group, name = "controls", "mute"
        result = self.summary["controls" if group == "controls" else "metrics"].get(name)
        return (result or {}).get("limits") or UNLIMITED

    def result(self, metric: str, values: list[Any]) -> dict[str, Any]:
        """The mean of a metric's values, with its interval."""
        found = intervals.over_seeds(values, limits=self.limits(metric))
        if metric == COMMUNICATES:
            found.pop("reason", None)
            return found | {"ci95": intervals.wilson(found["mean"], found["n"])}
        return found


class _NoValue(Exception):
    """Says why a quantity could not be measured."""


def judge(claim: Claim, sources: Mapping[str, Source]) -> dict[str, Any]:
    """The claim's row of results. `verdict` and `holds` are None for an informative row, which claims nothing."""
    try:
        found = _measure(claim, sources)
    except _NoValue as gap:
        found = {"mean": None, "ci95": None, "n": [], "reason": str(gap)}
    # Exact references involve no seeds, so their value is their interval.
    by_value = found["mean"] is not None and (claim.by == "mean" or not found["n"])
    verdict = intervals.decide([found["mean"]] if by_value else found["ci95"], **claim.bounds)
    if verdict == FAILS and (late := _never_arriving(claim, sources)):
        verdict, found["reason"] = INCONCLUSIVE, f"Some seeds of {listed(late)} would have needed more than they had."
    row = {
        "claim": claim.claim,
        "published": claim.published,
        "measured": found["mean"],
        "ci95": found["ci95"],
        "verdict": None if claim.informative else verdict,
        "holds": None if claim.informative else verdict == HOLDS,
        "n": found["n"],
        "test": claim.test,
    }
    row |= {"by": "mean"} if claim.by == "mean" else {}
    return row | ({"reason": found["reason"]} if "reason" in found else {})


def _never_arriving(claim: Claim, sources: Mapping[str, Source]) -> list[Quantity]:
    """The quantities that are only known to be at least what was counted."""
    return [
        each
        for each in claim.quantities
        if each.goal is not None and None in sources[each.source].updates_to(each.goal)
    ]


def _measure(claim: Claim, sources: Mapping[str, Source]) -> dict[str, Any]:
    quantities, sides = claim.quantities, [_values(claim, quantity, sources) for quantity in claim.quantities]
    origins = [sources[quantity.source] for quantity in quantities]
    exact = [
        quantity.is_reference and origin.is_exact(quantity.metric)
        for quantity, origin in zip(quantities, origins, strict=True)
    ]
    counts = {
        origin.arm: len(origin.summary["seeds"])
        for origin, is_exact in zip(origins, exact, strict=True)
        if not is_exact
    }
    if len(sides) == 1:
        found = origins[0].result(quantities[0].metric, sides[0])
    else:
        found = _compare(claim, sides, exact, paired=len(counts) < 2)
        limits = [
            (fmean(side),) * 2
            if is_exact or (quantity.is_reference and len(counts) < 2 and side is sides[1])
            else origin.limits(quantity.metric)
            for quantity, origin, side, is_exact in zip(quantities, origins, sides, exact, strict=True)
        ]
        found = intervals.within(
            found, (intervals.ratio_limits if claim.over else intervals.difference_limits)(*limits)
        )
    if not counts and found["mean"] is not None:
        found = {"mean": found["mean"], "ci95": None}
    return found | {"n": list(counts.values())}


def _compare(claim: Claim, sides: list[list[float]], exact: list[bool], *, paired: bool) -> dict[str, Any]:
    first, second = (
        side * max(map(len, sides)) if is_exact else side for side, is_exact in zip(sides, exact, strict=True)
    )
    if claim.over is not None:
        return intervals.ratio(first, second, paired=paired)
    if all(quantity.metric == COMMUNICATES for quantity in claim.quantities):
        return intervals.share_difference(first, second)
    return intervals.paired_difference(first, second) if paired else intervals.difference(first, second)


def _values(claim: Claim, quantity: Quantity, sources: Mapping[str, Source]) -> list[float]:
    if quantity.source not in sources:
        raise _NoValue(f"{quantity.source} failed or has not finished.")
    source = sources[quantity.source]
    seeds, values = source.summary["seeds"], None
    if quantity.is_reference:
        if (values := source.reference(quantity.metric)) is None:
            raise _NoValue(f"{quantity} is not known for this game.")
    elif quantity.goal is None:
        values = plain(source.per_seed().get(quantity.metric, [None] * len(seeds)))
    else:
        # A seed that never gets there would have needed more than it had. That may count only against the claim.
        at_least = None if claim.gains_if_smaller(quantity) else source.summary["updates"]
        values = [at_least if updates is None else updates for updates in source.updates_to(quantity.goal)]
    if lacking := [seed for seed, value in zip(seeds, values, strict=False) if value is None]:
        raise _NoValue(f"{quantity} has no value for seed{'s' * (len(lacking) > 1)} {listed(lacking)}.")
    return [float(value) for value in values if value is not None]
