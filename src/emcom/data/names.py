"""Compare, match and sort the names of columns, files and classes."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase


def words(name: str) -> list[str]:
    """The lower-case words of a column name, whether it is `animal_name`, `Animal Name` or `animalName`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def matching_names(pattern: str, known: Collection[str]) -> list[str]:
    """The names that a user's name or wildcard stands for, in any case and spacing."""
    if pattern in known:
        return [pattern]
    found = [name for name in known if fnmatchcase(name.lower(), pattern.lower())]
    return found or [name for name in known if words(name) == words(pattern)]


def natural_order(text: str) -> tuple[str, str]:
    """A key under which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text
