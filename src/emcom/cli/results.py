"""The table and verdict that close a run in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from emcom.cli.terminal import table, text
from emcom.plurals import counted
from emcom.report.outcome import Outcome
from emcom.report.verdict import verdict
from emcom.report.wording import lead, number


def print_results(info: Mapping[str, Any], summary: Mapping[str, Any], console: Console) -> None:
    """Every seed with its controls, the mean and its interval, the references, then the verdict."""
    run = Outcome(info, summary)
    scores = run.score_table()
    heading = f"{info['recipe']}: {run.score_name} after {counted(summary['updates'], 'update')}"
    references = (f"{name} {'unknown' if value is None else number(value)}" for name, value in run.references.items())
    console.print(text(heading, "bold"))
    console.print(table(scores.header, scores.rows, scores.footer if len(run.seeds) > 1 else ()))
    console.print(text(f"References: {', '.join(references)}"))
    for conclusion, evidence in map(lead, verdict(info, summary)):
        console.print()
        console.print(Text(" ").join([text(conclusion, "bold"), text(evidence)]))
