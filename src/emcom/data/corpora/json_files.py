"""Read a corpus from JSON Lines, one JSON list of rows, or one JSON object of columns."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from emcom.data.names import MESSAGE_NAMES
from emcom.data.raw_columns import text_cells
from emcom.data.tables import check_gaps, check_size
from emcom.errors import EmcomError

_BATCH = 50_000


def json_table(path: Path, lines: Iterator[tuple[int, str]]) -> pa.Table | dict[str, list[Any]]:
    first = next(lines)
    lines = chain([first], lines)
    if path.suffix.lower() == ".json" or first[1] in ("[", "{") or first[1].startswith("[{"):
        kept = list(lines)
        whole, lines = _parsed("\n".join(line for _, line in kept), f"{path}", may_go_on=True), iter(kept)
        if isinstance(whole, dict):
            return {key: cells for key, cells in whole.items() if isinstance(cells, list)}
        if isinstance(whole, list):
            return _table(path, enumerate(whole, 1), "row")
    return _table(path, ((number, _parsed(line, f"{path}, line {number},")) for number, line in lines), "line")


def _parsed(text: str, place: str, may_go_on: bool = False) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if not (may_go_on and str(error).startswith("Extra data")):  # more than one value means JSON Lines
            raise EmcomError(f"{place} is not valid JSON ({error}). Mend or remove it.") from None


def _table(path: Path, rows: Iterator[tuple[int, Any]], unit: str) -> pa.Table:
    """Rows are records, [message, meaning] pairs, or bare messages as in ELCC."""
    tables: list[pa.Table] = []
    # Batches keep few Python objects alive, which take ten times the memory of Arrow's.
    while batch := dict(islice(rows, _BATCH)):
        if not tables:
            first, are_pairs = next(iter(batch.values())), 2 * sum(map(_is_pair, batch.values())) > len(batch)
            are_pairs = are_pairs and any(_has_parts(row[0]) for row in batch.values() if _is_pair(row))
            needed = next((key for key in MESSAGE_NAMES if isinstance(first, dict) and key in first), None)
        for number, row in batch.items():
            if isinstance(row, dict) != isinstance(first, dict) or (are_pairs and not _is_pair(row)):
                raise EmcomError(f"{path}, {unit} {number}, is not laid out like the rest. Mend or remove it.")
            if needed and needed not in row:
                raise EmcomError(f"{path}, {unit} {number}, has no '{needed}'. Mend or remove it.")
            if not isinstance(row, dict):
                batch[number] = {"message": row[0], "meaning": row[1]} if are_pairs else {"message": row}
        keys = dict.fromkeys(key for row in batch.values() for key in row)
        check_size("The JSON", len(batch), len(keys))
        check_gaps("the JSON", len(batch) * len(keys), sum(map(len, batch.values())))
        tables.append(pa.table({key: text_cells([row.get(key) for row in batch.values()]) for key in keys}))
    try:
        return pa.concat_tables(tables or [pa.table({})], promote_options="permissive")
    except pa.ArrowException as error:
        raise EmcomError(f"{path} changes type part way: {error}. Use one type for each field.") from None


def _is_pair(row: Any) -> bool:
    return isinstance(row, list) and len(row) == 2


def _has_parts(message: Any) -> bool:
    return isinstance(message, list) or (isinstance(message, str) and bool(re.search(r"\w[ .,]\w", message)))
