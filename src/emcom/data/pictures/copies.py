"""Keep the near-copies of a picture, such as its PNG and its JPEG, on one side of the split."""

from dataclasses import replace

import numpy as np

from emcom.data.holdout import holdout_size, withhold_by_class
from emcom.data.merging import Merging
from emcom.data.objects import Objects
from emcom.metrics.near_copies import copy_groups
from emcom.plurals import counted


def with_copies_together(objects: Objects, holdout: float) -> Objects:
    if objects.pictures is None or not objects.held_out.any():
        return objects
    groups, (note,) = copy_groups(objects.pictures), (note for note in objects.notes if note.startswith("Withheld"))
    if objects.own_split:
        held_out = ~np.isin(groups, groups[~objects.held_out])
        if not (copies := int((objects.held_out & ~held_out).sum())):
            return objects
        note += f" Of those, {copies:,} nearly copy a training picture and join it, which leaves {held_out.sum():,}."
    elif copies := len(groups) - len(np.unique(groups)):
        order = Merging.of(objects.pictures if objects.features is None else objects.features).order
        leaders = order[np.sort(np.unique(groups[order], return_index=True)[1])]
        classes = objects.attributes[leaders, :1].sum(axis=1)
        hidden = withhold_by_class(classes, np.arange(len(leaders)), holdout_size(len(leaders), holdout))
        held_out = np.isin(groups, groups[leaders[hidden]])
        note = (
            f"Withheld {counted(int(held_out.sum()), 'distinct picture')} from training (game.holdout = {holdout:g}). "
            f"Near-copies, of which there are {copies:,}, stay on their original's side."
        )
    else:
        return objects
    notes = tuple(note if old.startswith("Withheld") else old for old in objects.notes)
    return replace(objects, held_out=held_out, notes=notes)
