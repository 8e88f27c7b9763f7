"""A run, as Python users hold it. Reading its results imports neither JAX nor the run's game."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emcom.api.libraries.tracking import Callback, Trackers
from emcom.errors import EmcomError
from emcom.runs.files import plain, write_json
from emcom.runs.folder import FORMAT, RunFolder

if TYPE_CHECKING:
    from emcom.api.export.files import Export
    from emcom.metrics.analysis import Analysis
    from emcom.probes.talking.pair import PairProbe
    from emcom.probes.talking.seat import Seat
    from emcom.probes.talking.team import TeamProbe
    from emcom.training.experiment import Experiment


class Run:
    """A run folder, with its results and its agents."""

    def __init__(self, folder: RunFolder, *, trust: bool = False) -> None:
        self.folder, self.trust = folder, trust

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        from emcom.report.notebook import framed

        return framed(self.folder.report_path) if self.folder.results_are_current else None

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def seeds(self) -> list[int]:
        return self.folder.info["seeds"]

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        return self.folder.info["settings"]

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return self.folder.summary

    @property
    def curves(self) -> dict[str, np.ndarray]:
        """The columns of `curves.csv`, which a data frame takes as they are."""
        return self.folder.curves

    @property
    def episodes(self) -> dict[str, np.ndarray]:
        """The saved evaluation episodes as columns, with a row for each step of each agent in play."""
        from emcom.runs.episodes import episode_columns

        return episode_columns(self.folder)

    @cached_property
    def experiment(self) -> "Experiment":
        """The run's game, channel and learner."""
        from emcom.api.opening import open_experiment

        return open_experiment(self.folder, trust=self.trust)

    def evaluate(self, set: Mapping[str, Any] | None = None, *, quiet: bool = False) -> dict[str, Any]:
        """Scores the latest weights, perhaps in a changed game, in the shape of `summary`. Writes nothing."""
        from emcom.api.progress import scoring_bar
        from emcom.probes.inquiries import asking
        from emcom.probes.sample import Sample
        from emcom.training.evaluator import Evaluator
        from emcom.training.restore import changed_experiment, load_agents
        from emcom.training.summary import summarise

        experiment = changed_experiment(self.experiment, set) if set else self.experiment
        everyone, history = load_agents(experiment, self.folder)
        with scoring_bar(quiet=quiet) as watch:
            scores = summarise(evaluator := Evaluator(experiment), everyone, history.diverged, watch)
        figures = [asking.figures(asking.inquiries(Sample(evaluator, agents))) for agents in everyone]
        scores["metrics"] |= asking.as_metrics(figures)
        extras = {"timing": self.folder.timing, "changes": dict(set or {})}
        return plain({"format": FORMAT, "recipe": self.folder.info["recipe"], **scores, **extras})

    def resume(
        self,
        updates: int | None = None,
        *,
        quiet: bool = False,
        callback: Callback | None = None,
        tensorboard: str | Path | None = None,
    ) -> "Run":
        """Trains on from the last checkpoint, to the planned number of updates or to a new total.

        `callback` and `tensorboard` are as in `train`, and get the points after that checkpoint.
        """
        from emcom.api.finishing import finish
        from emcom.api.opening import open_experiment
        from emcom.api.progress import say
        from emcom.settings.sections import TrainSettings
        from emcom.settings.validation import validate_section
        from emcom.training.checkpoint import read_checkpoint
        from emcom.training.restore import kept_code

        trackers = Trackers(callback, tensorboard)
        with self.folder.lock():
            # Another process may have moved the run on since it was opened.
            self.folder = folder = RunFolder.open(self.path)
            # Before the lines below say anything that a refusal would make untrue.
            kept_code(folder).check(trust=self.trust)
            if folder.summary_path.exists() and not folder.checkpoint_path.exists():
                raise EmcomError(f"{self.path} has results but no checkpoint to go on from. Restore it, or train anew.")
            if (updates := plain(updates)) is not None:
                validate_section(TrainSettings, "train", {"updates": updates})
                done = read_checkpoint(folder.checkpoint_path)[1].update if folder.checkpoint_path.exists() else 0
                if updates < done:
                    raise EmcomError(f"{self.path} has had {done} updates already. --updates is the new total.")
                self.settings["train"]["updates"] = updates
            if folder.results_are_current:
                say("This run has had all its updates. --updates gives it a new total.", quiet=quiet)
            self.experiment = experiment = open_experiment(folder, trust=self.trust, to_train=True)
            write_json(folder.info_path, folder.info)
            finish(experiment, folder, quiet=quiet, trackers=trackers)
        return self

    def analyze(self, *, update: int | None = None, **options: Any) -> "dict[int, Analysis | None]":
        """Each seed's language, or None for one that sends no discrete messages or has diverged.

        With no arguments a finished run gives its stored analysis. `update` names kept weights, and the options are
        `message_distance`, `meaning_distance`, `estimator` and `permutations`.
        """
        from emcom.metrics.analysis import Analysis

        if update is None and not options and self.folder.results_are_current and (stored := self.folder.language):
            analyses = [Analysis.from_dict(entry) if entry else None for entry in stored]
        else:
            from emcom.api.probing import analyse

            analyses = analyse(self, update, options)
        return dict(zip(self.seeds, analyses, strict=False))

    def probe(
        self, seed: int | None = None, update: int | None = None, *, pair: tuple[int, int] | None = None
    ) -> "PairProbe | TeamProbe":
        """One seed's agents, by default the first's, loaded once for many calls of `speak` and `listen`.

        `pair` picks a population's speaker and listener.
        """
        from emcom.api.probing import open_probe

        return open_probe(self, seed, update, pair)

    def teach(self, updates: int = 500, out: str | Path | None = None, *, quiet: bool = False) -> "Run":
        """A new run, in which a fresh listener learns from each seed's frozen speaker."""
        from emcom.api.teaching import teach

        return teach(self, updates, out, quiet=quiet)

    def sit(self, seat: int | str | None = None, seed: int | None = None, update: int | None = None) -> "Seat":
        """Takes a seat in a game of turns, by its name or counting from 1. `reply` takes what `emcom talk` does."""
        from emcom.api.probing import open_seat

        return open_seat(self, seat, seed, update)

    def speak(
        self,
        meanings: Any = None,
        *,
        rows: Any = None,
        features: Any = None,
        seed: int | None = None,
        update: int | None = None,
    ) -> list[list[Any]]:
        """The message for each meaning. In a stepped game, the commonest in episodes with that meaning.

        A meaning is an object's name, a code or a value's name for each attribute, a mapping from attributes
        to those, or a feature vector. `rows` are indices into `experiment.objects`.
        """
        return self.probe(seed, update).speak(meanings, rows, features)

    def listen(
        self,
        messages: Any,
        candidates: Any = None,
        *,
        rows: Any = None,
        features: Any = None,
        per_message: bool = False,
        seed: int | None = None,
        update: int | None = None,
    ) -> Any:
        """The listener's `Answers`, or in a stepped game a `Reaction` to each message.

        A message is a list of symbols, text such as "4 7", or a padded row; 0 ends it. Candidates are given
        as `speak` takes meanings, and by default are all the objects. `per_message` gives each message a
        list of its own.
        """
        return self.probe(seed, update).listen(messages, candidates, rows, features, per_message)

    def export(
        self, out: str | Path, format: str = "csv", *, update: int | None = None, overwrite: bool = False
    ) -> "Export":
        """Writes messages as "csv" or "elcc", curves as "marl-eval" or "tensorboard", or games as "hanab-live"."""
        from emcom.api.export.writing import export

        return export(self, out, format, update, overwrite)

    def report(self, out: str | Path | None = None) -> Path:
        """Writes the report anew, and gives its path."""
        return write_report(self, out=out)


def load(path: str | Path, *, trust: bool = False) -> Run:
    """Opens a run folder.

    Code that it names is run only if you trained it on this machine, or with `trust`. Its results need no code.
    """
    return Run(RunFolder.open(path), trust=trust)


def resume(
    path: str | Path,
    updates: int | None = None,
    *,
    quiet: bool = False,
    callback: Callback | None = None,
    tensorboard: str | Path | None = None,
    trust: bool = False,
) -> Run:
    """Short for `load(path).resume(updates)`."""
    return load(path, trust=trust).resume(updates, quiet=quiet, callback=callback, tensorboard=tensorboard)


def evaluate(path: str | Path, set: Mapping[str, Any] | None = None, *, trust: bool = False) -> dict[str, Any]:
    """Short for `load(path).evaluate(set)`."""
    return load(path, trust=trust).evaluate(set)


def write_report(*runs: Run | str | Path, out: str | Path | None = None) -> Path:
    """Writes one run's report, or a page that sets several side by side, and gives its path."""
    from emcom.report import run as pages

    folders = [run.folder if isinstance(run, Run) else RunFolder.open(run) for run in runs]
    return pages.write_report(folders, None if out is None else Path(out))
