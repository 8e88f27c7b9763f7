"""Hashes the parts that cannot be copied: those in an installed package, and those in a script or a notebook."""

import dataclasses
import dis
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from emcom.plugins.locating import installed_paths, module_paths
from emcom.plugins.names import place_of

_NOT_CODE = ("__doc__", "__firstlineno__", "__slotnames__")


def uncopied_hash(name: str) -> str | None:
    """None where the part is not there, or is Python's own or emcom's."""
    place, digest = place_of(name), hashlib.sha256()
    if paths := installed_paths(place):
        for file in (file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    elif place in sys.modules and (place == "__main__" or not module_paths(place.partition(".")[0])):
        if (part := getattr(sys.modules[place], name.rpartition(":")[2], None)) is None:
            return None
        digest.update(repr(list(_definition(part, place, set()))).encode())
    else:
        return None
    return digest.hexdigest()


def _definition(thing: Any, module: str, seen: set[int]) -> Iterator[object]:
    """The bytecode and plain values that `thing` depends on. The rest of its script is free to change."""
    inner: list[Any] = []
    if isinstance(thing, str | bytes | int | float):
        yield thing
    elif isinstance(thing, tuple | list | dict):
        inner = list(thing.items() if isinstance(thing, dict) else thing)
    elif isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        inner = list(thing.co_consts)
    elif isinstance(thing, property | staticmethod | classmethod):
        inner = [thing.fget if isinstance(thing, property) else thing.__func__]
    elif hasattr(thing, "__array__") and not isinstance(thing, type):
        inner = [thing.tolist()]
    elif id(thing) not in seen and getattr(thing, "__module__", None) == module:
        seen.add(id(thing))
        if isinstance(thing, type):
            members = {name: member for name, member in vars(thing).items() if name not in _NOT_CODE}
            defaults = [each.default for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
            inner = [[base.__name__ for base in thing.__bases__], thing.__bases__, members, defaults]
        elif hasattr(thing, "__wrapped__"):
            inner = [thing.__wrapped__]
        elif isinstance(thing, FunctionType):
            used = [thing.__globals__.get(name) for name in _global_names(thing.__code__)]
            inner = [thing.__code__, thing.__defaults__, used, [cell.cell_contents for cell in thing.__closure__ or ()]]
    for each in inner:
        yield from _definition(each, module, seen)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
