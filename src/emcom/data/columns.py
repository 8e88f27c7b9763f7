"""Decide what each column holds: numbers, categories or vectors."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float64, Int32, Real

from emcom.data.delimited import MISSING_WORDS
from emcom.data.files import option
from emcom.data.names import listed, some
from emcom.data.numbers import doubt, every, matching, readings
from emcom.errors import EmcomError

FEW_VALUES = 16
MIN_EMBEDDING_WIDTH = 16
MISSING = "missing"
# These mean "no number", but among categories they can be values: odour none, charge -.
_ORDINARY_AS_TEXT = ("none", "-", ".")
_NOT_NUMBERS = (*MISSING_WORDS, "inf", "-inf", "+inf", "infinity", "-infinity", "#div/0!", "#value!", "#ref!")
_YES = {"yes", "true", "y", "t", "1"}
_NO = {"no", "false", "n", "f", "0"}

Raw: TypeAlias = pa.Array | np.ndarray
"""A column's cells. An array may hold a vector, or more, for each row."""


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Float64[np.ndarray, " rows"]
    """NaN where a cell is missing."""
    strays: tuple[str, ...] = ()
    """Text found among the numbers, which counts as missing."""
    marks: tuple[str, ...] = ()
    """The decimal marks that fit cells with a point or a comma. The first was taken."""
    doubt: str | None = None

    @cached_property
    def codes(self) -> Int32[np.ndarray, " rows"]:
        """Each row's place among the distinct numbers, or -1."""
        places = np.searchsorted(distinct_numbers(self.values), self.values)
        return np.where(np.isnan(self.values), -1, places).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Categories:
    codes: Int32[np.ndarray, " rows"]
    """-1 where a cell is missing."""
    values: tuple[str, ...]
    """Sorted, so that codes do not depend on the order of the rows."""

    def texts(self) -> list[str]:
        """Each row's value."""
        values = (*self.values, MISSING)
        return [values[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False)
class Vectors:
    values: Real[np.ndarray, "rows dims"]


@dataclass(frozen=True)
class Unusable:
    reason: str


Column = Numbers | Categories | Vectors | Unusable


def typed_columns(raw: Mapping[str, Raw], decimal: str | None, codes: Collection[object] = ()) -> dict[str, Column]:
    """Type every column. Without `decimal`, the other columns settle an open mark, and `codes` stay text."""
    columns = {name: _typed(cells, decimal) for name, cells in raw.items()}
    numbers = {name: column for name, column in columns.items() if isinstance(column, Numbers)}
    certain = {column.marks[0] for column in numbers.values() if len(column.marks) == 1}
    for name, column in numbers.items():
        if len(column.marks) > len(certain) == 1:
            columns[name] = _typed(raw[name], *certain)
        elif column.doubt and name in codes:
            columns[name] = _categories(as_text(raw[name]))
        elif column.doubt:
            raise EmcomError(
                f"Column '{name}' holds {column.doubt}. Name the decimal mark, point or comma, with "
                f"{option('decimal', 'MARK')}. Cells that are no numbers under that mark stay text."
            )
    return columns


def number_notes(columns: Mapping[str, Column]) -> list[str]:
    """What was guessed of numbers in text."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, Numbers)}
    strays = [f"'{shorten(column.strays[0], 20)}' in {name}" for name, column in numbers.items() if column.strays]
    notes = [f"Text among numbers counts as missing, such as {listed(strays)}."] if strays else []
    if marks := [f"{one.marks[0]} in {name}" for name, one in numbers.items() if "comma" in one.marks]:
        notes.append(f"Decimal marks: {some(marks)}. To choose, add {option('decimal', 'MARK')}.")
    return notes


def _typed(cells: Raw, decimal: str | None) -> Column:
    if isinstance(cells, np.ndarray):
        return finite_numbers(cells) if cells.ndim == 1 else Vectors(cells)
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    kind = cells.type
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _vectors(cells)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return finite_numbers(np.asarray(pc.cast(cells, pa.float64(), safe=False)))
    text = as_text(cells)
    if text is None:
        return Unusable("neither text nor numbers")
    if every(text, r"^\[") and ((lists := number_lists(text)) or matching(text, r" \.\.\. ")):
        return _vectors(lists) if lists else Unusable("lists cut short by '...'")
    return _written_numbers(text, decimal) or _categories(text)


def as_text(cells: Raw) -> pa.Array | None:
    """Cells as stripped text with nulls for empty ones, or None for a type that has no text."""
    try:
        cells = pa.array(cells.reshape(len(cells)), from_pandas=True) if isinstance(cells, np.ndarray) else cells
        text = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
    except (pa.ArrowException, ValueError):
        return None
    return pc.if_else(pc.equal(text, ""), None, text)


def finite_numbers(values: Real[np.ndarray, " rows"]) -> Numbers:
    """Infinities count as missing, and -0.0 as 0.0."""
    return Numbers(np.where(np.isfinite(values), values.astype(float) + 0.0, np.nan))


def _spellings(text: pa.Array, missing: set[str]) -> tuple[Int32[np.ndarray, " rows"], pa.Array]:
    """Each row's index among the distinct cells, or -1 where it is missing; and those cells."""
    is_missing = pc.is_in(pc.utf8_lower(text), pa.array(sorted(missing)))
    encoded = pc.if_else(is_missing, None, text).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def _written_numbers(text: pa.Array, decimal: str | None) -> Numbers | None:
    codes, spellings = _spellings(text, set(_NOT_NUMBERS))
    if not matching(spellings, r"\p{Nd}"):
        return None
    by_mark = readings(spellings, decimal)
    is_stray = np.isnan(numbers := next(iter(by_mark.values())))
    # A few words among many numbers are slips; among few numbers they are categories, as in 2, 4, more.
    if is_stray.any() and (len(spellings) <= FEW_VALUES or is_stray[codes[codes >= 0]].mean() > 0.1):
        return None
    return replace(
        finite_numbers(np.append(numbers, np.nan)[codes]),
        strays=tuple(sorted(spellings.filter(is_stray).to_pylist())),
        marks=tuple(by_mark) if matching(spellings, r"[.,]\d") else (),
        doubt=None if decimal else doubt(spellings, by_mark),
    )


def _categories(text: pa.Array) -> Categories:
    """Spellings that differ only in case, spacing or a full stop are one value, shown as the commonest."""
    codes, distinct = _spellings(text, set(MISSING_WORDS).difference(_ORDINARY_AS_TEXT))
    spellings = distinct.to_pylist()
    keys = [" ".join(normalize("NFKC", spelling).casefold().split()).rstrip(".") for spelling in spellings]
    if set(keys) <= _YES | _NO and any(len(key) > 1 for key in keys):
        keys = spellings = ["yes" if key in _YES else "no" for key in keys]
    counts = np.bincount(codes[codes >= 0], minlength=len(keys)).tolist()
    shown = {key: spelling for key, _, spelling in sorted(zip(keys, counts, spellings, strict=True))}
    position = {key: index for index, key in enumerate(shown)}
    return Categories(np.array([*map(position.get, keys), -1], np.int32)[codes], tuple(shown.values()))


def as_categories(column: Numbers | Categories) -> Categories:
    """A column with each distinct number as a value of its own."""
    if isinstance(column, Categories):
        return column
    return Categories(column.codes, tuple(number_names(distinct_numbers(column.values), digits=7)))


def number_names(numbers: Float64[np.ndarray, " numbers"], digits: int) -> list[str]:
    """Distinct numbers as text, with more than `digits` digits only where that tells them apart."""
    while True:
        rounded = [number if number.is_integer() else float(f"{number:.{digits}g}") for number in numbers.tolist()]
        if len(set(rounded)) == len(rounded):
            return [repr(number).removesuffix(".0") for number in rounded]
        digits += 1


def distinct_numbers(values: Real[np.ndarray, " rows"]) -> Real[np.ndarray, " distinct"]:
    """The sorted values of a column, without the missing ones."""
    return np.unique(values[np.isfinite(values)])


def is_few_valued(values: Real[np.ndarray, " rows"]) -> bool:
    """Whether numbers read as codes or counts. Fractions do only when they repeat."""
    distinct = distinct_numbers(values)
    repeats = len(distinct) <= max(2, len(values) // 2)
    return len(distinct) <= FEW_VALUES and (repeats or not (distinct % 1).any())


def is_embedding(matrix: Real[np.ndarray, "rows dims"]) -> bool:
    """Whether columns are the axes of one space: many, mostly continuous, and of like scale or very many."""
    if matrix.shape[1] < MIN_EMBEDDING_WIDTH:
        return False
    sample = np.asarray(matrix[:: max(1, len(matrix) // 500)], np.float64)
    continuous = [distinct_numbers(column) for column in sample.T if not is_few_valued(column)]
    if len(continuous) <= matrix.shape[1] / 2:
        return False
    spreads = [values[len(values) * 3 // 4] / 2 - values[len(values) // 4] / 2 for values in continuous]
    return matrix.shape[1] >= 128 or max(spreads) / 100 < min(spreads)


def _vectors(lists: pa.Array) -> Vectors | Unusable:
    lengths = pc.unique(pc.list_value_length(lists).drop_null()).to_pylist()
    flat = lists.flatten()
    if not (pa.types.is_floating(flat.type) or pa.types.is_integer(flat.type)):
        return Unusable("lists of other things than numbers")
    if len(lengths) > 1 or not any(lengths):
        return Unusable(f"lists of {min(lengths)} to {max(lengths)} numbers" if any(lengths) else "empty")
    present = np.asarray(flat).reshape(-1, lengths[0])
    if not lists.null_count:
        return Vectors(present)
    matrix = np.full((len(lists), lengths[0]), np.nan, np.result_type(present, np.float32))
    matrix[np.asarray(lists.is_valid())] = present
    return Vectors(matrix)


def number_lists(text: pa.Array) -> pa.Array | None:
    """Lists such as `[0.1, 0.2]`, which is how a data frame's embeddings end up in a CSV file."""
    try:
        return pc.cast(pc.split_pattern_regex(pc.utf8_trim(text, "[]() \n"), r"[,\s]+"), pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        return None
