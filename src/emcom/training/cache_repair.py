"""Keeps JAX's compile cache working when its folder is damaged, full or read-only.

JAX keeps a program in `NAME-HASH-cache`. Where the size is bounded, it locks the folder for every read and write, and
stamps each use in `NAME-HASH-atime`. It repairs nothing, and reports every failure only as a warning.
"""

import glob
import math
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache

_FAILURE = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(.*?)': (\w+)(.*)")
_ENTRY = re.compile(r"([^/\\]+)-(?:cache|atime)'$")
_CANNOT_LOCK_OR_WRITE = ("NotImplementedError", "OSError", "PermissionError", "Timeout")
_UNBOUNDED = -1


def cache_folder() -> Path | None:
    """The cache's folder, if the cache is on and is on a file system."""
    folder = jax.config.values["jax_compilation_cache_dir"]
    usable = folder and jax.config.values["jax_enable_compilation_cache"] and os.path.isdir(folder)
    return Path(folder) if usable else None


def prepare(folder: Path) -> None:
    """Deals with what can be seen before JAX opens the cache."""
    if not os.access(folder, os.W_OK):
        _stop_writing()
    with suppress(OSError):
        _add_missing_stamps(folder)


def repair_on_warnings() -> None:
    """Turns JAX's warnings about its cache into repairs. They are not shown, since a failure costs only time."""
    warnings.filterwarnings("always", _FAILURE.pattern)
    if not isinstance(warnings.showwarning, _Repairing):
        warnings.showwarning = _Repairing(warnings.showwarning)


@dataclass(frozen=True)
class _Repairing:
    show_others: Callable[..., None]

    def __call__(self, message: Warning | str, *details: Any, **named: Any) -> None:
        if not (failure := _FAILURE.match(str(message))):
            self.show_others(message, *details, **named)
        elif folder := cache_folder():
            _repair(folder, *failure.groups())


def _repair(folder: Path, step: str, program: str, error: str, detail: str) -> None:
    with suppress(OSError):
        if error == "FileNotFoundError":
            _add_missing_stamps(folder)
        elif error == "PermissionError" and (entry := _ENTRY.search(detail)):
            _discard(folder, glob.escape(entry[1]))
        elif error in _CANNOT_LOCK_OR_WRITE:
            _stop_writing()
        elif step == "reading":
            _discard(folder, _last_read(folder, program))


def _stop_writing() -> None:
    """Without a bound JAX reads with no lock and no stamp, and no program is slow enough to be worth writing."""
    jax.config.update("jax_persistent_cache_min_compile_time_secs", math.inf)
    jax.config.update("jax_compilation_cache_max_size", _UNBOUNDED)
    reset_cache()


def _is_stamped() -> bool:
    return jax.config.values["jax_compilation_cache_max_size"] != _UNBOUNDED


def _add_missing_stamps(folder: Path) -> None:
    """A killed writer leaves an entry unstamped, and JAX 0.10 then writes no more. An empty stamp is the oldest."""
    names = set(os.listdir(folder) if _is_stamped() else ())
    for stamp in {name.removesuffix("cache") + "atime" for name in names if name.endswith("-cache")} - names:
        (folder / stamp).touch()


def _last_read(folder: Path, program: str) -> str:
    """A pattern for the entry that JAX could not load. Without stamps, it may be any of the program's entries."""
    pattern = f"{glob.escape(program)}-*"
    if _is_stamped() and (stamps := list(folder.glob(f"{pattern}-atime"))):
        newest = max(stamps, key=lambda stamp: int.from_bytes(stamp.read_bytes(), "little"))
        return glob.escape(newest.name.removesuffix("-atime"))
    return pattern


def _discard(folder: Path, pattern: str) -> None:
    """JAX never overwrites an entry, so a bad one has to go before its program can be kept again."""
    for path in (*folder.glob(f"{pattern}-cache"), *folder.glob(f"{pattern}-atime")):
        path.unlink()
