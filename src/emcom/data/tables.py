"""Read a table from a file, and write one as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from emcom.data.files import existing_file, option
from emcom.errors import EmcomError, suggest

if TYPE_CHECKING:
    import pyarrow as pa

MAX_CELLS = 500_000_000
MAX_COLUMNS = 20_000
NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
FORMULA_START = r"'*\s*[=+\-@]"
PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = {
    **dict.fromkeys((".h5", ".hdf5"), "HDF5; save its arrays with numpy.savez"),
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth"), "a pickle, which can run code; save it as CSV or npy"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "compressed; unpack it first"),
    **dict.fromkeys((".json", ".jsonl"), "JSON; save it as CSV or Parquet"),
}


def read_table(
    path: str | Path,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notes: list[str] | None = None,
) -> "pa.Table":
    """Read Parquet as typed, and text or a workbook as stripped strings with nulls for empty cells.

    `header` says whether the first row holds column names; by default the cells decide. `notes` gets a sentence
    for each guess. A column without a name is called `column_N`, counting from 1, and a repeated name gets `_2`.
    """
    # Imported here so that writing a CSV does not pay for loading pyarrow.
    import pyarrow as pa

    from emcom.data.delimited import find_table, read_delimited

    path, notes = Path(path).expanduser(), [] if notes is None else notes
    parts = parquet_files(path)
    suffix = PARQUET_SUFFIXES[0] if parts else existing_file(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise EmcomError(f"{path} is {_OTHER_FORMATS[suffix]}.")
    if sheet and suffix not in _WORKBOOK_SUFFIXES:
        raise EmcomError(f"{path} is no workbook, so it has no sheet '{sheet}'. Remove that option.")
    try:
        if suffix in PARQUET_SUFFIXES:
            table = _read_parquet(parts or [path], path)
        elif suffix in _WORKBOOK_SUFFIXES:
            table = find_table(path, _sheet_rows(path, sheet, notes), header, notes)
        else:
            table = read_delimited(path, header, encoding, notes)
    except (OSError, UnicodeDecodeError, csv.Error, pa.ArrowException) as error:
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
    distinct: dict[str, int] = {}  # each name, and how often it has been given
    for position, given in enumerate(names, 1):
        name = stem = " ".join((given or "").split()) or f"column_{position}"
        while name in distinct:
            distinct[stem] += 1
            name = f"{stem}_{distinct[stem]}"
        distinct[name] = 1
    return list(distinct)


def parquet_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!._]*") if path.suffix.lower() in PARQUET_SUFFIXES and path.is_file())


def _read_parquet(paths: list[Path], folder: Path) -> "pa.Table":
    """Folders such as `colour=red` add a column, and names such as `train-0.parquet` the split."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables, rows, cells = [], 0, 0
    for path in paths:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            check_size(folder, rows := rows + about.num_rows, about.num_columns)
            # This raises an error at a damaged column, where asking for its metadata would abort the process.
            file.scan_contents()
            # List columns hold many values a row, which only the row groups count.
            groups = map(about.row_group, range(about.num_row_groups))
            cells += sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
            check_size(folder, rows, cells // max(rows, 1))
            table = file.read()
        table.validate(full=True)
        place = path.relative_to(folder).as_posix()
        splits = [("split", word) for word in re.findall(r"(?<![a-z=])(train|test|val)(?:id|idation)?(?![a-z])", place)]
        for name, value in [*re.findall(r"([^/=]+)=([^/]*)/", place), *splits]:
            table = table if name in table.column_names else table.append_column(name, pa.repeat(value, len(table)))
        tables.append(table)
        if differing := set(table.column_names) ^ set(tables[0].column_names):
            raise EmcomError(f"Only one of {paths[0]} and {path} has '{min(differing)}'. Give files of one table.")
    return pa.concat_tables(tables, promote_options="permissive") if len(tables) > 1 else table


def _sheet_rows(path: Path, sheet: str | None, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        with load_workbook(path) as book:
            if sheet and sheet not in book.sheet_names:
                raise EmcomError(f"{path} has no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
            names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else names))
            chosen = max(sheets, key=lambda one: min(one.height, one.width, 2), default=None)  # passes over a cover
    except CalamineError as error:
        raise OSError(error) from None
    if chosen and not sheet and len(names) > 1:
        notes.append(
            f"Of the sheets {', '.join(names)}, {chosen.name} was read. To choose, add {option('sheet', 'NAME')}."
        )
    return enumerate(([*map(_sheet_cell, row)] for row in (chosen.iter_rows() if chosen and chosen.height else ())), 1)


def _sheet_cell(cell: object) -> str:
    """A fourth decimal shows that the point of a stored number marks no thousands."""
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0")) if isinstance(cell, float) else str(cell)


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
