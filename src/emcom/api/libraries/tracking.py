"""Hands each new point of the curves to the user's trackers."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from emcom.api.libraries.tensorboard import Log, check_logs
from emcom.errors import EmcomError
from emcom.runs.files import plain

if TYPE_CHECKING:
    from emcom.training.evaluator import Agents
    from emcom.training.loop import Loop, Point, Watcher

Callback = Callable[[int, int, dict[str, float]], object]
"""Is told a seed, an update and the metrics that have a value there."""


class Trackers:
    def __init__(self, callback: Callback | None = None, tensorboard: str | Path | None = None) -> None:
        if callback is not None and not callable(callback):
            raise EmcomError(f"callback cannot be {callback!r}. Give a function of a seed, an update and the metrics.")
        self.callback, self.logs = callback, None if tensorboard is None else check_logs(tensorboard)

    def follow(self, loop: "Loop", watch: "Watcher") -> None:
        """Runs the loop. It measures in the background, but trackers such as MLflow need the caller's thread."""
        first, measure = loop.history.update + 1 if loop.history.curves else 0, loop.measure
        waiting: deque[tuple[int, int, dict[str, float]]] = deque()
        logs: dict[int, Log] = {}

        def noted(agents: "Agents") -> "Point":
            point = measure(agents)
            if agents.update >= first:
                metrics = {name: value for name, value in plain(point).items() if value is not None}
                waiting.append((agents.seed, agents.update, metrics))
            return point

        def deliver() -> None:
            while waiting:
                seed, update, metrics = waiting.popleft()
                if logs:
                    logs[seed].add(update, metrics)
                if self.callback is not None:
                    self.callback(seed, update, metrics)

        def watching(update: int, score: float | None) -> None:
            watch(update, score)
            deliver()

        with ExitStack() as stack:
            if self.logs:
                run_logs = self.logs / loop.folder.path.resolve().name
                logs |= {seed: stack.enter_context(closing(Log(run_logs, seed, first))) for seed in loop.seeds}
            loop.measure = noted
            try:
                loop.run(watching)
            except KeyboardInterrupt:
                deliver()
                raise
            deliver()
