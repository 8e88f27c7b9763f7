"""The training loop. It returns to Python only to measure, save and notice a request to stop."""

import csv
import io
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from statistics import fmean

from emcom.core.trees import take
from emcom.machine import usable_cores
from emcom.runs.files import damaged, plain, write_atomic, write_json
from emcom.runs.folder import RunFolder
from emcom.training.checkpoint import TEAM, History, fill, misfit, named_arrays, read_checkpoint, write_arrays
from emcom.training.evaluator import Agents
from emcom.training.experiment import Experiment
from emcom.training.programs import Seeds
from emcom.training.trainer import Trainer, fresh_seeds

Point = dict[str, float | None]
Watcher = Callable[[int, float | None], None]
"""Is told the number of updates done, and the latest mean score."""

_CHUNK_SECONDS = 0.5
_STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Loop:
    def __init__(self, experiment: Experiment, folder: RunFolder, measure: Callable[[Agents], Point]) -> None:
        self.settings, self.folder, self.measure = experiment.settings.train, folder, measure
        self.seeds: list[int] = folder.info["seeds"]
        self.timing = {name: folder.timing[name] or 0 for name in ("compile_s", "train_s", "episodes")}
        self.measuring: Future[list[Point]] | None = None
        self.score: float | None = None
        started = time.perf_counter()
        inherits = experiment.settings.agent.start and not folder.checkpoint_path.exists()
        weights = read_checkpoint(folder.start_path)[0] if inherits else None
        state, self.history = fresh_seeds(experiment, self.seeds, weights), History([None] * len(self.seeds))
        if folder.checkpoint_path.exists():
            arrays, self.history = read_checkpoint(folder.checkpoint_path)
            if name := misfit(state, arrays):
                raise damaged(folder.checkpoint_path, f"'{name}' does not fit the run's settings")
            state = fill(state, arrays)
        self.trainer = Trainer(experiment, state)
        self.timing["compile_s"] += time.perf_counter() - started

    def run(self, watch: Watcher) -> None:
        """Trains to the end, or saves and raises KeyboardInterrupt."""
        history, settings = self.history, self.settings
        periods = [period for period in (settings.eval_every, settings.checkpoint_every, settings.keep_every) if period]
        with (
            stop_requests() as stop,
            ThreadPoolExecutor(usable_cores()) as workers,
            ThreadPoolExecutor(1) as self.measurer,
        ):
            if not history.curves:
                self._at_milestone()
            with self._timed("compile_s"):
                self.trainer.compile()
            chunk = 1
            while history.update < settings.updates and not stop.is_set():
                first = history.update
                last = min(first + chunk, settings.updates, *((first // period + 1) * period for period in periods))
                started = time.perf_counter()
                with self._timed("train_s"):
                    self.trainer.advance(first, last, workers)
                chunk = max(1, int((last - first) * _CHUNK_SECONDS / (time.perf_counter() - started)))
                self.timing["episodes"] += (last - first) * settings.batch * len(self.seeds)
                history.update = last
                self._at_milestone()
                if last < settings.updates:
                    watch(last, self.score)
            self._save(self.trainer.on_host(), closing=True)
            watch(history.update, self.score)
            if stop.is_set():
                raise KeyboardInterrupt

    def agents(self, state: Seeds) -> list[Agents]:
        return [Agents(take(state.learned.team, row), seed, self.history.update) for row, seed in enumerate(self.seeds)]

    def _at_milestone(self) -> None:
        update, settings = self.history.update, self.settings
        measures = update % settings.eval_every == 0
        keeps = settings.keep_every and update % settings.keep_every == 0
        saves = update % settings.checkpoint_every == 0 and 0 < update < settings.updates
        if not (measures or keeps or saves):
            return
        state = self.trainer.on_host()
        if measures:
            self._collect()
            # In the background, so that the device need not wait for language metrics.
            self.measuring = self.measurer.submit(self._points, self._notice_divergence(state))
        if keeps:
            kept = History(self.history.diverged, update)
            write_arrays(self.folder.kept_checkpoint_path(update), named_arrays(state.learned.team, TEAM), kept)
        if saves:
            self._save(state)

    def _notice_divergence(self, state: Seeds) -> list[Agents]:
        everyone = self.agents(state)
        for row, agents in enumerate(everyone):
            if self.history.diverged[row] is None and not agents.finite:
                self.history.diverged[row] = agents.update
        return everyone

    def _points(self, everyone: list[Agents]) -> list[Point]:
        points = [
            {"seed": agents.seed, "update": agents.update, "episodes": agents.update * self.settings.batch}
            | (plain(self.measure(agents)) if agents.finite else {"score": None})
            for agents in everyone
        ]
        scores = [point["score"] for point in points if point["score"] is not None]
        self.score = fmean(scores) if scores else None
        return points

    def _collect(self) -> None:
        if self.measuring:
            self.history.curves += self.measuring.result()
            self.measuring = None

    def _save(self, state: Seeds, *, closing: bool = False) -> None:
        self._collect()
        write_arrays(self.folder.checkpoint_path, named_arrays(state), self.history)
        write_json(self.folder.timing_path, self.timing)
        points = self.history.curves
        if closing and self.history.update % self.settings.eval_every:
            # Not in the checkpoint, so that a resumed run's curves equal an unbroken one's.
            points = points + self._points(self._notice_divergence(state))
        table = io.StringIO()
        writer = csv.DictWriter(table, list({name: None for point in points for name in point}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(points)
        write_atomic(self.folder.curves_path, table.getvalue())

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timing[name] += time.perf_counter() - started


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turns the first Ctrl-C, or a scheduler's SIGTERM, into a flag. A second one acts at once.

    An inner block shares the flag of an outer one, also in a thread that was given the outer one's context.
    """
    if outer := _STOP.get():
        yield outer
        return
    stop = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, request)
    entered = _STOP.set(stop)
    try:
        yield stop
    finally:
        # Threads that share the flag must not train on when the block fails.
        stop.set()
        _STOP.reset(entered)
        restore()
