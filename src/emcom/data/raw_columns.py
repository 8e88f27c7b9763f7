"""Turn a file, an array or a data frame into named columns, not yet typed."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from emcom.data.columns import Raw, is_embedding
from emcom.data.tables import MAX_CELLS, check_size, distinct_names, existing_file, read_table
from emcom.errors import EmcomError

TRAIN_WORDS = ("train", "training")
TEST_WORDS = ("test", "testing", "valid", "validation", "val", "dev", "eval", "holdout", "heldout")
ARRAY_SUFFIXES = (".npy", ".npz")
MAX_ARRAY_BYTES = 8 * MAX_CELLS
_ARRAY_NAMES = {"": "features", "x": "features", "y": "label"}

Named = list[tuple[str, Raw]]


def raw_columns(source: Any, header: bool | None) -> tuple[dict[str, Raw], list[str]]:
    """Equally long columns by name, and the names of any arrays whose length does not fit."""
    if isinstance(source, str | PathLike):
        path = existing_file(Path(source))
        source = load_arrays(path) if path.suffix.lower() in ARRAY_SUFFIXES else read_table(path, header)
    misfits: list[str] = []
    if isinstance(source, Mapping) and any(isinstance(array, np.ndarray) for array in source.values()):
        named, misfits = _from_arrays({str(name): as_array(array) for name, array in source.items()})
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        named = _from_pandas(source)
    elif isinstance(source, Mapping) or hasattr(source, "__arrow_c_stream__"):
        named = _from_arrow(source)
    else:
        named = _from_array("", as_array(source))
    if not named or not len(named[0][1]):
        raise EmcomError("The table is empty. Give one with a row for each object.")
    check_size("The table", len(named[0][1]), len(named))
    names, columns = zip(*named, strict=True)
    return dict(zip(distinct_names(names), columns, strict=True)), misfits


def load_arrays(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) <= MAX_ARRAY_BYTES:
                return {name: np.asarray(loaded[name]) for name in loaded.files}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise EmcomError(
            f"{path} is damaged, or holds Python objects, which can run code when opened. "
            "Save arrays of numbers or of str with numpy.save or numpy.savez."
        ) from None
    raise EmcomError(f"{path} unpacks to over the limit of {MAX_ARRAY_BYTES / 1e9:g} GB. Use fewer rows.")


def _from_arrow(source: Any) -> Named:
    try:
        table = pa.table(source)
    except (pa.ArrowException, TypeError) as error:
        raise EmcomError(f"Cannot make a table: {error}. Give equally long columns of one type each.") from None
    return [(name, column.combine_chunks()) for name, column in zip(table.column_names, table.columns, strict=True)]


def _from_pandas(frame: Any) -> Named:
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [(level.name or "", level) for level in levels if level.name or level.dtype.kind == "O"]
    return [(str(name), text_cells(column)) for name, column in (*index, *frame.items())]


def text_cells(values: Any) -> pa.Array:
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Cells of mixed types are typed as they would be in a CSV file.
        cells = pa.array([None if value is None else str(value) for value in values], pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def as_array(source: Any) -> np.ndarray:
    try:
        return np.asarray(source)
    except ValueError:
        raise EmcomError("The rows differ in length. Give every object the same columns.") from None


def _from_array(name: str, array: np.ndarray) -> Named:
    """An embedding stays whole; any other array is taken apart into its columns."""
    if array.ndim == 0 or array.dtype.kind == "c":
        raise EmcomError(
            f"Cannot make objects from {'complex numbers' if array.ndim else 'a single value'}. Give a path, "
            "a data frame, or an array of real numbers or text with a row for each object."
        )
    if array.dtype.names:
        return [column for field in array.dtype.names for column in _from_array(field, array[field])]
    if not array.size:
        return []
    if array.ndim == 1:
        return [(name, text_cells(array.astype(array.dtype.newbyteorder("="))))]
    check_size("The array", len(array), array.size // len(array))
    matrix = array.reshape(len(array), -1)
    if matrix.dtype.kind in "iuf" and is_embedding(matrix):
        return [(name or "embedding", matrix)]
    names = [f"{name}_{index + 1}" if name and matrix.shape[1] > 1 else name for index in range(matrix.shape[1])]
    return [part for title, column in zip(names, matrix.T, strict=True) for part in _from_array(title, column)]


def _from_arrays(arrays: dict[str, np.ndarray]) -> tuple[Named, list[str]]:
    if "n_distractors" in arrays:
        # EGG saves whole rounds, [rounds, candidates, attributes], and its labels are the targets' positions.
        arrays = {name: array.reshape(-1, array.shape[-1]) for name, array in arrays.items() if array.ndim == 3}
    arrays = join_splits(arrays)
    by_size = sorted(arrays.values(), key=lambda array: (array.ndim > 1, array.size))
    rows = by_size[-1].shape[:1] if by_size else ()
    misfits = [name for name, array in arrays.items() if array.shape[:1] != rows]
    if "y" in arrays and any(name.lower() == "x" and array.ndim > 1 for name, array in arrays.items()):
        arrays = {"label" if name == "y" else name: array for name, array in arrays.items()}
    named = [part for name, array in arrays.items() if name not in misfits for part in _from_array(name, array)]
    return named, misfits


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
        same_width = len({shape[1:] for shape in shapes.values()}) == 1
        if not same_width or {split: shape[0] for split, shape in shapes.items()} != sizes:
            raise EmcomError(
                f"The arrays for '{name}' have the shapes {shapes}, and the splits have {sizes} rows. "
                "Give every split the same arrays, with the same columns and a row for each object."
            )
        joined[name] = np.concatenate([by_split[split] for split in sizes])
    return joined | {"split": np.repeat(list(sizes), list(sizes.values()))}
