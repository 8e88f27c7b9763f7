"""Draws the charts in a study's record."""

import re
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from emcom.report.charts import WIDTH, Line, coloured, dot_chart, line_chart


def study_chart(chart: Mapping[str, Any], legend_inside: bool = False) -> Markup:
    rows, title, caption = chart["rows"], chart["title"], "A line is the mean over seeds."
    if chart["over_training"]:
        lines = coloured({name: (row["updates"], row["means"]) for name, row in rows.items()})
    elif chart["x_label"]:
        places = sorted(rows, key=float)
        lines = [Line([float(x)] * len(rows[x]["per_seed"]), rows[x]["per_seed"], style="dots") for x in places]
        lines.append(Line(list(map(float, places)), [rows[x]["mean"] for x in places]))
        caption += " A pale dot is a seed."
    else:
        return dot_chart(rows, x_label=chart["label"], title=title)
    x_label, y_label = chart["x_label"] or "updates", chart["label"]
    return line_chart(
        lines, x_label=x_label, y_label=y_label, title=title, caption=caption, legend_inside=legend_inside
    )


def as_file(chart: Mapping[str, Any]) -> str:
    """The drawing alone, on white, as an SVG file."""
    found = re.search(rf'<svg[^>]*viewBox="0 0 {WIDTH}.*?</svg>', study_chart(chart, legend_inside=True), re.DOTALL)
    assert found
    return found[0].replace("<svg", '<svg style="background: white"', 1) + "\n"
