"""Read pickles without running them: each name in one is answered with an inert stand-in, or refused."""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from emcom.errors import EmcomError

MAX_PICKLE_BYTES = 2**28
_MAX_DEPTH = 100
_MAX_CHARACTERS = 2**28
_FILLING = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD")


def unpickle(data: bytes, stand_in: Callable[[str, str], Any] = lambda *_: None) -> Any:
    """`stand_in` answers names beyond NumPy's, each time afresh, since a pickle can set attributes on an answer."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return stand_in(module, name) or _numpy_stand_in(module, name)

        def persistent_load(self, reference: Any) -> Any:
            return reference

    _check_growth(data)
    return Unpickler(io.BytesIO(data), encoding="latin1").load()


@dataclass
class _Extent:
    size: int
    depth: int = 0


def _check_growth(data: bytes) -> None:
    """Follows the unpickler's stack with sizes for values.

    A few bytes can nest or repeat a value until hashing it overflows the C stack or never ends.
    """
    stack: list[_Extent] = []
    marks: list[int] = []
    memo: dict[Any, _Extent] = {}
    allowance = 2**22 + 64 * len(data)
    for operation, argument, _ in pickletools.genops(data):
        name, taken = operation.name, operation.stack_before
        # The unpickler reserves memory up to a memo's index, and resolves extension codes from a cache.
        if name.startswith(("EXT", "POP", "DUP")) or (name.endswith("PUT") and int(argument or 0) > len(data)):
            raise EmcomError("its pickle is damaged")
        if name == "MARK":
            marks.append(len(stack))
        elif name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[argument])
            allowance -= stack[-1].size
        elif operation.stack_after:
            mark = pickletools.markobject
            start = marks.pop() - taken.index(mark) if mark in taken else len(stack) - len(taken)
            parts = stack[start:]
            own_size = len(argument) if isinstance(argument, str | bytes | bytearray) else 0
            whole = parts.pop(0) if name in _FILLING else _Extent(1 + own_size)
            whole.size += sum(part.size for part in parts)
            whole.depth = max([whole.depth, *(part.depth + 1 for part in parts)])
            stack[start:] = [whole]
        if allowance < 0 or (stack and stack[-1].depth > _MAX_DEPTH):
            raise EmcomError("its pickle nests or repeats values far more than data do")


def unpickle_values(data: bytes) -> np.ndarray:
    if (values := as_values(unpickle(data))) is None:
        raise EmcomError("it is no list of numbers or text")
    return values.ravel()


def as_values(saved: Any) -> np.ndarray | None:
    """An unpickled list or NumPy array, if it holds numbers or text."""
    if isinstance(saved, _Call) and not isinstance(saved.data, list):
        return saved.values()
    if not isinstance(items := saved.data if isinstance(saved, _Call) else saved, list | tuple):
        return None
    values = [np.asarray(item.values()).tolist() if isinstance(item, _Call) else item for item in items]
    if not all(isinstance(value, str | bytes | int | float) for value in values):
        return None
    if len(values) * max(map(len, map(str, values)), default=0) > _MAX_CHARACTERS:
        raise EmcomError("a text in it is too long for a name")
    return np.array(values).reshape(saved.shape if isinstance(saved, _Call) else -1)


class _Call:
    """What a pickle would have given NumPy to rebuild an array or its type."""

    def __init__(self, dtype: Any = None, data: Any = None, shape: Any = (), order: Any = "C") -> None:
        self.dtype, self.data, self.shape, self.order, self.state = dtype, data, shape, order, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state
        if self.dtype is None:
            _, self.shape, self.dtype, is_fortran, self.data = state
            self.order = "F" if is_fortran else "C"

    def values(self) -> np.ndarray | None:
        if not re.fullmatch(r"[<>|=][biufSU]\d+", code := self.dtype.state[1] + self.dtype.dtype):
            return None
        # Python 2 wrote bytes as text.
        data = self.data.encode("latin1") if isinstance(self.data, str) else self.data
        return np.frombuffer(data, code).reshape(self.shape, order=self.order)


def _numpy_stand_in(module: str, name: str) -> Any:
    match module.partition(".")[0], name:
        case "numpy", "_reconstruct" | "ndarray":
            return lambda *_: _Call()
        case "numpy", "dtype":
            return lambda code, *_: _Call(code)
        case "numpy", "scalar":
            return lambda dtype, data: _Call(dtype, data)
        case "numpy", "_frombuffer":
            return lambda data, dtype, shape, order: _Call(dtype, data, shape, order)
        case "_codecs", "encode":
            return lambda text, _: text.encode("latin1")
    raise EmcomError(f"it asks for {module}.{name}, which is no part of an array or an EGG interaction, and is not run")
