"""Turn a file, a list, an array or a data frame into named columns, not yet typed."""

from collections.abc import Iterable, Iterator, Mapping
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
from emcom.settings.data import DataSettings

_MAX_DEPTH = 32

Named = list[tuple[str, Raw]]


def raw_columns(source: Any, settings: DataSettings, notes: list[str]) -> tuple[dict[str, Raw], list[str]]:
    """Equally long columns by name, and the names of any arrays whose length does not fit."""
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() in ARRAY_SUFFIXES:
        source = load_arrays(existing_file(Path(source)))
    elif isinstance(source, str | PathLike):
        source = read_table(Path(source), settings.header, settings.encoding, settings.sheet, notes)
    misfits: list[str] = []
    if isinstance(source, Mapping) and any(isinstance(array, np.ndarray) for array in source.values()):
        named, misfits = _from_arrays({str(name): as_array(array) for name, array in source.items()})
    elif (pairs := _named_values(source, with_index=True)) is not None:
        named = [(name, text_cells(values)) for name, values in pairs]
    else:
        named = _from_array("", as_array(source))
    if len({len(cells) for _, cells in named}) > 1:
        raise EmcomError("The columns differ in length. Give each a cell for every object.")
    if not named or not len(named[0][1]):
        raise EmcomError("The table is empty. Give one with a row for each object.")
    check_size("The table", len(named[0][1]), len(named))
    names, columns = zip(*named, strict=True)
    return dict(zip(distinct_names(names), columns, strict=True)), misfits


def named_columns(table: Any) -> dict[str, Raw] | None:
    """The columns of a data frame, a mapping or a structured array, and None for anything else."""
    fields = table.dtype.names if isinstance(table, np.ndarray) else None
    pairs = [(name, table[name]) for name in fields] if fields else _named_values(table) or []
    return dict(zip(distinct_names(name for name, _ in pairs), (as_cells(v) for _, v in pairs), strict=True)) or None


def _named_values(table: Any, with_index: bool = False) -> list[tuple[str, Any]] | None:
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        levels = map(table.index.get_level_values, range(table.index.nlevels if with_index else 0))
        index = [(level.name or "", level) for level in levels if level.name or level.dtype.kind == "O"]
        return [(str(name), values) for name, values in (*index, *table.items())]
    if hasattr(table, "__arrow_c_stream__") and (hasattr(table, "columns") or hasattr(table, "schema")):
        table = pa.table(table)
        return list(zip(table.column_names, table.columns, strict=True))
    return [(str(name), values) for name, values in table.items()] if isinstance(table, Mapping) else None


def as_cells(values: Any) -> Raw:
    """A list, an array, a tensor or a series as one column."""
    if hasattr(values, "__array__") and not isinstance(values, pa.Array | pa.ChunkedArray):
        array = np.asarray(values)
        if array.ndim and array.dtype.kind in "iubf":
            # Arrow takes neither another machine's byte order nor long doubles.
            return array.astype(float if array.itemsize > 8 else array.dtype.newbyteorder("="), copy=False)
        values = np.char.decode(array, "utf-8", "replace").tolist() if array.dtype.kind == "S" else array.tolist()
    if isinstance(values, list | tuple | Iterator):
        values = [row.tolist() if hasattr(row, "tolist") else row for row in values]
    cells = text_cells(values)
    return cells.dictionary_decode() if isinstance(cells, pa.DictionaryArray) else cells


def text_cells(values: Any) -> pa.Array:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise EmcomError(f"Expected a list or an array with a cell for each row, not {values!r:.60}.")
    try:
        cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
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
