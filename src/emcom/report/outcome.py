"""A run's `run.json` and `summary.json`, as the verdict, the pages and the terminal all read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emcom.metrics.intervals import FAILS, HOLDS, INCONCLUSIVE
from emcom.report.earlier import current_summary
from emcom.report.wording import MISSING, flat_settings, interval, metric_name, number

Result = Mapping[str, Any]  # What `over_seeds` returns.


@dataclass(frozen=True)
class Table:
    """Cells that are text or numbers, ready for a page or a terminal."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    footer: Sequence[Sequence[Any]] = ()


class Outcome:
    """One run's description and results."""

    def __init__(self, info: Mapping[str, Any], summary: Mapping[str, Any]) -> None:
        self.info, self.summary = info, current_summary(summary)

    @property
    def seeds(self) -> list[int]:
        return self.summary["seeds"]

    @property
    def settings(self) -> dict[str, str]:
        return flat_settings(self.info["settings"])

    @property
    def about(self) -> Mapping[str, Any]:
        return self.info.get("about") or {}

    @property
    def score_name(self) -> str:
        """What the score measures, such as `accuracy`."""
        return self.about.get("score") or "score"

    @property
    def has_channel(self) -> bool:
        return self.settings.get("channel.signal") != "none"

    @property
    def planned_updates(self) -> int:
        return self.info["settings"].get("train", {}).get("updates") or self.summary["updates"]

    @property
    def score(self) -> Result:
        return self.summary["metrics"]["score"]

    @property
    def holdout(self) -> Result | None:
        return _measured(self.summary["metrics"]).get("holdout_score")

    @property
    def controls(self) -> dict[str, Result]:
        """The controls that could be measured, and that had something to act on."""
        return {
            key: result
            for key, result in _measured(self.summary.get("controls") or {}).items()
            if self.has_channel or result["per_seed"] != self.score["per_seed"]
        }

    @property
    def deciding_control(self) -> str:
        """The control that a communicating seed must beat."""
        return "shuffle" if "shuffle" in self.controls else "mute"

    @property
    def scores(self) -> dict[str, Result]:
        """The score, the held-out score and the controls, under the names that readers see."""
        holdout = {"holdout_score": self.holdout} if self.holdout else {}
        results = {"score": self.score, **holdout, **self.controls}
        return {metric_name(key): result for key, result in results.items()}

    def reference(self, key: str) -> float | None:
        """The score of `chance`, the best `silent` policy or the `oracle`, where it is known."""
        return (self.summary.get("reference") or {}).get(key)

    def reference_name(self, key: str) -> str:
        return (self.summary.get("reference_names") or {}).get(key) or metric_name(key)

    @property
    def references(self) -> dict[str, float | None]:
        """The same three, under the names that readers see."""
        return {self.reference_name(key): self.reference(key) for key in ("chance", "silent", "oracle")}

    def verdicts(self, over: str | None = None) -> dict[int, str]:
        """For each seed, whether it communicates, or else whether it gains `over` a control or `silent`."""
        found = self.summary["communicates"]
        if over is None:
            return dict(zip(self.seeds, found["verdicts"], strict=True))
        seeds = zip(self.seeds, found["gains"], strict=True)
        return {seed: gains[over]["verdict"] for seed, gains in seeds if over in gains}

    def seeds_where(self, verdict: str, over: str | None = None) -> list[int]:
        return [seed for seed, found in self.verdicts(over).items() if found == verdict]

    def passing(self) -> list[int]:
        """The seeds that communicate."""
        return self.seeds_where(HOLDS)

    @property
    def can_signal(self) -> bool:
        """Whether there is anything to communicate through: a channel, or a gaze that a control hides."""
        return self.has_channel or bool(self.controls)

    @property
    def diverged(self) -> dict[int, int]:
        """The update at which each lost seed was noticed."""
        updates = zip(self.seeds, self.summary.get("diverged") or [], strict=False)
        return {seed: update for seed, update in updates if update is not None}

    def seed_table(self, results: Mapping[str, Result]) -> Table:
        """A row a seed and a column a result, closed by each column's mean, interval and n."""
        columns = list(results.values())
        per_seed = zip(self.seeds, *(column["per_seed"] for column in columns), strict=True)
        ends = [column["ci95"] or [None, None] for column in columns]
        footer: list[list[Any]] = [["mean", *(column["mean"] for column in columns)]]
        if any(column["ci95"] for column in columns):
            footer += [["95% from", *(low for low, _ in ends)], ["95% to", *(high for _, high in ends)]]
        footer.append(["n", *(column["n"] for column in columns)])
        return Table(["seed", *results], [[str(seed), *values] for seed, *values in per_seed], footer)

    def score_table(self) -> Table:
        """The `seed_table` of the `scores`, with whether each seed communicates."""
        table = self.seed_table(self.scores)
        if not self.can_signal:
            return table
        diverged, answers = self.diverged, {HOLDS: "yes", FAILS: "no", INCONCLUSIVE: INCONCLUSIVE}
        rows = [
            [*row, "diverged" if seed in diverged else answers[verdict]]
            for row, (seed, verdict) in zip(table.rows, self.verdicts().items(), strict=True)
        ]
        means, *rest = table.footer
        footer = [[*means, self.share], *([*row, ""] for row in rest)]
        return Table([*table.header, "communicates"], rows, footer)

    @property
    def share(self) -> str:
        """How many seeds communicate: `2 of 3`."""
        return f"{len(self.passing())} of {len(self.seeds)}" if self.can_signal else MISSING


def estimate(result: Result) -> str:
    """A mean with its interval, n and method."""
    if not result["ci95"]:
        return f"{number(result['mean'])} (n = {result['n']}, so no interval)"
    return f"{number(result['mean'])} (95% Student t interval {interval(result['ci95'])}, n = {result['n']})"


def _measured(results: Mapping[str, Result | None]) -> dict[str, Result]:
    return {key: result for key, result in results.items() if result and result["mean"] is not None}
