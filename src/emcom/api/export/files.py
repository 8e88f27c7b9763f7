"""What an export gives, and how it reaches the disk without replacing anything."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from emcom.errors import EmcomError
from emcom.runs.files import plain, write_atomic, writing
from emcom.training.evaluator import Agents

if TYPE_CHECKING:
    from emcom.api.run import Run

Contents = str | Mapping[str, str]
"""A file's text, or the text of each file in a folder."""


class Export(NamedTuple):
    path: Path
    notes: list[str]
    """What was written, and how to read it."""


def check_free(run: "Run", path: Path, is_folder: bool, overwrite: bool) -> None:
    with writing(path):
        if path.exists() and path.is_dir() != is_folder:
            found, wanted = ("file", "folder") if is_folder else ("folder", "file")
            raise EmcomError(f"{path} is a {found}, but this format is a {wanted}. Choose another --out.")
        if path.resolve() in run.folder.own_paths():
            raise EmcomError(f"{path} is part of the run. Choose another --out.")
        if not overwrite and os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
            raise EmcomError(f"{path} already exists. Choose another --out, or add --overwrite.")


def write_folder(path: Path, files: Mapping[str, str]) -> None:
    """A new folder appears whole. In an old one each file is replaced whole, and the others stay."""
    staged = path if path.exists() else path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        for name, text in files.items():
            write_atomic(staged / name, text)
        if staged != path:
            with writing(path):
                staged.rename(path)
    finally:
        if staged != path:
            shutil.rmtree(staged, ignore_errors=True)


def as_json(record: Any) -> str:
    return json.dumps(plain(record), indent=1) + "\n"


def finite_seeds(everyone: list[Agents]) -> list[Agents]:
    if not (finite := [agents for agents in everyone if agents.finite]):
        raise EmcomError("Every seed diverged. Export weights that were kept before then, with --update.")
    return finite
