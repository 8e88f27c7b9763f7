"""Find columns that would give a withheld row away: serial numbers, and copies of the label."""

from collections.abc import Collection, Mapping

import numpy as np
from jaxtyping import Float64, Int

from emcom.data.columns import FEW_VALUES, Numbers, Vectors
from emcom.data.features import Feature
from emcom.data.merging import Merging
from emcom.data.names import words
from emcom.metrics.counting import pair_ids, recode

Codes = Int[np.ndarray, " rows"]


def is_serial(values: Float64[np.ndarray, " rows"], is_unnamed: bool) -> bool:
    """Whether numbers never repeat, and either rise all the way or lie too close together for that to be luck."""
    values = values[~np.isnan(values)]
    rows, is_whole, rises = len(values), not (values % 1).any(), (values[1:] > values[:-1]).all()
    if rises and rows > 2 * FEW_VALUES and (is_whole or values[0] > 1e9):  # seconds since 1970 may have fractions
        return True
    if not is_whole or len(np.unique(values)) < rows:
        return False
    # As with birthdays, measurements in this span would give about rows / span * rows / 2 equal pairs.
    span = float(values.max()) - float(values.min()) + 1
    return rows / span * rows > FEW_VALUES or (is_unnamed and span == rows > 4)


def misses(keys: Codes, values: Codes) -> int:
    """How many rows lack the commonest value of their key."""
    pairs, most = pair_ids(keys, values), np.zeros(keys.max() + 1, int)
    np.maximum.at(most, keys, np.bincount(pairs)[pairs])
    return len(keys) - int(most.sum())


def gives(keys: Codes, values: Codes, tolerance: float = 0.1, evidence: float = 4) -> bool:
    """Whether keys tell the values, but for a share of the misses that luck would make. Those must be `evidence`."""
    known = (keys >= 0) & (values >= 0)
    keys, values = keys[known], values[known]
    by_luck = (len(keys) - len(recode(keys)[1])) * (1 - np.bincount(values).max() / len(values)) if len(keys) else 0
    return bool(by_luck > evidence and misses(keys, values) <= tolerance * by_luck)


def label_copies(columns: Mapping[str, Codes], label: str, classes: Codes, akin: Collection[str]) -> list[str]:
    """The columns that restate the label. Less proof is needed of those that are `akin` to it in name."""
    copies, flags = [], {}
    # Real features often come close to a label of two classes, and hardly ever match several one to one.
    tolerance = 0.1 if classes.max() > 1 else 0.02
    for name, cells in columns.items():
        is_akin = name in akin or set(words(label)) <= set(words(name))
        both_ways = (gives(*pair, tolerance, 0 if is_akin else 4) for pair in ((cells, classes), (classes, cells)))
        if any(both_ways) if is_akin else all(both_ways):
            copies.append(name)
        elif np.array_equal(cells == 1, classes == (marked := classes[cells.argmax()])):
            flags[name] = marked
    is_one_hot = len(set(flags.values())) == classes.max() + 1 < len(classes) / 4
    return [*copies, *flags] if is_one_hot else copies


def repeats(features: Mapping[str, Feature], classes: Codes | None) -> tuple[list[str], Merging] | None:
    """Numbers that may count or time the rows, and the rows without them, if those are repeats and not by luck."""
    numbers = {name: column for name, column in features.items() if isinstance(column, Numbers)}
    unique = [name for name, column in numbers.items() if column.codes.max() + 1 > 0.95 * len(column.codes)]
    whole = [name for name, column in numbers.items() if name in unique or not np.nansum(column.values % 1)]
    for varied in (names for names in (unique, whole) if 0 < len(names) < len(features)):
        others = [column for name, column in features.items() if name not in varied]
        rest = np.column_stack([Merging.of(c.values).into if isinstance(c, Vectors) else c.codes + 1 for c in others])
        kinds, by_luck = Merging.of(rest), np.prod([_share_of_equal_pairs(cells) for cells in rest.T])
        share_labels = varied is unique and classes is not None and gives(kinds.into, classes)
        are_small = max(FEW_VALUES, len(rest) / FEW_VALUES) < len(kinds.kept) <= 0.9 * len(rest)
        if are_small and (share_labels or _share_of_equal_pairs(kinds.into) > 10 * by_luck):
            return varied, kinds
    return None


def _share_of_equal_pairs(cells: Codes) -> float:
    counts = np.bincount(cells)
    return float(counts @ (counts - 1) / len(cells) / (len(cells) - 1))
