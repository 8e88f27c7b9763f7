"""Several runs side by side: a sweep, a study, or any folders that a user names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from emcom.plurals import counted
from emcom.report.charts import COLOURS, GREY, Line, dot_chart, line_chart, seed_lines
from emcom.report.claims import HEADER, claim_row, how_run, tally
from emcom.report.outcome import Outcome, Table
from emcom.report.page import write_page
from emcom.report.ranking import HOLDOUT, SCORE, Arm, by_task, gap, is_clear, leaders, ranked
from emcom.report.study_charts import study_chart
from emcom.report.verdict import cautions
from emcom.report.wording import flat_settings, interval, listed, metric_name, number
from emcom.runs.folder import RunFolder

MOST_PAIRED = 4  # Up to this many arms, every pair is compared and every seed's curve is drawn.
UNSET = "not set"


def write_comparison(
    arms: Mapping[str, RunFolder],
    out: Path,
    title: str = "Runs compared",
    claims: Sequence[Mapping[str, Any]] = (),
    failures: Mapping[str, str] | None = None,
    evaluations: Mapping[str, Mapping[str, Any]] | None = None,
    record: Mapping[str, Any] | None = None,
    one_source: bool = False,
) -> Path:
    """Write one page about finished runs, and return its path.

    `claims` are the entries of a study's `claims.json`. `failures` gives the error of each run that failed.
    `evaluations` are summaries of `Run.evaluate`, each with its `arm`, and `record` says how a study was run.
    Scores are only ranked and subtracted between arms that play the same kind of game on the same data, which
    `one_source` vouches for.
    """
    all_arms = [Arm(name, folder, Outcome(folder.info, folder.summary)) for name, folder in arms.items()]
    seeds = sum(len(arm.run.seeds) for arm in all_arms)
    size = f"{counted(len(arms), 'arm')}, {counted(seeds, 'seed')} in all"
    games = by_task(all_arms, one_source=one_source)
    return write_page(
        out,
        "comparison.html",
        title=title,
        subtitle=f"{record['description'].rstrip('.')}. {size}." if record else size,
        findings=_findings(games, claims, failures or {}),
        claims_header=HEADER,
        claims=[(claim, claim_row(claim)) for claim in claims],
        evaluations=_evaluations_table(evaluations or {}, arms),
        evaluated_seeds={name: _each_seed(Outcome({}, found)) for name, found in (evaluations or {}).items()},
        study_charts=list(map(study_chart, record.get("charts", ()))) if record else (),
        how_run=record and how_run(record),
        study_notes=record["notes"] if record else (),
        failures=failures,
        names_games=len(games) > 1 or any(arm.run.info.get("data") for arm in all_arms),
        games={game: _game_section(group, out) for game, group in games.items()},
        settings=_settings_table(all_arms),
        cautions=[(arm.name, caution) for arm in all_arms for caution in cautions(arm.run)],
    )


def _findings(
    games: Mapping[str, list[Arm]], claims: Sequence[Mapping[str, Any]], failures: Mapping[str, str]
) -> list[str]:
    lines = [tally(claims)] if claims else []
    if failures:
        lines.append(f"{counted(len(failures), 'run')} failed or did not finish. The reasons are listed below.")
    if len(games) > 1:
        firsts = [arms[0].run for arms in games.values()]
        on_data = len({run.settings.get("game.kind") for run in firsts}) == 1 and any(
            run.info.get("data") for run in firsts
        )
        lines.append(
            f"These arms {'were trained on different data' if on_data else 'play different games'}. "
            f"Scores in {listed(games)} measure different things, so each is shown by itself."
        )
    for game, arms in games.items():
        # A study's arms are no contest: its claims say which comparisons matter.
        if not claims:
            lines += leaders(arms, f" in {game}" if len(games) > 1 else "")
        if changed := [key for key in _differing(arms) if key.startswith(("game.", "data."))]:
            lines.append(
                f"The game itself differs between arms. They vary in {listed(changed)}, so a lower score "
                "may only mean a harder game."
            )
    return lines


def _shared_references(arms: Sequence[Arm]) -> dict[str, float | None]:
    """Those that are equal, or differ only by the episodes that they were played on."""
    same_game = not any(key.startswith(("game.", "data.")) for key in _differing(arms))
    shared = {}
    for name in arms[0].run.references:
        values: list[Any] = [arm.run.references.get(name) for arm in arms]
        if len(set(values)) == 1:
            shared[name] = values[0]
        elif same_game and None not in values:
            shared[name] = fmean(values)
    return shared


def _game_section(arms: Sequence[Arm], out: Path) -> dict[str, Any]:
    references = _shared_references(arms)
    return {
        "charts": _charts(arms, references),
        "results": _results_table(arms, references, out),
        "differences": _differences_table(arms, SCORE),
        "held_out_differences": _differences_table(arms, HOLDOUT),
        "against_best": len(ranked(arms)) > MOST_PAIRED,
        "seeds": {arm.name: _each_seed(arm.run) for arm in arms},
        "long": len(arms) > len(COLOURS),
    }


def _charts(arms: Sequence[Arm], references: Mapping[str, float | None]) -> list[Markup]:
    if not (order := ranked(arms)):
        return []
    few = len(arms) <= len(COLOURS)
    # Beyond a handful, colours cannot be told apart, so only the leaders get one.
    colours = {arm.name: colour for arm, colour in zip(arms if few else order[:5], COLOURS, strict=False)}
    lines: list[Line] = []
    for arm in arms:
        curve = seed_lines(arm.folder.curves, "score", arm.name, colours.get(arm.name, GREY))
        if arm.name not in colours:
            lines += [replace(mean, label="the other arms", style="faint") for mean in curve[-1:]]
        else:
            lines += curve if len(arms) <= MOST_PAIRED else curve[-1:]
    lines.sort(key=lambda line: line.style == "faint")
    score_name = arms[0].run.score_name
    caption = ""
    if any(len(arm.run.seeds) > 1 for arm in arms):
        caption = "A thick line is an arm's mean." + (" A thin line is one seed." if len(arms) <= MOST_PAIRED else "")
    shown = arms if few else order
    scores = dot_chart(
        {arm.name: arm.run.score for arm in shown},
        x_label=score_name,
        references=references,
        colours=[colours.get(arm.name, GREY) for arm in shown],
        title="Final score" if few else "Final score, best first",
    )
    if not lines:
        return [scores]
    curves = line_chart(
        lines,
        x_label="updates",
        y_label=score_name,
        references=references,
        title="Score in training",
        caption=caption,
    )
    return [curves, scores]


def _results_table(arms: Sequence[Arm], shared_references: Iterable[str], out: Path) -> Table:
    """A row an arm. A reference gets a column when it is not the same for every arm."""
    means = [
        {name: result["mean"] for name, result in arm.run.scores.items() if name != "score"}
        | {name: value for name, value in arm.run.references.items() if name not in shared_references}
        for arm in arms
    ]
    columns = list(dict.fromkeys(name for row in means for name in row))
    rows = [
        [
            _link(arm, out),
            arm.run.score["mean"],
            interval(arm.run.score["ci95"]),
            arm.run.score["n"],
            *map(row.get, columns),
            arm.run.share,
        ]
        for arm, row in zip(arms, means, strict=True)
    ]
    return Table(["arm", "score", "95% interval", "n", *columns, "communicate"], rows)


def _link(arm: Arm, out: Path) -> str:
    """The arm's name, leading to its own report where it has one."""
    if not arm.folder.report_path.exists():
        return arm.name
    target = Path(os.path.relpath(arm.folder.report_path, out.parent)).as_posix()
    return Markup('<a href="{}">{}</a>').format(quote(target), arm.name)


def _differences_table(arms: Sequence[Arm], metric: str) -> Table:
    order = ranked(arms, metric)
    pairs = combinations(order, 2) if len(order) <= MOST_PAIRED else ((order[0], arm) for arm in order[1:])
    rows = []
    for a, b in pairs:
        lead = gap(a, b, metric)
        reading = "yes" if is_clear(lead) else "no" if lead["ci95"] else "no test"
        rows.append([a.name, b.name, lead["mean"], interval(lead["ci95"]), reading])
    return Table(["arm", "minus arm", "difference", "95% interval", "excludes zero"], rows)


def _evaluations_table(evaluations: Mapping[str, Mapping[str, Any]], arms: Mapping[str, RunFolder]) -> Table:
    """A row for each metric of each evaluation, beside its value in the game that was trained on."""
    rows = []
    for name, found in evaluations.items():
        changes = ", ".join(f"{key} = {value}" for key, value in flat_settings(found["changes"]).items())
        lead, trained = [name, f"{found['arm']}, with {changes}"], arms[found["arm"]].summary["metrics"]
        for metric, result in Outcome({}, found).summary["metrics"].items():
            if metric == "score" or result["mean"] is not None:
                measured = [result["mean"], interval(result["ci95"]), result["n"]]
                rows.append([*lead, metric_name(metric), *measured, trained.get(metric, {}).get("mean")])
                lead = ["", ""]
    return Table(["evaluation", "agents", "metric", "mean", "95% interval", "n", "unchanged"], rows)


def _each_seed(run: Outcome) -> str:
    diverged = run.diverged
    scores = zip(run.seeds, run.score["per_seed"], strict=True)
    return ", ".join(f"{seed}: {'diverged' if seed in diverged else number(score)}" for seed, score in scores)


def _differing(arms: Sequence[Arm]) -> dict[str, list[str]]:
    """Each arm's value of every setting on which the arms disagree."""
    settings = [_whole_settings(arm.run) for arm in arms]
    values = {
        key: [each.get(key, UNSET) for each in settings]
        for key in dict.fromkeys(key for each in settings for key in each)
    }
    return {key: row for key, row in values.items() if len(set(row)) > 1}


def _whole_settings(run: Outcome) -> dict[str, str]:
    """A schedule stays one value, so that it shares a column with the other arms' plain numbers."""
    whole = {"recipe": run.info["recipe"]} | ({"data": run.info["data"]} if run.info.get("data") else {})
    if code := run.info.get("code"):
        whole["own code"] = str(code.get("sha256"))[:12]
    for key, value in run.settings.items():
        words = key.split(".")
        setting, shown = ".".join(words[:2]), " ".join([*words[2:], value])
        whole[setting] = f"{whole[setting]}, {shown}" if setting in whole else shown
    return whole


def _settings_table(arms: Sequence[Arm]) -> Table | None:
    """The settings that differ, with the longer of settings and arms running down the page."""
    if not (differing := _differing(arms)):
        return None
    names = [arm.name for arm in arms]
    if len(differing) > len(arms):
        return Table(["setting", *names], [[key, *values] for key, values in differing.items()])
    return Table(["arm", *differing], list(zip(names, *differing.values(), strict=True)))
