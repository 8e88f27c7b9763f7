"""Sweeps, as Python users start and hold them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from emcom.api.run import Run
from emcom.api.start import seed_list
from emcom.errors import EmcomError
from emcom.plugins.code import Code
from emcom.report.page import page_path
from emcom.runs.code import vouch_for, write_copy
from emcom.runs.files import writing
from emcom.runs.folder import locked
from emcom.settings.resolve import flatten_changes
from emcom.studies.arms import Arm, Family, describe_arms, plan_arms
from emcom.studies.folder import SweepFolder, is_sweep
from emcom.studies.places.choice import Where
from emcom.studies.results import REPORT_FILE, Results


class Sweep:
    """A sweep or a study. Its results are read from its folder on each use."""

    def __init__(self, folder: SweepFolder, *, trust: bool = False) -> None:
        self.folder, self.trust = folder, trust

    def __repr__(self) -> str:
        return f"Sweep({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        from emcom.report.notebook import framed

        return framed(self.path / REPORT_FILE)

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def runs(self) -> dict[str, Run]:
        """The finished runs, by the names of their arms."""
        return {name: Run(run, trust=self.trust) for name, run in Results(self.folder).runs.items()}

    @property
    def evaluations(self) -> dict[str, dict[str, Any]]:
        """A study's finished evaluations, each in the shape of a run's summary."""
        return Results(self.folder).evaluations

    @property
    def failures(self) -> dict[str, str]:
        """Why each remaining arm or evaluation has no results."""
        return Results(self.folder).failures

    @property
    def table(self) -> dict[str, list[Any]]:
        """The columns of `results.csv`, which a data frame takes as they are."""
        return Results(self.folder).table

    @property
    def claims(self) -> list[dict[str, Any]]:
        """The contents of a study's `claims.json`."""
        return Results(self.folder).claims

    def resume(
        self,
        *,
        on: str = "local",
        address: str | None = None,
        slurm: Mapping[str, Any] | None = None,
        quiet: bool = False,
    ) -> "Sweep":
        """Finishes what was stopped and retries what failed. The arguments are those of `emcom.sweep`."""
        where = Where(on, address, slurm)

        from emcom.studies.runner import Runner

        with locked(self.path):
            self.folder = SweepFolder.open(self.path)
            Runner(self.folder, where, quiet=quiet, trust=self.trust).run()
        return self

    def report(self, out: str | Path | None = None) -> Path:
        """Writes the results anew, without training, and gives the report's path.

        With `out` it writes only the page, and may do so while the sweep is running.
        """
        if out is not None:
            return Results(self.folder).write_report(page_path(out, REPORT_FILE))
        with locked(self.path):
            self.folder = SweepFolder.open(self.path)
            return Results(self.folder).write()


def load_sweep(path: str | Path, *, trust: bool = False) -> Sweep:
    """Opens the folder of a sweep or a study. `trust` is as in `emcom.load`."""
    return Sweep(SweepFolder.open(path), trust=trust)


def sweep(
    recipe: str | Path,
    grid: Mapping[str, Any],
    *,
    data: Any = None,
    seeds: int | Iterable[int] = 1,
    seed: int = 0,
    updates: int | None = None,
    preset: str | None = None,
    set: Mapping[str, Any] | None = None,
    on: str = "local",
    address: str | None = None,
    slurm: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    trust: bool = False,
) -> Sweep:
    """Trains a recipe at every combination of some settings, and compares the runs.

    The same call again goes on where this one stopped. A run that fails raises nothing: see `Sweep.failures`.

    Args:
        grid: The values to try for each setting, as in `{"channel.vocab": [5, 10]}`.
        on: Where to train. "local" is this machine; "ray" and "slurm" are clusters.
        address: The Ray cluster. By default `RAY_ADDRESS`, or else one that is started on this machine.
        slurm: Options for each Slurm job, as in `{"partition": "gpu", "time": 120}`.
        out: A new or empty folder, or one that holds this sweep. By default, one under `runs`.

    The other arguments are those of `emcom.train`.
    """
    where = Where(on, address, slurm)
    if not grid or not isinstance(grid, Mapping):
        raise EmcomError("A sweep needs a grid, such as --grid channel.vocab=5,10,20.")
    family = Family(
        recipe=recipe,
        seeds=seed_list(seeds, seed),
        preset=preset,
        updates=updates,
        data=data,
        set=flatten_changes(set or {}),
        grid=grid,
        trust=trust,
    )
    arms = plan_arms([family])
    return start(arms[0].plan.info["recipe"], arms, None, out, where, quiet=quiet, trust=trust)


def start(
    name: str,
    arms: Sequence[Arm],
    study: dict[str, Any] | None,
    out: str | Path | None,
    where: Where,
    *,
    quiet: bool,
    trust: bool,
    evaluation_code: Mapping[str, Code] | None = None,
) -> Sweep:
    """Writes every arm's untrained run, so that the folder alone can be resumed, and then trains them."""
    from emcom.data.objects import save_objects
    from emcom.studies.runner import Runner

    folder = SweepFolder.choose(out, {"name": name, "arms": describe_arms(arms), "study": study})
    with writing(folder.path):
        folder.path.mkdir(parents=True, exist_ok=True)
    with locked(folder.path):
        # Another process may have taken the folder since it was chosen.
        folder.check_usable()
        if is_sweep(folder.path):
            _forget_outdated_evaluations(folder)
        folder.save_plan()
        for evaluation, code in (evaluation_code or {}).items():
            write_copy((kept := folder.evaluation_code(evaluation)).path, code)
            vouch_for(kept.values, code)
        for arm in arms:
            arm.plan.vouch()
            if not folder.has_run(arm.name):
                table = save_objects(arm.table) if arm.table else None
                folder.add_run(arm.name, table, arm.plan.start, arm.plan.experiment.code)
        Runner(folder, where, quiet=quiet, trust=trust).run()
    return Sweep(folder, trust=trust)


def _forget_outdated_evaluations(folder: SweepFolder) -> None:
    """Evaluations are free to change, so one whose code has changed loses its result and is done again."""
    before, progress = SweepFolder.open(folder.path).evaluations, folder.read_progress()
    for name, wanted in folder.evaluations.items():
        if before.get(name, {}).get("code") != wanted.get("code") and progress.evaluations.pop(name, None):
            folder.save_progress(progress)
