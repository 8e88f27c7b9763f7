"""Read a table from a file, and write one as CSV."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from emcom.data.files import existing_file
from emcom.errors import EmcomError

if TYPE_CHECKING:
    import pyarrow as pa

MAX_CELLS = 500_000_000
MAX_COLUMNS = 20_000
NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
FORMULA_START = r"'*\s*[=+\-@]"
PARQUET_SUFFIXES = (".parquet", ".pq")

_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), "a spreadsheet; save it as CSV (UTF-8)"),
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth"), "a pickle, which can run code; save it as CSV or npy"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "compressed; unpack it first"),
    **dict.fromkeys((".json", ".jsonl"), "JSON; save it as CSV or Parquet"),
}


def read_table(path: str | Path, header: bool | None = None) -> "pa.Table":
    """Read Parquet, or delimited text as stripped string columns with nulls for empty cells.

    `header` says whether text starts with column names; by default the cells decide. A column without a name
    is called `column_N`, counting from 1, and a repeated name gets `_2`, `_3` and so on.
    """
    # Imported here so that writing a CSV does not pay for loading pyarrow.
    import pyarrow as pa

    from emcom.data.delimited import read_delimited

    path = existing_file(path)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise EmcomError(f"{path} is {_OTHER_FORMATS[suffix]}.")
    try:
        table = _read_parquet(path) if suffix in PARQUET_SUFFIXES else read_delimited(path, header)
    except (OSError, UnicodeDecodeError, pa.ArrowException) as error:
        raise EmcomError(f"Cannot read {path}: {error}. Check the file, or save it again.") from None
    if not table.num_rows:
        raise EmcomError(f"{path} has no rows of data. Add some below the column names.")
    return table.rename_columns(distinct_names(table.column_names))


def check_size(what: object, rows: int, columns: int) -> None:
    """Refuse a table past the limits before memory is spent on it."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise EmcomError(
            f"{what} is too large at {rows:,} rows by {columns:,} columns: the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use fewer rows or columns."
        )


def check_gaps(what: object, cells: int, given: int) -> None:
    """Refuse a small file that would become a vast table of empty cells."""
    if cells > max(2_000_000, 100 * given):
        raise EmcomError(f"Most rows of {what} lack nearly all of its columns. Give every row the same columns.")


def distinct_names(names: Iterable[str | None]) -> list[str]:
    """Column names with the gaps filled and the repeats numbered."""
    distinct: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(names, 1):
        name = stem = " ".join((given or "").split()) or f"column_{position}"
        while name in distinct:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        distinct[name] = None
    return list(distinct)


def _read_parquet(path: Path) -> "pa.Table":
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        about = file.metadata
        check_size(path, about.num_rows, about.num_columns)
        # This raises an error at a damaged column, where asking for its metadata would abort the process.
        file.scan_contents()
        # List columns hold many values a row, which only the row groups count.
        groups = map(about.row_group, range(about.num_row_groups))
        cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
        check_size(path, about.num_rows, cells // max(about.num_rows, 1))
        table = file.read()
    table.validate(full=True)
    return table


def write_csv(target: str | Path | TextIO, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write equally long columns to a path, or to a text file opened with `newline=""`.

    None and NaN become empty cells. Text that a spreadsheet would run as a formula gets a leading apostrophe,
    which `read_table` takes off again.
    """
    if isinstance(target, str | Path):
        with open(target, "w", encoding="utf-8", newline="") as file:
            return write_csv(file, columns)
    writer = csv.writer(target)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return None if value != value else value
    is_negative_number = value.startswith("-") and re.fullmatch(NUMBER, value)
    return f"'{value}" if re.match(FORMULA_START, value) and not is_negative_number else value
