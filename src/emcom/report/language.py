"""The language section of a report, and the page of `emcom analyze --out`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from emcom.errors import EmcomError
from emcom.metrics import readings
from emcom.metrics.analysis import Analysis
from emcom.metrics.evolution import EntropyEvolution
from emcom.plurals import counted
from emcom.report.charts import COLOURS, Line, line_chart
from emcom.report.language_curves import Curves, training_charts
from emcom.report.page import check_replaceable, render, write_page
from emcom.runs.files import write_json

PAGE, RECORD = "analysis.html", "analysis.json"
# How each file can be known as an earlier report, which alone may be replaced.
_OWN_MARKS = {PAGE: b'<section id="language"', RECORD: b'"frequency_by_rank"'}
_TILES = ("lexicon_size", "symbols_in_use", "mean_length", "entropy_removed", "topsim", "posdis")
_MOST_DETAILED = 32


def language_section(analyses: Mapping[str, Analysis], curves: Curves | None = None) -> Markup:
    """The section for some analyses, keyed by labels such as "seed 0". `curves` is a run's `curves.csv`."""
    if not analyses:
        return Markup()
    analyses = readings.labelled(analyses)
    means, several = readings.mean_metrics(analyses.values()), len(analyses) > 1
    shown = readings.shown_metrics(means)
    columns = [*shown, *(f"{name}_p" for name in shown if any(name in one.tests for one in analyses.values()))]
    charts = [_evolution_chart(kind, each) for kind, each in readings.curves_by_label(analyses).items()]
    return render(
        "language.html",
        several=several,
        tiles=[(readings.title(name), means[name], "mean" if several else "") for name in _TILES if name in shown],
        charts=[*charts, *training_charts(curves or {}, list(analyses.values())), *_zipf_chart(analyses)],
        metrics=readings.metric_rows(list(analyses.values())),
        each_header=["", "rows", *map(readings.title, columns)],
        each_rows=[(label, one.rows, *map(one.metrics.get, columns)) for label, one in analyses.items()],
        notes=readings.all_notes(analyses),
        undefined=readings.undefined_sentences(readings.undefined_everywhere(analyses.values())),
        details=[_details(label, one) for label, one in list(analyses.items())[:_MOST_DETAILED]],
        left_out=max(len(analyses) - _MOST_DETAILED, 0),
        untested=readings.UNTESTED_READINGS,
    )


def check_report_folder(out_dir: str | Path) -> Path:
    """Refuse a folder where the report would replace anything but an earlier report."""
    folder = Path(out_dir).expanduser()
    if folder.exists() and not folder.is_dir():
        raise EmcomError(f"{folder} is a file. Give --out a folder.")
    for name, mark in _OWN_MARKS.items():
        check_replaceable(folder / name, mark)
    return folder


def write_corpus_report(analyses: Mapping[str, Analysis], out_dir: str | Path, title: str = "Corpus") -> Path:
    """Write `analysis.html` and `analysis.json` into a folder, and return the page's path."""
    folder = check_report_folder(out_dir)
    write_json(folder / RECORD, readings.combined_record(analyses))
    subtitle = counted(sum(analysis.rows for analysis in analyses.values()), "message")
    return write_page(folder / PAGE, title=title, subtitle=subtitle, body=language_section(analyses))


def _details(label: str, analysis: Analysis) -> dict[str, Any]:
    return {
        "label": label,
        "analysis": analysis,
        "dictionary": [
            (sentence, entries and readings.dictionary_table(entries, verb))
            for sentence, entries, verb in readings.dictionary_parts(analysis)
        ],
        "grid_rows": analysis.grid and sum(cell["count"] for cells in analysis.grid["cells"] for cell in cells),
    }


def _evolution_chart(kind: str, curves: Mapping[str, EntropyEvolution]) -> Markup:
    mean, several = readings.mean_curve(curves.values()), len(curves) > 1
    lines = [Line(range(len(one.entropies)), one.entropies, style="faint") for one in curves.values() if several]
    steps = range(len(mean.entropies))
    lines.append(Line(steps, mean.entropies, "mean entropy" if several else "entropy"))
    if mean.log_loss is not None:
        lines.append(Line(steps, mean.log_loss, "log loss", COLOURS[1], "dashed"))
    lines.append(Line(steps[1:], mean.drops, f"drop at that {mean.unit}", COLOURS[2], "dashed"))
    return line_chart(
        lines,
        x_label=f"{mean.unit}s heard",
        y_label="bits",
        references={"certainty": 0},
        title=f"Entropy evolution: {kind[:1].lower()}{kind[1:]}",
        caption=readings.evolution_reading(list(curves.values())),
    )


def _zipf_chart(analyses: Mapping[str, Analysis]) -> list[Markup]:
    """Drawn only where the frequencies are uneven enough to have a shape."""
    series = [np.array(one.frequency_by_rank) for one in analyses.values() if len(one.frequency_by_rank) > 4]
    if not any(points[0, 1] >= 10 * points[-1, 1] for points in series):
        return []
    lines = [Line(points[:, 0], points[:, 1], style="faint" if len(series) > 3 else "solid") for points in series]
    title, caption = "Message frequencies", "Both axes are logarithmic, so Zipf's law is a straight line of slope -1."
    return [line_chart(lines, x_label="rank of the message", y_label="uses", title=title, caption=caption, log=True)]
