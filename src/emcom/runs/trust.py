"""The record of what this user has trained on this machine. It is outside every run, so none can vouch for itself."""

from pathlib import Path
from typing import Any

import platformdirs

from emcom.errors import EmcomError
from emcom.runs.files import read_json, write_json
from emcom.runs.fingerprints import fingerprint

_unwritten: dict[Path, Any] = {}
"""What could not be recorded on disk is trusted until this process ends."""


def remember(subject: Any, details: dict[str, str]) -> None:
    path = _entry(subject)
    try:
        write_json(path, details)
    except EmcomError:
        _unwritten[path] = details


def recall(subject: Any) -> dict[str, str] | None:
    """The details that were remembered of exactly this subject."""
    try:
        return read_json(_entry(subject))
    except EmcomError:
        return _unwritten.get(_entry(subject))


def _entry(subject: Any) -> Path:
    return platformdirs.user_data_path("emcom") / "trained" / f"{fingerprint(subject)}.json"
