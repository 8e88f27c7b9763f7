"""Turn a file, an array or a data frame into named columns, not yet typed."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from emcom.data.arrays import ARRAY_SUFFIXES, as_array, join_splits, load_arrays
from emcom.data.columns import Raw, is_embedding
from emcom.data.files import existing_file
from emcom.data.tables import check_size, distinct_names, read_table
from emcom.errors import EmcomError

_MAX_DEPTH = 32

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
    _check_depth(cells.type)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _check_depth(kind: pa.DataType, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise EmcomError(f"Lists or records are nested too deeply: over {_MAX_DEPTH} levels. Flatten them.")
    for index in range(kind.num_fields):
        _check_depth(kind.field(index).type, depth + 1)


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
    if "y" in arrays and any(name.lower() == "x" and array.ndim > 1 for name, array in arrays.items()):
        arrays = {"label" if name == "y" else name: array for name, array in arrays.items()}
    misfits = [name for name, array in arrays.items() if array.shape[:1] != rows]
    named = [part for name, array in arrays.items() if name not in misfits for part in _from_array(name, array)]
    return named, misfits
