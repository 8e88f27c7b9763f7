"""Reading files with clear errors, and writing them whole or not at all."""

import json
import math
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from emcom.errors import EmcomError

TEMPORARY = f".{'[0-9a-f]' * 32}.tmp"
"""The pattern of a file's name while it is being written."""


def user_path(path: Any) -> Path:
    """A path as a user gives it, with `~` expanded. Absolute, so that it outlasts a change of working folder."""
    if not isinstance(path, str | os.PathLike):
        raise EmcomError(f"{path!r} is not a path. Give one folder or file, as text or as a Path.")
    return Path(path).expanduser().absolute()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message that the user can act on."""
    try:
        yield
    except OSError as error:
        raise EmcomError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose a writable folder."
        ) from error


def write_atomic(path: Path, data: bytes | str) -> None:
    """Replace `path` with `data`, making its folder if need be. A failure leaves the old file whole."""
    temporary = path.parent / f".{uuid.uuid4().hex}.tmp"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = temporary.open("xb")
        try:
            with file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: NumPy values become Python's, and NaN and infinity None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    """Write strict JSON atomically. `indent=None` suits large files."""
    write_atomic(path, json.dumps(plain(value), indent=indent, allow_nan=False) + "\n")


def damaged(path: Path, cause: object) -> EmcomError:
    """The error for a file that is there but does not hold what it should."""
    return EmcomError(f"{path} is damaged: {cause}. Restore it from a copy, or train the run again.")


def read_text(path: Path) -> str:
    """The contents of a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise EmcomError(f"Cannot read {path}: {error.strerror}. Check its name and permissions.") from error
    except UnicodeDecodeError as error:
        raise damaged(path, "it is not UTF-8 text") from error


def read_json(path: Path) -> Any:
    """The contents of a JSON file."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise damaged(path, f"it is not valid JSON at line {error.lineno}") from error
