"""Objects whose only attributes are their class and category: pictures, and features computed from pictures."""

from dataclasses import replace
from itertools import compress

import numpy as np
from jaxtyping import Real, UInt8

from emcom.data import table_notes
from emcom.data.columns import Vectors
from emcom.data.holdout import MIN_TRAINING_ROWS, holdout_size, own_split, withhold_by_class
from emcom.data.merging import Merging, RowFacts
from emcom.data.names import natural_order, some
from emcom.data.objects import Objects
from emcom.data.table_objects import merged_objects
from emcom.errors import EmcomError
from emcom.plurals import counted


def objects_from_pixels(
    pictures: UInt8[np.ndarray, "rows height width colours"], facts: RowFacts, holdout: float
) -> Objects:
    merging, (_, height, width, colours) = Merging.of(pictures), pictures.shape
    if len(merging.kept) < MIN_TRAINING_ROWS:
        raise EmcomError(f"All pictures look the same at {width}x{height}. Give at least two that differ.")
    about = f"Pictures: {width}x{height}, {'grey' if colours == 1 else 'colour'}."
    notes = [about, table_notes.merging(merging, facts.labels, "picture", "pixels")]
    return replace(_classified(merging, facts, holdout, notes), pictures=pictures[merging.kept])


def objects_from_features(
    features: Real[np.ndarray, "rows dims"],
    facts: RowFacts,
    holdout: float,
    origin: str,
    thumbnails: UInt8[np.ndarray, "rows height width colours"] | None = None,
) -> Objects:
    plain, merging = merged_objects({"features": Vectors(features)}, len(features), RowFacts())
    about = f"Features: {features.shape[1]:,} for each picture, from {origin}."
    objects = _classified(merging, facts, holdout, [about, table_notes.merging(merging, facts.labels, "picture")])
    return replace(objects, features=plain.features, pictures=None if thumbnails is None else thumbnails[merging.kept])


def _classified(merging: Merging, facts: RowFacts, holdout: float, notes: list[str]) -> Objects:
    """The attributes and the split, with nothing to see yet."""
    merged = merging.facts(facts)
    known = {name: merged[key] for name, key in (("class", "labels"), ("category", "categories")) if merged[key]}
    values = {name: tuple(sorted(set(texts), key=natural_order)) for name, texts in known.items()}
    codes = np.zeros((len(merging.kept), len(known)), np.int32)
    for column, name in zip(codes.T, known, strict=True):
        position = {value: index for index, value in enumerate(values[name])}
        column[:] = [position[text] for text in known[name]]
        notes.append(f"Values of {name}: {len(values[name]):,} ({some(values[name])}).")
    if merged["captions"]:
        notes.append(f"Captions: for {counted(sum(map(bool, merged['captions'])), 'picture')}.")

    if has_split := any(facts.is_test or ()):
        held_out, note = own_split(facts.is_test or (), merging, "picture")
        seen = set(compress(known.get("class", ()), ~held_out))
        if unseen := [name for name in values.get("class", ()) if name not in seen]:
            note += f" Training never sees {some(unseen)}."
    else:
        wanted = holdout_size(len(codes), holdout)
        held_out = withhold_by_class(codes[:, :1].sum(axis=1), merging.order, wanted)
        note = f"Withheld {counted(int(held_out.sum()), 'distinct picture')} from training (game.holdout = {holdout:g})"
        note += f", not {wanted:,}, so that every class keeps one." if held_out.sum() < wanted else "."
    return Objects.of(values, codes, held_out, own_split=has_split, notes=(*notes, note), **merged)
