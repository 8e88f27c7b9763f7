"""A run's findings, ready for the page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from emcom.report.charts import MOST_POINTS, coloured, line_chart
from emcom.report.wording import metric_name

STRETCHES = 50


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
    curves, caption = {}, finding["text"]
    for label, values in finding["lines"].items():
        points = np.array([range(len(values)), values], float)
        if len(values) > MOST_POINTS:
            # A sample of so many values would be a scribble.
            points = np.transpose([stretch.mean(1) for stretch in np.array_split(points, STRETCHES, axis=1)])
            caption = f"{finding['text']} The line joins the means of {STRETCHES} equal stretches."
        curves[metric_name(label)] = points[0], points[1]
    return line_chart(coloured(curves), x_label=finding["axes"][0], y_label=finding["axes"][1], caption=caption)
