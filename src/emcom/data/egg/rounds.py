"""Make objects from ready-made rounds, as EGG's discrimination files and `objects_game` archives hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Int, Real

from emcom.data.arrays import as_array, join_splits
from emcom.data.columns import typed_columns
from emcom.data.features import feature_columns, features_note
from emcom.data.holdout import drawn_split, own_split
from emcom.data.merging import Merging, RowFacts
from emcom.data.objects import Objects
from emcom.data.roles import resolve_names
from emcom.data.table_objects import merged_objects
from emcom.data.tables import check_size
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.settings.data import DataSettings

_ARRAYS = ("train", "train_labels", "valid", "valid_labels", "test", "test_labels")
_SOURCE = "a file of EGG's rounds"


def is_rounds_archive(source: Any) -> bool:
    """EGG writes `n_distractors` but never reads it, so a user's own archive may lack it."""
    if not isinstance(source, Mapping) or getattr(source.get("train"), "ndim", 0) != 3:
        return False
    if "n_distractors" in source:
        return True
    if set(source) != set(_ARRAYS):
        return False
    # Pictures are saved under the same names, but their labels do not count the rows of a picture.
    return np.unique(source["train_labels"]).tolist() == list(range(source["train"].shape[1]))


def objects_from_archive(arrays: Mapping[str, np.ndarray], settings: DataSettings, holdout: float) -> Objects:
    joined = join_splits({name: as_array(arrays[name]) for name in _ARRAYS if name in arrays})
    rounds, targets = (np.asarray(joined.get(name)) for name in ("features", "labels"))
    if rounds.ndim != 3 or rounds.dtype.kind not in "biuf":
        raise EmcomError("The archive holds no rounds. Save numbers of shape (rounds, candidates, features).")
    one_each = targets.ndim == 1 and targets.dtype.kind in "biuf"
    if not one_each or not np.isin(targets, np.arange(rounds.shape[1])).all():
        raise EmcomError(
            f"Arrays such as 'train_labels' should give the target's position, from 0 to {rounds.shape[1] - 1}, for "
            "each round of their split. Save them so."
        )
    return objects_from_rounds(rounds, targets.astype(int), settings, holdout, (joined["split"] != "train").tolist())


def objects_from_rounds(
    items: Real[np.ndarray, "rounds candidates attributes"],
    targets: Int[np.ndarray, " rounds"],
    settings: DataSettings,
    holdout: float,
    is_test: Sequence[bool] = (),
) -> Objects:
    settings.refuse_all_but("categorical", "split", source=_SOURCE, fix="Remove it, or add --set data.read_as=table.")
    count, candidates, width = items.shape
    if candidates < 2 or not width:
        raise EmcomError("A round needs a target and at least one distractor, each with attributes. Add them.")
    check_size("The list of the rounds' items", count * candidates, width)
    # Sorted, so that the objects and the split do not depend on the order of the rounds.
    distinct, item_of = np.unique(items.reshape(-1, width).astype(float), axis=0, return_inverse=True)
    cells = {f"a{index}": column for index, column in enumerate(distinct.T, 1)}
    categorical = resolve_names(DataSettings(categorical=settings.categorical), cells).categorical
    varied = {name: column for name, column in cells.items() if len(np.unique(column)) > 1}
    columns = feature_columns(typed_columns(varied or cells, None), categorical)
    objects, merging = merged_objects(columns, len(distinct), RowFacts())

    shown = merging.into[item_of].reshape(count, candidates).astype(np.int32)
    is_target = np.arange(candidates) == targets[:, None]
    rounds = np.column_stack([shown[is_target], shown[~is_target].reshape(count, -1)])
    has_own = settings.wants_own_split(_SOURCE) and any(is_test)
    # Rounds are equal if they have the same target, and the same distractors in any order.
    kinds = Merging.of(np.column_stack([rounds[:, 0], np.sort(rounds[:, 1:])]))
    if has_own:
        withheld, split_note = own_split(is_test, kinds, "round")
    else:
        withheld, split_note = drawn_split(rounds[kinds.kept, :0], kinds.order, holdout, "round")
    rounds_held_out = withheld[kinds.into]
    held_out = ~np.isin(np.arange(len(objects)), rounds[~rounds_held_out])
    notes = [
        features_note(columns),
        f"{counted(count, 'round')} of {candidates:,} candidates, with {len(objects):,} distinct objects.",
        f"{split_note} Objects in no training round: {held_out.sum():,}.",
    ]
    if constant := [name for name in cells if name not in columns]:
        notes.insert(1, f"Left out: {', '.join(constant)} (the same in every item).")
    if twins := int((rounds[:, 1:] == rounds[:, :1]).any(axis=1).sum()):
        notes.append(f"In {counted(twins, 'round')} a distractor equals the target, so no listener is always right.")
    return replace(
        objects,
        rounds=rounds,
        rounds_held_out=rounds_held_out,
        held_out=held_out,
        own_split=has_own,
        notes=tuple(notes),
    )
