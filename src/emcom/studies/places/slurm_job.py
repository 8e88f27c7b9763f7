"""What a Slurm job runs: one arm, in its own folder on the shared disk."""

import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import asdict
from pathlib import Path

from submitit.helpers import DelayedSubmission

from emcom.runs.files import write_json
from emcom.studies.places.attempts import Outcome, attempt_run
from emcom.training.loop import stop_requests


class ArmJob:
    """Trains in a second thread, so that submitit's signal handler can wait in the first for the run to be saved."""

    def __init__(self, run: Path, outcome: Path) -> None:
        self.run, self.outcome = run, outcome
        self.started: tuple[threading.Event, Future[Outcome]] | None = None

    def __call__(self) -> None:
        with stop_requests() as stop, ThreadPoolExecutor(1) as thread:
            training = thread.submit(copy_context().run, lambda: attempt_run(self.run, quiet=False))
            self.started = stop, training
            was_stopped = isinstance(training.exception(), KeyboardInterrupt)
        # SIGTERM comes with both `scancel` and preemption. The run is saved, and Slurm's next signal tells which.
        while was_stopped:
            signal.pause()
        write_json(self.outcome, asdict(training.result()))

    def checkpoint(self) -> DelayedSubmission:
        """submitit calls this at a timeout or a preemption, and requeues what it gives."""
        if self.started:
            stop, training = self.started
            stop.set()
            wait([training])
        return DelayedSubmission(ArmJob(self.run, self.outcome))
