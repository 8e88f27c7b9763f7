"""Decide what each column is for: a feature, the name, the label, the split, or nothing."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.columns import FEW_VALUES, Categories, Column, Numbers, Unusable, Vectors, is_few_valued
from emcom.data.leaks import is_serial, label_copies
from emcom.data.names import matching_names, words
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

MAX_CATEGORIES = 256
IDENTIFIER = "identifier"
DATES = "dates or times"
_SINGLE_ROLES = ("name", "label", "category", "caption", "split", "pivot")
_NAME_WORDS = {"name", "names", "concept", "word", "title", "item", "object", "filename"}
_ID_WORDS = {"id", "ids", "idx", "index", "uuid", "uid", "row", "no", "nr", "serial"}
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "born", "birthday", "birthdate", "created", "updated"}
_PIVOT_NAMES = {"feature", "attribute", "property", "tag"}
_LABEL = r"(sub|super)?(labels?|class(es)?|category|targets?|species|variety)(type|name|label|id)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"([ t,].*)?|\d\d?:\d\d.*",
    re.IGNORECASE,
)


def resolve_names(settings: DataSettings, known: Collection[str]) -> DataSettings:
    """The settings with the table's own spelling of each column, and wildcards expanded."""
    ignore = matching_names("data.ignore", settings.ignore, known)
    resolved: dict[str, str | tuple[str, ...]] = {"ignore": tuple(ignore)}
    for key in (*_SINGLE_ROLES, "features", "keep", "categorical"):
        if not (given := getattr(settings, key)):
            continue
        single = key in _SINGLE_ROLES
        found = matching_names(f"data.{key}", [given] if single else given, known)
        # A wildcard does not show the agents a column that has another role.
        hidden = {*ignore, *(name for name in resolved.values() if not single and name not in given)}
        if not (names := tuple(name for name in found if name not in hidden)):
            other = "data.ignore" if found[0] in ignore else "another role"
            raise EmcomError(f"Column '{found[0]}' is in both data.{key} and {other}. Keep one.")
        if single and len(names) > 1:
            raise EmcomError(f"data.{key} matches both '{names[0]}' and '{names[1]}'. Name one column.")
        resolved[key] = names[0] if single else names
    return settings.model_copy(update=resolved)


def assign_roles(
    columns: Mapping[str, Column], settings: DataSettings
) -> tuple[dict[str, Column], dict[str, str], dict[str, str]]:
    """The features, the column for each other role, and the reason for each unused one. Settings come first."""
    chosen = {role: name for role in _SINGLE_ROLES if (name := getattr(settings, role))}
    shown, given = {*settings.features, *settings.keep}, set(chosen.values())
    if chosen.get("split") in shown:
        raise EmcomError(f"Column '{chosen['split']}' is in both data.split and data.features. Keep one.")
    free = {name: column for name, column in columns.items() if name not in shown and name not in given}
    forced = {name for name in (*shown, *settings.categorical) if not _says_nothing(columns[name])}
    faults = {name: fault(name, column, columns) for name, column in columns.items() if name not in forced}

    def infer(role: str, candidates: Iterable[str]) -> None:
        if getattr(settings, role) is None and (name := next(iter(candidates), None)):
            chosen[role] = name
            del free[name]

    splits = [name for name, column in free.items() if _is_split(name, column)]
    infer("split", splits)
    labels = [name for name, column in free.items() if name not in forced and _is_label(name, column)]
    infer("label", sorted(labels, key=lambda name: (len(name), name)))
    infer("name", _name_candidates({name: free[name] for name in free if name not in forced}, faults))
    if "name" in chosen and not settings.features:
        infer("pivot", [one for one in free if _is_pivot(one, columns, chosen["name"])])
    if "pivot" in chosen and "name" not in chosen:
        raise EmcomError("data.pivot needs to know whose features the rows list. Add --set data.name=COLUMN.")

    faults |= dict.fromkeys(splits, "a split")
    if "pivot" in chosen or settings.features:
        faults |= dict.fromkeys(free, "not needed with data.pivot" if "pivot" in chosen else "not in data.features")
    elif isinstance(label := columns.get(chosen.get("label", "")), Numbers | Categories):
        usable = {name: column for name, column in free.items() if name not in forced and not faults[name]}
        codes = {name: column.codes for name, column in usable.items() if isinstance(column, Numbers | Categories)}
        faults |= dict.fromkeys(label_copies(codes, chosen["label"], label.codes, labels), "restates the label")
    candidates = [name for name in columns if name in free or name in shown or faults.get(name) == IDENTIFIER]
    left_out = {name: why for name in candidates if (why := faults.get(name))}
    return {name: columns[name] for name in candidates if name not in left_out}, chosen, left_out


def _says_nothing(column: Column) -> str | None:
    if isinstance(column, Unusable | Vectors):
        return getattr(column, "reason", None)
    return "empty" if column.codes.max() < 0 else None if column.codes.any() else "constant"


def _mostly_distinct(column: Numbers | Categories) -> bool:
    return bool(column.codes.max() + 1 > max(2, 0.8 * (column.codes >= 0).sum()))


def fault(name: str, column: Column, table: Collection[str]) -> str | None:
    """Why a column makes a poor feature, if it does."""
    if (nothing := _says_nothing(column)) or isinstance(column, Unusable | Vectors):
        return nothing
    if _is_identifier(name, column, table):
        return IDENTIFIER
    if isinstance(column, Numbers):
        # Spreadsheets count days from 1900, and clocks seconds from 1970.
        return DATES if _DATE_WORDS.intersection(words(name)) and np.nanmin(column.values) >= 10_000 else None
    sample = column.values[:: max(1, len(column.values) // 100)]
    if np.mean([bool(_DATE.fullmatch(value)) for value in sample]) > 0.8:
        return DATES
    if _mostly_distinct(column) and np.mean([len(value.split()) for value in sample]) > 3:
        return "free text"
    limit = FEW_VALUES if _mostly_distinct(column) else MAX_CATEGORIES
    return "too many different values" if len(column.values) > limit else None


def _is_identifier(name: str, column: Numbers | Categories, table: Collection[str]) -> bool:
    """Numbers that are plainly serial, or varied cells under a name such as `id`."""
    last_word = "".join(words(name)[-1:])
    if isinstance(column, Categories):
        return last_word in _ID_WORDS and _mostly_distinct(column)
    # A data frame's index has no name, or one of these.
    is_index = re.match("Unnamed: 0|__index_level", name) or (name == "column_1" and "column_2" not in table)
    called_id = last_word in _ID_WORDS or bool(is_index)
    varied = _mostly_distinct(column) or (column.codes.max() >= FEW_VALUES and last_word not in ("index", "row"))
    return (called_id and varied and not np.nansum(column.values % 1)) or is_serial(column.values, name == "column_1")


def split_word(cell: str) -> str:
    """A cell of a split column, spelt as in TRAIN_WORDS and TEST_WORDS."""
    return "".join(words(cell)).removesuffix("set")


def _is_split(name: str, column: Column) -> bool:
    if not isinstance(column, Categories) or not 0 < len(column.values) <= FEW_VALUES:
        return False
    values = set(map(split_word, column.values))
    known = values.intersection(TRAIN_WORDS + TEST_WORDS)
    return bool(known if words(name) == ["split"] else known == values and known.intersection(TRAIN_WORDS))


def _is_label(name: str, column: Column) -> bool:
    if not isinstance(column, Numbers | Categories) or not re.fullmatch(_LABEL, "".join(words(name))):
        return False
    is_real = isinstance(column, Numbers) and not is_few_valued(column.values) and np.nansum(column.values % 1)
    return not (is_real or _says_nothing(column) or _mostly_distinct(column))


def _name_candidates(free: Mapping[str, Column], faults: Mapping[str, str | None]) -> list[str]:
    """Columns that could name the rows, best first: those called so, then short text, then identifiers."""
    ranks = {}
    for name, column in free.items():
        if not isinstance(column, Numbers | Categories) or _says_nothing(column):
            continue
        is_text, varied = isinstance(column, Categories), _mostly_distinct(column)
        many = column.codes.max() >= FEW_VALUES
        if is_text and _NAME_WORDS.intersection(words(name)[-1:]) and (varied or many or len(words(name)) == 1):
            ranks[name] = 0 if varied else 2
        elif faults[name] == IDENTIFIER:
            ranks[name] = 4 if varied else 5
        elif is_text and varied and faults[name] != DATES:
            ranks[name] = 3 if faults[name] == "free text" else 1
    return sorted(ranks, key=ranks.__getitem__)


def _is_pivot(candidate: str, columns: Mapping[str, Column], name: str) -> bool:
    """Whether rows pair each name with one of its features, as published feature norms do."""
    listed, owners = columns[candidate], columns[name]
    called_so = candidate.lower() in _PIVOT_NAMES and "value" not in map(str.lower, columns)
    if not (called_so and isinstance(listed, Categories) and isinstance(owners, Categories)):
        return False
    return 2 * len(owners.values) <= len(owners.codes) < len(owners.values) * len(listed.values)
