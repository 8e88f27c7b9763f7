"""Draws the charts in a study's record."""

import re
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from markupsafe import Markup

from emcom.report.charts import COLOURS, dot_chart, drawing, to_figure


def study_chart(chart: Mapping[str, Any]) -> Markup:
    rows, title = chart["rows"], chart["title"]
    if not (chart["x_label"] or chart["over_training"]):
        return dot_chart(rows, x_label=chart["label"], title=title)
    with drawing() as axes:
        if chart["over_training"]:
            for (name, row), colour in zip(rows.items(), cycle(COLOURS)):
                axes.plot(row["updates"], np.array(row["means"], float), color=colour, linewidth=2.2, label=name)
            axes.legend(frameon=False)
        else:
            places, means = list(map(float, rows)), [row["mean"] for row in rows.values()]
            for place, row in zip(places, rows.values(), strict=True):
                axes.plot(
                    [place] * len(row["per_seed"]), np.array(row["per_seed"], float), "o", color=COLOURS[0], alpha=0.4
                )
            axes.plot(places, means, color=COLOURS[0], linewidth=2.2)
        axes.set(xlabel=chart["x_label"] or "updates", ylabel=chart["label"])
        axes.grid(axis="y")
        return to_figure(axes, title, "A line is the mean over seeds." + " A dot is a seed." * bool(chart["x_label"]))


def as_file(chart: Mapping[str, Any]) -> str:
    """The drawing alone, on white, as an SVG file."""
    found = re.search(r'<svg[^>]*viewBox="0 0 440.*</svg>', study_chart(chart), re.DOTALL)
    assert found
    return found[0].replace("<svg", '<svg style="background: white"', 1) + "\n"
