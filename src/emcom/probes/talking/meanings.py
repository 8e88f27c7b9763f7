"""Meanings as users write them, and what a network must see for each."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from emcom.data.objects import Objects
from emcom.errors import EmcomError, suggest
from emcom.probes.messages import batch_of, brief

Names = Mapping[str, Sequence[str]]
ANY = -1
"""The code of an attribute that a meaning leaves open."""
_LONGEST_DESCRIPTION = 100


def read_codes(meaning: Any, names: Names) -> Int[np.ndarray, " attributes"]:
    """A meaning given as a code or a value for each attribute, or as a mapping for some.

    A plain list of numbers is codes. Among names, a number is a value of an attribute that has numbers for values.
    """
    if not names:
        raise EmcomError("This game's meanings have no attributes. Give rows= or features= in their place.")
    are_codes = False
    if not isinstance(meaning, Mapping):
        values = [meaning] if isinstance(meaning, Real) else batch_of(meaning, "values")
        if len(values) != len(names):
            raise EmcomError(
                f"The meaning {brief(meaning)} needs one value for each of the {len(names)} attributes: "
                f"{', '.join(names)[:200]}."
            )
        meaning, are_codes = dict(zip(names, values, strict=True)), all(isinstance(each, Real) for each in values)
    for attribute in meaning:
        if attribute not in names:
            raise EmcomError(f"There is no attribute {brief(attribute)}. {suggest(str(attribute), names)}")
    read = _checked_code if are_codes else _code
    return np.array([read(name, meaning[name], values) if name in meaning else ANY for name, values in names.items()])


def describe_codes(codes: Int[np.ndarray, " attributes"], names: Names) -> str:
    pairs = zip(names.items(), codes, strict=True)
    return ", ".join(f"{name}={values[code]}" for (name, values), code in pairs if code != ANY)


def _code(attribute: str, value: Any, values: Sequence[str]) -> int:
    if isinstance(value, str) and value in values:
        return values.index(value)
    number, numbers = _number(value), list(map(_number, values))
    if number is not None and values[0].startswith("up to "):
        edges = [edge for name in values if " to " in name and (edge := _number(name.rpartition(" ")[2])) is not None]
        return bisect_left(edges, number)
    if number is not None and number in numbers:
        return numbers.index(number)
    if isinstance(value, str) and len(alike := [name for name in values if name.casefold() == value.casefold()]) == 1:
        return values.index(alike[0])
    if isinstance(value, str) or any(each is not None for each in numbers):
        raise EmcomError(f"'{attribute}' has no value {brief(value)}. {suggest(str(value), values)}")
    return _checked_code(attribute, value, values)


def _number(value: Any) -> float | None:
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _checked_code(attribute: str, value: Any, values: Sequence[str]) -> int:
    if isinstance(value, Real) and 0 <= float(value) < len(values) and float(value).is_integer():
        return int(float(value))
    raise EmcomError(f"'{attribute}' takes a code from 0 to {len(values) - 1} or a value's name, not {brief(value)}.")


def read_features(features: Any, shape: tuple[int, ...]) -> Float[np.ndarray, "rows *view"]:
    is_picture = len(shape) >= 3
    scale = "from 0 to 1" if is_picture else "scaled as the agents see them"
    problem = EmcomError(f"Features are rows of {' x '.join(map(str, shape))} finite numbers, {scale}.")
    try:
        array = np.asarray(features, np.float32)
    except (TypeError, ValueError):
        raise problem from None
    if array.size and (array.shape[1:] != shape or not np.isfinite(array).all()):
        raise problem
    if is_picture and array.size and not 0 <= array.min() <= array.max() <= 1:
        raise problem
    return array.reshape(-1, *shape)


class Catalogue:
    """Finds a game's objects by name, row or attributes."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.names = dict(zip(objects.attribute_names, objects.value_names, strict=True))
        self._are_one_hot = objects.features is None and objects.pictures is None

    def describe(self, row: int) -> str:
        if self.objects.names:
            return ", ".join(self.objects.names[row])
        codes = self.objects.attributes[row]
        has_twins = not self._are_one_hot and len(self._by_codes[codes.tobytes()]) > 1
        described = describe_codes(codes, self.names)
        return f"row {row}" if has_twins or not 0 < len(described) <= _LONGEST_DESCRIPTION else described

    def has_name(self, text: str) -> bool:
        return text in self._by_name

    def row_views(self, rows: Any) -> Float[np.ndarray, "rows features"]:
        rows, count = batch_of(rows, "rows"), len(self.objects)
        for row in rows:
            if not (isinstance(row, Integral) and 0 <= int(row) < count):
                raise EmcomError(f"There is no row {brief(row)}. The objects' rows run from 0 to {count - 1}.")
        if self.objects.features is not None:
            return self.objects.features[np.array(rows, int)]
        if self.objects.pictures is not None:
            return self.objects.pictures[np.array(rows, int)] / np.float32(255)
        return self._one_hot(self.objects.attributes[np.array(rows, int)])

    def view(self, meaning: Any) -> Float[np.ndarray, " features"]:
        features = self.objects.features
        if isinstance(meaning, str) and (self.has_name(meaning) or len(self.names) != 1):
            return self.row_views([self._named(meaning)])[0]
        if features is not None and self._is_vector(meaning, features.shape[1]):
            return read_features([meaning], features.shape[1:])[0]
        codes = read_codes(meaning, self.names)
        if self._are_one_hot and ANY not in codes:
            return self._one_hot(codes[None])[0]
        return self.row_views([self._with_codes(codes)])[0]

    def _is_vector(self, meaning: Any, width: int) -> bool:
        if isinstance(meaning, str | Mapping | Real):
            return False
        values = batch_of(meaning, "values")
        if not (len(values) == width and all(isinstance(value, Real) for value in values)):
            return not self.names
        # Where both readings fit, whole numbers are codes.
        return width != len(self.names) or not all(float(value).is_integer() for value in values)

    def _named(self, name: str) -> int:
        if not self._by_name:
            raise EmcomError(f"These objects have no names, so {brief(name)} is none. Give values or a row.")
        alike = (rows for known, rows in self._by_name.items() if known.casefold() == name.casefold())
        rows = self._by_name.get(name) or [row for rows in alike for row in rows]
        if not rows:
            single = dict.fromkeys(known for names in self.objects.names or () for known in names)
            raise EmcomError(f"No object is called {brief(name)}. {suggest(name, single)}")
        return self._only(rows, f"the name {brief(name)}")

    def _with_codes(self, codes: Int[np.ndarray, " attributes"]) -> int:
        if ANY in codes:
            given = codes != ANY
            rows = np.flatnonzero((self.objects.attributes[:, given] == codes[None, given]).all(1)).tolist()
        else:
            rows = self._by_codes.get(codes.astype(self.objects.attributes.dtype).tobytes(), [])
        described = describe_codes(codes, self.names)
        if not rows:
            raise EmcomError(f"No object has {described}. For a new one, give its features.")
        return self._only(rows, described or "that meaning")

    def _only(self, rows: list[int], shared: str) -> int:
        if len(rows) > 1:
            some = ", ".join(map(str, rows[:5]))
            raise EmcomError(
                f"{len(rows):,} objects have {shared}. Say more if you can, or give a row, such as {some}."
            )
        return rows[0]

    def _one_hot(self, codes: Int[np.ndarray, "rows attributes"]) -> Float[np.ndarray, "rows features"]:
        values = np.arange(len(self.objects.value_names[0]))
        hot = codes[:, :, None] == values[None, None, :]
        return hot.reshape(len(codes), len(self.names) * len(values)).astype(np.float32)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, names in enumerate(self.objects.names or ()):
            for name in dict.fromkeys((*names, ", ".join(names))):
                rows.setdefault(name, []).append(row)
        return rows

    @cached_property
    def _by_codes(self) -> dict[bytes, list[int]]:
        rows: dict[bytes, list[int]] = {}
        for row, codes in enumerate(self.objects.attributes):
            rows.setdefault(codes.tobytes(), []).append(row)
        return rows
