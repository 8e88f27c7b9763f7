"""Shows how training is going, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from emcom.report.wording import printable
from emcom.training.loop import Watcher

_LOG_SECONDS = 10


def say(words: str, *, quiet: bool) -> None:
    Console(stderr=True, quiet=quiet).print(Text(printable(words)), soft_wrap=True)


@contextmanager
def progress_bar(name: str, total: int, *, quiet: bool) -> Iterator[Watcher]:
    """A live bar in a terminal or a notebook, and an occasional line in a log."""
    console = Console(stderr=True, quiet=quiet)
    live = not quiet and (console.is_terminal or console.is_jupyter)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[status]}"),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    bar = Progress(*columns, console=console, disable=not live, refresh_per_second=4)
    task, logged = bar.add_task(printable(name), total=total, status="compiling"), -float(_LOG_SECONDS)

    def watch(update: int, score: float | None) -> None:
        nonlocal logged
        status = "" if score is None else f"last score {score:.3f}"
        bar.update(task, completed=update, status=status)
        if not live and (time.monotonic() - logged > _LOG_SECONDS or update == total):
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            parts = (f"{name}: update {update} of {total}", status, f"{left:.0f} s left" if left else "")
            say(", ".join(filter(None, parts)), quiet=quiet)

    if live:
        with bar:
            yield watch
    else:
        yield watch
