"""Make objects from the user's table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emcom.data import leaks
from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.columns import (
    MISSING,
    Categories,
    Column,
    Numbers,
    Raw,
    Vectors,
    as_categories,
    as_text,
    number_notes,
    typed_columns,
)
from emcom.data.features import Feature, attribute, feature_columns, feature_matrix, features_note
from emcom.data.holdout import MIN_TRAINING_ROWS, drawn_split, own_split
from emcom.data.merging import Merging, RowFacts
from emcom.data.names import left_out, listed
from emcom.data.objects import Objects
from emcom.data.raw_columns import raw_columns
from emcom.data.roles import assign_roles, resolve_names, split_word
from emcom.data.tables import check_size
from emcom.errors import EmcomError
from emcom.metrics.counting import recode_names
from emcom.settings.data import DataSettings

_TITLES = {"name": "Names", "label": "Labels", "category": "Categories", "caption": "Captions"}
_OVERRIDES = "To choose otherwise, --set data.keep, data.ignore, data.features, data.name or data.label."


def objects_from_table(source: Any, settings: DataSettings, holdout: float) -> Objects:
    """Objects from a path, an array, a data frame or an Arrow table.

    The table's own split is honoured. Without one, a share `holdout` of the distinct rows is withheld.
    """
    notes: list[str] = []
    raw, misfits = raw_columns(source, settings, notes)
    settings, table = resolve_names(settings, raw), [*raw, *misfits]
    unread = dict.fromkeys(misfits, "not one for each row") | dict.fromkeys(settings.ignore, "in data.ignore")
    codes = {*settings.categorical, settings.name, settings.label, settings.category}
    columns = typed_columns({name: raw[name] for name in raw if name not in unread}, settings.decimal, codes)
    features, chosen, unused = assign_roles(columns, settings)
    roles = " ".join(f"{title}: {chosen[role]}." for role, title in _TITLES.items() if role in chosen)
    other_columns = [*filter(None, [roles]), *left_out(unused | unread, table), _OVERRIDES]
    facts, rows = _facts(raw, columns, chosen), len(next(iter(raw.values())))
    if "pivot" in chosen:
        encoded, facts = _pivoted(facts, _categories(columns, chosen, "name"), _categories(columns, chosen, "pivot"))
        rows = len(facts.names or ())
        notes.append(f"Features: whether each {chosen['name']} has each of {len(encoded):,} {chosen['pivot']} values.")
    else:
        encoded = feature_columns(features, settings.categorical)
        notes += [features_note(encoded, table), *number_notes(features)] if encoded else []
    if not encoded:
        raise EmcomError(" ".join(["No column is left to be a feature.", *notes, *other_columns]))

    objects, merging = merged_objects(encoded, rows, facts)
    classes = recode_names(facts.labels or [""] * rows)[0]
    for name in () if settings.features else (name for name in encoded if name not in settings.keep):
        if isinstance(column := encoded[name], Numbers) and leaks.follows_sorted_label(column.codes, classes):
            fix = "Add it to data.ignore if it counts or times the rows, or to data.keep if it is a real feature."
            raise EmcomError(f"The rows are in order of both the label and '{name}', which gives the label away. {fix}")
    if telling := [name for name, c in encoded.items() if isinstance(c, Categories) and leaks.gives(c.codes, classes)]:
        notes.append(f"The label can be read off {listed(telling, table)}. If that is a leak, add it to data.ignore.")
    notes.append(merging.note(facts.labels))
    varied, kinds = list[str](), merging
    if not settings.features and (repeats := leaks.repeats(encoded, None if facts.is_test else classes)):
        varied, kinds = repeats
    if len(kinds.kept) < len(merging.kept):
        note = f"Rows that differ only in {listed(varied, table)} seem to be repeats, and are split as one row."
        notes.append(f"{note} Any other column that counts the repeats still leaks: add it to data.ignore.")
    if facts.is_test:
        held_out, note = own_split(facts.is_test, kinds, "row", f" in '{chosen['split']}'")
    else:
        is_categorical = ~np.array(objects.binned, bool) & ~np.isin(objects.attribute_names, varied)
        categorical = objects.attributes[merging.into[kinds.kept]][:, is_categorical]
        held_out, note = drawn_split(categorical, kinds.order, holdout, "row")
    held_out = held_out[kinds.into[merging.kept]]
    return replace(objects, held_out=held_out, own_split=bool(facts.is_test), notes=(*notes, note, *other_columns))


def merged_objects(columns: Mapping[str, Feature], rows: int, facts: RowFacts) -> tuple[Objects, Merging]:
    """An object for each distinct row of features, with none withheld yet."""
    features = feature_matrix(columns.values(), rows)
    features += 0  # turns -0.0 into 0.0, which has other bytes
    merging = Merging.of(features)
    kept = merging.kept
    if len(kept) < MIN_TRAINING_ROWS:
        raise EmcomError("All rows have the same features. Give at least two objects that differ.")
    attributes = {name: attribute(column) for name, column in columns.items() if not isinstance(column, Vectors)}
    codes = np.array([one.codes[kept] for one in attributes.values()], np.int32).reshape(-1, len(kept)).T
    objects = Objects.of(
        {name: one.values for name, one in attributes.items()},
        np.ascontiguousarray(codes),
        np.zeros(len(kept), bool),
        features=merging.keep_in_place(features),
        binned=tuple(isinstance(columns[name], Numbers) for name in attributes),
        **merging.facts(facts),
    )
    return objects, merging


def _categories(columns: Mapping[str, Column], chosen: Mapping[str, str], role: str) -> Categories:
    if not isinstance(column := columns[chosen[role]], Numbers | Categories):
        raise EmcomError(f"data.{role}: column '{chosen[role]}' holds neither text nor numbers. Choose another.")
    return as_categories(column)


def _facts(raw: Mapping[str, Raw], columns: Mapping[str, Column], chosen: Mapping[str, str]) -> RowFacts:
    # Names and captions stay as written, so that 007 is not 7.
    written = {role: text for role in ("name", "caption") if role in chosen and (text := as_text(raw[chosen[role]]))}
    texts = {role: _categories(columns, chosen, role).texts() for role in chosen if role not in written}
    return row_facts(texts | {role: text.to_pylist() for role, text in written.items()}, chosen)


def _pivoted(facts: RowFacts, owners: Categories, listed: Categories) -> tuple[Mapping[str, Feature], RowFacts]:
    """A row for each name, with a yes or no for each listed feature. The rest comes from its first row."""
    check_size("With a column for each listed feature, the table", len(owners.values), len(listed.values))
    named = owners.codes >= 0
    first = np.flatnonzero(named)[np.unique(owners.codes[named], return_index=True)[1]]
    has = np.zeros((len(listed.values), len(first)), np.int32)
    pairs = named & (listed.codes >= 0)
    has[listed.codes[pairs], owners.codes[pairs]] = 1
    flags = {name: Categories(row, ("no", "yes")) for name, row in zip(listed.values, has, strict=True)}
    return flags, replace(facts.take(first.tolist()), names=owners.values)


def row_facts(texts: Mapping[str, list[str]], chosen: Mapping[str, str]) -> RowFacts:
    """From the cells for each role, and the names of their columns."""
    is_test = _read_split(chosen["split"], texts["split"]) if "split" in chosen else None
    return RowFacts(texts.get("name"), texts.get("label"), texts.get("category"), texts.get("caption"), is_test)


def _read_split(name: str, cells: list[str]) -> list[bool]:
    # A flag marks the test rows, unless it is called something like is_train.
    flag_is_test = "train" not in name.lower()
    meanings = dict.fromkeys(TRAIN_WORDS, False) | dict.fromkeys(TEST_WORDS, True)
    meanings |= {"yes": flag_is_test, "1": flag_is_test, "no": not flag_is_test, "0": not flag_is_test}
    spelt = {cell: split_word(cell) for cell in set(cells)}
    if unknown := sorted(cell for cell, word in spelt.items() if word not in meanings):
        raise EmcomError(
            f"The split column '{name}' holds {'an empty cell' if unknown[0] == MISSING else repr(unknown[0])}. Write "
            f"train, valid or test in every row, or add --set data.ignore={name} to do without it."
        )
    return [meanings[spelt[cell]] for cell in cells]
