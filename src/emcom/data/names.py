"""Compare, match, sort and list the names of columns, files and classes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from emcom.errors import EmcomError, suggest

MOST_LISTED = 50
MESSAGE_NAMES = ("message", "messages", "msg", "utterance", "utterances", "signal", "tokens", "sentence", "text")


def words(name: str) -> list[str]:
    """The lower-case words of a column name, whether it is `animal_name`, `Animal Name` or `animalName`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def matching_names(option: str, patterns: Iterable[str], known: Collection[str]) -> list[str]:
    """The columns that a user's names or wildcards stand for, in any case and spacing."""
    names = []
    for pattern in patterns:
        found = [name for name in known if fnmatchcase(name.lower(), pattern.lower())]
        found = [pattern] if pattern in known else found or [name for name in known if words(name) == words(pattern)]
        if not found:
            raise EmcomError(f"{option}: the table has no column '{pattern}'. {suggest(pattern, known)}")
        names += found
    return list(dict.fromkeys(names))


def natural_order(text: str) -> tuple[str, str]:
    """A key under which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text


def some(names: Sequence[str], shown: int = 4, width: int = 40) -> str:
    clipped = [name if len(name) <= width else f"{name[: width - 3]}..." for name in names[:shown]]
    return ", ".join(clipped) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def listed(names: Collection[str], table: Iterable[str] = ()) -> str:
    """Every name. Where they are very many, neighbours in the table are given by their first and last."""
    if len(names) <= MOST_LISTED:
        return ", ".join(names)
    ordered = groupby(dict.fromkeys([*table, *names]), set(names).__contains__)
    runs = [list(run) for is_named, run in ordered if is_named]
    return ", ".join(f"all from {run[0]} to {run[-1]}" if len(run) > 3 else ", ".join(run) for run in runs)


def left_out(reasons: Mapping[str, str], table: Collection[str]) -> list[str]:
    """A sentence that names each unused column with its reason, if there are any."""
    by_reason = {why: [name for name in table if reasons.get(name) == why] for why in dict.fromkeys(reasons.values())}
    parts = [f"{listed(names, table)} ({why})" for why, names in by_reason.items()]
    return [f"Left out: {'; '.join(parts)}."] if parts else []
