"""Shows how training and scoring are going, on standard error."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from emcom.report.wording import printable
from emcom.training.loop import Watcher

_LOG_SECONDS = 10


def say(words: str, *, quiet: bool) -> None:
    Console(stderr=True, quiet=quiet).print(Text(printable(words)), soft_wrap=True)


@contextmanager
def _progress(name: str, unit: str, *, quiet: bool, is_brief: bool) -> Iterator[Callable[[int, int, str], None]]:
    """A live bar in a terminal or a notebook, and an occasional line in a log. Brief work leaves no trace."""
    console = Console(stderr=True, quiet=quiet)
    live = not quiet and (console.is_terminal or console.is_jupyter)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[status]}"),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    bar = Progress(*columns, console=console, disable=not live, refresh_per_second=4, transient=is_brief)
    task = bar.add_task(printable(name), total=None, status="compiling")
    logged = time.monotonic() if is_brief else -math.inf

    def show(done: int, total: int, status: str) -> None:
        nonlocal logged
        bar.update(task, completed=done, total=total, status=status)
        if not live and (time.monotonic() - logged > _LOG_SECONDS or (done == total and not is_brief)):
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            parts = (f"{name}: {unit} {done} of {total}", status, f"{left:.0f} s left" if left else "")
            say(", ".join(filter(None, parts)), quiet=quiet)

    with bar if live else nullcontext():
        yield show


@contextmanager
def progress_bar(name: str, total: int, *, quiet: bool) -> Iterator[Watcher]:
    with _progress(name, "update", quiet=quiet, is_brief=False) as show:
        yield lambda update, score: show(update, total, "" if score is None else f"last score {score:.3f}")


@contextmanager
def scoring_bar(*, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """Is told how many batches have been scored, and of how many."""
    with _progress("scoring", "batch", quiet=quiet, is_brief=True) as show:
        yield lambda done, total: show(done, total, "analysing" if done == total else "")
