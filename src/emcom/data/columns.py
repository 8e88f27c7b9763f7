"""Decide what each column holds: numbers, categories or vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float64, Int32, Real

from emcom.data.delimited import MISSING_WORDS
from emcom.data.numbers import Reading, best_marks, in_ascii, readings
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
"""A column's cells, or a matrix that is already known to be an embedding."""


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Float64[np.ndarray, " rows"]
    """NaN where a cell is missing."""
    strays: tuple[str, ...] = ()
    """Text found among the numbers, which counts as missing."""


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


def typed_columns(raw: Mapping[str, Raw], decimal: str | None) -> dict[str, Column]:
    """Type every column. An open decimal mark is settled by `decimal`, or else by the other columns."""
    typed = {name: _typed(cells) for name, cells in raw.items()}
    marks = [best_marks(column.by_mark) for column in typed.values() if isinstance(column, _WrittenNumbers)]
    certain = {mark[0] for mark in marks if len(mark) == 1}
    decimal = decimal or (certain.pop() if len(certain) == 1 else None)
    return {
        name: column.read(name, decimal) if isinstance(column, _WrittenNumbers) else column
        for name, column in typed.items()
    }


@dataclass(frozen=True, eq=False)
class _WrittenNumbers:
    """Numbers in text, whose decimal mark is not settled yet."""

    codes: Int32[np.ndarray, " rows"]
    spellings: pa.Array
    by_mark: dict[str, Reading]

    def read(self, name: str, decimal: str | None) -> Numbers:
        marks = best_marks(self.by_mark)
        numbers = self.by_mark[decimal if decimal in marks else marks[0]]
        if decimal is None and len(marks) > 1:
            with_comma = self.spellings.filter(pc.match_substring_regex(self.spellings, r"\d,\d"))
            if len(with_comma):
                raise EmcomError(
                    f"Column '{name}' holds '{with_comma[0]}', whose comma may mark thousands or decimals. "
                    "Add --set data.decimal=point for thousands, or data.decimal=comma for decimals."
                )
        strays = self.spellings.filter(np.isnan(numbers)).to_pylist()
        return finite_numbers(np.append(numbers, np.nan)[self.codes], tuple(sorted(strays)))


def _typed(cells: Raw) -> Column | _WrittenNumbers:
    if isinstance(cells, np.ndarray):
        return Vectors(cells)
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    kind = cells.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return _vectors(cells)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return finite_numbers(pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    text = as_text(cells)
    if text is None:
        return Unusable("neither text nor numbers")
    if pc.all(pc.starts_with(text, "[")).as_py() and (vectors := _written_vectors(text)):
        return vectors
    return _written_numbers(text) or _categories(text)


def as_text(cells: Raw) -> pa.Array | None:
    """Cells as stripped text with nulls for empty ones, or None for a type that has no text."""
    if isinstance(cells, np.ndarray):
        return None
    try:
        text = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
    except pa.ArrowException:
        return None
    return pc.if_else(pc.equal(text, ""), None, text)


def finite_numbers(values: Real[np.ndarray, " rows"], strays: tuple[str, ...] = ()) -> Numbers:
    """Infinities count as missing, and -0.0 as 0.0."""
    return Numbers(np.where(np.isfinite(values), values.astype(float) + 0.0, np.nan), strays)


def _spellings(text: pa.Array, missing: set[str]) -> tuple[Int32[np.ndarray, " rows"], pa.Array]:
    """Each row's index among the distinct cells, or -1 where it is missing; and those cells."""
    is_missing = pc.is_in(pc.utf8_lower(text), pa.array(sorted(missing)))
    encoded = pc.if_else(is_missing, None, text).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def _written_numbers(text: pa.Array) -> _WrittenNumbers | None:
    codes, spellings = _spellings(text, set(_NOT_NUMBERS))
    spellings = in_ascii(spellings)
    if not pc.any(pc.match_substring_regex(spellings, r"\d")).as_py():
        return None
    by_mark = readings(spellings)
    is_stray = np.isnan(by_mark[best_marks(by_mark)[0]])
    # A few words among many numbers are slips; among few numbers they are categories, as in 2, 4, more.
    if is_stray.any() and (len(spellings) <= FEW_VALUES or is_stray[codes[codes >= 0]].mean() > 0.1):
        return None
    return _WrittenNumbers(codes, spellings, by_mark)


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
    distinct = distinct_numbers(column.values)
    codes = np.where(np.isnan(column.values), -1, np.searchsorted(distinct, column.values))
    return Categories(codes.astype(np.int32), tuple(number_names(distinct, digits=7)))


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
    if not any(lengths):
        return Unusable("empty")
    if len(lengths) > 1:
        return Unusable(f"lists of {min(lengths)} to {max(lengths)} numbers")
    present = flat.to_numpy(zero_copy_only=False).reshape(-1, lengths[0])
    if not lists.null_count:
        return Vectors(present)
    matrix = np.full((len(lists), lengths[0]), np.nan, np.result_type(present, np.float32))
    matrix[lists.is_valid().to_numpy(zero_copy_only=False)] = present
    return Vectors(matrix)


def _written_vectors(text: pa.Array) -> Vectors | Unusable | None:
    """Lists such as `[0.1, 0.2]`, which is how a data frame's embeddings end up in a CSV file."""
    if pc.any(pc.match_substring(text, " ... ")).as_py():
        return Unusable("lists cut short by '...'")
    parts = pc.split_pattern_regex(pc.utf8_trim(text, "[] \n"), r"[,\s]+")
    try:
        return _vectors(pc.cast(parts, pa.list_(pa.float64())))
    except pa.ArrowInvalid:
        return None
