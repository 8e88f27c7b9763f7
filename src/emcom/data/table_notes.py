"""Tell the user in a few short sentences what became of their table."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import shorten

from emcom.data.columns import Categories, Column, Numbers, Vectors
from emcom.data.files import option
from emcom.data.merging import Merging
from emcom.data.names import left_out, listed
from emcom.data.names import some as some
from emcom.plurals import counted

_KINDS = {Categories: "categorical column", Numbers: "numeric column", Vectors: "embedding"}
_ROLES = {"name": "Names", "label": "Labels", "category": "Categories", "caption": "Captions"}


def features(columns: Mapping[str, Column], table: Collection[str] = ()) -> str:
    """Which columns the agents see, and as what."""
    wide = {name: f"{name}, {c.values.shape[1]:,} wide" for name, c in columns.items() if isinstance(c, Vectors)}
    kinds = {noun: [wide.get(n, n) for n, c in columns.items() if isinstance(c, kind)] for kind, noun in _KINDS.items()}
    parts = [f"{counted(len(names), noun)} ({listed(names, table)})" for noun, names in kinds.items() if names]
    return f"Features: {'; '.join(parts)}."


def cells(columns: Mapping[str, Column]) -> list[str]:
    """What was guessed of numbers in text."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, Numbers)}
    strays = [f"'{shorten(column.strays[0], 20)}' in {name}" for name, column in numbers.items() if column.strays]
    notes = [f"Text among numbers counts as missing, such as {listed(strays)}."] if strays else []
    if marks := [f"{one.marks[0]} in {name}" for name, one in numbers.items() if "comma" in one.marks]:
        notes.append(f"Decimal marks: {some(marks)}. To choose, add {option('decimal', 'MARK')}.")
    return notes


def merging(merged: Merging, labels: Sequence[str] | None, noun: str = "row", alike: str = "features") -> str:
    """How many rows can be told apart."""
    rows, distinct = len(merged.into), len(merged.kept)
    if rows == distinct:
        return f"{rows:,} {noun}s, all distinct."
    note = f"{rows:,} {noun}s, {distinct:,} distinct: {noun}s with the same {alike} count as one object."
    if mixed := sum(len(set(seen)) > 1 for seen in merged.gather(labels or [None] * rows)):
        note += f" Where their labels differ ({counted(mixed, 'object')}), the most common is used."
    return note


def other_columns(chosen: Mapping[str, str], reasons: Mapping[str, str], table: Collection[str]) -> list[str]:
    """The columns that are not features, and how to change that."""
    roles = " ".join(f"{title}: {chosen[role]}." for role, title in _ROLES.items() if role in chosen)
    fix = "To choose otherwise, --set data.keep, data.ignore, data.features, data.name or data.label."
    return [*filter(None, [roles]), *left_out(reasons, table), fix]
