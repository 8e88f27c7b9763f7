"""Turn a corpus file or a data frame into named columns, with whatever its format says about them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from emcom.data.egg.interactions import is_torch_file, read_interaction
from emcom.data.raw_columns import load_arrays, text_cells
from emcom.data.tables import MAX_TEXT_BYTES, check_size, distinct_names, existing_file, read_table
from emcom.errors import EmcomError

Cells: TypeAlias = pa.Array | np.ndarray
"""One column. An array may hold a vector, or more, for each row."""

MESSAGE_NAMES = (
    "message",
    "messages",
    "msg",
    "utterance",
    "utterances",
    "signal",
    "tokens",
    "sentence",
    "text",
)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_EGG_DUMP_LINE = r"[-\d.e, ]+;[\d, ]+;[-\d.e, ]+;[-\d.e, ]+"
_BATCH = 50_000


@dataclass(frozen=True)
class Columns:
    """`eos` and `meaning` are set where the format itself fixes the end symbol or the meanings."""

    cells: dict[str, Cells]
    eos: str | None = None
    meaning: str | None = None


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
            return array
        values = array.astype(str).tolist() if array.dtype.kind == "S" else array.tolist()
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


def read_columns(source: Any, has_header: bool | None = None) -> Columns:
    """The columns of a file or a data frame. `has_header` is True if the user has named a column."""
    if not isinstance(source, str | PathLike):
        if (cells := named_columns(source)) is None:
            raise EmcomError("Give the path of a corpus, or a data frame with a column of messages.")
        return Columns(cells)
    path = existing_file(Path(source))
    try:
        return _read_file(path, has_header)
    except UnicodeDecodeError:
        raise EmcomError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise EmcomError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _read_file(path: Path, has_header: bool | None) -> Columns:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        arrays = load_arrays(path)
        if isinstance(arrays, np.ndarray):
            return Columns(named_columns(arrays) or {"message": as_cells(arrays)})
        cells = {name: as_cells(array) for name, array in arrays.items() if array.ndim}
        return Columns(cells, meaning=_egg_meaning(cells))
    if is_torch_file(path):
        return _from_interaction(*read_interaction(path))
    if suffix in _JSON_SUFFIXES:
        return Columns(_from_json(path))
    if suffix in (".txt", ".text", ".data", ""):
        lines = [line for _, line in _lines(path)]
        if all(re.fullmatch(_EGG_DUMP_LINE, line) for line in lines):
            return _from_egg_text(lines)
        heading = re.split(r"\s*[\t,;]\s*", lines[0].lower().replace('"', ""))
        if not (has_header or "\t" in lines[0] or set(heading).intersection(MESSAGE_NAMES[:5])):
            return Columns({"message": pa.array(lines)})
    return Columns(named_columns(read_table(path, has_header)) or {})


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers. There is at least one."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise EmcomError(f"{path} is over the {MAX_TEXT_BYTES >> 30} GiB limit for text. Save it as Parquet.")
    empty = True
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise EmcomError(f"{path}, line {number}, holds NUL bytes, so it is no plain text. Save it as UTF-8.")
            if line := line.strip():
                empty = False
                yield number, line
    if empty:
        raise EmcomError(f"{path} is empty. Give a file with a message on each line.")


def _egg_meaning(cells: Mapping[str, Cells]) -> str | None:
    """EGG's reconstruction games keep the attributes in `labels`; its other games only in `sender_input`."""
    if getattr(cells.get("labels"), "ndim", 1) > 1:
        return "labels"
    return "sender_input" if "sender_input" in cells else None


def _from_interaction(arrays: dict[str, np.ndarray], has_candidates: bool) -> Columns:
    message = arrays["message"]
    if message.dtype.kind == "f" and message.ndim > 1 and (message.ndim > 2 or _sums_to_one(message)):
        message = message.argmax(axis=-1)
    cells = {name: as_cells(array) for name, array in (arrays | {"message": message}).items() if array.ndim}
    meaning = _egg_meaning(cells)
    if has_candidates and meaning != "labels" and "labels" in cells:
        cells["target_position"] = cells.pop("labels")
    # EGG closes every sequence with 0. One-symbol and fixed-length senders have no end symbol.
    ends = message.ndim == 2 and message.shape[1] > 1 and (message == 0).any(axis=1).all()
    return Columns(cells, "0" if ends else "none", meaning or ("labels" if "labels" in cells else "none"))


def _sums_to_one(rows: np.ndarray) -> bool:
    return bool(np.allclose(rows.sum(axis=-1), 1, atol=0.02))


def _from_egg_text(lines: list[str]) -> Columns:
    """The `input;message;output;label` dump of EGG's external game."""
    fields = zip(*(line.replace(",", " ").split(";") for line in lines), strict=True)
    cells = dict(zip(("input", "message", "output", "label"), map(pa.array, fields), strict=True))
    ends = any(" " in message.strip() for message in cells["message"].to_pylist())
    return Columns(cells, "0" if ends else "none", "input")


def _json_rows(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in _lines(path):
        try:
            yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number too long")
            raise EmcomError(f"{path}, line {number}, is not valid JSON ({cause}). Mend or remove it.") from None


def _from_json(path: Path) -> dict[str, Cells]:
    """JSON Lines, or one JSON list of rows, or one JSON object of columns."""
    rows, unit = _json_rows(path), "line"
    first = next(_lines(path))[1]
    if path.suffix.lower() == ".json" or first in ("[", "{") or first.startswith("[{"):
        try:
            whole = json.loads("\n".join(line for _, line in _lines(path)))
        except (json.JSONDecodeError, RecursionError) as error:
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
        tables.append(pa.table(_json_columns([row for _, row in batch], shape)))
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


def _json_columns(rows: list[Any], shape: str) -> dict[str, pa.Array]:
    if shape == "messages":
        return {"message": text_cells(rows)}
    if shape == "pairs":
        return {"message": text_cells([row[0] for row in rows]), "meaning": text_cells([row[1] for row in rows])}
    keys = dict.fromkeys(key for row in rows for key in row)
    check_size("The JSON", len(rows), len(keys))
    return {key: text_cells([row.get(key) for row in rows]) for key in keys}
