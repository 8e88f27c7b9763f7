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
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from emcom.report.page import render
from emcom.report.wording import listed, number, printable

# Okabe and Ito's colours, which stay distinct under colour blindness, without their pale yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430")
INK, GREY, GRID = "#1c2430", "#5b6573", "#e8ebef"
REFERENCE_DASHES = ((1, 2), (4, 2), (9, 2), (6, 2, 1, 2))
WIDTH = 440  # Points. Narrow enough that the text can be read when it shrinks to a phone.
MOST_POINTS = 400  # A line gets about one point per pixel.
MOST_MARKED = 8  # So few points are marked, or the line between them would pass for measurements.

_ONE_AT_A_TIME = threading.RLock()  # matplotlib's style is global, and a sweep's runs report from threads.

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "emcom",
    "text.parse_math": False,
    "font.size": 13,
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
    style: Literal["solid", "dashed", "faint", "dots"] = "solid"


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
def drawing(height: float = 280, left: float = 58, bottom: float = 46, top: float = 8) -> Iterator[Axes]:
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
    log: bool = False,
    legend_inside: bool = False,
) -> Markup:
    """Curves, with a level line for each reference that is not None. With `log`, both axes are logarithmic."""
    faint_lines = sum(line.style == "faint" for line in lines)
    strokes: dict[str, dict[str, Any]] = {
        "solid": {"width": 2.2},
        "dashed": {"width": 2.2, "dashes": (3, 1)},
        "faint": {"width": 1, "opacity": 0.4 if faint_lines <= 20 else 0.18},
        "dots": {"width": 0, "opacity": 0.4},
    }
    legend, over_counts = {}, True
    with drawing(top=28 if y_label else 8) as axes:
        for line in lines:
            key = legend[line.label] = Key(line.label, line.colour, **strokes[line.style])
            x, y = np.asarray(line.x, float), np.asarray(line.y, float)
            over_counts &= bool((x == x.round()).all())
            shown = np.linspace(0, len(x) - 1, len(x) if log else min(len(x), MOST_POINTS)).round().astype(int)
            is_marked = line.style == "dots" or np.isfinite(y).sum() <= (MOST_MARKED if line.style == "solid" else 1)
            marks: dict[str, Any] = {"marker": "o", "markersize": 6, "markeredgewidth": 0} if is_marked else {}
            layer = 2 if line.style in ("faint", "dots") else 3
            axes.plot(x[shown], y[shown], label=line.label, zorder=layer, **marks, **key.stroke())
        levels = _reference_keys(references)
        for key, value in levels:
            axes.plot([0, 1], [value, value], transform=axes.get_yaxis_transform(), **key.stroke())
        axes.set_xlabel(_shortened(x_label))
        # Above the axis, where there is room for a long name and wide ticks cannot push it off the edge.
        axes.figure.text(0.005, 0.99, _shortened(y_label), color=GREY, verticalalignment="top")
        if log:
            _log_ticks(axes)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=over_counts, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if over_counts else "{x:g}")
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        keys = [key for key in legend.values() if key.label]
        if legend_inside and keys:
            axes.legend(frameon=False)
        return to_figure(axes, title, caption, keys + [key for key, _ in levels])


def _log_ticks(axes: Axes) -> None:
    axes.loglog()
    axes.minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_data_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high >= 100 * low else (1, 2, 5)))
        axis.set_major_formatter(EngFormatter(sep=""))


def coloured(curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> list[Line]:
    """A line for each label's x and y, in a colour of its own."""
    return [Line(x, y, label, colour) for (label, (x, y)), colour in zip(curves.items(), cycle(COLOURS))]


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


def mean_lines(curves: Mapping[str, Float[np.ndarray, " rows"]], labels: Mapping[str, str]) -> list[Line]:
    """The mean over seeds of each labelled column that has values."""
    means = [mean for column, label in labels.items() for mean in seed_lines(curves, column, label)[-1:]]
    return coloured({mean.label: (mean.x, mean.y) for mean in means})


def dot_chart(
    rows: Mapping[str, Mapping[str, Any]],
    *,
    x_label: str,
    references: Mapping[str, float | None] | None = None,
    colours: Sequence[str] = COLOURS[:1],
    title: str = "",
    caption: str = "",
) -> Markup:
    """A row for each result of `over_seeds`: a dot a seed, with the mean and its interval beneath."""
    several = any(len(result["per_seed"]) > 1 for result in rows.values())
    row_height = 56 if several and len(rows) <= 12 else 44
    is_tall = len(rows) > 12
    with drawing(height=row_height * len(rows) + 64, left=16, top=20 if is_tall else 8) as axes:
        levels = _reference_keys(references)
        for key, value in levels:
            axes.plot([value, value], [0, 1], transform=axes.get_xaxis_transform(), **key.stroke())
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        across = axes.get_yaxis_transform()
        for row, ((label, result), colour) in enumerate(zip(rows.items(), cycle(colours))):
            values = np.array(result["per_seed"], float)
            # Spread out, so that seeds with equal scores do not hide one another.
            spread = row + (0.56 if several else 0.7) + np.linspace(-0.17, 0.17, len(values) + 2)[1:-1]
            axes.plot(values, spread, "o", color=colour, alpha=0.6, markersize=6.5, markeredgewidth=0, zorder=4)
            axes.text(0, row + 0.34, _shortened(label), transform=across, bbox=backing)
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
        if several:
            means = np.array([result["mean"] for result in rows.values()], float)
            axes.plot(means, heights, "D", color=INK, markersize=4.5)
            caption = f"A dot is a seed. The diamond is the mean, and the bar is its 95% interval. {caption}".strip()
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.tick_params(labeltop=is_tall)
        return to_figure(axes, title, caption, [key for key, _ in levels])


def _reference_keys(references: Mapping[str, float | None] | None) -> list[tuple[Key, float]]:
    """References of one value share a key, since one line would hide the other."""
    levels: dict[float, list[tuple[str, tuple[int, ...]]]] = {}
    for (name, value), dashes in zip((references or {}).items(), cycle(REFERENCE_DASHES)):
        if value is not None:
            levels.setdefault(value, []).append((name, dashes))
    return [
        (Key(f"{listed(name for name, _ in same)} {number(value)}", GREY, 1.2, same[-1][1]), value)
        for value, same in levels.items()
    ]


def _shortened(label: str, most: int = 56) -> str:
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
