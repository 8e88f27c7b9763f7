"""Does whatever a sweep's folder still lacks, one run after another."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from emcom.api.progress import say
from emcom.api.run import Run, load
from emcom.errors import EmcomError, Interrupted
from emcom.runs.files import write_atomic
from emcom.runs.folder import resume_command
from emcom.studies.folder import SweepFolder
from emcom.studies.hardware import describe_hardware
from emcom.studies.results import Results
from emcom.training.inheritance import starting_weights


class Runner:
    """The caller holds the folder's lock."""

    def __init__(self, folder: SweepFolder, *, quiet: bool) -> None:
        self.folder, self.progress, self.quiet = folder, folder.read_progress(), quiet
        self.notes: set[str] = set()

    def run(self) -> None:
        try:
            self._train_all()
            self._evaluate_all()
            Results(self.folder).write()
        except KeyboardInterrupt:
            raise Interrupted(f"Stopped, with progress saved. Go on with {resume_command(self.folder.path)}.") from None

    def _train_all(self) -> None:
        for number, name in enumerate(self.folder.arms, 1):
            heading = f"Run {number} of {len(self.folder.arms)}: {name}"
            if self.folder.finished_run(name):
                say(f"{heading} has finished already.", quiet=self.quiet)
                continue
            with self._step(name, heading):
                self._train(name)

    def _train(self, name: str) -> None:
        if not self.folder.has_run(name):
            if self.folder.arms[name]["table"]:
                raise EmcomError("Its folder is missing. Give the first command again, with its --data.")
            self.folder.add_run(name, None)
        run = load(self.folder.path / name)
        for note in run.folder.info["about"]["notes"]:
            if note not in self.notes:
                self.notes.add(note)
                say(note, quiet=self.quiet)
        if (source := run.settings["agent"].get("start")) and not run.folder.start_path.exists():
            if not (finished := source in self.folder.arms and self.folder.finished_run(source)):
                raise EmcomError(f"It starts from {source}, which has not finished.")
            write_atomic(run.folder.start_path, starting_weights(run.experiment, run.seeds, finished))
        # Evaluations describe the weights that are about to change.
        saved = self.progress.evaluations
        self.progress.evaluations = {key: found for key, found in saved.items() if found["arm"] != name}
        # After a kill, only the run itself knows how long it had taken.
        timing = run.folder.timing
        spent = (timing["compile_s"] or 0) + (timing["train_s"] or 0)
        self.progress.seconds[name] = max(self.progress.seconds.get(name, 0), spent)
        self.folder.save_progress(self.progress)
        run.resume(quiet=self.quiet)

    def _evaluate_all(self) -> None:
        results = Results(self.folder)
        for name, wanted in self.folder.evaluations.items():
            if name not in results.evaluations and wanted["arm"] in results.runs:
                with self._step(name, f"Evaluation {name}, of {wanted['arm']}"):
                    summary = Run(results.runs[wanted["arm"]]).evaluate(wanted["set"])
                    self.progress.evaluations[name] = {"arm": wanted["arm"], **summary}

    @contextmanager
    def _step(self, name: str, heading: str) -> Iterator[None]:
        """Times one piece of work, and records its failure so that the rest can go on."""
        say(heading, quiet=self.quiet)
        progress, started = self.progress, time.perf_counter()
        progress.failures.pop(name, None)
        if (hardware := describe_hardware()) not in progress.hardware:
            progress.hardware.append(hardware)
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, EmcomError) else f"{type(error).__name__}: {error}"
            progress.failures[name] = cause
            say(f"{name} failed: {cause}", quiet=self.quiet)
        finally:
            progress.seconds[name] = progress.seconds.get(name, 0) + time.perf_counter() - started
            self.folder.save_progress(progress)
