"""What a study can measure on an arm or an evaluation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from emcom.metrics import intervals
from emcom.metrics.intervals import UNLIMITED, Limits
from emcom.metrics.limits import limits_of

LANGUAGE, CURVE_MEAN, COMMUNICATES, HOLDOUT = "language", "curve_mean", "communicates", "holdout_score"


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
        if metric == COMMUNICATES and found["ci95"]:
            return found | {"ci95": intervals.wilson(found["mean"], found["n"])}
        return found

    def extremes(self, metric: str, values: list[float]) -> tuple[list[float], list[float]]:
        """The least and the most that each seed's true value may be, where measuring it left some doubt."""
        if metric == COMMUNICATES and (verdicts := self.summary[COMMUNICATES].get("verdicts")):
            return values, [float(verdict != intervals.FAILS) for verdict in verdicts]
        if Quantity("", metric).goal is not None:
            # The score was reached at some update since the curve's point before.
            points = np.unique(self.curves["update"])
            return [float(points[points < value].max(initial=-1) + 1) for value in values], values
        if metric == HOLDOUT and (errors := self.summary.get("standard_errors", {}).get(metric)):
            # All seeds share the luck of which meanings were withheld.
            luck = intervals.Z95 * fmean(errors)
            return [value - luck for value in values], [value + luck for value in values]
        return values, values
