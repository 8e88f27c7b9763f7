"""Load npy, npz and HDF5 files, and join the arrays of a split."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from emcom.data.files import check_packing
from emcom.data.tables import MAX_CELLS
from emcom.errors import EmcomError

TRAIN_WORDS = ("train", "training")
TEST_WORDS = ("test", "testing", "valid", "validation", "val", "dev", "eval", "holdout", "heldout")
HDF5_SUFFIXES = (".h5", ".hdf5")
ARRAY_SUFFIXES = (".npy", ".npz", *HDF5_SUFFIXES)
MAX_ARRAY_BYTES = 8 * MAX_CELLS
_MAX_EMPTY_ROWS = 1_000_000
_BEST_PACKING = 2000  # deflate reaches about 1,000 to 1
_ARRAY_NAMES = {"": "features", "x": "features", "y": "label"}


def load_arrays(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    if path.suffix.lower() in HDF5_SUFFIXES:
        return _load_hdf5(path)
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _sound(loaded)
        with loaded:
            check_packing(loaded.zip)
            if sum(member.file_size for member in loaded.zip.infolist()) <= MAX_ARRAY_BYTES:
                return {name: _sound(np.asarray(loaded[name])) for name in loaded.files}
    except Exception:  # zipfile and NumPy's parser of headers raise errors of many kinds
        raise EmcomError(
            f"{path} is damaged, or holds Python objects, which can run code when opened. "
            "Save arrays of numbers or of str with numpy.save or numpy.savez."
        ) from None
    raise EmcomError(f"{path} unpacks to over the limit of {MAX_ARRAY_BYTES / 1e9:g} GB. Use fewer rows.")


def _load_hdf5(path: Path) -> dict[str, np.ndarray]:
    """Every dataset by its path. Links are not followed."""
    try:
        import h5py
    except ImportError:
        raise EmcomError(f"Reading {path.name} needs h5py. Run: pip install h5py") from None
    try:
        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            if any("pandas_type" in file[name].attrs for name in names):
                raise ValueError("it is in pandas' own layout")
            found = {name: data for name in names if isinstance(data := file[name], h5py.Dataset)}
            if not found:
                raise ValueError("it holds no datasets")
            if sum(data.nbytes for data in found.values()) > MAX_ARRAY_BYTES:
                raise ValueError(f"it unpacks to over the limit of {MAX_ARRAY_BYTES / 1e9:g} GB")
            for name, data in found.items():
                if data.external or data.nbytes > _BEST_PACKING * data.id.get_storage_size():
                    raise ValueError(f"it lacks most of the values of '{name}'")
            return {
                name: _sound(np.asarray(data.asstr("utf-8")[()], str) if data.dtype.kind in "OS" else data[...])
                for name, data in found.items()
            }
    except Exception as error:  # h5py raises errors of many kinds
        raise EmcomError(f"Cannot read {path} as HDF5: {error}. Save what you need as npz or Parquet.") from None


def _sound(array: np.ndarray) -> np.ndarray:
    """NumPy checks neither that text is Unicode nor that an array of no bytes has a likely shape."""
    if not array.nbytes and max(array.size, *array.shape, 0) > _MAX_EMPTY_ROWS:
        raise ValueError("rows without contents")
    for field in array.dtype.names or ():
        _sound(array[field])
    if array.dtype.kind == "U" and array.nbytes:
        points = np.ascontiguousarray(array).view(f"{array.dtype.byteorder}u4")
        if points.max() > sys.maxunicode or ((points >= 0xD800) & (points <= 0xDFFF)).any():
            raise ValueError("no Unicode")
    return array


def chunks(rows: np.ndarray) -> list[slice]:
    """Slices of rows that are cheap to copy."""
    step = max(1, 2**18 // max(1, rows[:1].size))
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def as_array(source: Any) -> np.ndarray:
    try:
        return np.asarray(source)
    except ValueError:
        raise EmcomError("The rows differ in length. Give every object the same columns.") from None


def join_splits(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Stack arrays such as `train` and `test`, or `x_train` and `x_test`, and add a `split` column."""
    parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    joined = {}
    for key, array in arrays.items():
        words = re.findall(r"[a-z0-9]+", key.lower())
        split = next((word for word in words if word in TRAIN_WORDS + TEST_WORDS), None)
        if split is None or array.ndim == 0:
            joined[key] = array
        elif len(array):
            stem = "_".join(word for word in words if word != split)
            parts[_ARRAY_NAMES.get(stem, stem)][split] = array
    if not parts:
        return arrays
    sizes = {split: len(array) for by_split in parts.values() for split, array in by_split.items()}
    for name, by_split in parts.items():
        shapes = {split: array.shape for split, array in by_split.items()}
        try:
            joined[name] = np.concatenate([by_split[split] for split in sizes])
            if any(len(by_split[split]) != rows for split, rows in sizes.items()):
                raise ValueError
        except (KeyError, TypeError, ValueError):
            raise EmcomError(
                f"The arrays for '{name}' have the shapes {shapes}, and the splits have {sizes} rows. "
                "Give every split the same arrays, with the same columns and type, and a row for each object."
            ) from None
    return joined | {"split": np.repeat(list(sizes), list(sizes.values()))}
