"""Find columns that would give a withheld row away: serial numbers, and copies of the label."""

from collections.abc import Collection, Mapping
from math import comb, prod

import numpy as np
from jaxtyping import Float64, Int, Real

from emcom.data.columns import FEW_VALUES, Categories, Numbers, Vectors
from emcom.data.features import Feature
from emcom.data.merging import Merging
from emcom.data.names import words
from emcom.metrics.counting import pair_ids, recode, row_ids

Codes = Int[np.ndarray, " rows"]


def is_serial(values: Float64[np.ndarray, " rows"], is_unnamed: bool) -> bool:
    """Whether numbers rise all the way, or lie too close together to repeat so seldom by luck."""
    values = values[~np.isnan(values)]
    rows, is_whole, rises = len(values), not (values % 1).any(), (values[1:] > values[:-1]).all()
    if rises and rows > 2 * FEW_VALUES and (is_whole or values[0] > 1e9):  # seconds since 1970 may have fractions
        return True
    if not is_whole:
        return False
    # As with birthdays, measurements in this span would give about rows / span * rows / 2 equal pairs.
    span, ties = float(values.max()) - float(values.min()) + 1, _share_of_equal_pairs(values) * comb(rows, 2)
    return rows / span * rows > FEW_VALUES * (1 + ties) or (is_unnamed and not ties and span == rows > 4)


def follows_sorted_label(values: Codes, classes: Codes) -> bool:
    """Whether numbers that seldom repeat run one way through a table that is sorted by class."""
    steps, changes = np.sign(np.diff(values[values >= 0])), np.count_nonzero(np.diff(classes))
    runs_one_way = abs(steps.sum()) > max(2 * FEW_VALUES, 0.8 * len(steps)) and values.max() > 0.8 * len(steps)
    return bool(runs_one_way and 0 < changes <= 2 * classes.max() < len(steps) / 2)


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
    """The columns that restate the label, alone or as flags. Those `akin` to it in name need less proof."""
    copies, flags, labelled = [], {}, classes[classes >= 0]
    # Real features often come close to a label of two classes, and hardly ever match several one to one.
    tolerance = 0.1 if classes.max() > 1 else 0.02
    for name, cells in columns.items():
        is_akin = name in akin or set(words(label)) <= set(words(name))
        both_ways = (gives(*pair, tolerance, 0 if is_akin else 4) for pair in ((cells, classes), (classes, cells)))
        if any(both_ways) if is_akin else all(both_ways):
            copies.append(name)
        elif cells.max() <= 1:
            for marks in (cells[classes >= 0] == value for value in (0, 1)):
                marked = np.bincount(labelled[marks], minlength=1).argmax()
                if (marks != (labelled == marked)).sum() <= tolerance * marks.sum():
                    flags[name] = marked
    is_one_hot = len(set(flags.values())) >= max(2, classes.max()) and classes.max() + 1 < len(classes) / 4
    return [*copies, *flags] if is_one_hot else copies


def repeats(features: Mapping[str, Feature], classes: Codes | None) -> tuple[list[str], Merging] | None:
    """Columns that may count or time the rows, and the rows without them, if those are repeats and not by luck."""
    numbers = {name: column for name, column in features.items() if isinstance(column, Numbers)}
    many = {*numbers, *(n for n, c in features.items() if isinstance(c, Categories) and len(c.values) > FEW_VALUES)}
    if not many:
        return None
    unique = [name for name, column in numbers.items() if column.codes.max() + 1 > 0.95 * len(column.codes)]
    whole = [name for name, column in numbers.items() if name in unique or not np.nansum(column.values % 1)]
    cells = {n: Merging.of(c.values).into if isinstance(c, Vectors) else c.codes + 1 for n, c in features.items()}
    # Two embeddings are never equal by luck.
    luck = {n: 0 if isinstance(c, Vectors) else _share_of_equal_pairs(cells[n]) for n, c in features.items()}
    for varied in (names for start in (unique, whole, []) for names in (_all_counters(start, cells, luck), start)):
        if many.intersection(varied) and (rest := [name for name in cells if name not in varied]):
            kinds = row_ids(table := np.column_stack([cells[name] for name in rest]))
            share_labels = varied == unique and classes is not None and gives(kinds, classes)
            are_small = max(FEW_VALUES, len(kinds) / FEW_VALUES) < kinds.max() + 1 <= 0.9 * len(kinds)
            if are_small and (share_labels or _share_of_equal_pairs(kinds) > 10 * prod(luck[name] for name in rest)):
                return varied, Merging.of(table)
    return None


def _all_counters(start: list[str], cells: Mapping[str, Codes], luck: Mapping[str, float]) -> list[str]:
    """Add up to four columns without which far more rows are equal beyond luck. More than that are features."""
    rng, varied = np.random.default_rng(0), list(start)
    # A row's hash is a sum over its cells, so leaving out a column is one subtraction.
    hashes = {name: rng.integers(2**47, size=cells[name].max() + 1) for name in cells}
    while (rest := [name for name in cells if name not in varied]) and len(varied) <= len(start) + 4:
        rows, by_luck = np.asarray(sum(hashes[n][cells[n]] for n in rest)), prod(luck[name] for name in rest)
        excess = {n: _share_of_equal_pairs(rows - hashes[n][cells[n]]) - by_luck / luck[n] for n in rest if luck[n]}
        if max(excess.values(), default=0) <= 1.25 * max(0, _share_of_equal_pairs(rows) - by_luck):
            return varied
        varied.append(max(excess, key=excess.__getitem__))
    return start


def _share_of_equal_pairs(cells: Real[np.ndarray, " rows"]) -> float:
    counts = np.unique(cells, return_counts=True)[1]
    return float(counts @ (counts - 1) / max(1, len(cells) * (len(cells) - 1)))
