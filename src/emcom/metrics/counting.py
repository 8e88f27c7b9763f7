"""Numbering, counting and entropies, which every metric builds on. Information is in bits."""

from collections.abc import Iterable
from itertools import combinations
from math import comb, lgamma, log
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Real

from emcom.errors import EmcomError


class UndefinedMetric(EmcomError):
    """A metric has no value for this corpus. The message says why."""


def recode(values: Int[np.ndarray, "*shape"]) -> tuple[Int[np.ndarray, "*shape"], Int[np.ndarray, " kinds"]]:
    """Number the distinct values from 0 in rising order. Returns the numbers and the values."""
    if values.size and values.min() >= 0 and values.max() < 4 * values.size + 1024:
        seen = np.zeros(int(values.max()) + 1, bool)
        seen[values] = True
        return (np.cumsum(seen, dtype=np.int32) - 1)[values], np.flatnonzero(seen)
    distinct, ids = np.unique(values, return_inverse=True)
    return ids.astype(np.int32), distinct


def recode_names(names: Iterable[Any]) -> tuple[Int[np.ndarray, " rows"], list[str]]:
    """`recode` for text."""
    texts = [str(name) for name in names]
    numbers = {name: number for number, name in enumerate(sorted(set(texts)))}
    return np.array([numbers[text] for text in texts], np.int32), list(numbers)


def row_ids(rows: Real[np.ndarray, "rows *shape"]) -> Int[np.ndarray, " rows"]:
    """Number the distinct rows from 0. The numbers do not depend on the order of the rows."""
    matrix = rows.reshape(len(rows), -1)
    ids = np.zeros(len(matrix), np.int32)
    if not matrix.size:
        return ids
    if matrix.dtype.kind not in "iub":
        matrix = np.ascontiguousarray(matrix + 0.0)  # adding zero merges -0.0 with 0.0
        return recode_bytes(matrix)
    lowest = int(matrix.min())
    bits = max((int(matrix.max()) - lowest).bit_length(), 1)
    per_word = (62 - len(matrix).bit_length()) // bits
    if not per_word:
        return recode_bytes(np.ascontiguousarray(matrix))
    for start in range(0, matrix.shape[1], per_word):
        digits = matrix[:, start : start + per_word].astype(np.int64) - lowest
        word = digits @ (1 << bits * np.arange(digits.shape[1])[::-1])
        ids, _ = recode((ids.astype(np.int64) << bits * digits.shape[1]) + word)
    return ids


def recode_bytes(matrix: Real[np.ndarray, "rows columns"]) -> Int[np.ndarray, " rows"]:
    whole_rows = matrix.view(f"V{matrix.shape[1] * matrix.itemsize}")[:, 0]
    return np.unique(whole_rows, return_inverse=True)[1].astype(np.int32)


def pair_ids(first: Int[np.ndarray, " rows"], second: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """Number the distinct pairs of two non-negative columns."""
    return recode(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def representatives(ids: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " kinds"]:
    """One row for each id."""
    rows = np.empty(ids.max() + 1, np.intp)
    rows[ids] = np.arange(len(ids))
    return rows


def run_starts(ordered: np.ndarray) -> Int[np.ndarray, " runs"]:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def sample_rows(rows: int, most: int, rng: np.random.Generator) -> Int[np.ndarray, " sample"]:
    """All the rows, or `most` of them drawn without replacement."""
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))


def surprisal_terms(shares: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """-p log p, with 0 at p = 0."""
    return -shares * np.log2(np.where(shares > 0, shares, 1))


def entropy_of(weights: Real[np.ndarray, "*batch outcomes"]) -> Float[np.ndarray, "*batch"]:
    """The entropy of counts or probabilities along the last axis."""
    return surprisal_terms(weights / weights.sum(axis=-1, keepdims=True)).sum(axis=-1) + 0.0


def entropy(ids: Int[np.ndarray, " rows"]) -> float:
    """The entropy of the observed shares of each id."""
    return float(entropy_of(np.bincount(ids)))


def mutual_information(first: Int[np.ndarray, " rows"], second: Int[np.ndarray, " rows"]) -> float:
    """Mutual information from observed shares. It is biased upward where pairs are rare."""
    return max(entropy(first) + entropy(second) - entropy(pair_ids(first, second)), 0.0)


def spearman(
    first: Int[np.ndarray, " cells"], second: Int[np.ndarray, " cells"], counts: Real[np.ndarray, " cells"]
) -> float | None:
    """Rank correlation of two small non-negative integers, from how often each pair occurs.

    Ties share their average rank. The result is None if either side is constant.
    """
    ranks, spreads = [], []
    for levels in (first, second):
        totals = np.bincount(levels, counts)
        if np.count_nonzero(totals) < 2:
            return None
        centred = centred_ranks(totals)
        ranks.append(centred[levels])
        spreads.append((totals * centred**2).sum())
    return float(np.clip((counts * ranks[0] * ranks[1]).sum() / np.sqrt(spreads[0] * spreads[1]), -1, 1))


def centred_ranks(totals: Real[np.ndarray, " levels"]) -> Float[np.ndarray, " levels"]:
    """Each level's average rank less the overall mean, given how many items each level holds."""
    return np.cumsum(totals) - (totals + totals.sum()) / 2


def rearrangements(
    ids: Int[np.ndarray, " rows"], most: int, rng: np.random.Generator
) -> tuple[Int[np.ndarray, "orders rows"], bool]:
    """Every distinct order of `ids` if there are at most `most`, or else that many random ones.

    The flag says whether the list is complete.
    """
    counts = np.bincount(ids)
    sizes, repeats = np.unique(counts, return_counts=True)
    log_orders = lgamma(len(ids) + 1) - sum(n * lgamma(size + 1) for size, n in zip(sizes, repeats, strict=True))
    if log_orders > log(most + 0.5):
        return rng.permuted(np.tile(ids, (most, 1)), axis=1), False
    commonest = counts.argmax()
    orders, unfilled = np.full((1, len(ids)), commonest, np.int32), len(ids)
    for value in np.delete(np.arange(len(counts)), commonest):
        choices = np.array(list(combinations(range(unfilled), counts[value])), np.intp)
        free = np.nonzero(orders == commonest)[1].reshape(len(orders), unfilled)
        orders = orders.repeat(comb(unfilled, counts[value]), axis=0)
        np.put_along_axis(orders, free[:, choices].reshape(len(orders), -1), value, axis=1)
        unfilled -= counts[value]
    return orders, True


def permutation_p(observed: float, rearranged: Float[np.ndarray, " orders"], complete: bool) -> float:
    """The chance of a score this high under rearrangement. A random list gains the observed order."""
    extra = 0 if complete else 1
    return float((np.count_nonzero(rearranged >= observed - 1e-6) + extra) / (len(rearranged) + extra))
