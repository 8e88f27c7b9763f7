"""Turn lists, arrays and data frames into columns."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from emcom.data.raw_columns import text_cells
from emcom.data.tables import distinct_names
from emcom.errors import EmcomError

Cells: TypeAlias = pa.Array | np.ndarray
"""One column. An array may hold a vector, or more, for each row."""

MESSAGE_NAMES = ("message", "messages", "msg", "utterance", "utterances", "signal", "tokens", "sentence", "text")


def as_cells(values: Any) -> Cells:
    """A list, an array, a tensor or a series as one column."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if isinstance(values, pa.Array):
        return values.dictionary_decode() if isinstance(values, pa.DictionaryArray) else values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise EmcomError(f"Expected a list or an array with a row for each message, not {values!r:.60}.")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if not array.ndim:
            return as_cells(array.item())
        if array.dtype.kind in "iubf":
            # Arrow takes neither another machine's byte order nor long doubles.
            return array.astype(float if array.itemsize > 8 else array.dtype.newbyteorder("="), copy=False)
        values = np.char.decode(array, "utf-8", "replace").tolist() if array.dtype.kind == "S" else array.tolist()
    return text_cells([row.tolist() if hasattr(row, "tolist") else row for row in values])


def named_columns(table: Any) -> dict[str, Cells] | None:
    """The columns of a data frame, a mapping or a structured array, and None for anything else."""
    if isinstance(table, np.ndarray):
        pairs = [(name, table[name]) for name in table.dtype.names or ()]
    elif isinstance(table, Mapping) or (hasattr(table, "columns") and hasattr(table, "items")):
        pairs = list(table.items())
    elif hasattr(table, "columns") and hasattr(table, "__arrow_c_stream__"):
        arrow = pa.table(table)
        pairs = list(zip(arrow.column_names, arrow.columns, strict=True))
    else:
        return None
    names = distinct_names(str(name) for name, _ in pairs)
    return {name: as_cells(values) for name, (_, values) in zip(names, pairs, strict=True)} or None
