"""Find the table in delimited text or a sheet: its separator, its first and last rows, and its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, tee, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcom.data.files import MAX_TEXT_BYTES, open_text, option
from emcom.data.names import some
from emcom.data.tables import FORMULA_START, NUMBER, check_gaps, check_size
from emcom.errors import EmcomError

# Rarer in cells comes first, and wins a tie.
SEPARATORS = "\t;|,"
SAMPLE_ROWS = 200
MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", "\\n", ".")
_HEADER_WORDS = {"id", "index", "name", "label", "class", "category", "split", "message", "meaning"}
_YEAR = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}")

Row = list[str]
Rows = Iterator[tuple[int, Row]]


def read_delimited(path: Path, header: bool | None, encoding: str | None, notes: list[str]) -> pa.Table:
    csv.field_size_limit(MAX_TEXT_BYTES)
    with open_text(path, "", encoding, notes) as file:
        lines = list(islice(file, SAMPLE_ROWS))
        if lines and (hint := re.match(r'"?sep=([^"\r\n])"?\W*$', lines[0], re.IGNORECASE)):
            separator, lines[0] = hint[1], "\n"
        else:
            separator = _separator(lines, path.suffix.lower())
        return find_table(path, _rows(path, chain(lines, file), separator), header, notes, separator == " ")


def find_table(path: Path, rows: Rows, header: bool | None, notes: list[str], spaced: bool = False) -> pa.Table:
    """String columns under the names that the numbered rows give, which may be empty or repeated."""
    rows, ahead = tee(rows)
    sample = list(islice((numbered for numbered in ahead if _filled(numbered[1])), SAMPLE_ROWS))
    del ahead  # or it would hold on to every row
    if not sample:
        raise EmcomError(f"{path} is empty. Give a file with a row for each item.")
    titles = _title_rows([row for _, row in sample])
    start, (first, *below) = sample[titles][0], (row for _, row in sample[titles:])
    if _lacks_index_name(first, below):
        first.insert(0, "")
    if header is None:
        header = _is_header(first, below) or (not spaced and _is_numbered(first, below))
        if any(_is_word(cell) != header for cell in first if cell.strip()):
            read_as, other = ("column names", "false") if header else ("data", "true")
            notes.append(f"Line {start} was read as {read_as}. If it is not, add {option('header', other)}.")
    skipped, short = [line for line, row in sample[:titles] if not header and row[0][:1] != "#"], list[int]()
    if header and below and _is_units(below[0], below[1:]):
        skipped.append(start := sample[titles + 1][0])
    width = len(first) if header else max(len(first), _usual_width([first, *below]))
    data = ((line, row) for line, row in rows if line >= start + header and (width == 1 or any(map(str.strip, row))))
    columns = _columns(path, _body(path, data, first if header else None, width, skipped, short), width)
    for lines, fate in ((skipped, "Skipped as titles, units or totals"), (short, "Filled up with missing cells")):
        notes += [f"{fate}: line {some(list(map(str, lines)))}."] if lines else []
    names = [name.strip() for name in first] if header else [""] * width
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes a header
    names = _clean(pa.array(names)).to_pylist()
    kept = [index for index in range(width) if names[index] or columns[index].null_count < len(columns[index])]
    return pa.table([columns[index] for index in kept], names=[names[index] or "" for index in kept])


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":  # the quotes keep a comment's mark from being a cell of its own
        lines = (re.sub(r'^# +([^\s"]+)', r'"# \1"', line.strip()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _separator(lines: list[str], suffix: str) -> str:
    """The separator that splits most lines alike; a comma for a single column."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines

    def agreement(separator: str) -> float:
        rows = list(_split(lines, separator))
        width = _usual_width(rows)
        return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0.0

    best = max(SEPARATORS, key=agreement)
    # Lines of a one-column CSV often hold spaces, so there every line has to agree.
    spaces_fit = agreement(" ") >= (1.0 if suffix in (".csv", ".tsv") else 0.7)
    return best if agreement(best) else " " if spaces_fit else ","


def _rows(path: Path, lines: Iterable[str], separator: str) -> Rows:
    """The rows of all but blank lines, each with the line on which it starts."""
    start, row = 1, []
    # The added blank line comes back as a row of its own unless a quote is still open.
    reader = _split(chain(lines, ["\n"]), separator)
    for row in reader:
        line, start = start, reader.line_num + 1  # type: ignore[attr-defined]
        if row:
            yield line, row
    if row:
        raise EmcomError(f"{path}, line {line}: a quote is not closed. Close it, or remove it.")


def _filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell.strip()]


def _title_rows(rows: list[Row]) -> int:
    """How many rows of titles and comments stand above the table."""
    filled = [_filled(row) for row in rows]
    usual = _usual_width(rows)
    usually_filled = sorted(map(len, filled))[len(rows) // 2]
    left = min(cells[0] for cells in filled)
    for index, (row, cells) in enumerate(zip(rows[:-1], filled, strict=False)):
        alone = cells == [left] and usually_filled > 1
        narrow = len(row) < usual - 1 or 2 * len(cells) < usually_filled
        comment = row[0].startswith("# ") and (len(row) != usual or rows[index + 1][0].startswith("#"))
        names_groups = 2 * len(cells) == usually_filled and all(map(_is_word, rows[index + 1]))
        names_groups = names_groups and any(map(_is_numeric, _column_cells(rows[index + 2 :])))
        if _is_number(row[cells[0]]) or not (alone or narrow or comment or names_groups):
            return index
    return len(rows) - 1 if usual > 1 else 0


def _lacks_index_name(first: Row, below: list[Row]) -> bool:
    """R writes a header with no cell above the row names."""
    one_short = all(len(row) == len(first) + 1 for row in below) and any(row[-1].strip() for row in below)
    return one_short and len({row[0] for row in below}) == len(below) > 1


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip().replace(",", ".")))


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not _is_number(cell)


def _column_cells(rows: list[Row]) -> list[set[str]]:
    """The distinct cells of each column in lower case, without the missing ones."""
    columns = zip_longest(*rows, fillvalue="")
    return [{cell.strip().lower() for cell in cells} - {"", *MISSING_WORDS} for cells in columns]


def _is_numeric(cells: set[str]) -> bool:
    return 2 * sum(any(map(str.isdigit, cell)) and not _is_word(cell) for cell in cells) > len(cells)


def _is_header(first: Row, below: list[Row]) -> bool:
    """Whether the first row differs in kind from the rows below it."""
    names = [cell.strip().lower() for cell in first]
    like_data = recurring = 0
    for name, cells in zip(names, _column_cells([row for row in below if row != first]), strict=False):
        if not cells or name in ("", *MISSING_WORDS):
            continue
        is_year = _YEAR.fullmatch(name) and 2 * sum(map(bool, map(_YEAR.fullmatch, cells))) < len(cells)
        if (_is_word(name) or is_year) and name not in cells and _is_numeric(cells):
            return True
        recurring += name in cells
        like_data += name in cells or not _is_word(name)
    return like_data < len(names) / 4 or (bool(_HEADER_WORDS.intersection(names)) and not recurring)


def _is_numbered(first: Row, below: list[Row]) -> bool:
    """A data frame without column names is saved under 0, 1, 2 and so on."""
    numbered = [cell.strip() for cell in first if cell.strip().lower() not in ("", *_HEADER_WORDS)]
    if len(numbered) < 2 or numbered != [str(index) for index in range(len(numbered))]:
        return False
    # A short row of small codes can count up by chance.
    return len(numbered) > 3 or len(numbered) < len(first) or any("." in row[-1] for row in below)


def _is_units(row: Row, below: list[Row]) -> bool:
    """Whether a row holds only such cells as `kg` or `$`, above columns of numbers."""
    columns = zip((cell.strip().lower() for cell in row), _column_cells(below), strict=False)
    units = [(unit, cells) for unit, cells in columns if unit and (unit != "-" or _is_numeric(cells))]
    fits = (unit not in cells and _is_numeric(cells) and not re.search(r"(?<![\w^])\d", unit) for unit, cells in units)
    return len(_filled(row)) > 1 and bool(units) and all(fits)


def _body(path: Path, rows: Rows, names: Row | None, width: int, skipped: list[int], short: list[int]) -> Iterator[Row]:
    """The rows of data, each `width` long, without comments, repeats of the header or a closing row of totals."""
    rows = ((n, row) for n, row in rows if row != names and (len(row) == width or not row[0].startswith(("# ", "```"))))
    for (line, row), (following, _) in pairwise(chain(rows, [(0, [])])):
        if not following and _is_totals(row):
            skipped.append(line)
        elif any(map(str.strip, row[width:])):
            raise EmcomError(
                f"{path}, line {line}: {len(row)} cells where the table has {width} columns. "
                "Put quotes around any cell that holds the separator."
            )
        elif len(row) < width and not following and not short:
            raise EmcomError(
                f"{path}, line {line}: the last row is cut short, with {len(row)} of {width} cells. "
                "Complete it, with separators for empty cells, or remove it."
            )
        else:
            short += [line] * (len(row) < width)
            yield row[:width] + [""] * (width - len(row))


def _is_totals(row: Row) -> bool:
    title, *sums = [row[index].strip().lower() for index in _filled(row)] or [""]
    return bool(re.fullmatch("(grand )?totals?:?", title) and sums) and all(map(_is_number, sums))


def _clean(cells: pa.Array) -> pa.Array:
    """Stripped cells, null where empty, without the apostrophe that guards a formula."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _columns(path: Path, rows: Iterator[Row], width: int) -> list[pa.ChunkedArray]:
    """Convert in batches, because Python strings take ten times the memory of Arrow's."""
    check_size(path, 1, width)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(rows, max(256, 1_000_000 // width))):
        count += len(batch)
        check_size(path, count, width)
        check_gaps(path, count * width, path.stat().st_size)
        cells = _clean(pa.array(batch, pa.list_(pa.string())).flatten())
        by_column = cells.take(np.arange(len(cells)).reshape(-1, width).T.ravel())
        for index, column in enumerate(chunks):
            column.append(by_column.slice(index * len(batch), len(batch)))
    return [pa.chunked_array(column, pa.string()) for column in chunks]
