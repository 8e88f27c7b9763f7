"""An analysis in the terminal."""

from collections.abc import Mapping

from rich.console import Console

from emcom.cli.terminal import table, text
from emcom.metrics import readings
from emcom.metrics.analysis import Analysis
from emcom.plurals import counted

_DICTIONARY_ROWS = 12
_GROUP_METRICS = ("lexicon_size", "mean_length", "entropy_removed", "topsim", "posdis", "bosdis")


def print_analyses(analyses: Mapping[str, Analysis]) -> None:
    """The metrics with their readings, entropy evolution, the dictionary's best entries, and the notes."""
    console = Console()

    def say(words: str, style: str = "") -> None:
        console.print(text(words, style))

    (label, first), several = next(iter(analyses.items())), len(analyses) > 1
    metrics, rows = readings.mean_metrics(analyses.values()), sum(one.rows for one in analyses.values())
    say(f"{f'Means of {len(analyses)} analyses' if several else label}: {counted(rows, 'message')}", "bold")
    shown = readings.shown_metrics(metrics)
    lines = [(readings.title(name), metrics[name], readings.reading(name, metrics, first.methods)) for name in shown]
    console.print(table(("metric", "value", "reading"), lines, words=(0, 2)))
    if several:
        names = [name for name in _GROUP_METRICS if name in shown]
        each = [(key, one.rows, *map(one.metrics.get, names)) for key, one in analyses.items()]
        console.print(table(("", "rows", *map(readings.title, names)), each))
    for kind, curves in readings.curves_by_label(analyses).items():
        curve = readings.mean_curve(curves.values())
        say(f"Entropy evolution. {kind}: {', '.join(f'{bits:.2f}' for bits in curve.entropies)}", "bold")
        say(readings.evolution_reading(curve))
    if first.dictionary and not several:
        best = sorted(first.dictionary, key=lambda entry: -entry["precision"] * entry["recall"])
        console.print(
            table(
                readings.DICTIONARY_HEADER, list(map(readings.dictionary_row, best[:_DICTIONARY_ROWS])), words=(0, 1, 2)
            )
        )
    for note in readings.all_notes(analyses) + readings.undefined_sentences(
        readings.undefined_everywhere(analyses.values())
    ):
        say(note)
