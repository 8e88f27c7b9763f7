"""Decide what each column is for: a feature, the name, the label, the split, or nothing."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.columns import (
    FEW_VALUES,
    Categories,
    Column,
    Numbers,
    Unusable,
    Vectors,
    distinct_numbers,
    is_few_valued,
)
from emcom.data.names import matching_names, words
from emcom.errors import EmcomError, suggest
from emcom.settings.data import DataSettings

MAX_CATEGORIES = 256
IDENTIFIER = "identifier"
_DATES = "dates or times"
_SINGLE_ROLES = ("name", "label", "category", "caption", "split", "pivot")
_NAME_WORDS = {"name", "names", "concept", "word", "title", "item", "object", "filename"}
_ID_WORDS = {"id", "ids", "idx", "index", "uuid", "uid"}
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "born", "birthday", "birthdate", "created", "updated"}
_LABEL = r"(sub|super)?(labels?|class(es)?|category|targets?|species|variety)(type|name|label|id)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"([ t,].*)?|\d\d?:\d\d.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    features: list[str]
    name: str | None
    label: str | None
    category: str | None
    caption: str | None
    split: str | None
    pivot: str | None
    left_out: dict[str, str]
    """The reason for each column that is not used."""


def resolve_names(settings: DataSettings, known: Collection[str]) -> DataSettings:
    """The settings with the table's own spelling of each column, and wildcards expanded."""
    ignore = [name for pattern in settings.ignore for name in _matches("ignore", pattern, known)]
    resolved: dict[str, str | tuple[str, ...]] = {"ignore": tuple(ignore)}
    ignored = set(ignore)
    for key in (*_SINGLE_ROLES, "features", "categorical"):
        if not (given := getattr(settings, key)):
            continue
        single = key in _SINGLE_ROLES
        found = [name for pattern in ([given] if single else given) for name in _matches(key, pattern, known)]
        names = tuple(name for name in found if name not in ignored)
        if not names:
            raise EmcomError(f"Column '{found[0]}' is in both data.{key} and data.ignore. Keep one.")
        if single and len(names) > 1:
            raise EmcomError(f"data.{key} matches both '{names[0]}' and '{names[1]}'. Name one column.")
        resolved[key] = names[0] if single else names
    return settings.model_copy(update=resolved)


def _matches(key: str, pattern: str, known: Collection[str]) -> list[str]:
    if not (found := matching_names(pattern, known)):
        raise EmcomError(f"data.{key}: the table has no column '{pattern}'. {suggest(pattern, known)}")
    return found


def assign_roles(columns: Mapping[str, Column], settings: DataSettings) -> Roles:
    """Follow the settings, whose names are resolved, and infer the rest from column names and contents."""
    claimed = {*settings.features, *(getattr(settings, role) for role in _SINGLE_ROLES)}
    free = {name: column for name, column in columns.items() if name not in claimed}
    has_header = not all(re.fullmatch(r"column_\d+", name) for name in columns)
    faults = {name: _fault(name, column, has_header) for name, column in columns.items()}
    faults |= {name: None for name in (*settings.features, *settings.categorical) if _can_be_forced(columns[name])}

    def take(given: str | None, candidates: Iterable[str]) -> str | None:
        chosen = next(iter(candidates), None) if given is None else given or None
        free.pop(chosen or "", None)
        return chosen

    splits = [name for name, column in free.items() if _is_split(name, column)]
    split = take(settings.split, splits)
    labels = [name for name, column in free.items() if _is_label(name, column)]
    labels = sorted(set(labels) - set(settings.categorical), key=lambda name: (len(name), name))
    label = take(settings.label, labels)
    name = take(settings.name, _name_candidates(free, faults, settings.categorical))
    pivots = [] if settings.features or name is None else [one for one in free if _is_pivot(one, columns, name)]
    pivot = take(settings.pivot, pivots)
    if pivot and not name:
        raise EmcomError("data.pivot needs to know whose features the rows list. Add --set data.name=COLUMN.")

    faults |= dict.fromkeys(splits, "a split")
    if settings.label != "":
        faults |= dict.fromkeys(labels, "another label")
    if pivot or settings.features:
        faults |= dict.fromkeys(free, "not needed with data.pivot" if pivot else "not in data.features")
    if split in settings.features:
        raise EmcomError(f"Column '{split}' is in both data.split and data.features. Keep one.")
    wanted = {*free, *settings.features}
    candidates = [one for one in columns if one in wanted]
    return Roles(
        features=[one for one in candidates if not faults[one]],
        left_out={one: fault for one in candidates if (fault := faults[one])},
        name=name,
        label=label,
        category=settings.category or None,
        caption=settings.caption or None,
        split=split,
        pivot=pivot,
    )


def _counts(column: Numbers | Categories) -> tuple[int, int, int]:
    """How many distinct values, filled cells and rows a column has."""
    if isinstance(column, Categories):
        return len(column.values), int((column.codes >= 0).sum()), len(column.codes)
    return len(distinct_numbers(column.values)), int(np.isfinite(column.values).sum()), len(column.values)


def _can_be_forced(column: Column) -> bool:
    return not isinstance(column, Unusable) and not _says_nothing(column)


def _says_nothing(column: Numbers | Categories | Vectors) -> str | None:
    if isinstance(column, Vectors):
        return None
    distinct, filled, rows = _counts(column)
    return "empty" if not filled else "constant" if distinct == 1 and filled == rows else None


def _mostly_distinct(column: Numbers | Categories) -> bool:
    distinct, filled, _ = _counts(column)
    return distinct > max(2, 0.8 * filled)


def _fault(name: str, column: Column, has_header: bool) -> str | None:
    """Why a column makes a poor feature, if it does."""
    if isinstance(column, Unusable):
        return column.reason
    if (empty := _says_nothing(column)) or isinstance(column, Vectors):
        return empty
    if _is_identifier(name, column, has_header):
        return IDENTIFIER
    if isinstance(column, Numbers):
        return _DATES if _is_serial_date(name, column) else None
    sample = column.values[:: max(1, len(column.values) // 100)]
    if np.mean([bool(_DATE.fullmatch(value)) for value in sample]) > 0.8:
        return _DATES
    if _mostly_distinct(column) and np.mean([len(value.split()) for value in sample]) > 3:
        return "free text"
    if len(column.values) > MAX_CATEGORIES or (_mostly_distinct(column) and len(column.values) > FEW_VALUES):
        return "too many different values"
    return None


def _is_serial_date(name: str, column: Numbers) -> bool:
    """Spreadsheets count days from 1900. Only a column's name tells 1927 to 2064 from other numbers."""
    numbers = distinct_numbers(column.values)
    return bool(_DATE_WORDS.intersection(words(name)) and numbers[0] >= 10_000 and numbers[-1] <= 60_000)


def _is_identifier(name: str, column: Numbers | Categories, has_header: bool) -> bool:
    distinct, _, rows = _counts(column)
    called_id = bool(_ID_WORDS.intersection(words(name)[-1:]))
    if isinstance(column, Categories):
        return called_id and _mostly_distinct(column)
    numbers = distinct_numbers(column.values)
    if (numbers % 1).any():
        return False
    if re.fullmatch(r"Unnamed: 0.*|__index_level_\d+__", name) or (name == "column_1" and has_header):
        return True
    if called_id and (_mostly_distinct(column) or (distinct > FEW_VALUES and words(name)[-1] != "index")):
        return True
    numbers_the_rows = distinct == rows and numbers[-1] - numbers[0] == rows - 1
    return numbers_the_rows and (rows > FEW_VALUES or (name == "column_1" and rows > 4))


def split_words(column: Categories) -> list[str]:
    """A split column's values, spelt as in TRAIN_WORDS and TEST_WORDS."""
    return ["".join(words(value)).removesuffix("set") for value in column.values]


def _is_split(name: str, column: Column) -> bool:
    if not isinstance(column, Categories) or not 0 < len(column.values) <= FEW_VALUES:
        return False
    values = set(split_words(column))
    known = values.intersection(TRAIN_WORDS + TEST_WORDS)
    if words(name) == ["split"]:
        return bool(known)
    return known == values and bool(known.intersection(TRAIN_WORDS))


def _is_label(name: str, column: Column) -> bool:
    if not re.fullmatch(_LABEL, "".join(words(name))):
        return False
    if isinstance(column, Numbers) and not is_few_valued(column.values) and np.nansum(column.values % 1):
        return False
    return isinstance(column, Numbers | Categories) and _can_be_forced(column) and not _mostly_distinct(column)


def _name_candidates(
    free: Mapping[str, Column], faults: Mapping[str, str | None], categorical: Collection[str]
) -> list[str]:
    """Columns that could name the rows, best first: those called so, then short text, then identifiers."""
    ranks = {}
    for name, column in free.items():
        if name in categorical or not isinstance(column, Numbers | Categories) or _says_nothing(column):
            continue
        is_text = isinstance(column, Categories)
        varied = _mostly_distinct(column)
        many = _counts(column)[0] > FEW_VALUES
        if is_text and _NAME_WORDS.intersection(words(name)[-1:]) and (varied or many or len(words(name)) == 1):
            ranks[name] = 0 if varied else 2
        elif faults[name] == IDENTIFIER:
            ranks[name] = 4 if varied else 5
        elif is_text and varied and faults[name] != _DATES:
            ranks[name] = 3 if faults[name] == "free text" else 1
    return sorted(ranks, key=ranks.__getitem__)


def _is_pivot(candidate: str, columns: Mapping[str, Column], name: str) -> bool:
    """Whether rows pair each name with one of its features, as published feature norms do."""
    listed, owners = columns[candidate], columns[name]
    if not re.fullmatch("feature|attribute|property|tag", candidate.lower()) or "value" in map(str.lower, columns):
        return False
    if not isinstance(listed, Categories) or not isinstance(owners, Categories):
        return False
    return 2 * len(owners.values) <= len(owners.codes) < len(owners.values) * len(listed.values)
