"""A folder's copy of the user's code: how it is kept, when it may be run, and whether the original has changed."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError
from emcom.plugins.code import NO_CODE, Code
from emcom.plugins.gathering import current_code, original
from emcom.plugins.hashing import uncopied_hash
from emcom.plugins.names import place_of, plugin_names
from emcom.runs.files import damaged, write_atomic
from emcom.runs.fingerprints import fingerprint
from emcom.runs.trust import recall, remember

_TABLES = ("files", "modules", "uncopied", "parents")
_NAMES_A_FILE = re.compile(r'(path|dir|file)\w*": ')


def code_entry(code: Code) -> dict[str, Any]:
    """What a record such as `run.json` holds of the code. Nothing, where all parts are built in."""
    if not code.names:
        return {}
    hashes = {"files": {file: _sha256(code.files[file]) for file in sorted(code.files)}, "uncopied": code.uncopied}
    return {"code": {"sha256": fingerprint(hashes), **hashes, "modules": code.modules, "parents": code.parents}}


def write_copy(path: Path, code: Code) -> None:
    for file, source in code.files.items():
        write_atomic(path / file, source)


def vouch_for(values: Mapping[str, Any], code: Code) -> None:
    """Records that this user is training this code under these settings, and where the originals are."""
    if _code_named_by(values):
        remember(_subject(values, code_entry(code).get("code")), {file: str(at) for file, at in code.origins.items()})


def changed_file(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """The first file or part whose hash differs between two records of code."""
    there, here = ({**record.get("files", {}), **record.get("uncopied", {})} for record in (old, new))
    return next((name for name in there | here if there.get(name) != here.get(name)), None)


@dataclass(frozen=True)
class KeptCode:
    """The code that a folder's settings name. Only `open` runs any of it."""

    folder: Path
    """The run or the sweep."""
    path: Path
    """Where in it the copy is."""
    record: Any
    """As `code_entry` gave it. None in a folder from before 0.4."""
    values: Mapping[str, Any]
    """The settings, under keys of the form `section.name`."""

    def __post_init__(self) -> None:
        tables = [self.record.get(name) for name in _TABLES] if isinstance(self.record, dict) else [None]
        is_whole = all(isinstance(table, dict) for table in tables) and all(
            file is None or (isinstance(file, str) and file in self.record["files"])
            for file in self.record["modules"].values()
        )
        if self.record is not None and not is_whole:
            raise damaged(self.folder, "its record of code is incomplete")

    @property
    def is_missing(self) -> bool:
        """Whether there is code, but no copy."""
        return self.record is None and bool(plugin_names(self.values))

    @property
    def makes_the_game(self) -> bool:
        return bool(_code_named_by({key: value for key, value in self.values.items() if key.startswith("game.")}))

    def check(self, *, trust: bool) -> None:
        """Refuses code that may not be run, or whose copy is not as it was trained."""
        named = _code_named_by(self.values)
        if named and not trust and self._recall() is None:
            files = [str(self.path / file) for file in self.record["files"]] if self.record else []
            # As JSON, so that a stranger's names cannot send control characters to the terminal.
            listed = json.dumps([*named, *files], ensure_ascii=False)[1:-1]
            raise EmcomError(
                f"{self.folder} needs code that you have not trained on this machine: {listed}. It could do anything "
                "that you can. If you have read it or trust its author, add --trust (in Python, trust=True)."
            )
        self._files()

    def open(self, *, trust: bool, to_train: bool = False) -> tuple[Code, list[str]]:
        """The code, and what the user must be told of it."""
        self.check(trust=trust)
        if not (names := plugin_names(self.values)):
            return NO_CODE, []
        if self.record is None:
            return current_code(names), self.notes()
        notes = self.notes()
        for name, trained in self.record["uncopied"].items():
            if uncopied_hash(name) not in (trained, None):
                change = f"{name} has changed since {self.folder} was trained, and the run has no copy of it."
                if to_train or not trust:
                    otherwise = "train anew" if to_train else "add --trust to use it as it is now"
                    raise EmcomError(f"{change} Restore the version that was trained, or {otherwise}.")
                notes.append(f"{change} These results come from the changed code.")
        origins = {file: next(iter(self.originals(file)), self._last_seen(file)) for file in self.record["files"]}
        tables = {name: self.record[name] for name in ("modules", "uncopied", "parents")}
        return Code(names=frozenset(names), files=self._files(), origins=origins, **tables), notes

    def notes(self) -> list[str]:
        """How the user's files differ from what was trained."""
        if self.is_missing:
            places = ", ".join(sorted(set(map(place_of, plugin_names(self.values)))))
            return [f"No copy of {places} was kept in training, so emcom cannot tell whether it has changed since."]
        notes = []
        for file, trained in self.record["files"].items() if self.record else ():
            for path in self.originals(file):
                with suppress(OSError):
                    if _sha256(path.read_bytes()) != trained:
                        notes.append(
                            f"{path} has changed since training. The results come from the copy that was kept then. "
                            "Train anew to use the change."
                        )
        return notes

    def originals(self, file: str) -> list[Path]:
        """Where the user has this file now: where it was trained from, and what its name means from here."""
        named = [original(place) for place, kept in self.record["modules"].items() if kept == file]
        found = [path.resolve() for path in (self._last_seen(file), *named) if path and path.is_file()]
        # Code may import from beside its `__file__`, and nothing vouches for the folder's other files.
        return [path for path in dict.fromkeys(found) if not path.is_relative_to(self.folder.resolve())]

    def _last_seen(self, file: str) -> Path:
        return Path((self._recall() or {}).get(file, self.path / file))

    def _recall(self) -> dict[str, str] | None:
        return recall(_subject(self.values, self.record))

    def _files(self) -> dict[str, bytes]:
        files = {}
        for file, trained in self.record["files"].items() if self.record else ():
            path = self.path / file
            if not (file.isprintable() and path.is_file() and path.resolve().is_relative_to(self.folder.resolve())):
                raise damaged(self.path, f"{file!r} is missing, or leads out of the folder")
            with suppress(OSError):
                files[file] = path.read_bytes()
            if file not in files or _sha256(files[file]) != trained:
                raise EmcomError(
                    f"{path} has changed since training, or cannot be read. Restore it. To go on under other code, "
                    "train a new run with agent.start."
                )
        return files


def _code_named_by(values: Mapping[str, Any]) -> list[str]:
    """JaxMARL unpickles the files that an option such as JaxNav's `dir_path` names, which runs code too."""
    options = json.dumps(values.get("game.options"), default=str)
    return [*plugin_names(values), *([f"game.options = {options}"] if _NAMES_A_FILE.search(options) else [])]


def _subject(values: Mapping[str, Any], record: Any) -> Any:
    """The settings count too, since they choose what the code is given. Resuming may change the number of updates."""
    return {"code": record, "settings": {key: value for key, value in values.items() if key != "train.updates"}}


def _sha256(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()
