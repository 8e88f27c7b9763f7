"""Read IDX files, the format of MNIST and its relatives."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from emcom.data.pictures.albums import check_room
from emcom.errors import EmcomError

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_GZIP = b"\x1f\x8b"
_NAME = re.compile(r".*(idx\d-\w+|\.idx\d?|-ubyte)(\.gz)?", re.IGNORECASE)


def is_idx(path: Path) -> bool:
    """Whether the path is named as an IDX file is, or is a folder of such files."""
    return bool(_images_in(path)) if path.is_dir() else bool(_NAME.fullmatch(path.name)) and path.is_file()


def idx_arrays(path: Path) -> dict[str, np.ndarray]:
    """`x` and `y` for a file of images; `x_train`, `y_test` and so on for a folder of two."""
    files = _images_in(path) if path.is_dir() else [path]
    splits = ["_test" if re.search("t10k|test", file.name, re.IGNORECASE) else "_train" for file in files]
    if len(set(splits)) < len(splits):
        raise EmcomError(
            f"{path} holds several sets, such as {files[0].name} and {files[-1].name}. "
            "Give one file of images, or a folder with one to train on and one to test on."
        )
    arrays = {}
    for file, split in zip(files, splits if len(files) > 1 else [""], strict=True):
        arrays[f"x{split}"] = pictures = read_idx(file)
        if pictures.ndim < 3:
            raise EmcomError(f"{file} holds labels or other numbers, not pictures. Give the file of images.")
        if labels_file := _labels_beside(file):
            arrays[f"y{split}"] = labels = read_idx(labels_file)
            if len(labels) != len(pictures):
                raise EmcomError(
                    f"{labels_file} has {len(labels):,} labels for the {len(pictures):,} pictures of {file.name}. "
                    "Put the file that belongs to them there."
                )
    return arrays


def read_idx(path: Path) -> np.ndarray:
    """The array in an IDX file, which may be gzipped whatever its name says."""
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            zeros, kind, axes = struct.unpack(">HBB", file.read(4))
            if zeros or kind not in _TYPES or not 0 < axes <= 4:
                raise EmcomError(f"{path} is no IDX file, though named like one. Download it again.")
            shape, dtype = struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(_TYPES[kind])
            check_room(shape[0], math.prod(shape[1:]) * dtype.itemsize)
            size = math.prod(shape) * dtype.itemsize
            data = bytearray()
            # In pieces, since the header may promise too much; and to the end, where gzip tests its checksum.
            while len(data) <= size and (piece := file.read(2**20)):
                data += piece
            if not size or len(data) != size:
                raise EOFError
    except (EOFError, struct.error, zlib.error, gzip.BadGzipFile):
        raise EmcomError(f"{path} is cut short or damaged. Download it again.") from None
    return np.frombuffer(data, dtype).reshape(shape)


def _by_plain_name(folder: Path) -> dict[str, Path]:
    """Each IDX file once, though it may lie there both packed and unpacked."""
    files = sorted((file for file in folder.glob("[!.]*") if _NAME.fullmatch(file.name)), reverse=True)
    return {file.name.lower().removesuffix(".gz").replace(".", "-"): file for file in files if file.is_file()}


def _images_in(folder: Path) -> list[Path]:
    return [file for name, file in _by_plain_name(folder).items() if "images" in name]


def _labels_beside(images: Path) -> Path | None:
    prefix, found, _ = images.name.lower().replace(".", "-").rpartition("images")
    beside = _by_plain_name(images.parent) if found else {}
    return next((file for name, file in beside.items() if name.startswith(f"{prefix}labels")), None)
