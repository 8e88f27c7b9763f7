"""Read pickles without running them: each name in one is answered with an inert stand-in, or refused."""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from emcom.errors import EmcomError

DAMAGE = (
    pickle.UnpicklingError,
    OSError,
    EOFError,
    LookupError,
    RuntimeError,
    ValueError,
    TypeError,
    AttributeError,
    OverflowError,
)


def unpickle(data: bytes, stand_in: Callable[[str, str], Any]) -> Any:
    """A pickle can set attributes on what it is given, so `stand_in` must make each answer afresh."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return stand_in(module, name)

        def persistent_load(self, reference: Any) -> Any:
            return reference

    for operation, argument, _ in pickletools.genops(data):
        # The unpickler reserves memory up to a memo's index, and resolves extension codes from a cache.
        if operation.name.startswith("EXT") or (operation.name.endswith("PUT") and int(argument or 0) > len(data)):
            raise EmcomError("its pickle is damaged")
    return Unpickler(io.BytesIO(data), encoding="latin1").load()


def unpickle_values(data: bytes) -> np.ndarray:
    """A pickled list or NumPy array of numbers or text, flattened."""
    saved = unpickle(data, _numpy_stand_in)
    if isinstance(saved, _Call) and not isinstance(saved.data, list):
        return saved.values()
    items = saved.data if isinstance(saved, _Call) else saved
    if isinstance(items, list | tuple):
        values = [item.values().item() if isinstance(item, _Call) else item for item in items]
        if all(isinstance(value, str | bytes | int | float) for value in values):
            return np.array(values)
    raise EmcomError("it is no list of numbers or text")


class _Call:
    """What a pickle would have given NumPy to rebuild an array or its type."""

    def __init__(self, dtype: Any = None, data: Any = None) -> None:
        self.dtype, self.data, self.state = dtype, data, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state
        if self.dtype is None:
            _, _, self.dtype, _, self.data = state

    def values(self) -> np.ndarray:
        code = self.dtype.state[1] + self.dtype.dtype
        if not re.fullmatch(r"[<>|=][biufSU]\d+", code):
            raise EmcomError("it holds other things than numbers or text")
        # Python 2 wrote bytes as text.
        return np.frombuffer(self.data.encode("latin1") if isinstance(self.data, str) else self.data, code)


def _numpy_stand_in(module: str, name: str) -> Any:
    match module.partition(".")[0], name:
        case "numpy", "_reconstruct" | "ndarray":
            return lambda *_: _Call()
        case "numpy", "dtype":
            return lambda code, *_: _Call(code)
        case "numpy", "scalar":
            return lambda dtype, data: _Call(dtype, data)
        case "numpy", "_frombuffer":
            return lambda data, dtype, *_: _Call(dtype, data)
        case "_codecs", "encode":
            return lambda text, _: text.encode("latin1")
    raise EmcomError(f"it asks for {module}.{name}, which is no part of an array and is not run")
