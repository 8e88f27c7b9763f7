"""Objects whose only attributes are their class and category: pictures, and features computed from pictures."""

from dataclasses import replace
from itertools import compress

import numpy as np
from jaxtyping import Real

from emcom.data.columns import Vectors
from emcom.data.holdout import MIN_TRAINING_ROWS, holdout_size, own_split, withhold_by_class
from emcom.data.merging import Merging, RowFacts
from emcom.data.names import natural_order, some
from emcom.data.objects import Objects
from emcom.data.pictures.albums import Album, Pictures
from emcom.data.pictures.decoding import fitted
from emcom.data.pictures.near_copies import copy_groups
from emcom.data.table_objects import merged_objects
from emcom.errors import EmcomError
from emcom.plurals import counted


def objects_from_album(album: Album, size: int | None, holdout: float) -> Objects:
    pictures, facts, more_notes = fitted(album, size)
    merging, (_, height, width, colours) = Merging.of(pictures), pictures.shape
    if len(merging.kept) < MIN_TRAINING_ROWS:
        raise EmcomError(f"All pictures look the same at {width}x{height}. Give at least two that differ.")
    about = f"Pictures: {width}x{height}, {'grey' if colours == 1 else 'colour'}."
    objects = _classified(merging, facts, holdout, [about, merging.note(facts.labels, "picture", "pixels")], pictures)
    return replace(objects, notes=(*objects.notes, *more_notes))


def objects_from_features(
    features: Real[np.ndarray, "rows dims"], facts: RowFacts, holdout: float, origin: str, thumbnails: Pictures | None
) -> Objects:
    plain, merging = merged_objects({"features": Vectors(features)}, len(features), RowFacts())
    about = f"Features: {features.shape[1]:,} for each picture, from {origin}."
    notes = [about, merging.note(facts.labels, "picture")]
    return replace(_classified(merging, facts, holdout, notes, thumbnails), features=plain.features)


def _classified(
    merging: Merging, facts: RowFacts, holdout: float, notes: list[str], pictures: Pictures | None
) -> Objects:
    """The attributes and the split, which keeps the near-copies of a picture on one side."""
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

    has_split, pictures = any(facts.is_test or ()), None if pictures is None else pictures[merging.kept]
    groups = copy_groups(pictures) if pictures is not None and (has_split or holdout) else np.arange(len(codes))
    if has_split:
        tested, note = own_split(facts.is_test or (), merging, "picture")
        held_out = ~np.isin(groups, groups[~tested])
        if near := tested.sum() - held_out.sum():
            note += f" Of those, {near:,} nearly copy a training picture and join it, which leaves {held_out.sum():,}."
        seen = set(compress(known.get("class", ()), ~held_out))
        if unseen := [name for name in values.get("class", ()) if name not in seen]:
            note += f" Training never sees {some(unseen)}."
    else:
        leaders = merging.order[np.sort(np.unique(groups[merging.order], return_index=True)[1])]
        wanted = holdout_size(len(leaders), holdout)
        drawn = withhold_by_class(codes[leaders, :1].sum(axis=1), np.arange(len(leaders)), wanted)
        held_out = np.isin(groups, groups[leaders[drawn]])
        note = f"Withheld {counted(int(held_out.sum()), 'distinct picture')} from training (game.holdout = {holdout:g})"
        note += f", not {wanted:,}, so that every class keeps one." if held_out.sum() < wanted else "."
        if copies := len(groups) - len(leaders):
            note += f" Near-copies, of which there are {copies:,}, stay on their original's side."
    return Objects.of(values, codes, held_out, pictures=pictures, own_split=has_split, notes=(*notes, note), **merged)
