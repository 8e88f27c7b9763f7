"""Loads the user's own parts, named as `package.module:Name` or `path/file.py:Name`."""

import hashlib
import importlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from emcom.errors import EmcomError

sent_sources: dict[str, bytes] = {}
"""On a cluster's worker: the user's files, under the paths by which the settings name them."""


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def plugin_places(settings: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The files and modules that a run's settings name."""
    channel, learner = settings["channel"], settings["learner"]
    names = [settings["game"]["kind"], settings["agent"]["kind"], learner["kind"], *learner.get("losses", ())]
    names += [channel.get("estimator"), channel.get("medium"), *settings["train"].get("metrics", ())]
    return {name.rpartition(":")[0] for name in names if is_plugin(name)}


def load_plugin(name: str, noun: str, base: type | tuple[type, ...] | None = None) -> Any:
    """A subclass of `base`, or without one anything that can be called."""
    place, _, attribute = name.rpartition(":")
    try:
        found = getattr(_from_file(place) if place.endswith(".py") else importlib.import_module(place), attribute)
    except (ImportError, AttributeError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise EmcomError(
            f"Cannot load the {noun} '{name}': {error}. Name it as file.py:Name, or as module:Name with the module "
            "on PYTHONPATH. A run looks for its files from the working folder, as when it was trained."
        ) from None
    if base is None:
        if not callable(found):
            raise EmcomError(f"'{name}' is not a {noun}. Name a function.")
        return found
    if not (isinstance(found, type) and issubclass(found, base)):
        bases = " or ".join(f"emcom.{each.__name__}" for each in (base if isinstance(base, tuple) else (base,)))
        raise EmcomError(f"'{name}' is not {'an' if noun[0] in 'aeiou' else 'a'} {noun}. Subclass {bases}.")
    if missing := sorted({*getattr(found, "__abstractmethods__", ()), *getattr(found, "__abstractvars__", ())}):
        raise EmcomError(f"The {noun} '{name}' still needs: {', '.join(missing)}.")
    return found


def _from_file(place: str) -> ModuleType:
    """Once for each content, so that a file that is edited in a notebook takes effect."""
    path = Path(place).expanduser().resolve()
    source = sent_sources[place] if place in sent_sources else path.read_bytes()
    name = f"emcom_plugin_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def fault_in_own_code(error: BaseException) -> str:
    """An exception in a line, with the last place in its traceback that is neither emcom's nor a library's."""
    theirs = str(Path(__file__).parent), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(theirs)]
    place = f" It is in {Path(frames[-1].filename).name}, line {frames[-1].lineno}: {frames[-1].line}" if frames else ""
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}.{place}"


def built(part: Any, name: str, key: str, *arguments: Any, **options: Any) -> Any:
    """Calls the user's class, and blames a mismatch of its arguments on the setting `key`."""
    try:
        inspect.signature(part).bind(*arguments, **options)
    except TypeError as error:
        raise EmcomError(f"Cannot build '{name}': {error}. Check its constructor and {key}.") from None
    return part(*arguments, **options)
