"""Trains each arm as a Slurm job, through submitit. Jobs outlast the command, which finds them again by their ids."""

import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import submitit

from emcom.errors import EmcomError, suggest
from emcom.runs.files import damaged, read_json, write_json, writing
from emcom.runs.trust import recall, remember
from emcom.studies.folder import SweepFolder
from emcom.studies.places.attempts import Outcome
from emcom.studies.places.slurm_job import ArmJob

JOBS_FOLDER = "slurm.jobs"
_DEFAULTS: dict[str, Any] = {"job_name": "emcom", "time": 60, "max_num_timeout": 20}
_EXECUTORS = ("slurm", "local")
_POLL_SECONDS = 1


class SlurmPlace:
    after_stop = "Stopped waiting. The jobs that were submitted go on, and `scancel` ends them."

    def __init__(self, folder: SweepFolder, options: Mapping[str, Any]) -> None:
        self.folder, self.jobs_path = folder, folder.path / JOBS_FOLDER
        if self.jobs_path.is_symlink():
            raise EmcomError(f"{self.jobs_path} is a link, and emcom would delete files where it leads. Remove it.")
        self.executor = _executor(self.jobs_path, options)
        self.running: dict[str, submitit.Job[None]] = {}
        earlier = {
            name: submitit.SlurmJob[None](self.jobs_path, self._read_id(name))
            for name in folder.arms
            if self._id_path(name).exists()
        }
        for name, job in earlier.items():
            # One that ended without finishing its run is left out, and so is submitted anew.
            if self._is_real(job) and (folder.finished_run(name) or not job.done()):
                self.running[name] = job
        self._clear_pickles()

    def _read_id(self, name: str) -> str:
        if not re.fullmatch(r"\d+", job_id := str(read_json(self._id_path(name)))):
            raise damaged(self._id_path(name), "it holds no job's id")
        return job_id

    def _is_real(self, job: submitit.Job[None]) -> bool:
        """A folder from elsewhere may name any id, even one that Slurm has yet to give out."""
        return recall(self._subject(job)) is not None or job.state != "UNKNOWN"

    def _subject(self, job: submitit.Job[None]) -> list[str]:
        return [str(self.jobs_path.resolve()), job.job_id]

    def _clear_pickles(self) -> None:
        """A new job runs the pickle under its id if one is there first, and writes its log through any link."""
        live = {job.job_id for job in self.running.values()}
        with writing(self.jobs_path):
            for file in self.jobs_path.glob("*"):
                if (file.suffix == ".pkl" or file.is_symlink()) and file.name.partition("_")[0] not in live:
                    file.unlink()

    def has_room(self) -> bool:
        return True

    def start(self, name: str) -> None:
        self._outcome_path(name).unlink(missing_ok=True)
        try:
            job = self.executor.submit(ArmJob(self.folder.path / name, self._outcome_path(name)))
        except submitit.core.utils.FailedJobError as error:
            raise EmcomError(
                f"Slurm refused the job for {name}: {str(error).strip()}\n"
                "Change the --slurm options or wait for room in the queue, and give the command again."
            ) from None
        if isinstance(job, submitit.SlurmJob):
            remember(self._subject(job), {})
            write_json(self._id_path(name), job.job_id)
        self.running[name] = job

    def collect(self) -> Iterator[tuple[str, Outcome]]:
        time.sleep(_POLL_SECONDS)
        for name in [name for name, job in self.running.items() if job.done()]:
            job = self.running.pop(name)
            self._id_path(name).unlink(missing_ok=True)
            # Not submitit's own result, which is a pickle: opening a folder must not run code from it.
            if self._outcome_path(name).exists():
                yield name, Outcome(**read_json(self._outcome_path(name)))
            else:
                yield name, Outcome(failure=f"Job {job.job_id} ended early ({job.state}). See {job.paths.stderr}.")

    def stop(self) -> Iterator[tuple[str, Outcome]]:
        return iter(())

    def _id_path(self, name: str) -> Path:
        return self.jobs_path / f"{name}.job.json"

    def _outcome_path(self, name: str) -> Path:
        return self.jobs_path / f"{name}.outcome.json"


def on_slurm(folder: SweepFolder, options: Mapping[str, Any]) -> nullcontext[SlurmPlace]:
    return nullcontext(SlurmPlace(folder, options))


def check_options(options: Mapping[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as unused:
        _executor(Path(unused), options)


def _executor(path: Path, options: Mapping[str, Any]) -> submitit.Executor:
    parameters = _DEFAULTS | dict(options)
    kind = parameters.pop("executor", "slurm")
    if kind not in _EXECUTORS:
        raise EmcomError(f"There is no executor '{kind}'. {suggest(str(kind), _EXECUTORS)}")
    # submitit does arithmetic on both, but only once the job has run out of time.
    for key, meaning in (("time", "minutes, as in time=120"), ("max_num_timeout", "requeues")):
        if not isinstance(parameters[key], int | float):
            raise EmcomError(f"--slurm {key}={parameters[key]} is not a number. Give the number of {meaning}.")
    fixed: dict[str, Any] = {key: parameters.pop(key) for key in ("max_num_timeout", "python") if key in parameters}
    executor: submitit.Executor
    if kind == "local":
        executor, parameters = submitit.LocalExecutor(path, **fixed), parameters | {"timeout_min": parameters["time"]}
    elif submitit.SlurmExecutor.affinity() > 0:
        executor = submitit.SlurmExecutor(path, **fixed)
    else:
        raise EmcomError("--on slurm finds no `srun` here. Give the command on the cluster's login node.")
    try:
        executor.update_parameters(**parameters)
    except (TypeError, ValueError) as error:
        raise EmcomError(f"submitit refuses the --slurm options. {error}") from None
    return executor
