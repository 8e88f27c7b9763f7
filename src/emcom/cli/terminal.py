"""Text and tables for a terminal. Rich would read a plain string as markup, and the terminal obey its controls."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from emcom.report.wording import cell, printable

Rows = Sequence[Sequence[Any]]


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def table(header: Sequence[str], rows: Rows, footer: Rows = (), *, words: Sequence[int] = (0,)) -> Table:
    """The columns of `words` are set left, and the others right."""
    drawn = Table(box=box.HORIZONTALS if footer else box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(header):
        drawn.add_column(text(name), justify="left" if column in words else "right", overflow="fold")
    for place, row in enumerate((*rows, *footer)):
        if place == len(rows):
            drawn.add_section()
        drawn.add_row(*(text(cell(value)) for value in row), style="bold" if place == len(rows) else None)
    return drawn
