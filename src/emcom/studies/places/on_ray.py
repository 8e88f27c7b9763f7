"""Trains each arm as a Ray task. Its folder travels to the worker and back, so no disk need be shared."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from emcom.plugins.locating import installed_paths, own_paths
from emcom.plugins.names import is_file, place_of, plugin_names
from emcom.runs.files import write_atomic
from emcom.runs.folder import OBJECTS_FILE, RunFolder
from emcom.settings.resolve import flatten_changes
from emcom.studies.folder import SweepFolder
from emcom.studies.places.attempts import Outcome, attempt, attempt_run
from emcom.studies.places.ray_connection import connected

Files = dict[str, bytes]
"""The contents of a run's files, by their paths within its folder."""

_POLL_SECONDS = 0.2
_RETRYING = {"max_retries": 3, "retry_exceptions": [InterruptedError]}


class RayPlace:
    after_stop = "Stopped. The runs that had finished are kept."

    def __init__(self, folder: SweepFolder) -> None:
        self.folder = folder
        self.running: dict[str, Any] = {}
        self.tables: dict[str, Any] = {}
        self.task: Any = ray.remote(_train_copy)

    def has_room(self) -> bool:
        return True

    def start(self, name: str) -> None:
        arm, path = self.folder.arms[name], self.folder.path / name
        # Arms mostly share one table, which is sent once.
        if arm["table"] and arm["table"] not in self.tables and (path / OBJECTS_FILE).exists():
            self.tables[arm["table"]] = ray.put((path / OBJECTS_FILE).read_bytes())
        task = self.task.options(name=name, **_RETRYING, **_resources(len(arm["run"]["seeds"])))
        self.running[name] = task.remote(name, _read_files(path), self.tables.get(arm["table"]), version("emcom"))

    def collect(self) -> Iterator[tuple[str, Outcome]]:
        ended, _ = ray.wait(list(self.running.values()), timeout=_POLL_SECONDS)
        for name in [name for name, task in self.running.items() if task in ended]:
            try:
                outcome, files = ray.get(self.running.pop(name))
            except ray.exceptions.RayError as error:
                yield name, Outcome(failure=f"Ray could not finish it: {error}")
            else:
                placed = attempt(partial(_put_in_place, self.folder.path / name, files))
                yield name, replace(outcome, failure=outcome.failure or placed.failure)

    def stop(self) -> Iterator[tuple[str, Outcome]]:
        while ended := list(self.collect()):
            yield from ended
        for task in self.running.values():
            ray.cancel(task, force=True)


@contextmanager
def on_ray(folder: SweepFolder, address: str | None) -> Iterator[RayPlace]:
    """A run's folder holds its code. Packages are sent whole as well, for their data files and the installed ones."""
    names = {name for arm in folder.arms.values() for name in plugin_names(flatten_changes(arm["run"]["settings"]))}
    packages = {place.partition(".")[0] for place in map(place_of, names) if not is_file(place)}
    found = [path for package in sorted(packages) for path in own_paths(package) or installed_paths(package)]
    with connected(address, {"py_modules": list(map(str, found))} if found else {}):
        yield RayPlace(folder)


def _resources(seeds: int) -> dict[str, int]:
    """A GPU if there is one, and otherwise a core for each seed, but no more than any node could give."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if any(node.get("GPU") for node in nodes):
        return {"num_cpus": 1, "num_gpus": 1}
    return {"num_cpus": min(seeds, min((int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1), default=1))}


def _train_copy(name: str, files: Files, table: bytes | None, wanted_version: str) -> tuple[Outcome, Files]:
    """Runs on a worker, and gives back the files that changed."""
    if (found := version("emcom")) != wanted_version:
        return Outcome(failure=f"A worker has emcom {found}. Install {wanted_version} on every node."), {}
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(temporary, name)
        for file, contents in (files | ({OBJECTS_FILE: table} if table else {})).items():
            write_atomic(path / file, contents)
        try:
            outcome = attempt_run(path, quiet=True)
        except KeyboardInterrupt:
            # The node is shutting down. Ray would take this for a cancellation, and not retry.
            raise InterruptedError from None
        return outcome, {file: contents for file, contents in _read_files(path).items() if files.get(file) != contents}


def _read_files(path: Path) -> Files:
    """All but the table, the lock and half-written files."""
    files = [file for file in path.rglob("[!.]*") if file.is_file() and file.name != OBJECTS_FILE]
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def _put_in_place(path: Path, files: Files) -> None:
    """The summary comes last and makes the run finished at one stroke. Until then, it is a run that can resume."""
    run = RunFolder.open(path)
    last = {run.checkpoint_path.name: 1, run.report_path.name: 2, run.summary_path.name: 3}
    with run.lock():
        for file in sorted(files, key=lambda file: last.get(file, 0)):
            write_atomic(path / file, files[file])
