"""Does whatever a sweep's folder still lacks. A `Place` trains the runs; all the rest happens here."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from emcom.api.opening import open_code, open_experiment
from emcom.api.progress import say
from emcom.api.run import Run, load
from emcom.errors import EmcomError, Interrupted
from emcom.runs.code import KeptCode
from emcom.runs.files import write_atomic
from emcom.runs.folder import RunFolder, resume_command
from emcom.studies.folder import SweepFolder
from emcom.studies.places.attempts import Outcome, attempt
from emcom.studies.places.choice import Place, Where
from emcom.studies.results import Results
from emcom.training.inheritance import starting_weights
from emcom.training.loop import stop_requests
from emcom.training.restore import kept_code


class Runner:
    """The caller holds the folder's lock."""

    def __init__(self, folder: SweepFolder, where: Where, *, quiet: bool, trust: bool = False) -> None:
        self.trust = trust
        self.folder, self.where, self.progress, self.quiet = folder, where, folder.read_progress(), quiet
        self.headings = {name: f"Run {n} of {len(folder.arms)}: {name}" for n, name in enumerate(folder.arms, 1)}
        self.notes: set[str] = set()

    def run(self) -> None:
        after_stop = "Stopped, with progress saved."
        self._check_code()
        try:
            # Slurm jobs may have ended while no command was waiting, and have their hardware and time to tell.
            if (unfinished := self._unfinished()) or self.where.on == "slurm":
                with self.where.open(self.folder, quiet=self.quiet) as place:
                    after_stop = place.after_stop
                    self._train_all(unfinished, place)
            self._evaluate_all()
            Results(self.folder).write()
        except KeyboardInterrupt:
            raise Interrupted(f"{after_stop} Go on with {resume_command(self.folder.path)}.") from None

    def _check_code(self) -> None:
        """Refuses untrusted code before anything is trained or sent to a cluster, and tells of changed files."""
        results = Results(self.folder)
        needed: list[KeptCode] = []
        others: list[KeptCode] = []
        pending = [name for name in self.folder.evaluations if name not in results.evaluations]
        evaluated = [self.folder.evaluations[name]["arm"] for name in pending]
        for name in self.folder.arms:
            # `_prepare` deals with a folder that is missing or damaged.
            with suppress(EmcomError):
                kept = kept_code(RunFolder.open(self.folder.path / name))
                (needed if name not in results.runs or name in evaluated else others).append(kept)
        for name in self.folder.evaluations:
            (needed if name in pending else others).append(self.folder.evaluation_code(name))
        for kept in needed:
            kept.check(trust=self.trust)
        # The others tell of themselves when they are opened.
        for note in dict.fromkeys(note for kept in others for note in kept.notes()):
            say(note, quiet=False)

    def _unfinished(self) -> list[str]:
        finished = [name for name in self.folder.arms if self.folder.finished_run(name)]
        for name in finished:
            say(f"{self.headings[name]} has finished already.", quiet=self.quiet)
        return [name for name in self.folder.arms if name not in finished]

    def _train_all(self, unfinished: list[str], place: Place) -> None:
        waiting = []
        for name in unfinished:
            if name in place.running:
                say(f"{self.headings[name]} has a job already.", quiet=self.quiet)
            else:
                waiting.append(name)
        with stop_requests() as stop:
            while (waiting or place.running) and not stop.is_set():
                if place.has_room() and (ready := self._next_ready(waiting, place)):
                    waiting.remove(ready)
                    self._start(ready, place)
                else:
                    for name, outcome in place.collect():
                        self._end(name, outcome)
            if stop.is_set():
                for name, outcome in place.stop():
                    self._end(name, outcome)
                raise KeyboardInterrupt

    def _next_ready(self, waiting: list[str], place: Place) -> str | None:
        """The first arm that does not start from one above it which is still to end."""
        to_end = set(place.running)
        for name in waiting:
            if self.folder.arms[name]["run"]["settings"]["agent"].get("start") not in to_end:
                return name
            to_end.add(name)
        return None

    def _start(self, name: str, place: Place) -> None:
        say(self.headings[name], quiet=self.quiet)
        prepared = attempt(partial(self._prepare, name))
        # This machine's hardware need not be what trains it.
        self._record(name, Outcome(failure=prepared.failure, seconds=prepared.seconds))
        if not prepared.failure:
            place.start(name)

    def _prepare(self, name: str) -> None:
        """Leaves the run's folder with all that training needs."""
        if not self.folder.has_run(name):
            if self.folder.arms[name]["table"]:
                raise EmcomError("Its folder is missing. Give the first command again, with its --data.")
            if self.folder.arms[name]["run"].get("code"):
                raise EmcomError("Its folder is missing, with its copy of your code. Give the first command again.")
            self.folder.add_run(name, None)
        run = load(self.folder.path / name, trust=self.trust)
        # Whoever trains it takes the code on trust from here.
        (kept := kept_code(run.folder)).check(trust=self.trust)
        if kept.is_missing:
            with run.folder.lock():
                open_experiment(run.folder, trust=self.trust, to_train=True)
        for note in run.folder.info["about"]["notes"]:
            if note not in self.notes:
                self.notes.add(note)
                say(note, quiet=self.quiet)
        if (source := run.settings["agent"].get("start")) and not run.folder.start_path.exists():
            if not (finished := source in self.folder.arms and self.folder.finished_run(source)):
                raise EmcomError(f"It starts from {source}, which has not finished.")
            write_atomic(run.folder.start_path, starting_weights(run.experiment, run.seeds, finished, trust=self.trust))
        # Evaluations describe the weights that are about to change.
        saved = self.progress.evaluations
        self.progress.evaluations = {key: found for key, found in saved.items() if found["arm"] != name}

    def _end(self, name: str, outcome: Outcome) -> None:
        spent = 0.0
        if finished := self.folder.finished_run(name):
            say(f"{name} has finished.", quiet=self.quiet)
            spent = _seconds_spent(finished)
        self._record(name, outcome, spent)

    def _evaluate_all(self) -> None:
        results = Results(self.folder)
        for name, wanted in self.folder.evaluations.items():
            if name not in results.evaluations and wanted["arm"] in results.runs:
                say(f"Evaluation {name}, of {wanted['arm']}", quiet=self.quiet)
                self._record(name, attempt(partial(self._evaluate, name, results.runs[wanted["arm"]])))

    def _evaluate(self, name: str, folder: RunFolder) -> None:
        wanted, run = self.folder.evaluations[name], Run(folder, trust=self.trust)
        # The evaluation's parts come from the study's copy, and not from the working folder.
        added = open_code(self.folder.evaluation_code(name), trust=self.trust)
        run.experiment = replace(run.experiment, code=run.experiment.code.extended(added))
        self.progress.evaluations[name] = {"arm": wanted["arm"], **run.evaluate(wanted["set"], quiet=True)}

    def _record(self, name: str, outcome: Outcome, spent: float = 0) -> None:
        """`spent` is the run's own count of seconds, which alone includes attempts that were killed."""
        progress = self.progress
        progress.failures.pop(name, None)
        if outcome.failure:
            progress.failures[name] = outcome.failure
            say(f"{name} failed: {outcome.failure}", quiet=self.quiet)
        if outcome.hardware and outcome.hardware not in progress.hardware:
            progress.hardware.append(outcome.hardware)
        seconds = progress.seconds.get(name, 0) + outcome.seconds * outcome.share
        progress.seconds[name] = max(seconds, spent * outcome.share)
        self.folder.save_progress(progress)


def _seconds_spent(run: RunFolder) -> float:
    timing = run.summary.get("timing") or {}
    return (timing.get("compile_s") or 0) + (timing.get("train_s") or 0)
