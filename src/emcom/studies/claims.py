"""A study's claims: their form, and whether measurements bear them out."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from emcom.metrics.intervals import difference, over_seeds, ratio
from emcom.report.wording import listed
from emcom.runs.files import plain
from emcom.settings.sections import Section

LANGUAGE, CURVE_MEAN = "language", "curve_mean"
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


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
    def is_constant(self) -> bool:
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
    by: Literal["mean", "interval"] = "mean"
    informative: bool = False

    @model_validator(mode="after")
    def _is_testable(self) -> Self:
        if self.minus is not None and self.over is not None:
            raise ValueError("give minus or over, not both")
        if self.informative == bool(self.bounds):
            raise ValueError(f"give either a bound ({', '.join(_BOUNDS)}) or informative = true")
        floors, ceilings = (self.at_least, self.above), (self.at_most, self.below)
        if any(low > high for low in floors for high in ceilings if low is not None and high is not None):
            raise ValueError("its lower bound is above its upper bound")
        if self.by == "interval" and all(quantity.is_constant for quantity in self.quantities):
            raise ValueError('references have no interval, so remove by = "interval"')
        return self

    @property
    def bounds(self) -> dict[str, float]:
        return {name: bound for name in _BOUNDS if (bound := getattr(self, name)) is not None}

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
        results = {**self.summary["metrics"], **controls, "communicates": self.summary["communicates"]}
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

    def constant(self, metric: str) -> float | None:
        value: Any = self.summary
        for part in metric.split("."):
            value = (value or {}).get(part)
        return value


class _NoValue(Exception):
    """Says why a quantity could not be measured."""


def judge(claim: Claim, sources: Mapping[str, Source]) -> dict[str, Any]:
    """The claim's row of results. `holds` is None only for an informative row, which claims nothing."""
    try:
        found = _measure(claim, sources)
    except _NoValue as gap:
        found = {"mean": None, "ci95": None, "n": [], "reason": str(gap)}
    tested = found["ci95"] if claim.by == "interval" else [found["mean"]]
    holds = bool(tested) and all(
        value is not None and _BOUNDS[name](value, bound) for value in tested for name, bound in claim.bounds.items()
    )
    row = {
        "claim": claim.claim,
        "published": claim.published,
        "measured": found["mean"],
        "ci95": found["ci95"],
        "holds": None if claim.informative else holds,
        "n": found["n"],
        "test": claim.test,
    }
    return row | ({"reason": found["reason"]} if "reason" in found else {})


def _measure(claim: Claim, sources: Mapping[str, Source]) -> dict[str, Any]:
    sides = [_values(claim, quantity, sources) for quantity in claim.quantities]
    seeded = [sources[quantity.source] for quantity in claim.quantities if not quantity.is_constant]
    counts = {source.arm: len(source.summary["seeds"]) for source in seeded}
    paired = len(counts) < 2
    if paired:
        # A reference is the same for every seed.
        sides = [side * max(map(len, sides)) if len(side) == 1 else side for side in sides]
    if claim.over is not None:
        found = ratio(sides[0], sides[1], paired=paired)
    elif claim.minus is None:
        found = over_seeds(sides[0])
    else:
        found = over_seeds(list(map(operator.sub, *sides))) if paired else difference(*sides)
    if not seeded and found["mean"] is not None:
        found = {"mean": found["mean"], "ci95": None}
    return found | {"n": list(counts.values())}


def _values(claim: Claim, quantity: Quantity, sources: Mapping[str, Source]) -> list[float]:
    if quantity.source not in sources:
        raise _NoValue(f"{quantity.source} failed or has not finished.")
    source = sources[quantity.source]
    if quantity.is_constant:
        if (value := source.constant(quantity.metric)) is None:
            raise _NoValue(f"{quantity} is not known for this game.")
        return [value]
    seeds = source.summary["seeds"]
    if quantity.goal is None:
        values = plain(source.per_seed().get(quantity.metric, [None] * len(seeds)))
    else:
        # A seed that never gets there would have needed more than it had. That may count only against the claim.
        at_least = None if claim.gains_if_smaller(quantity) else source.summary["updates"]
        values = [at_least if updates is None else updates for updates in source.updates_to(quantity.goal)]
    if lacking := [seed for seed, value in zip(seeds, values, strict=True) if value is None]:
        raise _NoValue(f"{quantity} has no value for seed{'s' * (len(lacking) > 1)} {listed(lacking)}.")
    return [float(value) for value in values]
