"""The tables that close a sweep or a study in the terminal."""

from rich.console import Console

from emcom.cli.terminal import table, text
from emcom.report.claims import HEADER, claim_row, tally
from emcom.report.outcome import Outcome
from emcom.report.wording import interval, number
from emcom.runs.folder import resume_command
from emcom.studies.results import REPORT_FILE, Results


def print_sweep(results: Results) -> None:
    """Each arm's score, then the claims, then whatever failed."""
    console, path, failures = Console(), results.folder.path, results.failures

    def say(words: str, style: str = "") -> None:
        console.print(text(words, style), soft_wrap=True)

    rows = []
    for name, source in results.sources.items():
        run = Outcome(results.runs[source.arm].info, source.summary)
        label, score = name if name == source.arm else f"{name} (of {source.arm})", run.score
        rows.append([label, number(score["mean"]), interval(score["ci95"]), str(score["n"]), run.share])
    rows += [[name, "failed"] for name in failures]
    # With spaces, a long name wraps between its settings and not inside a number.
    spaced = [[name.replace(",", ", "), *cells] for name, *cells in rows]
    console.print(table(("arm", "score", "95% interval", "n", "communicate"), spaced))
    if results.rows:
        console.print(table(HEADER, [claim_row(row) for row in results.rows]))
        for row in results.claims:
            if not row["holds"]:
                say(f"{row['verdict'].capitalize()}: {row['test']}. {row.get('reason', '')}".strip())
        say(tally(results.rows), "bold")
    for name, error in failures.items():
        say(f"{name} failed: {error}")
    if failures:
        say(f"Try again with {resume_command(path)}.")
    say(f"Report: {path / REPORT_FILE}")
