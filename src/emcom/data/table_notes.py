"""Tell the user in a few short sentences what became of their table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from textwrap import shorten

from emcom.data.columns import Categories, Column, Numbers, Vectors
from emcom.data.merging import Merging
from emcom.data.roles import Roles
from emcom.plurals import counted


def some(names: Sequence[str], shown: int = 4, width: int = 40) -> str:
    clipped = [name if len(name) <= width else f"{name[: width - 3]}..." for name in names[:shown]]
    return ", ".join(clipped) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def features(columns: Mapping[str, Column], roles: Roles | None = None) -> str:
    """Which columns the agents see, and as what."""
    if roles and roles.pivot:
        return f"Features: whether each {roles.name} has each of the {len(columns):,} values of {roles.pivot}."
    parts = []
    for kind, noun in (
        (Categories, "categorical column"),
        (Numbers, "numeric column"),
        (Vectors, "embedding"),
    ):
        names = [
            f"{name}, {column.values.shape[1]:,} wide" if isinstance(column, Vectors) else name
            for name, column in columns.items()
            if isinstance(column, kind)
        ]
        if names:
            parts.append(f"{counted(len(names), noun)} ({some(names)})")
    return f"Features: {'; '.join(parts)}."


def strays(columns: Mapping[str, Column]) -> list[str]:
    """Text that was found among numbers, if any."""
    found = [
        f"'{shorten(column.strays[0], 20)}' in {name}"
        for name, column in columns.items()
        if isinstance(column, Numbers) and column.strays
    ]
    return [f"Text among numbers counts as missing, such as {some(found)}."] if found else []


def merging(merged: Merging, labels: Sequence[str] | None, noun: str = "row", alike: str = "features") -> str:
    """How many rows can be told apart."""
    rows, distinct = len(merged.into), len(merged.kept)
    if rows == distinct:
        return f"{rows:,} {noun}s, all distinct."
    note = f"{rows:,} {noun}s, {distinct:,} distinct: {noun}s with the same {alike} count as one object."
    if mixed := merged.mixed(labels):
        note += f" Where their labels differ ({counted(mixed, 'object')}), the most common is used."
    return note


def other_columns(roles: Roles) -> list[str]:
    """The columns that are not features, and how to change that."""
    by_role = {"Names": roles.name, "Labels": roles.label, "Categories": roles.category, "Captions": roles.caption}
    chosen = [f"{role}: {name}." for role, name in by_role.items() if name]
    notes = [" ".join(chosen)] if chosen else []
    by_reason = defaultdict(list)
    for name, reason in roles.left_out.items():
        by_reason[reason].append(name)
    if by_reason:
        notes.append(f"Left out: {'; '.join(f'{some(names, 3)} ({why})' for why, names in by_reason.items())}.")
    return [*notes, "To choose otherwise, --set data.features, data.ignore, data.name or data.label."]
