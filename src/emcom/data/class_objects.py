"""Objects whose only attributes are their class and category: pictures, and features computed from pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int, Real, UInt8

from emcom.data import table_notes
from emcom.data.columns import Vectors
from emcom.data.holdout import MIN_TRAINING_ROWS, holdout_size, own_split, withhold_by_class
from emcom.data.merging import Merging, RowFacts
from emcom.data.names import natural_order
from emcom.data.objects import Objects
from emcom.data.table_objects import merged_objects
from emcom.errors import EmcomError
from emcom.plurals import counted


def objects_from_pixels(
    pictures: UInt8[np.ndarray, "rows height width colours"], facts: RowFacts, holdout: float
) -> Objects:
    merging = Merging.of(pictures)
    rows, height, width, colours = len(merging.kept), *pictures.shape[1:]
    if rows < MIN_TRAINING_ROWS:
        raise EmcomError(f"All pictures look the same at {width}x{height}. Give at least two that differ.")
    objects = Objects(
        features=None,
        pictures=pictures[merging.kept],
        attributes=np.zeros((rows, 0), np.int32),
        attribute_names=(),
        value_names=(),
        binned=(),
        held_out=np.zeros(rows, bool),
        notes=(
            f"Pictures: {width}x{height}, {'grey' if colours == 1 else 'colour'}.",
            table_notes.merging(merging, facts.labels, "picture", "pixels"),
        ),
        **merging.facts(facts),
    )
    return _with_classes(objects, merging, facts, holdout)


def objects_from_features(
    features: Real[np.ndarray, "rows dims"],
    facts: RowFacts,
    holdout: float,
    origin: str,
    thumbnails: UInt8[np.ndarray, "rows height width colours"] | None = None,
) -> Objects:
    objects, merging = merged_objects({"features": Vectors(features)}, len(features), facts)
    objects = replace(
        objects,
        pictures=None if thumbnails is None else thumbnails[merging.kept],
        notes=(
            f"Features: {features.shape[1]:,} for each picture, from {origin}.",
            table_notes.merging(merging, facts.labels, "picture"),
        ),
    )
    return _with_classes(objects, merging, facts, holdout)


def _with_classes(objects: Objects, merging: Merging, facts: RowFacts, holdout: float) -> Objects:
    """Adds the attributes and the split."""
    known = {name: texts for name, texts in (("class", objects.labels), ("category", objects.categories)) if texts}
    values = {name: tuple(sorted(set(texts), key=natural_order)) for name, texts in known.items()}
    codes = np.zeros((len(objects), len(known)), np.int32)
    for column, name in zip(codes.T, known, strict=True):
        position = {value: index for index, value in enumerate(values[name])}
        column[:] = [position[text] for text in known[name]]
    notes = [f"Values of {name}: {len(names):,} ({table_notes.some(names)})." for name, names in values.items()]
    if objects.captions:
        notes.append(f"Captions: for {counted(sum(map(bool, objects.captions)), 'picture')}.")

    classes = codes[:, 0] if known else np.zeros(len(objects), int)
    is_test = facts.is_test if any(facts.is_test or ()) else None
    if is_test:
        held_out, split_note = own_split(is_test, merging, "picture")
        split_note += _unseen_classes(objects.labels or (), held_out)
    else:
        held_out, split_note = _drawn_split(classes, merging.order, holdout)
    return replace(
        objects,
        attributes=codes,
        attribute_names=tuple(values),
        value_names=tuple(values.values()),
        binned=(False,) * len(values),
        held_out=held_out,
        own_split=bool(is_test),
        notes=(*objects.notes, *notes, split_note),
    )


def _drawn_split(
    classes: Int[np.ndarray, " rows"], order: Int[np.ndarray, " rows"], holdout: float
) -> tuple[Bool[np.ndarray, " rows"], str]:
    wanted = holdout_size(len(order), holdout)
    held_out = withhold_by_class(classes, order, wanted)
    note = f"Withheld {counted(int(held_out.sum()), 'distinct picture')} from training (game.holdout = {holdout:g})"
    return held_out, note + (f", not {wanted:,}, so that every class keeps one." if held_out.sum() < wanted else ".")


def _unseen_classes(labels: Sequence[str], held_out: Bool[np.ndarray, " rows"]) -> str:
    unseen = set(labels) - {label for label, withheld in zip(labels, held_out.tolist(), strict=False) if not withheld}
    return f" Training never sees {table_notes.some(sorted(unseen, key=natural_order))}." if unseen else ""
