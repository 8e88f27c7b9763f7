"""Read a corpus from JSON Lines, one JSON list of rows, or one JSON object of columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from emcom.data.corpora.cells import MESSAGE_NAMES, Cells, named_columns
from emcom.data.files import filled_lines
from emcom.data.raw_columns import text_cells
from emcom.data.tables import check_gaps, check_size
from emcom.errors import EmcomError

_BATCH = 50_000


def json_columns(path: Path) -> dict[str, Cells]:
    try:
        return _columns(path)
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise EmcomError(f"{path} holds {half!a}, which is half of a character. Mend or remove it.") from None


def _json_rows(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in filled_lines(path):
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number too long")
            raise EmcomError(f"{path}, line {number}, is not valid JSON ({cause}). Mend or remove it.") from None


def _columns(path: Path) -> dict[str, Cells]:
    rows, unit = _json_rows(path), "line"
    first = next(filled_lines(path))[1]
    if path.suffix.lower() == ".json" or first in ("[", "{") or first.startswith("[{"):
        try:
            whole = json.loads("\n".join(line for _, line in filled_lines(path)))
        except EmcomError:
            raise
        except (ValueError, RecursionError) as error:
            if getattr(error, "msg", "") != "Extra data":  # more than one value means JSON Lines
                raise EmcomError(f"{path} is not valid JSON: {error}. Mend it, or save it again.") from None
        else:
            if isinstance(whole, dict):
                return named_columns({key: cells for key, cells in whole.items() if isinstance(cells, list)}) or {}
            rows, unit = enumerate(whole if isinstance(whole, list) else [], 1), "row"
    tables, shape = [], None
    # Batches keep few Python objects alive, which take ten times the memory of Arrow's.
    while batch := list(islice(rows, _BATCH)):
        if shape is None:
            shape = _row_shape([row for _, row in batch])
            needed = [key for key in MESSAGE_NAMES if shape == "records" and key in batch[0][1]][:1]
        for number, row in batch:
            if isinstance(row, dict) != (shape == "records") or (shape == "pairs" and not _is_pair(row)):
                raise EmcomError(f"{path}, {unit} {number}, is not laid out like the rest. Mend or remove it.")
            if needed and needed[0] not in row:
                raise EmcomError(f"{path}, {unit} {number}, has no '{needed[0]}'. Mend or remove it.")
        tables.append(pa.table(_batch_columns([row for _, row in batch], shape)))
    try:
        return named_columns(pa.concat_tables(tables or [pa.table({})], promote_options="permissive")) or {}
    except pa.ArrowException as error:
        raise EmcomError(f"{path} changes type part way: {error}. Use one type for each field.") from None


def _is_pair(row: Any) -> bool:
    return isinstance(row, list) and len(row) == 2


def _row_shape(rows: list[Any]) -> str:
    """Records, [message, meaning] pairs, or bare messages as in ELCC."""
    if isinstance(rows[0], dict):
        return "records"
    firsts = [row[0] for row in rows if _is_pair(row)]
    has_parts = any(
        isinstance(first, list) or (isinstance(first, str) and re.search(r"\w[ .,]\w", first)) for first in firsts
    )
    return "pairs" if has_parts and 2 * len(firsts) > len(rows) else "messages"


def _batch_columns(rows: list[Any], shape: str) -> dict[str, pa.Array]:
    if shape == "messages":
        return {"message": text_cells(rows)}
    if shape == "pairs":
        return {"message": text_cells([row[0] for row in rows]), "meaning": text_cells([row[1] for row in rows])}
    keys = dict.fromkeys(key for row in rows for key in row)
    check_size("The JSON", len(rows), len(keys))
    check_gaps("the JSON", len(rows) * len(keys), sum(map(len, rows)))
    return {key: text_cells([row.get(key) for row in rows]) for key in keys}
