"""A sweep's or a study's folder on disk. `docs/sweeps.md` describes its files."""

import itertools
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from emcom.errors import EmcomError
from emcom.plugins.code import NO_CODE, Code
from emcom.report.wording import flat_settings
from emcom.runs.code import KeptCode, changed_file
from emcom.runs.files import damaged, read_json, user_path, write_json
from emcom.runs.fingerprints import data_sha256
from emcom.runs.folder import FORMAT, INFO_FILE, OBJECTS_FILE, RunFolder, read_record, resume_command
from emcom.settings.relevance import in_use
from emcom.settings.resolve import flatten_changes, settings_from

PLAN_FILE = "sweep.json"
CODE_FOLDER = "evaluations.code"
_PLAN_FIELDS = {"name": str, "arms": dict, "study": dict | None}


def is_sweep(path: str | Path) -> bool:
    return (user_path(path) / PLAN_FILE).is_file()


@dataclass
class Progress:
    """What a sweep has done beyond its runs. Arms and evaluations go by their names."""

    failures: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    hardware: list[str] = field(default_factory=list)
    evaluations: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class SweepFolder:
    path: Path
    plan: dict[str, Any] = field(repr=False)
    """The contents of `sweep.json`."""

    @classmethod
    def open(cls, path: str | Path) -> Self:
        file = user_path(path) / PLAN_FILE
        if not is_sweep(path):
            raise EmcomError(
                f"{path} holds no {PLAN_FILE}. Give the folder that `emcom sweep` or `emcom reproduce` wrote."
            )
        plan = read_record(file, _PLAN_FIELDS)
        for name, arm in plan["arms"].items():
            is_plain = Path(name).name == name and name.strip(".")
            if not (is_plain and isinstance(arm, dict) and arm.keys() >= {"grid", "table", "run"}):
                raise damaged(file, f"'{name}' is not an arm")
        return cls(user_path(path), plan)

    @classmethod
    def choose(cls, out: str | Path | None, plan: dict[str, Any]) -> Self:
        """`out`, or else the folder under `runs` that holds this sweep, or else a new one. Writes nothing."""
        if out is not None:
            folder = cls(user_path(out), plan)
            folder.check_usable()
            return folder
        stem = f"{plan['name']}-{'study' if plan['study'] else 'sweep'}"
        names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
        folders = (cls(user_path(Path("runs", name)), plan) for name in names)
        return next(folder for folder in folders if not folder.path.exists() or folder._holds_this_sweep())

    def check_usable(self) -> None:
        """Refuses a place that holds anything but this same sweep."""
        if is_sweep(self.path):
            if change := _difference(SweepFolder.open(self.path), self):
                raise EmcomError(
                    f"{self.path} holds a different sweep: {change}. Choose another --out, or go on with "
                    f"that one: {resume_command(self.path)}."
                )
        else:
            RunFolder.check_free(self.path)

    def _holds_this_sweep(self) -> bool:
        try:
            return not _difference(SweepFolder.open(self.path), self)
        except EmcomError:
            return False

    @property
    def arms(self) -> dict[str, dict[str, Any]]:
        return self.plan["arms"]

    @property
    def evaluations(self) -> dict[str, dict[str, Any]]:
        return self.plan["study"]["evaluations"] if self.plan["study"] else {}

    def save_plan(self) -> None:
        write_json(self.path / PLAN_FILE, {"format": FORMAT, **self.plan})

    def has_run(self, name: str) -> bool:
        return (self.path / name / INFO_FILE).exists()

    def add_run(self, name: str, table: bytes | None, start: bytes | None = None, code: Code = NO_CODE) -> None:
        RunFolder(self.path / name, self.arms[name]["run"]).write_untrained(table, start, code)

    def evaluation_code(self, name: str) -> KeptCode:
        """The parts that an evaluation names."""
        wanted = self.evaluations[name]
        return KeptCode(self.path, self.path / CODE_FOLDER / name, wanted.get("code"), flatten_changes(wanted["set"]))

    def finished_run(self, name: str) -> RunFolder | None:
        """The arm's run, if it has had all its updates and its results can be read."""
        try:
            run = RunFolder.open(self.path / name)
            is_done = run.results_are_current
        except EmcomError:
            return None
        return run if is_done and run.report_path.exists() else None

    def read_progress(self) -> Progress:
        file = self.path / "progress.json"
        try:
            return Progress(**read_json(file)) if file.exists() else Progress()
        except TypeError:
            raise damaged(file, "it is not a record of progress") from None

    def save_progress(self, progress: Progress) -> None:
        write_json(self.path / "progress.json", asdict(progress))


def _data_hash(folder: SweepFolder, name: str) -> str | None:
    """A plan from before 0.4 has no hash of the data alone, so it comes from the arm's objects."""
    arm, objects = folder.arms[name], folder.path / name / OBJECTS_FILE
    if "data_sha256" in arm["run"] or not (arm["table"] and objects.exists()):
        return arm["run"].get("data_sha256", arm["table"])
    from emcom.data.objects import load_objects

    return data_sha256(load_objects(objects))


def _difference(stored: SweepFolder, wanted: SweepFolder) -> str | None:
    """The first thing that would be trained differently. Claims and evaluations are free to change."""
    old, new = stored.plan, wanted.plan

    def facts(folder: SweepFolder, name: str) -> dict[str, str]:
        run = folder.arms[name]["run"]
        about = {"recipe": run["recipe"], "seeds": run["seeds"], "the table's fingerprint": _data_hash(folder, name)}
        # Through today's settings, so that one which an earlier release lacked counts as its default.
        return flat_settings(about | in_use(settings_from(flatten_changes(run["settings"]))))

    if bool(old["study"]) != bool(new["study"]):
        return f"it was written by `emcom {'reproduce' if old['study'] else 'sweep'}`"
    if odd := sorted(old["arms"].keys() ^ new["arms"].keys()):
        return f"only one of the two has the arm {odd[0]}"
    for name, arm in old["arms"].items():
        there, here = facts(stored, name), facts(wanted, name)
        # A game's settings are all recorded, so one that is missing is newer than the sweep.
        for key in (key for key in there | here if key in there or not key.startswith("game.")):
            if there.get(key) != here.get(key):
                return f"in {name}, {key} is {there.get(key, 'unset')}, not {here.get(key, 'unset')}"
        kept, current = arm["run"].get("code"), new["arms"][name]["run"].get("code")
        if current and not isinstance(kept, dict):
            return f"{name} kept no copy of your code, which may have changed since"
        if current and (file := changed_file(kept, current)):
            return f"{file} has changed since {name} was planned"
    return None
