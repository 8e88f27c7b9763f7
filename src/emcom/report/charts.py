"""Charts as HTML figures with inline SVG.

Titles and legends are HTML, so they wrap on a phone. Margins are fixed, because matplotlib's layout engines
would draw each chart twice.
"""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal, cast

import matplotlib
import numpy as np
from jaxtyping import Float
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from emcom.report.page import render
from emcom.report.wording import number, printable

# Okabe and Ito's colours, which stay distinct under colour blindness, without their pale yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430")
INK, GREY, GRID = "#1c2430", "#5b6573", "#e8ebef"
REFERENCE_DASHES = ((1, 2), (4, 2), (9, 2), (6, 2, 1, 2))
WIDTH = 440  # Points. Narrow enough that the text can be read when it shrinks to a phone.
MOST_POINTS = 400  # A line gets about one point per pixel.

_ONE_AT_A_TIME = threading.RLock()  # matplotlib's style is global, and a sweep's runs report from threads.

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "emcom",
    "text.parse_math": False,
    "font.size": 12,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.left": False,
}


@dataclass(frozen=True)
class Line:
    """One curve. Lines that share a label share a legend entry, and an empty label has none."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: str = COLOURS[0]
    style: Literal["solid", "dashed", "faint"] = "solid"


@dataclass(frozen=True)
class Key:
    """One entry of a legend, and the stroke that it stands for."""

    label: str
    colour: str
    width: float
    dashes: tuple[int, ...] = ()
    opacity: float = 1.0

    def stroke(self) -> dict[str, Any]:
        """The same stroke as matplotlib's keywords."""
        style = (0, self.dashes) if self.dashes else "-"
        return {"color": self.colour, "linewidth": self.width, "linestyle": style, "alpha": self.opacity}


@contextmanager
def drawing(height: float = 270, left: float = 58, bottom: float = 44, top: float = 8) -> Iterator[Axes]:
    """Axes in the report's style, whatever a matplotlibrc says. Call `to_figure` inside the block."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with _ONE_AT_A_TIME, matplotlib.rc_context(defaults | STYLE), warnings.catch_warnings():
        # The browser draws the text, and has fonts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH / 72, height / 72), frameon=False)
        box = (left / WIDTH, bottom / height, 1 - (left + 16) / WIDTH, 1 - (bottom + top) / height)
        yield figure.add_axes(box)


def to_figure(axes: Axes, title: str = "", caption: str = "", legend: Sequence[Key] = ()) -> Markup:
    """A finished drawing as an HTML figure."""
    document = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    FigureCanvasSVG(cast(Figure, axes.figure)).print_svg(document, metadata=no_metadata)
    svg = "<svg" + document.getvalue().partition("<svg")[2]
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)  # These would repeat from chart to chart.
    return render("figure.html", svg=Markup(svg), title=title, caption=caption, legend=legend)


def line_chart(
    lines: Sequence[Line],
    *,
    x_label: str,
    y_label: str,
    references: Mapping[str, float | None] | None = None,
    title: str = "",
    caption: str = "",
) -> Markup:
    """Curves over a count, such as updates, with a level line for each reference that is not None."""
    faint_lines = sum(line.style == "faint" for line in lines)
    strokes: dict[str, dict[str, Any]] = {
        "solid": {"width": 2.2},
        "dashed": {"width": 2.2, "dashes": (3, 1)},
        "faint": {"width": 1, "opacity": 0.4 if faint_lines <= 20 else 0.18},
    }
    legend = {}
    with drawing() as axes:
        for line in lines:
            key = legend[line.label] = Key(line.label, line.colour, **strokes[line.style])
            x, y = np.asarray(line.x, float), np.asarray(line.y, float)
            shown = np.linspace(0, len(x) - 1, min(len(x), MOST_POINTS)).round().astype(int)
            marker = "o" if np.isfinite(y).sum() == 1 else ""
            layer = 2 if line.style == "faint" else 3
            axes.plot(x[shown], y[shown], marker=marker, zorder=layer, **key.stroke())
        levels = _reference_keys(references)
        for key, value in levels:
            axes.plot([0, 1], [value, value], transform=axes.get_yaxis_transform(), **key.stroke())
        axes.set(xlabel=_shortened(x_label), ylabel=_shortened(y_label, 38))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        keys = [key for key in legend.values() if key.label] + [key for key, _ in levels]
        return to_figure(axes, title, caption, keys)


def seed_lines(
    curves: Mapping[str, Float[np.ndarray, " rows"]], column: str, label: str = "", colour: str = COLOURS[0]
) -> list[Line]:
    """A faint line for each seed in one column of `RunFolder.curves`, and last their mean.

    A lone seed is its own mean. The list is empty if the column is absent or has no values.
    """
    if column not in curves or not (known := np.isfinite(curves[column])).any():
        return []
    seeds, updates, values = (curves[name][known] for name in ("seed", "update", column))
    steps, step_of_row = np.unique(updates, return_inverse=True)
    means = np.bincount(step_of_row, values) / np.bincount(step_of_row)
    rows_by_seed = [seeds == seed for seed in np.unique(seeds)]
    each = [Line(updates[rows], values[rows], "", colour, "faint") for rows in rows_by_seed]
    return [*(each if len(each) > 1 else []), Line(steps, means, label, colour)]


def dot_chart(
    rows: Mapping[str, Mapping[str, Any]],
    *,
    x_label: str,
    references: Mapping[str, float | None] | None = None,
    colours: Sequence[str] = COLOURS[:1],
    title: str = "",
    caption: str = "A dot is a seed. The diamond is the mean, and the bar is its 95% interval.",
) -> Markup:
    """A row for each result of `over_seeds`: a dot a seed, with the mean and its interval beneath."""
    row_height = 56 if len(rows) <= 5 else 40
    is_tall = len(rows) > 12
    with drawing(height=row_height * len(rows) + 64, left=16, top=20 if is_tall else 8) as axes:
        levels = _reference_keys(references)
        for key, value in levels:
            axes.plot([value, value], [0, 1], transform=axes.get_xaxis_transform(), **key.stroke())
        backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
        across = axes.get_yaxis_transform()
        for row, ((label, result), colour) in enumerate(zip(rows.items(), cycle(colours))):
            values = np.array(result["per_seed"], float)
            # Spread out, so that seeds with equal scores do not hide one another.
            spread = row + 0.54 + np.linspace(-0.17, 0.17, len(values) + 2)[1:-1]
            axes.plot(values, spread, "o", color=colour, alpha=0.6, markersize=6.5, markeredgewidth=0)
            axes.text(0, row + 0.32, _shortened(label), transform=across, bbox=backing)
        # A few seeds give intervals far wider than the scores, which would squash the dots together.
        left, right = axes.get_xlim()
        axes.hlines(range(len(rows)), left, right, color=GRID, linewidth=1.2)
        axes.set(xlim=(left, right), ylim=(len(rows), 0), yticks=[], xlabel=_shortened(x_label))
        heights = np.arange(len(rows)) + 0.82
        ends = np.array([result.get("ci95") or [None, None] for result in rows.values()], float)
        axes.hlines(heights, ends[:, 0], ends[:, 1], color=INK, linewidth=1.4)
        for edge, is_cut, arrow in ((left, ends[:, 0] < left, "<"), (right, ends[:, 1] > right, ">")):
            if is_cut.any():
                axes.plot([edge] * is_cut.sum(), heights[is_cut], arrow, color=INK, markersize=5, clip_on=False)
        means = np.array([result["mean"] for result in rows.values()], float)
        axes.plot(means, heights, "D", color=INK, markersize=4.5)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.tick_params(labeltop=is_tall)
        return to_figure(axes, title, caption, [key for key, _ in levels])


def _reference_keys(references: Mapping[str, float | None] | None) -> list[tuple[Key, float]]:
    return [
        (Key(f"{name} {number(value)}", GREY, 1.2, dashes), value)
        for (name, value), dashes in zip((references or {}).items(), cycle(REFERENCE_DASHES))
        if value is not None
    ]


def _shortened(label: str, most: int = 60) -> str:
    label = printable(label)
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"


def grid_chart(cells: ArrayLike, *, label: str, title: str = "", caption: str = "") -> Markup:
    """A map with a shade for each cell, and none where it has no value."""
    with drawing(height=340, left=8, bottom=8) as axes:
        shades = axes.pcolormesh(np.array(cells, float)[::-1], cmap="YlOrBr", vmin=0, edgecolors=GRID, linewidth=0.5)
        axes.set_aspect("equal")
        axes.set_axis_off()
        bar = axes.figure.colorbar(shades, ax=axes, label=label, fraction=0.2, aspect=25)
        # A colour bar is otherwise a picture, which needs an identifier of its own.
        cast(Any, bar.solids).set_rasterized(False)
        return to_figure(axes, title, caption)
