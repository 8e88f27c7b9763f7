"""Where a run's files are, and what they hold. `docs/run-folder.md` describes the format."""

import csv
import io
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from emcom.errors import EmcomError
from emcom.plugins.code import NO_CODE, Code
from emcom.runs.code import write_copy
from emcom.runs.files import TEMPORARY, damaged, read_json, read_text, user_path, write_atomic, write_json, writing

FORMAT = 1
INFO_FILE = "run.json"
OBJECTS_FILE = "objects.safetensors"
START_FILE = "start.safetensors"
CODE_FOLDER = "code"
LOCK_FILE = ".lock"

# What every reader relies on, so that a damaged file is refused in one place.
INFO_FIELDS = {"recipe": str, "seeds": list, "settings": dict}
SUMMARY_FIELDS = {"updates": int, "seeds": list, "metrics": dict}


def _file(name: str) -> Any:
    return property(lambda folder: folder.path / name, doc=f"The path of `{name}`.")


@dataclass(frozen=True)
class RunFolder:
    """One run on disk. Get it from `open` or `create`. Results are read afresh on each use."""

    path: Path
    info: dict[str, Any] = field(repr=False, compare=False)

    FORMAT = FORMAT

    info_path = _file(INFO_FILE)
    objects_path = _file(OBJECTS_FILE)
    start_path = _file(START_FILE)
    code_path = _file(CODE_FOLDER)
    checkpoint_path = _file("checkpoint.safetensors")
    checkpoints_path = _file("checkpoints")
    curves_path = _file("curves.csv")
    episodes_path = _file("episodes.safetensors")
    language_path = _file("language.json")
    replays_path = _file("replays.json")
    findings_path = _file("findings.json")
    summary_path = _file("summary.json")
    report_path = _file("report.html")
    timing_path = _file("timing.json")
    lock_path = _file(LOCK_FILE)

    def kept_checkpoint_path(self, update: int) -> Path:
        """The path of the weights kept at `update`."""
        return self.checkpoints_path / f"{update}.safetensors"

    def own_paths(self) -> set[Path]:
        """The resolved paths that the run itself writes."""
        named = [getattr(self, name) for name in vars(RunFolder) if name.endswith("_path")]
        paths = [path for path in named if isinstance(path, Path)]
        return {path.resolve() for path in (*paths, *self.checkpoints_path.glob("*"), *self.code_path.rglob("*"))}

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """An existing run."""
        path = user_path(path)
        fix = "Give the folder that `emcom train` wrote."
        if not path.exists():
            raise EmcomError(f"{path} does not exist. {fix}")
        if not (path / INFO_FILE).exists():
            if inner := min(path.glob(f"*/{INFO_FILE}"), default=None):
                fix = f"Give one of the runs inside it, such as {inner.parent}."
            raise EmcomError(f"{path} is not a run folder: it holds no {INFO_FILE}. {fix}")
        return cls(path, read_record(path / INFO_FILE, INFO_FIELDS))

    @staticmethod
    def check_free(path: Path | str) -> None:
        """Refuse a place that holds anything already. Writes nothing."""
        path = user_path(path)
        with writing(path):
            if (path / INFO_FILE).exists():
                raise _taken(path)
            if path.is_file():
                raise EmcomError(f"{path} is a file. Choose a new or empty folder with --out.")
            if path.exists() and {file.name for file in path.iterdir()} - _left_by_a_kill(path):
                raise EmcomError(f"{path} is not empty. Choose a new or empty folder with --out.")

    @classmethod
    def create(
        cls,
        path: Path | str,
        info: Mapping[str, Any],
        objects: bytes | None = None,
        start: bytes | None = None,
        code: Code = NO_CODE,
    ) -> Self:
        """Start a run in a new or empty folder, with `info` and the format version as its `run.json`."""
        path = user_path(path)
        cls.check_free(path)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        with locked(path):
            # Another process may have found the folder free too.
            if (path / INFO_FILE).exists():
                raise _taken(path)
            try:
                cls(path, dict(info)).write_untrained(objects, start, code)
            except BaseException:
                for name in (OBJECTS_FILE, START_FILE):
                    (path / name).unlink(missing_ok=True)
                raise
        return cls.open(path)

    def write_untrained(self, objects: bytes | None, start: bytes | None, code: Code = NO_CODE) -> None:
        """`run.json` comes last, so a run that is there is whole."""
        for path, contents in ((self.objects_path, objects), (self.start_path, start)):
            if contents:
                write_atomic(path, contents)
            else:
                path.unlink(missing_ok=True)
        write_copy(self.code_path, code)
        write_json(self.info_path, {"format": FORMAT, **self.info})

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.path)

    @property
    def summary(self) -> dict[str, Any]:
        """The results."""
        if not self.summary_path.exists():
            raise EmcomError(f"{self.path} has no results yet. Finish training with {resume_command(self.path)}.")
        summary = read_record(self.summary_path, SUMMARY_FIELDS)
        if "score" not in summary["metrics"]:
            raise damaged(self.summary_path, "it has no score")
        for name, result in {**(summary.get("controls") or {}), **summary["metrics"]}.items():
            if (result is not None or name == "score") and not _is_result(result, len(summary["seeds"])):
                raise damaged(self.summary_path, f"'{name}' lacks its mean, interval or a value for each seed")
        return summary

    @property
    def curves(self) -> dict[str, Float[np.ndarray, " rows"]]:
        """The columns of `curves.csv`, with NaN for empty cells. Empty before the first evaluation."""
        if not self.curves_path.exists():
            return {}
        try:
            header, *rows = csv.reader(io.StringIO(read_text(self.curves_path)))
            cells = [[float(cell or "nan") for cell in row] for row in rows]
            columns = np.array(cells).reshape(len(rows), len(header)).T
        except (ValueError, csv.Error) as error:
            raise damaged(self.curves_path, "it is not a table of numbers") from error
        if not {"seed", "update"} <= set(header):
            raise damaged(self.curves_path, "it lacks the seed or the update column")
        return dict(zip(header, columns, strict=True))

    @property
    def results_are_current(self) -> bool:
        """False while a run is unfinished, also when it has been extended since its results were written."""
        return self.summary_path.exists() and self.summary["updates"] == self.info["settings"]["train"]["updates"]

    @property
    def timing(self) -> dict[str, float | None]:
        """Seconds spent compiling and training, over all resumptions, and the speed of all seeds together."""
        spent = {"compile_s": 0.0, "train_s": 0.0, "episodes": 0}
        saved = read_json(self.timing_path) if self.timing_path.exists() else {}
        if not isinstance(saved, dict) or not all(isinstance(value, int | float) for value in saved.values()):
            raise damaged(self.timing_path, "it is not a record of seconds")
        spent |= saved
        return {**spent, "episodes_per_s": spent["episodes"] / spent["train_s"] if spent["train_s"] else None}

    @property
    def language(self) -> list[dict[str, Any] | None]:
        """Each seed's analysis, or None where it has none. Empty if the file is absent."""
        return _read_list(self.language_path)

    @property
    def replays(self) -> list[dict[str, Any]]:
        """Drawings of a few episodes. Empty for games that do not draw themselves."""
        return _read_list(self.replays_path)

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Protocols as trees, maps of where agents talk, transcripts and the like. Empty for most games."""
        return _read_list(self.findings_path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be a folder's only writer. The system drops the lock when its process ends, however it ends."""
    import filelock  # It imports asyncio, which readers need not wait for.

    lock = filelock.FileLock(path / LOCK_FILE, blocking=False)
    with writing(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise EmcomError(f"Another process is writing to {path}. Wait for it to finish, or stop it.") from None
    try:
        with writing(path):
            for half_written in (*path.glob(TEMPORARY), *path.glob(f"checkpoints/{TEMPORARY}")):
                if half_written.is_file():
                    half_written.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def _left_by_a_kill(path: Path) -> set[str]:
    """All that can be there before a run's `run.json` or a sweep's plan is written. The lock comes first."""
    names = {LOCK_FILE, OBJECTS_FILE, START_FILE, CODE_FOLDER, *(file.name for file in path.glob(TEMPORARY))}
    return names if (path / LOCK_FILE).exists() else set()


def resume_command(path: Path) -> str:
    return f"`emcom resume {shlex.quote(str(path))}`"


def _taken(path: Path) -> EmcomError:
    return EmcomError(f"{path} already holds a run. Continue it with {resume_command(path)}, or choose another --out.")


def read_record(path: Path, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object of a format that this version reads, whose `fields` have the given types."""
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise damaged(path, "it names no format version")
    if record["format"] > FORMAT:
        raise EmcomError(f"{path} is in format {record['format']}, newer than this emcom's {FORMAT}. Upgrade emcom.")
    for name, kind in fields.items():
        if not isinstance(record.get(name), kind):
            raise damaged(path, f"'{name}' is missing or of the wrong type")
    return record


def _is_result(result: Any, seeds: int) -> bool:
    is_complete = isinstance(result, dict) and result.keys() >= {"per_seed", "mean", "ci95", "n"}
    return is_complete and isinstance(result["per_seed"], list) and len(result["per_seed"]) == seeds


def _read_list(path: Path) -> list[Any]:
    entries = read_json(path) if path.exists() else []
    if not isinstance(entries, list) or not all(isinstance(entry, dict | None) for entry in entries):
        raise damaged(path, "it is not a list of records")
    return entries
