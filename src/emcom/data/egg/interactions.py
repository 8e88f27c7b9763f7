"""Read EGG's saved interactions without torch.

The file is a zip of raw tensors and a pickle that describes them. Each name in the pickle is answered with an
inert stand-in or refused, so nothing is imported and none of the file's code can run.
"""

import math
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emcom.data.egg.pickles import MAX_PICKLE_BYTES, as_values, unpickle
from emcom.data.files import check_packing
from emcom.data.names import listed
from emcom.data.tables import MAX_CELLS
from emcom.errors import EmcomError

_MAX_REPEATED = 10_000_000  # an expanded tensor stores each value once
_STORAGES = {"Double": "<f8", "Float": "<f4", "Half": "<f2", "BFloat16": "<u2", "Bool": "?"}
_STORAGES |= {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1"}
_FIELDS = ("message", "sender_input", "labels")
_CONTAINERS = (
    r"egg.*\.Interaction|collections\.(defaultdict|OrderedDict|Counter)|argparse\.Namespace|pathlib\.[\w.]*Path"
    r"|torch\.(Size|device|Tensor|b?(float|int)\d+)|(builtins|__builtin__)\.(list|dict|set|int|long|float|bytes)"
)
_EXPORT = "Save its messages and meanings with numpy.savez instead."


class _Tensor(NamedTuple):
    storage: tuple[Any, ...]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def _stand_in(module: str, name: str) -> Any:
    match module.partition(".")[0], name:
        case "torch", "_rebuild_tensor_v2":
            return lambda *parts: _Tensor(*parts[:4])
        case "torch", "_rebuild_parameter":
            return lambda tensor, *_: tensor
        case "torch", _ if name.removesuffix("Storage") in _STORAGES:
            return name.removesuffix("Storage")
    if re.fullmatch(_CONTAINERS, f"{module}.{name}"):
        # A dict that takes any arguments, such as a defaultdict's factory, and ignores them.
        return type(name, (dict,), {"__init__": lambda *_: None})
    return None


def is_torch_file(path: Path) -> bool:
    """Whether the file starts as torch.save's files do. EGG gives them no extension."""
    with path.open("rb") as file:
        start = file.read(256)
    return start.startswith(b"\x80") or (start.startswith(b"PK\x03\x04") and b"/data.pkl" in start)


def read_interaction(path: Path, notes: list[str]) -> tuple[dict[str, np.ndarray], bool]:
    """The arrays with a row for each message, by name, and whether the listener chose among candidates."""
    if not zipfile.is_zipfile(path):
        raise EmcomError(f"{path} is cut short, or is a pickle in another form than torch 1.6 writes. {_EXPORT}")
    try:
        with zipfile.ZipFile(path) as archive:
            check_packing(archive)
            index = next((name for name in archive.namelist() if name.endswith("/data.pkl")), "data.pkl")
            saved = unpickle(_member(archive, index, MAX_PICKLE_BYTES), _stand_in)
            fields = saved or vars(saved)
            if not isinstance(message := fields.get("message"), _Tensor):
                raise EmcomError("it holds no messages (EGG keeps them when store_message is on)")
            named = {**(fields.get("aux_input") or {}), **(fields.get("aux") or {})}
            arrays = {}
            for name, value in (named | {name: fields.get(name) for name in _FIELDS}).items():
                array = value if isinstance(value, _Tensor) else as_values(value)
                if array is not None and (name in _FIELDS or array.shape[:1] == message.shape[:1]):
                    arrays[str(name)] = _array(archive, index[:-4], array) if isinstance(array, _Tensor) else array
            saved = [str(name) for name, value in (fields | named).items() if value is not None]
            if unread := [name for name in saved if name not in (*arrays, "aux", "aux_input")]:
                notes.append(f"Not read from the interaction: {listed(unread)}.")
            return arrays, fields.get("receiver_input") is not None
    except Exception as error:  # a damaged zip or pickle raises errors of many kinds
        raise EmcomError(f"Cannot read {path} as an EGG interaction: {error!s:.300}. {_EXPORT}") from None


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    if archive.getinfo(name).file_size > most_bytes:
        raise EmcomError(f"{name} is over the limit of {most_bytes:,} bytes")
    return archive.read(name)


def _array(archive: zipfile.ZipFile, folder: str, tensor: _Tensor) -> np.ndarray:
    _, kind, key, *_ = tensor.storage
    dtype = np.dtype(_STORAGES[kind])
    if (values := math.prod(map(int, tensor.shape))) > MAX_CELLS:
        raise EmcomError(f"a tensor is over the limit of {MAX_CELLS:,} values")
    data = _member(archive, folder + "/" + key, MAX_CELLS * dtype.itemsize)
    strides = [int(stride) * dtype.itemsize for stride in tensor.strides]
    offset = int(tensor.offset) * dtype.itemsize
    reach = sum((int(size) - 1) * stride for size, stride in zip(tensor.shape, strides, strict=True))
    if min([offset, *strides]) < 0 or offset + reach + dtype.itemsize > len(data):
        raise EmcomError("a tensor is empty or reaches outside its data")
    if values > max(len(data), _MAX_REPEATED):
        raise EmcomError("a tensor is far larger than its data")
    array = np.ndarray(tensor.shape, dtype, data, offset, strides)
    # bfloat16 is the upper half of a float32.
    return (array.astype(np.uint32) << 16).view(np.float32) if kind == "BFloat16" else array
