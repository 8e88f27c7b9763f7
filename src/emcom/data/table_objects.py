"""Make objects from the user's table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Int, Int32

from emcom.data import table_notes
from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.columns import Categories, Column, Numbers, Raw, Vectors, as_categories, as_text, typed_columns
from emcom.data.features import Feature, attribute, feature_columns, feature_matrix
from emcom.data.holdout import MIN_TRAINING_ROWS, holdout_size, own_split, withhold
from emcom.data.merging import Merging, RowFacts
from emcom.data.objects import Objects
from emcom.data.raw_columns import raw_columns
from emcom.data.roles import Roles, assign_roles, resolve_names, split_words
from emcom.data.tables import check_size
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.settings.data import DataSettings


@dataclass(frozen=True, eq=False)
class _Rows:
    """A row for each object, before those that look alike are merged."""

    count: int
    features: dict[str, Column]
    facts: RowFacts


def objects_from_table(source: Any, settings: DataSettings, holdout: float) -> Objects:
    """Objects from a path, an array, a data frame or an Arrow table.

    The table's own split is honoured. Without one, a share `holdout` of the distinct rows is withheld.
    """
    raw, misfits = raw_columns(source, settings.header)
    settings = resolve_names(settings, raw)
    unread = dict.fromkeys(misfits, "not one for each row") | dict.fromkeys(settings.ignore, "in data.ignore")
    columns = typed_columns({name: raw[name] for name in raw if name not in unread}, settings.decimal)
    roles = assign_roles(columns, settings)
    roles = replace(roles, left_out=roles.left_out | unread)
    rows = _rows(raw, columns, roles)
    if not rows.features:
        raise EmcomError(" ".join(["No column is left to be a feature.", *table_notes.other_columns(roles)]))

    encoded = feature_columns(rows.features, settings.categorical)
    objects, merging = merged_objects(encoded, rows.count, rows.facts)
    if rows.facts.is_test is None:
        categorical = objects.attributes[:, ~np.array(objects.binned, bool)]
        held_out, split_note = _drawn_split(categorical, merging.order, holdout)
    else:
        held_out, split_note = own_split(rows.facts.is_test, merging, "row", f" in '{roles.split}'")
    notes = (
        table_notes.features(encoded, roles),
        *table_notes.strays(rows.features),
        table_notes.merging(merging, rows.facts.labels),
        split_note,
        *table_notes.other_columns(roles),
    )
    return replace(objects, held_out=held_out, own_split=rows.facts.is_test is not None, notes=notes)


def merged_objects(columns: Mapping[str, Feature], rows: int, facts: RowFacts) -> tuple[Objects, Merging]:
    """An object for each distinct row of features, with none withheld yet."""
    features = feature_matrix(columns.values(), rows)
    features += 0  # turns -0.0 into 0.0, which has other bytes
    merging = Merging.of(features)
    kept = merging.kept
    if len(kept) < MIN_TRAINING_ROWS:
        raise EmcomError("All rows have the same features. Give at least two objects that differ.")
    attributes = [attribute(name, column) for name, column in columns.items() if not isinstance(column, Vectors)]
    codes = np.array([one.codes[kept] for one in attributes], np.int32).reshape(-1, len(kept)).T
    objects = Objects(
        features=merging.keep_in_place(features),
        attributes=np.ascontiguousarray(codes),
        attribute_names=tuple(one.name for one in attributes),
        value_names=tuple(one.values for one in attributes),
        binned=tuple(one.binned for one in attributes),
        held_out=np.zeros(len(kept), bool),
        **merging.facts(facts),
    )
    return objects, merging


def _rows(raw: Mapping[str, Raw], columns: Mapping[str, Column], roles: Roles) -> _Rows:
    def categories(key: str, name: str) -> Categories:
        column = columns[name]
        if not isinstance(column, Numbers | Categories):
            raise EmcomError(f"data.{key}: column '{name}' holds neither text nor numbers. Choose another.")
        return as_categories(column)

    def as_written(key: str, name: str) -> list[str | None]:
        """So that 007 stays 007."""
        if (text := as_text(raw[name])) is None:
            raise EmcomError(f"data.{key}: column '{name}' cannot be shown as text. Choose another.")
        return text.to_pylist()

    facts = RowFacts(
        names=as_written("name", roles.name) if roles.name else None,
        labels=categories("label", roles.label).texts() if roles.label else None,
        categories=categories("category", roles.category).texts() if roles.category else None,
        captions=[text or "" for text in as_written("caption", roles.caption)] if roles.caption else None,
        is_test=read_split(roles.split, categories("split", roles.split)) if roles.split else None,
    )
    if roles.pivot and roles.name:
        return _pivoted(facts, categories("name", roles.name), categories("pivot", roles.pivot))
    return _Rows(len(next(iter(raw.values()))), {name: columns[name] for name in roles.features}, facts)


def _pivoted(facts: RowFacts, owners: Categories, listed: Categories) -> _Rows:
    """A row for each name, with a yes or no for each listed feature. The rest comes from its first row."""
    check_size("With a column for each listed feature, the table", len(owners.values), len(listed.values))
    named = owners.codes >= 0
    first = np.flatnonzero(named)[np.unique(owners.codes[named], return_index=True)[1]]
    has = np.zeros((len(listed.values), len(first)), np.int32)
    pairs = named & (listed.codes >= 0)
    has[listed.codes[pairs], owners.codes[pairs]] = 1
    return _Rows(
        count=len(first),
        features={name: Categories(codes, ("no", "yes")) for name, codes in zip(listed.values, has, strict=True)},
        facts=replace(facts.take(first.tolist()), names=owners.values),
    )


def read_split(name: str, column: Categories) -> list[bool]:
    """Whether each row is a test row."""
    meanings = dict.fromkeys(TRAIN_WORDS, False) | dict.fromkeys(TEST_WORDS, True)
    # A flag marks the test rows, unless it is called something like is_train.
    flag_is_test = "train" not in name.lower()
    meanings |= {"yes": flag_is_test, "1": flag_is_test, "no": not flag_is_test, "0": not flag_is_test}
    values = split_words(column)
    unknown = [f"'{shown}'" for shown, value in zip(column.values, values, strict=True) if value not in meanings]
    if unknown or (column.codes < 0).any():
        raise EmcomError(
            f"The split column '{name}' holds {unknown[0] if unknown else 'an empty cell'}. Write train, "
            f"valid or test in every row, or add --set data.ignore={name} to do without it."
        )
    return np.array([meanings[value] for value in values])[column.codes].tolist()


def _drawn_split(
    codes: Int32[np.ndarray, "rows categorical"], order: Int[np.ndarray, " rows"], holdout: float
) -> tuple[Bool[np.ndarray, " rows"], str]:
    wanted = holdout_size(len(order), holdout)
    held_out = withhold(codes, order, wanted)
    forced = order[~held_out[order]][: wanted - held_out.sum()]
    held_out[forced] = True
    note = f"Withheld {counted(wanted, 'distinct row')} from training (game.holdout = {holdout:g})"
    return held_out, note + ("; some have a value that training never sees." if len(forced) else ".")
