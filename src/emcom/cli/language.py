"""An analysis in the terminal."""

from collections.abc import Mapping

from rich.console import Console

from emcom.cli.terminal import table, text
from emcom.metrics import readings
from emcom.metrics.analysis import Analysis
from emcom.metrics.interpretation import DictionaryEntry
from emcom.plurals import counted

_DICTIONARY_ROWS = 12
_GROUP_METRICS = ("lexicon_size", "mean_length", "entropy_removed", "topsim", "posdis", "bosdis")


def print_analyses(analyses: Mapping[str, Analysis]) -> None:
    """The metrics with their readings, entropy evolution, the dictionary's best entries, and the notes."""
    console = Console()

    def say(words: str, style: str = "") -> None:
        console.print(text(words, style))

    def list_entries(entries: list[DictionaryEntry], verb: str) -> None:
        ranked = sorted(range(len(entries)), key=lambda row: -entries[row]["precision"] * entries[row]["recall"])
        header, lines, words = readings.dictionary_table(
            [entries[row] for row in sorted(ranked[:_DICTIONARY_ROWS])], verb
        )
        console.print(table(header, lines, words=words))
        if len(entries) > _DICTIONARY_ROWS:
            say(f"Those are the best {_DICTIONARY_ROWS} of {len(entries)}. --out or --json gives the rest.")

    analyses = readings.labelled(analyses)
    (label, first), several = next(iter(analyses.items())), len(analyses) > 1
    rows = sum(one.rows for one in analyses.values())
    say(f"{f'Means of {len(analyses)} analyses' if several else label}: {counted(rows, 'message')}", "bold")
    shown = readings.shown_metrics(readings.mean_metrics(analyses.values()))
    console.print(table(("metric", "value", "reading"), readings.metric_rows(list(analyses.values())), words=(0, 2)))
    say(readings.UNTESTED_READINGS)
    if several:
        names = [name for name in _GROUP_METRICS if name in shown]
        each = [(key, one.rows, *map(one.metrics.get, names)) for key, one in analyses.items()]
        console.print(table(("", "rows", *map(readings.title, names)), each))
    for kind, curves in readings.curves_by_label(analyses).items():
        curve = readings.mean_curve(curves.values())
        say(f"Entropy evolution. {kind}: {', '.join(f'{bits:.2f}' for bits in curve.entropies)}", "bold")
        say(readings.evolution_reading(list(curves.values())))
    if several:
        if any(one.dictionary or one.undecided for one in analyses.values()):
            say("Each has its own dictionary, which --out or --json gives.")
    else:
        for sentence, entries, verb in readings.dictionary_parts(first):
            say(sentence)
            if entries:
                list_entries(entries, verb)
    for note in readings.all_notes(analyses) + readings.undefined_sentences(
        readings.undefined_everywhere(analyses.values())
    ):
        say(note)
