"""Writes a run's curves as TensorBoard's event files."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError
from emcom.runs.files import user_path, writing


def check_logs(folder: Any) -> Path:
    """The folder that a user gave for logs, if they could be written there. Writes nothing."""
    try:
        import tensorboardX  # noqa: F401
    except ImportError as error:
        raise EmcomError(f"TensorBoard logs need tensorboardX ({error}). Run: pip install tensorboardX") from None
    path = user_path(folder)
    with writing(path):
        if not (nearest := next(place for place in (path, *path.parents) if place.exists())).is_dir():
            raise EmcomError(f"{nearest} is a file. Give a folder for the TensorBoard logs.")
    return path


class Log:
    """One seed's points from update `first` on. Unlike a `SummaryWriter`, it needs no thread and no pipes."""

    def __init__(self, run_logs: Path, seed: int, first: int) -> None:
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import SessionLog

        self.path = run_logs / f"seed-{seed}"
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            # The rest of the name has only whole seconds, and TensorBoard reads files in the order of their names.
            self.writer = EventsWriter(str(self.path / "events"), f".{time.time_ns()}")
        # TensorBoard then drops what a killed run had logged beyond its last checkpoint.
        self._write(first, session_log=SessionLog(status=SessionLog.START))

    def add(self, update: int, metrics: Mapping[str, float]) -> None:
        from tensorboardX.proto.summary_pb2 import Summary

        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        self._write(update, summary=Summary(value=values))

    def close(self) -> None:
        self.writer.close()

    def _write(self, update: int, **contents: Any) -> None:
        from tensorboardX.proto.event_pb2 import Event

        with writing(self.path):
            self.writer.write_event(Event(wall_time=time.time(), step=update, **contents))
            self.writer.flush()
