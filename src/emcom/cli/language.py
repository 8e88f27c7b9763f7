"""An analysis in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from emcom.metrics import readings
from emcom.metrics.analysis import Analysis
from emcom.plurals import counted
from emcom.report.wording import cell, printable

_DICTIONARY_ROWS = 12
_GROUP_METRICS = ("lexicon_size", "mean_length", "entropy_removed", "topsim", "posdis", "bosdis")


def print_analyses(analyses: Mapping[str, Analysis]) -> None:
    """The metrics with their readings, entropy evolution, the dictionary's best entries, and the notes."""
    console = Console()

    def say(words: str, style: str = "") -> None:
        console.print(Text(printable(words), style))

    (label, first), several = next(iter(analyses.items())), len(analyses) > 1
    metrics, rows = readings.mean_metrics(analyses.values()), sum(one.rows for one in analyses.values())
    say(f"{f'Means of {len(analyses)} analyses' if several else label}: {counted(rows, 'message')}", "bold")
    shown = readings.shown_metrics(metrics)
    lines = [(readings.title(name), metrics[name], readings.reading(name, metrics, first.methods)) for name in shown]
    console.print(_table(("metric", "value", "reading"), lines))
    if several:
        names = [name for name in _GROUP_METRICS if name in shown]
        each = [(key, one.rows, *map(one.metrics.get, names)) for key, one in analyses.items()]
        console.print(_table(("", "rows", *map(readings.title, names)), each))
    for kind, curves in readings.curves_by_label(analyses).items():
        curve = readings.mean_curve(curves.values())
        say(f"Entropy evolution. {kind}: {', '.join(f'{bits:.2f}' for bits in curve.entropies)}", "bold")
        say(readings.evolution_reading(curve))
    if first.dictionary and not several:
        best = sorted(first.dictionary, key=lambda entry: -entry["precision"] * entry["recall"])
        console.print(_table(readings.DICTIONARY_HEADER, list(map(readings.dictionary_row, best[:_DICTIONARY_ROWS]))))
    for note in readings.all_notes(analyses) + readings.undefined_sentences(
        readings.undefined_everywhere(analyses.values())
    ):
        say(note)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name, value in zip(header, rows[0], strict=True):
        table.add_column(name, justify="left" if isinstance(value, str) else "right", overflow="fold")
    for row in rows:
        # Rich reads a plain string as markup.
        table.add_row(*(Text(printable(cell(value))) for value in row))
    return table
