"""Choose the rows that training never sees."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Bool, Int

from emcom.errors import EmcomError
from emcom.plurals import counted

if TYPE_CHECKING:
    from emcom.data.merging import Merging

MIN_TRAINING_ROWS = 2


def holdout_size(rows: int, holdout: float) -> int:
    """How many rows a share stands for: at least one, provided that enough are left to train on."""
    if not 0 <= holdout < 1:
        raise EmcomError(f"game.holdout is {holdout}, but it is a share: give at least 0 and less than 1.")
    wanted = max(1, round(rows * holdout)) if holdout else 0
    return max(0, min(wanted, rows - MIN_TRAINING_ROWS))


def withhold(
    codes: Int[np.ndarray, "rows attributes"], order: Int[np.ndarray, " rows"], count: int
) -> Bool[np.ndarray, " rows"]:
    """Up to `count` rows, early ones in `order` first, such that every value stays in some other row."""
    held_out = np.zeros(len(codes), bool)
    # Setting aside each value's last row makes all the other rows safe to take at once.
    set_aside = np.zeros(len(codes), bool)
    for column in codes.T:
        last = np.full(column.max() + 1, -1)
        np.maximum.at(last, column[order], np.arange(len(order)))
        set_aside[last[last >= 0]] = True
    safe = order[~set_aside][:count]
    held_out[safe] = True
    if len(safe) == count:
        return held_out

    sizes = codes.max(axis=0) + 1
    rows = order[set_aside]
    values = codes[rows] + (np.cumsum(sizes) - sizes)
    in_training = np.bincount(values.ravel())
    short = count - len(safe)
    for row, row_values in zip(rows, values, strict=True):
        if short and in_training[row_values].min() > 1:
            in_training[row_values] -= 1
            held_out[row] = True
            short -= 1
    return held_out


def withhold_by_class(
    classes: Int[np.ndarray, " rows"], order: Int[np.ndarray, " rows"], count: int
) -> Bool[np.ndarray, " rows"]:
    """Up to `count` rows: one of each class first, then in proportion, and never the last of a class."""
    ordered = classes[order]
    sizes = np.bincount(ordered)
    rank = np.empty(len(order), int)
    rank[np.argsort(ordered, kind="stable")] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    spare = rank < sizes[ordered] - 1
    turn = np.where(rank == 0, 0, (rank + 0.5) / sizes[ordered])
    held_out = np.zeros(len(order), bool)
    held_out[order[spare][np.argsort(turn[spare], kind="stable")[:count]]] = True
    return held_out


def drawn_split(
    codes: Int[np.ndarray, "rows categorical"], order: Int[np.ndarray, " rows"], holdout: float, noun: str
) -> tuple[Bool[np.ndarray, " rows"], str]:
    """A share of the rows, which leaves every value in training if it can, and a sentence about them."""
    wanted = holdout_size(len(order), holdout)
    held_out = withhold(codes, order, wanted)
    forced = order[~held_out[order]][: wanted - held_out.sum()]
    held_out[forced] = True
    note = f"Withheld {counted(wanted, f'distinct {noun}')} from training (game.holdout = {holdout:g})"
    return held_out, note + ("; some have a value that training never sees." if len(forced) else ".")


def own_split(
    is_test: Sequence[bool], merging: "Merging", noun: str, where: str = ""
) -> tuple[Bool[np.ndarray, " distinct"], str]:
    """The distinct rows that are only ever test rows, and a sentence about them."""
    tested = np.array(is_test, bool)
    held_out = np.bincount(merging.into[~tested], minlength=len(merging.kept)) == 0
    if (training := int((~held_out).sum())) < MIN_TRAINING_ROWS:
        raise EmcomError(
            f"The split{where} leaves {counted(training, f'distinct {noun}')} to train on. "
            f"Mark more {noun}s as train, or add --set data.split= to have a split drawn."
        )
    note = f"Withheld {counted(int(held_out.sum()), f'distinct {noun}')} by your split{where}"
    if repeats := int((tested & ~held_out[merging.into]).sum()):
        note += f", not counting {counted(repeats, f'test {noun}')} equal to a training {noun}"
    return held_out, f"{note}."
