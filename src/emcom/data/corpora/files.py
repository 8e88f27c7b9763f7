"""Turn a corpus file or a data frame into named columns, with whatever its format says about them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from emcom.data.arrays import ARRAY_SUFFIXES, load_arrays
from emcom.data.corpora.cells import MESSAGE_NAMES, Cells, as_cells, named_columns
from emcom.data.corpora.json_files import json_columns
from emcom.data.egg.interactions import is_torch_file, read_interaction
from emcom.data.files import existing_file, filled_lines, unreadable
from emcom.data.tables import read_table
from emcom.errors import EmcomError

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_EGG_DUMP_LINE = re.compile(r"[-+\d.eE, ]+;[\d., ]+;[-+\d.eE, ]+;[-+\d.eE, ]+", re.ASCII)


@dataclass(frozen=True)
class Columns:
    """`eos` and `meaning` are set where the format itself fixes the end symbol or the meanings."""

    cells: dict[str, Cells]
    eos: str | None = None
    meaning: str | None = None


def read_columns(source: Any, has_header: bool | None = None) -> Columns:
    """The columns of a file or a data frame. `has_header` is True if the user has named a column."""
    if not isinstance(source, str | PathLike):
        if (cells := named_columns(source)) is None:
            raise EmcomError("Give the path of a corpus, or a data frame with a column of messages.")
        return Columns(cells)
    path = existing_file(Path(source))
    try:
        return _read_file(path, has_header)
    except OSError as error:
        raise unreadable(path, error) from None


def _read_file(path: Path, has_header: bool | None) -> Columns:
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        arrays = load_arrays(path)
        if isinstance(arrays, np.ndarray):
            return Columns(named_columns(arrays) or {"message": as_cells(arrays)})
        cells = {name: as_cells(array) for name, array in arrays.items() if array.ndim}
        return Columns(cells, meaning=_egg_meaning(cells))
    if is_torch_file(path):
        return _from_interaction(*read_interaction(path))
    if suffix in _JSON_SUFFIXES:
        return Columns(json_columns(path))
    if suffix in (".txt", ".text", ".data", ""):
        numbered = dict(filled_lines(path))
        lines = list(numbered.values())
        heading = [name.strip() for name in re.split(r"[\t,;]", lines[0].lower().replace('"', ""))]
        is_headed = set(heading).intersection(MESSAGE_NAMES[:5])
        # Columns that the user names may be the dump's own, or those of a header.
        is_table = is_headed or (has_header and ";" in lines[0] and not _EGG_DUMP_LINE.fullmatch(lines[0]))
        if not is_table and (dumped := _egg_dump(path, numbered)):
            return _from_egg_text(dumped)
        if not (has_header or "\t" in lines[0] or is_headed):
            return Columns({"message": pa.array(lines)})
    return Columns(named_columns(read_table(path, has_header)) or {})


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


def _egg_dump(path: Path, lines: Mapping[int, str]) -> list[str]:
    """The lines of data if most are as EGG's external game prints them, and otherwise none."""
    bare = ((number, line.replace('"', "")) for number, line in lines.items())
    data = {number: line for number, line in bare if not line.startswith(("#", "```")) and line.strip(",;")}
    others = [number for number, line in data.items() if not _EGG_DUMP_LINE.fullmatch(line)]
    if 2 * len(others) >= len(data):
        return []
    if others:
        raise EmcomError(
            f"{path}, line {others[0]}: '{data[others[0]][:40]}' is not input;message;output;label in numbers, as "
            "the other lines are. Correct it, or start it with #."
        )
    return list(data.values())


def _from_egg_text(lines: list[str]) -> Columns:
    """The `input;message;output;label` dump of EGG's external game."""
    fields = zip(*(line.replace(",", " ").split(";") for line in lines), strict=True)
    cells = dict(zip(("input", "message", "output", "label"), map(pa.array, fields), strict=True))
    ends = any(" " in message.strip() for message in cells["message"].to_pylist())
    return Columns(cells, "0" if ends else "none", "input")
