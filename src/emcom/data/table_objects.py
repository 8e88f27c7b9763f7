"""Make objects from the user's table."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float32, Int, Int32

from emcom.data import table_notes
from emcom.data.columns import (
    Categories,
    Column,
    Numbers,
    Raw,
    Vectors,
    as_categories,
    as_text,
    typed_columns,
)
from emcom.data.features import attribute, chunks, feature_columns, feature_matrix
from emcom.data.holdout import MIN_TRAINING_ROWS, holdout_size, withhold
from emcom.data.objects import Objects
from emcom.data.raw_columns import TEST_WORDS, TRAIN_WORDS, raw_columns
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
    names: list[str | None] | None
    labels: list[str] | None
    is_test: Bool[np.ndarray, " rows"] | None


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
    features = feature_matrix(encoded.values(), rows.count)
    kept, merged_into, order = _distinct_rows(features)
    if len(kept) < MIN_TRAINING_ROWS:
        raise EmcomError("All rows have the same features. Give at least two objects that differ.")
    attributes = [attribute(name, column) for name, column in encoded.items() if not isinstance(column, Vectors)]
    codes = np.array([one.codes[kept] for one in attributes], np.int32).reshape(-1, len(kept)).T
    binned = tuple(one.binned for one in attributes)
    if rows.is_test is None:
        held_out, split_note = _drawn_split(codes[:, ~np.array(binned, bool)], order, holdout)
    else:
        held_out, split_note = _own_split(rows.is_test, merged_into, roles)
    labels = None if rows.labels is None else _gather(rows.labels, merged_into)
    return Objects(
        features=_keep_rows(features, kept),
        attributes=np.ascontiguousarray(codes),
        attribute_names=tuple(one.name for one in attributes),
        value_names=tuple(one.values for one in attributes),
        binned=binned,
        held_out=held_out,
        names=None if rows.names is None else tuple(map(tuple, _gather(rows.names, merged_into))),
        labels=None if labels is None else tuple(max(sorted(seen), key=seen.__getitem__) for seen in labels),
        own_split=rows.is_test is not None,
        notes=(
            table_notes.features(encoded, roles),
            *table_notes.strays(rows.features),
            table_notes.merging(rows.count, len(kept), labels),
            split_note,
            *table_notes.other_columns(roles),
        ),
    )


def _rows(raw: Mapping[str, Raw], columns: Mapping[str, Column], roles: Roles) -> _Rows:
    def categories(key: str, name: str) -> Categories:
        column = columns[name]
        if not isinstance(column, Numbers | Categories):
            raise EmcomError(f"data.{key}: column '{name}' holds neither text nor numbers. Choose another.")
        return as_categories(column)

    # Names are taken as written, so that 007 stays 007.
    names = as_text(raw[roles.name]) if roles.name else None
    if roles.name and names is None:
        raise EmcomError(f"data.name: column '{roles.name}' cannot be shown as text. Choose another.")
    rows = _Rows(
        count=len(next(iter(raw.values()))),
        features={name: columns[name] for name in roles.features},
        names=None if names is None else names.to_pylist(),
        labels=categories("label", roles.label).texts() if roles.label else None,
        is_test=_is_test(roles.split, categories("split", roles.split)) if roles.split else None,
    )
    if roles.pivot and roles.name:
        return _pivoted(rows, categories("name", roles.name), categories("pivot", roles.pivot))
    return rows


def _pivoted(rows: _Rows, owners: Categories, listed: Categories) -> _Rows:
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
        names=list(owners.values),
        labels=rows.labels and [rows.labels[row] for row in first],
        is_test=None if rows.is_test is None else rows.is_test[first],
    )


def _is_test(name: str, column: Categories) -> Bool[np.ndarray, " rows"]:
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
    return np.array([meanings[value] for value in values])[column.codes]


def _distinct_rows(
    features: Float32[np.ndarray, "rows dims"],
) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " rows"], Int[np.ndarray, " distinct"]]:
    """The first row of each kind, the kind of every row, and the kinds shuffled by their contents."""
    features += 0  # turns -0.0 into 0.0, which has other bytes
    digests = np.array([hashlib.sha256(row.data).digest()[:16] for row in features], "V16")
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    kept = np.sort(first)
    order = np.searchsorted(kept, first)
    return kept, order[inverse], order


def _keep_rows(
    features: Float32[np.ndarray, "rows dims"], kept: Int[np.ndarray, " distinct"]
) -> Float32[np.ndarray, "distinct dims"]:
    """Move the kept rows to the front in place, since a copy of a large embedding doubles the memory."""
    front = features[: len(kept)]
    if len(kept) < len(features):
        for at in chunks(front):
            front[at] = features[kept[at]]
    return front if 2 * len(kept) > len(features) else front.copy()


def _gather(texts: Sequence[str | None], merged_into: Int[np.ndarray, " rows"]) -> list[Counter[str]]:
    """For each distinct row, the texts of the rows that were merged into it."""
    gathered: dict[int, Counter[str]] = defaultdict(Counter)
    for row, text in zip(merged_into.tolist(), texts, strict=True):
        seen = gathered[row]
        if text is not None:
            seen[text] += 1
    return list(gathered.values())


def _drawn_split(
    codes: Int32[np.ndarray, "rows categorical"], order: Int[np.ndarray, " rows"], holdout: float
) -> tuple[Bool[np.ndarray, " rows"], str]:
    wanted = holdout_size(len(order), holdout)
    held_out = withhold(codes, order, wanted)
    forced = order[~held_out[order]][: wanted - held_out.sum()]
    held_out[forced] = True
    note = f"Withheld {counted(wanted, 'distinct row')} from training (game.holdout = {holdout:g})"
    return held_out, note + ("; some have a value that training never sees." if len(forced) else ".")


def _own_split(
    is_test: Bool[np.ndarray, " rows"], merged_into: Int[np.ndarray, " rows"], roles: Roles
) -> tuple[Bool[np.ndarray, " distinct"], str]:
    held_out = np.ones(merged_into.max() + 1, bool)
    held_out[merged_into[~is_test]] = False
    if (training := int((~held_out).sum())) < MIN_TRAINING_ROWS:
        raise EmcomError(
            f"The split in '{roles.split}' leaves {counted(training, 'distinct row')} to train on. "
            "Mark more rows as train, or add --set data.split= to have a split drawn."
        )
    note = f"Withheld {counted(int(held_out.sum()), 'distinct row')} by your split in '{roles.split}'"
    if repeats := int((is_test & ~held_out[merged_into]).sum()):
        note += f", not counting {counted(repeats, 'test row')} equal to a training row"
    return held_out, f"{note}."
