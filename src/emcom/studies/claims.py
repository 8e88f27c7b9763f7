"""A study's claims: their form, and whether measurements bear them out."""

from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from emcom.metrics import intervals
from emcom.metrics.intervals import BOUNDS, FAILS, HOLDS, INCONCLUSIVE, Limits
from emcom.report.wording import listed
from emcom.runs.files import plain
from emcom.settings.sections import Section
from emcom.studies.sources import COMMUNICATES, HOLDOUT, Quantity, Source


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


class _NoValue(Exception):
    """Says why a quantity could not be measured."""


class _Side(NamedTuple):
    """A quantity of a claim, with its value for each seed."""

    quantity: Quantity
    source: Source
    values: list[float]

    @property
    def is_exact(self) -> bool:
        return self.quantity.is_reference and self.source.is_exact(self.quantity.metric)

    @property
    def result(self) -> dict[str, Any]:
        if self.is_exact:
            return {"mean": self.values[0], "ci95": self.values * 2, "n": 0}
        return self.source.result(self.quantity.metric, self.values)

    def extremes(self) -> list[Self]:
        return [self._replace(values=values) for values in self.source.extremes(self.quantity.metric, self.values)]


def judge(claim: Claim, sources: Mapping[str, Source]) -> dict[str, Any]:
    """The claim's row of results. `verdict` and `holds` are None for an informative row, which claims nothing."""
    try:
        found = _measure(claim, sources)
    except _NoValue as gap:
        found = {"mean": None, "ci95": None, "n": [], "reason": str(gap)}
    # Exact references involve no seeds, so their value is their interval.
    by_value = found["mean"] is not None and (claim.by == "mean" or not found["n"])
    verdict = intervals.decide([found["mean"]] if by_value else found["ci95"], **claim.bounds)
    if found["mean"] is not None and (late := _never_arriving(claim, sources)):
        found["reason"] = f"Some seeds of {listed(late)} never got there, and count all their updates."
        verdict = INCONCLUSIVE if verdict == FAILS else verdict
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
    values = [_values(claim, quantity, sources) for quantity in claim.quantities]
    sides = [_Side(each, sources[each.source], found) for each, found in zip(claim.quantities, values, strict=True)]
    counts = {side.source.arm: len(side.values) for side in sides if not side.is_exact}
    found = _combine(claim, sides, paired=len(counts) < 2)
    if not counts and found["mean"] is not None:
        return {"mean": found["mean"], "ci95": None, "n": []}
    # Two held-out scores share the luck of their split.
    if found["ci95"] and [side.quantity.metric for side in sides] != [HOLDOUT] * 2:
        ends = [
            _combine(claim, corner, paired=len(counts) < 2) for corner in product(*(side.extremes() for side in sides))
        ]
        found |= _widest([found, *ends])
    return found | {"n": list(counts.values())}


def _widest(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """An interval that covers all of theirs."""
    if lacking := next((result for result in results if not result["ci95"]), None):
        return {"ci95": None, "reason": lacking["reason"]}
    return {"ci95": [min(result["ci95"][0] for result in results), max(result["ci95"][1] for result in results)]}


def _combine(claim: Claim, sides: Sequence[_Side], *, paired: bool) -> dict[str, Any]:
    if len(sides) == 1:
        return sides[0].result
    if any(side.quantity.metric == COMMUNICATES for side in sides):
        return intervals.compare_shares(sides[0].result, sides[1].result, divide=claim.over is not None)
    seeds = max(len(side.values) for side in sides)
    first, second = (side.values * seeds if side.is_exact else side.values for side in sides)
    limits = _limits(sides[0], is_yardstick=False), _limits(sides[1], is_yardstick=paired)
    if claim.over is not None:
        return intervals.within(intervals.ratio(first, second, paired=paired), intervals.ratio_limits(*limits))
    found = intervals.paired_difference(first, second) if paired else intervals.difference(first, second)
    return intervals.within(found, intervals.difference_limits(*limits))


def _limits(side: _Side, *, is_yardstick: bool) -> Limits:
    """A reference on the agents' own episodes is fixed by them, so a share of the oracle cannot pass 1."""
    if side.is_exact or (is_yardstick and side.quantity.is_reference):
        return [fmean(side.values)] * 2
    return side.source.limits(side.quantity.metric)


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
