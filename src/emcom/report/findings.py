"""A run's findings and its cross-play, ready for the page."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from markupsafe import Markup

from emcom.report.charts import COLOURS, Line, line_chart


def sections(findings: Sequence[Mapping[str, Any]]) -> dict[str, dict[int, list[dict[str, Any]]]]:
    """By title and then by seed."""
    grouped: dict[str, dict[int, list[dict[str, Any]]]] = {}
    for finding in findings:
        if finding and "section" in finding:
            chart = _chart(finding) if "lines" in finding else None
            grouped.setdefault(finding["section"], {}).setdefault(finding["seed"], []).append(
                {**finding, "chart": chart}
            )
    return grouped


def _chart(finding: Mapping[str, Any]) -> Markup:
    each = zip(finding["lines"].items(), cycle(COLOURS))
    lines = [Line(range(len(values)), values, label, colour) for (label, values), colour in each]
    return line_chart(lines, x_label=finding["axes"][0], y_label=finding["axes"][1], caption=finding["text"])
