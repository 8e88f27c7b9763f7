"""Trains arms on this machine, as many at once as it takes to give every core a seed.

Each arm has a thread. XLA runs without Python's lock, and threads share their compiled programs.
"""

import importlib
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace

import jax

from emcom.machine import usable_cores, usable_memory
from emcom.runs.folder import OBJECTS_FILE
from emcom.studies.folder import SweepFolder
from emcom.studies.places.attempts import Outcome, attempt_run
from emcom.studies.places.hardware import describe_hardware

_POLL_SECONDS = 0.2
_COPIES_OF_A_TABLE = 8
"""A high estimate of what a run holds: the file, its arrays, their splits and the copies on the device."""
_IMPORTED_LATE = ("api.finishing", "probes.language.analysis", "report.run", "training.summary")


@dataclass
class _Training:
    future: Future[Outcome]
    seeds: int
    table_bytes: int
    shows_progress: bool
    seconds: float = 0
    own_seconds: float = 0
    """Each second is divided among the arms that ran in it, so that a sweep's seconds add up to its wall time."""


class LocalPlace:
    after_stop = "Stopped, with progress saved."

    def __init__(self, folder: SweepFolder, threads: ThreadPoolExecutor, *, quiet: bool) -> None:
        self.folder, self.threads, self.quiet = folder, threads, quiet
        self.running: dict[str, _Training] = {}
        self.clock = time.perf_counter()

    def has_room(self) -> bool:
        if not self.running:
            return True
        if jax.default_backend() != "cpu" or not self._fits_another_table():
            return False
        seeds, cores = sum(arm.seeds for arm in self.running.values()), usable_cores()
        # Alone, three seeds on two cores would leave one idle for half of each chunk.
        return seeds < cores or (len(self.running) == 1 and seeds % cores > 0)

    def start(self, name: str) -> None:
        self._share_out_time()
        path, seeds = self.folder.path / name, len(self.folder.arms[name]["run"]["seeds"])
        table = path / OBJECTS_FILE
        # A terminal has room for one live bar.
        shown = not self.quiet and not any(arm.shows_progress for arm in self.running.values())
        # The context carries the runner's `stop_requests` into the thread.
        future = self.threads.submit(copy_context().run, lambda: attempt_run(path, quiet=not shown))
        self.running[name] = _Training(future, seeds, table.stat().st_size if table.exists() else 0, shown)

    def collect(self) -> Iterator[tuple[str, Outcome]]:
        ended, _ = wait([arm.future for arm in self.running.values()], _POLL_SECONDS, FIRST_COMPLETED)
        self._share_out_time()
        for name in [name for name, arm in self.running.items() if arm.future in ended]:
            arm = self.running.pop(name)
            was_stopped = isinstance(arm.future.exception(), KeyboardInterrupt)
            outcome = Outcome(hardware=describe_hardware(), seconds=arm.seconds) if was_stopped else arm.future.result()
            yield name, replace(outcome, share=arm.own_seconds / arm.seconds)

    def stop(self) -> Iterator[tuple[str, Outcome]]:
        while self.running:
            yield from self.collect()

    def _share_out_time(self) -> None:
        now = time.perf_counter()
        for arm in self.running.values():
            arm.seconds += now - self.clock
            arm.own_seconds += (now - self.clock) / len(self.running)
        self.clock = now

    def _fits_another_table(self) -> bool:
        needed = _COPIES_OF_A_TABLE * max(arm.table_bytes for arm in self.running.values()) * (len(self.running) + 1)
        return needed < usable_memory()


@contextmanager
def on_local(folder: SweepFolder, *, quiet: bool) -> Iterator[LocalPlace]:
    # Threads that import SciPy or matplotlib at the same time can see them half loaded.
    for module in _IMPORTED_LATE:
        importlib.import_module(f"emcom.{module}")
    with ThreadPoolExecutor(usable_cores()) as threads:
        yield LocalPlace(folder, threads, quiet=quiet)
