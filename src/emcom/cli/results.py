"""The table and verdict that close a run in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from emcom.plurals import counted
from emcom.report.outcome import Outcome
from emcom.report.verdict import verdict
from emcom.report.wording import cell, lead, number, printable


def print_results(info: Mapping[str, Any], summary: Mapping[str, Any], console: Console) -> None:
    """Every seed with its controls, the mean and its interval, the references, then the verdict."""
    run = Outcome(info, summary)
    scores = run.score_table()
    table = Table(box=box.SIMPLE_HEAD if len(run.seeds) == 1 else box.HORIZONTALS, pad_edge=False)
    for column, name in enumerate(scores.header):
        table.add_column(_text(name), justify="right" if column else "left", overflow="fold")
    for row in scores.rows:
        table.add_row(*_cells(row))
    if len(run.seeds) > 1:
        table.add_section()
        for index, row in enumerate(scores.footer):
            table.add_row(*_cells(row), style=None if index else "bold")

    heading = f"{info['recipe']}: {run.score_name} after {counted(summary['updates'], 'update')}"
    references = (f"{name} {'unknown' if value is None else number(value)}" for name, value in run.references.items())
    console.print(_text(heading, "bold"))
    console.print(table)
    console.print(_text(f"References: {', '.join(references)}"))
    for conclusion, evidence in map(lead, verdict(info, summary)):
        console.print()
        console.print(Text(" ").join([_text(conclusion, "bold"), _text(evidence)]))


def _cells(row: Sequence[Any]) -> list[Text]:
    return [_text(cell(value)) for value in row]


def _text(words: str, style: str = "") -> Text:
    # Rich reads a plain string as markup.
    return Text(printable(words), style)
