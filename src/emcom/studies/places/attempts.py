"""One attempt at a piece of a sweep's work, in whichever thread, process or machine it was sent to."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jax

from emcom.api.run import load
from emcom.errors import EmcomError
from emcom.runs.files import write_json
from emcom.studies.places.hardware import describe_hardware


@dataclass(frozen=True, kw_only=True)
class Outcome:
    failure: str | None = None
    hardware: str | None = None
    seconds: float = 0
    share: float = 1
    """The part of those seconds that counts as its own, where runs shared a machine."""


def attempt(work: Callable[[], object]) -> Outcome:
    """Times the work, and returns its failure so that the rest of the sweep can go on."""
    started, failure = time.perf_counter(), None
    try:
        work()
    except Exception as error:
        failure = str(error) if isinstance(error, EmcomError) else f"{type(error).__name__}: {error}"
    return Outcome(failure=failure, hardware=describe_hardware(), seconds=time.perf_counter() - started)


def attempt_run(path: Path, *, quiet: bool) -> Outcome:
    """The runner has checked that its code may be run. A worker has no record of what the user has trained."""

    def train() -> None:
        run, device = load(path, trust=True), jax.devices()[0].device_kind
        # The run was planned on a machine that may have another device.
        if run.folder.info.get("device") != device and not run.folder.checkpoint_path.exists():
            with run.folder.lock():
                write_json(run.folder.info_path, run.folder.info | {"device": device})
        run.resume(quiet=quiet)

    return attempt(train)
