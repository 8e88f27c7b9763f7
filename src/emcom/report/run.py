"""The report of one run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from markupsafe import Markup

from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.report.charts import COLOURS, dot_chart, grid_chart, line_chart, mean_lines, seed_lines
from emcom.report.findings import sections
from emcom.report.outcome import Outcome, Result
from emcom.report.page import page_path, write_page
from emcom.report.verdict import verdict
from emcom.report.wording import interval, metric_name, number
from emcom.runs.files import plain
from emcom.runs.folder import RunFolder

Curves = Mapping[str, Float[np.ndarray, " rows"]]

SCORE_COLOURS = {"score": COLOURS[0], metric_name("holdout_score"): COLOURS[2]}
CONTROL_COLOUR = COLOURS[1]


def write_report(folders: Sequence[RunFolder], out: Path | None = None) -> Path:
    """Write the page of one run, or of several side by side, and return its path.

    `out` is a file, or a folder to write in. By default one run's page is its own `report.html`,
    and a comparison is `comparison.html` in the working folder.
    """
    runs = {folder.path.resolve(): folder for folder in folders}
    if not runs:
        raise EmcomError("There is nothing to report on. Give at least one run folder.")
    if len(runs) == 1:
        own = folders[0].report_path
        return _write_run(folders[0], own if out is None else page_path(out, own.name))
    out = page_path(Path() if out is None else out, "comparison.html")
    # One run's page need not wait for this import.
    from emcom.report.comparison import write_comparison

    shared = Path(os.path.commonpath([path.parent for path in runs]))
    return write_comparison({path.relative_to(shared).as_posix(): run for path, run in runs.items()}, out)


def _write_run(folder: RunFolder, out: Path) -> Path:
    run, curves, findings = Outcome(folder.info, folder.summary), folder.curves, folder.findings
    return write_page(
        out,
        "run.html",
        title=run.info["recipe"],
        subtitle=run.about.get("game"),
        run=run,
        verdict=verdict(run.info, run.summary),
        tiles=_tiles(run),
        curve_charts=_curve_charts(run, curves),
        score_chart=_score_chart(run),
        others=_other_measurements(run),
        language=_language(folder, curves),
        replays=plain([replay for replay in folder.replays if replay and replay.get("frames")]),
        protocols=[finding for finding in findings if finding and "tree" in finding],
        talk_maps=[
            grid_chart(finding["cells"], label=finding["measure"], title=f"Seed {finding['seed']}")
            for finding in findings
            if finding and "cells" in finding
        ],
        sections=sections(findings),
        measure_charts=_measure_charts(run, curves),
        record=_record(run),
    )


def _other_measurements(run: Outcome) -> dict[str, Result]:
    metrics = {key: result for key, result in run.summary["metrics"].items() if result}
    for prefix in ("", "holdout_"):
        # In many games the return is the score under another name.
        if metrics.get(f"{prefix}return", {}).get("per_seed") == metrics.get(f"{prefix}score", {}).get("per_seed"):
            metrics.pop(f"{prefix}return", None)
    return {metric_name(key): result for key, result in metrics.items() if metric_name(key) not in run.scores}


def _tiles(run: Outcome) -> list[tuple[str, Any, str]]:
    several = len(run.seeds) > 1
    tiles = [("communicate", run.share, "seeds" if several else "")] if run.can_signal else []
    for name, result in run.scores.items():
        spread = interval(result["ci95"]) if result["ci95"] else counted(result["n"], "seed")
        tiles.append((name, result["mean"], spread if several else ""))
    return tiles


def _curve_charts(run: Outcome, curves: Curves) -> list[Markup]:
    titles = {"score": "Score in training", "holdout_score": "Score on held-out meanings"}
    several = len(run.seeds) > 1
    caption = "Each thin line is one seed." if several else ""
    if several and run.diverged:
        caption += " One that diverges leaves the mean."
    return [
        line_chart(
            lines,
            x_label="updates",
            y_label=run.score_name,
            # Held-out rounds may have other odds than the references were worked out for.
            references=run.references if column == "score" else None,
            title=title,
            caption=caption,
        )
        for column, title in titles.items()
        if (lines := seed_lines(curves, column, "mean" if several else "", SCORE_COLOURS[metric_name(column)]))
    ]


def _measure_charts(run: Outcome, curves: Curves) -> list[Markup]:
    caption = "A line is the mean over seeds." if len(run.seeds) > 1 else ""
    return [
        line_chart(lines, x_label="updates", y_label="", title=title, caption=caption)
        for title, columns in run.about.get("charts", {}).items()
        if (lines := mean_lines(curves, {name: metric_name(name) for name in columns}))
    ]


def _score_chart(run: Outcome) -> Markup | None:
    if run.score["mean"] is None:
        return None
    colours = [SCORE_COLOURS.get(name, CONTROL_COLOUR) for name in run.scores]
    caption = "The reference scores are for the meanings of training." if run.holdout else ""
    return dot_chart(run.scores, x_label=run.score_name, references=run.references, colours=colours, caption=caption)


def _language(folder: RunFolder, curves: Curves) -> Markup | None:
    entries = {seed: entry for seed, entry in zip(folder.info["seeds"], folder.language, strict=False) if entry}
    if not entries:
        return None
    # Only runs that have a language wait for these imports.
    from emcom.metrics.analysis import Analysis
    from emcom.report.language import language_section

    return language_section({f"seed {seed}": Analysis.from_dict(entry) for seed, entry in entries.items()}, curves)


def _record(run: Outcome) -> dict[str, Any]:
    """How much was trained, how fast, and with what."""
    timing = run.summary.get("timing") or {}
    seconds = {"compiling": timing.get("compile_s"), "training": timing.get("train_s")}
    speed = timing.get("episodes_per_s")
    record = {
        "updates": run.summary["updates"],
        "evaluation episodes a seed": run.summary.get("episodes"),
        **{name: f"{value:,.1f} s" for name, value in seconds.items() if value is not None},
        "episodes a second": None if speed is None else number(round(speed)),
        "device": run.info.get("device"),
        **run.info.get("versions", {}),
    }
    return {name: value for name, value in record.items() if value is not None}
