"""Turn columns of meanings into attribute codes and real-valued features."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emcom.data.columns import (
    MISSING,
    Categories,
    Numbers,
    Raw,
    Unusable,
    as_categories,
    as_text,
    finite_numbers,
    is_embedding,
    is_few_valued,
    number_lists,
    number_notes,
    typed_columns,
)
from emcom.data.features import attribute
from emcom.data.names import listed
from emcom.data.numbers import every
from emcom.data.tables import MAX_COLUMNS, NUMBER
from emcom.errors import EmcomError

_WIDE = 128
_TRUTH = {"yes": 1, "no": 0, "1": 1, "0": 0}
_NUMBER_LIST = rf"^[\[(]?\s*{NUMBER}((,?\s+){NUMBER})+\s*[\])]?$|^[\[(]{NUMBER}(,{NUMBER})+[\])]$"
_WORD_LIST = r"""^[\[(]\s*['"].*[\])]$"""


def encode_meanings(columns: Mapping[str, Raw], decimal: str | None, notes: list[str]) -> dict[str, Any]:
    """The meaning fields of a Corpus. Text and whole numbers are categories, as are a few values that repeat."""
    parts = {name: cells for column in columns.items() for name, cells in _parts(*column, notes)}
    _refuse_rows_without_meaning(parts)
    typed = typed_columns(parts, decimal)
    notes += number_notes(typed)
    attributes: dict[str, Categories] = {}
    numbers: dict[str, np.ndarray] = {}
    real: list[str] = []
    for name, column in typed.items():
        if isinstance(column, Unusable):
            raise EmcomError(f"The meanings in '{name}' are {column.reason}. Choose others with --meaning.")
        if isinstance(column, Categories):
            attributes[name] = attribute(column)
            continue
        matrix = column.values.reshape(len(column.values), -1)
        if (finite := np.isfinite(matrix).all(axis=1)).all():
            numbers[name] = matrix
        if is_categorical(matrix):
            for index, values in enumerate(matrix.T, 1):
                title = name if matrix.shape[1] == 1 else f"{name} {index}"
                attributes[title] = attribute(as_categories(finite_numbers(values)))
        elif name in numbers:
            real.append(name)
        else:
            raise EmcomError(f"Row {finite.argmin() + 1} has no number in '{name}'. Fill it in, or change --meaning.")
    if attributes and real:
        binned = [name for name in real if numbers[name].shape[1] == 1 and np.ptp(numbers[name])]
        attributes |= {name: attribute(finite_numbers(numbers[name][:, 0])) for name in binned}
        notes.append(
            f"Beside categories, real-valued meanings ({listed(real, parts)}) are cut into quartiles, and "
            "vectors are left out. --meaning-distance euclidean or cosine gives topsim the numbers alone."
        )
    if gaps := [name for name, one in attributes.items() if one.values[-1] == MISSING]:
        notes.append(f"A missing cell counts as a value of its own in: {listed(gaps, attributes)}.")
    fields: dict[str, Any] = {}
    if attributes:
        fields["meanings"] = np.column_stack([one.codes for one in attributes.values()])
        fields |= {"attribute_names": list(attributes), "value_names": [one.values for one in attributes.values()]}
    # Whole numbers can be measured as well as told apart, if every part of the meaning is a number.
    if measured := [numbers[name] for name in (parts if len(numbers) == len(parts) else real)]:
        fields["features"] = np.hstack(measured, dtype=np.result_type(np.float32, *{m.dtype for m in measured}))
    return fields


def _parts(name: str, cells: Raw, notes: list[str]) -> Iterator[tuple[str, Raw]]:
    """Take records and lists apart. Numbers stay together as a matrix, and text becomes a column each."""
    if isinstance(cells, np.ndarray):
        matrix = cells.reshape(len(cells), -1)
        if not matrix.size:
            raise EmcomError(f"The meanings in '{name}' are empty. Choose others with --meaning.")
        if (decoded := _from_one_hot(matrix)) is not None:
            notes.append(f"'{name}' was read as one-hot codes for {decoded.shape[1]} attributes.")
        yield name, matrix if decoded is None else decoded
    elif pa.types.is_struct(cells.type):
        for field, child in zip(cells.type, cells.flatten(), strict=True):
            yield from _parts(field.name if name.startswith("meaning") else f"{name} {field.name}", child, notes)
    elif (lists := _as_lists(cells)) is None:
        yield name, cells
    else:
        _refuse_rows_without_meaning({name: (flat := lists)})
        while hasattr(flat.type, "value_type"):
            lengths, flat = np.asarray(pc.list_value_length(flat)), flat.flatten()
            if at := int((lengths != lengths[0]).argmax()) if len(lengths) else 0:
                raise EmcomError(
                    f"'{name}' has {lengths[0]} values in row 1 but {lengths[at]} in row "
                    f"{at * len(lists) // len(lengths) + 1}. Give every meaning the same attributes."
                )
        if pa.types.is_integer(flat.type) or pa.types.is_floating(flat.type) or not len(flat):
            yield from _parts(name, np.asarray(flat).reshape(len(lists), -1), notes)
        else:
            width = len(flat) // len(lists)
            yield from ((f"{name} {i + 1}", flat.take(np.arange(i, len(flat), width))) for i in range(width))


def _as_lists(cells: pa.Array) -> pa.Array | None:
    """Lists, also when written as text such as `0 2 1` or `('red', 'box')`."""
    if hasattr(cells.type, "value_type"):
        return cells
    if (text := as_text(cells)) and every(text, _WORD_LIST):
        return pc.split_pattern_regex(pc.utf8_trim(text, "[]() \n'\""), r"""['"],?\s*['"]?|,\s*['"]""")
    return number_lists(text) if text and every(text, _NUMBER_LIST) else None


def _refuse_rows_without_meaning(parts: Mapping[str, Raw]) -> None:
    gaps = [(c != c).all(axis=1) if isinstance(c, np.ndarray) else np.array(c.is_null()) for c in parts.values()]
    if (rows := np.flatnonzero(np.logical_and.reduce(gaps))).size:
        raise EmcomError(
            f"Row {rows[0] + 1} has a message but no meaning in {listed(parts)} (rows like it: {len(rows):,}). "
            "Fill it in or remove it, or choose other columns or none with --meaning."
        )


def _from_one_hot(matrix: np.ndarray) -> np.ndarray | None:
    """The codes of equally wide one-hot blocks that stand side by side."""
    blocks = np.count_nonzero(matrix[0])
    if not 0 < 2 * blocks <= matrix.shape[1] or matrix.shape[1] % blocks or not np.isin(matrix, (0, 1)).all():
        return None
    stacked = matrix.reshape(len(matrix), blocks, -1)
    return stacked.argmax(axis=2) if (stacked.sum(axis=2) == 1).all() else None


def is_categorical(matrix: np.ndarray) -> bool:
    if matrix.shape[1] > _WIDE and (matrix.shape[1] > MAX_COLUMNS or is_embedding(matrix)):
        return False  # pixels, though they are whole numbers
    whole = matrix.dtype.kind != "f" or not (np.isinf(matrix) | (matrix > np.floor(matrix))).any()
    return whole or all(map(is_few_valued, matrix.T))


def row_texts(name: str, cells: Raw) -> np.ndarray:
    """A column of names, labels or groups as text."""
    if (text := as_text(cells)) is None:
        raise EmcomError(f"'{name}' needs one word or number in each row.")
    encoded = text.fill_null(MISSING).dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()]


def row_shares(name: str, cells: Raw) -> np.ndarray:
    """A column of outcomes or flags as numbers from 0 to 1, with NaN for missing cells."""
    column = typed_columns({name: cells}, None, [name])[name]
    if isinstance(column, Unusable):
        raise EmcomError(f"'{name}' holds {column.reason}. Give true, false or a number from 0 to 1 in each row.")
    if isinstance(column, Categories):
        column = Numbers(np.array([*(_TRUTH.get(value, -1) for value in column.values), np.nan])[column.codes])
    values = column.values.reshape(len(cells), -1).mean(axis=1, dtype=float)
    if (unfit := (values < 0) | (values > 1)).any():
        raise EmcomError(f"Row {unfit.argmax() + 1} of '{name}' is neither true, false nor a number from 0 to 1.")
    return values
