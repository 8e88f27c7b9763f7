"""Turn a corpus file or a data frame into named columns, with whatever its format says about them."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from emcom.data.arrays import ARRAY_SUFFIXES, load_arrays
from emcom.data.columns import Raw
from emcom.data.corpora.json_files import json_table
from emcom.data.egg.interactions import is_torch_file, read_interaction
from emcom.data.egg.lines import DUMP, numbered_lines, split_lines
from emcom.data.files import filled_lines, reading
from emcom.data.leaks import misses
from emcom.data.merging import Merging
from emcom.data.names import MESSAGE_NAMES
from emcom.data.raw_columns import as_cells, named_columns
from emcom.data.tables import read_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

_TITLE_LINES = 20
# A tab, or numbers that are separated in two ways.
_CELLS = re.compile(r'.*\t.*|(?=.*\d \d)(?=.*\d[,;])[-\d.,; "]+|(?=.*;)(?=.*[,"])[-\d.,; "]+')


class Columns(NamedTuple):
    """The other fields are set where the format itself has an end symbol, or a place for meanings or classes."""

    cells: dict[str, Raw]
    eos: str | None = None
    meaning: str | None = None
    label: str | None = None


@reading()
def read_columns(source: Any, settings: DataSettings, notes: list[str]) -> Columns:
    """The columns of a file, a folder of Parquet files or a data frame."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        try:
            if path.is_file() and not settings.sheet and (columns := _own_format(path, settings, notes)):
                return columns
        except UnicodeEncodeError as error:
            raise EmcomError(f"{path} holds {error.object[error.start]!a}, half of a character. Remove it.") from None
        source = read_table(path, settings.header, settings.encoding, settings.sheet, notes)
    if (cells := named_columns(source)) is None:
        raise EmcomError("Give the path of a corpus, or a data frame with a column of messages.")
    return Columns(cells)


def _own_format(path: Path, settings: DataSettings, notes: list[str]) -> Columns | None:
    """None for a table."""
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        arrays = load_arrays(path)
        if isinstance(arrays, np.ndarray):
            return Columns(named_columns(arrays) or {"message": as_cells(arrays)})
        cells = {name: as_cells(array) for name, array in arrays.items() if array.ndim}
        return Columns(cells, meaning=_egg_meaning(cells))
    if is_torch_file(path):
        return _from_interaction(*read_interaction(path, notes))
    lines = filled_lines(path, settings.encoding, notes)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return Columns(named_columns(json_table(path, lines)) or {})
    is_text = suffix in (".txt", ".text", ".data", "")
    return _from_text(path, [line for _, line in lines], settings, notes) if is_text else None


def _from_text(path: Path, lines: list[str], settings: DataSettings, notes: list[str]) -> Columns | None:
    header = settings.header
    for index, line in enumerate(lines[:_TITLE_LINES] if header is not False else ()):
        names = [name.strip() for name in re.split(r"[\t,;|]", line.lower().replace('"', "").strip(",;"))]
        if len(names) == 1 and names[0] in MESSAGE_NAMES[:5]:
            notes.append(f"The messages are the lines below '{line}', unless you add --header false.")
            return Columns({names[0]: pa.array([line.strip('"') for line in lines[index + 1 :]], pa.string())})
        if set(names).intersection(MESSAGE_NAMES[:5]):
            return None
    # Columns that the user names may be the dump's own, or those of a header.
    names_fields = header and ";" in lines[0] and not DUMP.fullmatch(lines[0].replace('"', "").strip(";,"))
    is_table = header or 2 * sum(bool(_CELLS.fullmatch(line)) for line in lines) > len(lines)
    dump = None if names_fields else _egg_dump(path, dict(numbered_lines(path, settings.encoding)))
    return dump or (None if is_table else Columns({"message": pa.array(lines)}))


def _egg_meaning(cells: Mapping[str, Raw]) -> str | None:
    """`labels` may hold attributes, a class, or a mask of the targets' positions among the candidates."""
    labels, seen = cells.get("labels"), cells.get("sender_input")
    if not isinstance(labels, np.ndarray) or labels.ndim < 2:
        return None if seen is None else "sender_input"
    if not isinstance(seen, np.ndarray) or not 0 < len(seen) == len(labels):
        return "labels"
    is_mask = np.isin(labels, (0, 1)).all() and not np.ptp(labels.reshape(len(labels), -1).sum(axis=1))
    return "sender_input" if is_mask or misses(Merging.of(seen).into, Merging.of(labels).into) else "labels"


def _from_interaction(arrays: dict[str, np.ndarray], has_candidates: bool) -> Columns:
    message = arrays["message"]
    is_soft = message.dtype.kind == "f" and message.ndim > 1
    if is_soft and (message.ndim > 2 or np.allclose(message.sum(axis=1), 1, atol=0.02)):
        message = message.argmax(axis=-1)
    cells = {name: as_cells(array) for name, array in (arrays | {"message": message}).items() if array.ndim}
    meaning = _egg_meaning(cells) or ("labels" if "labels" in cells and not has_candidates else "none")
    # EGG closes every sequence with 0. One-symbol and fixed-length senders have no end symbol.
    ends = message.ndim == 2 and message.shape[1] > 1 and (message == 0).any(axis=1).all()
    return Columns(cells, "0" if ends else "none", meaning, "none" if has_candidates else None)


def _egg_dump(path: Path, lines: Mapping[int, str]) -> Columns | None:
    """The `input;message;output;label` dump of EGG's external game, if most lines are of that form."""
    if 2 * sum(bool(DUMP.fullmatch(line)) for line in lines.values()) <= len(lines):
        return None
    fields = zip(*split_lines(path, lines.items(), DUMP).values(), strict=True)
    cells = dict(zip(("input", "message", "output", "label"), map(pa.array, fields), strict=True))
    ends = any(" " in message.strip() for message in cells["message"].to_pylist())
    return Columns(cells, "0" if ends else "none", "input")
