"""Topographic similarity: do similar meanings get similar messages?"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, Real

from emcom.machine import usable_cores
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import (
    UndefinedMetric,
    centred_ranks,
    pair_ids,
    permutation_p,
    rearrangements,
    representatives,
    row_ids,
    sample_rows,
    spearman,
)
from emcom.metrics.distances import (
    Distance,
    check_distances,
    chosen_meaning_distance,
    meaning_distances,
    message_distances,
)
from emcom.metrics.evidence import PermutationTest, independent_rows

EXACT_WORK = 4e10  # in the units of Distance.cost
MANTEL_ROWS = 300
_SORTED_PAIRS = 12_500_000  # real distances must all be held to be ranked
_TABLE_CELLS = 1 << 18
_BLOCK_ROWS, _BLOCK_COLUMNS = 256, 2048
_MOST_THREADS = 8
_GROUPS, _GROUP_T = 32, 2.04  # Student's t at 95% with 31 degrees of freedom


@dataclass(frozen=True)
class Topsim:
    """`ci95` is None when every pair of rows was compared."""

    value: float
    pairs: int
    ci95: tuple[float, float] | None = None


def topsim(
    corpus: Corpus,
    message_distance: str = "edit",
    meaning_distance: str | None = None,
    *,
    work: float = EXACT_WORK,
    seed: int = 0,
) -> Topsim:
    """The Spearman correlation of meaning distance with message distance over all pairs of rows.

    If that would take more than `work`, it is the mean over disjoint random groups of rows, with an interval.
    """
    check_distances(message_distance, meaning_distance)
    names = (chosen_meaning_distance(corpus, meaning_distance), message_distance)
    probe = _distances(corpus.take(np.arange(0, corpus.rows, 1 + corpus.rows // 256)), *names)
    cost = 4 + probe[0].cost + probe[1].cost
    distinct, weights = corpus, None
    if _fits_table(*probe):
        most_pairs = work / cost
        meanings = corpus.meaning_ids
        kinds = pair_ids(meanings, corpus.message_ids)
        # Weighted counting is slower, so merging repeated rows must save enough to pay for it.
        if kinds.max() < 0.7 * corpus.rows:
            distinct, weights = corpus.take(representatives(kinds)), np.bincount(kinds).astype(float)
    else:
        most_pairs = min(work / cost, _SORTED_PAIRS)
    if _pairs(distinct.rows) <= most_pairs or corpus.rows < 8 * _GROUPS:
        return Topsim(_correlation(*_distances(distinct, *names), distinct.rows, weights), _pairs(corpus.rows))
    size = min(corpus.rows // _GROUPS, max(int((most_pairs / _GROUPS) ** 0.5), 8), 2000)
    groups = np.random.default_rng(seed).choice(corpus.rows, (_GROUPS, size), replace=False)
    try:
        values = np.array([_correlation(*_distances(corpus.take(rows), *names), size) for rows in groups])
    except UndefinedMetric as reason:
        raise UndefinedMetric(f"{reason} That was found in a sample of {size:,} rows.") from None
    mean, margin = float(values.mean()), float(_GROUP_T * values.std(ddof=1) / np.sqrt(_GROUPS))
    return Topsim(mean, _GROUPS * _pairs(size), (max(mean - margin, -1), min(mean + margin, 1)))


def mantel_p(
    corpus: Corpus,
    message_distance: str = "edit",
    meaning_distance: str | None = None,
    *,
    permutations: int = 999,
    seed: int = 0,
) -> float:
    """The chance of so high a topsim if messages were dealt to meanings at random: the one-sided Mantel test."""
    observed, scores, complete, _ = _mantel(corpus, message_distance, meaning_distance, permutations, seed)
    return permutation_p(observed, scores, complete)


def mantel_test(
    corpus: Corpus,
    message_distance: str = "edit",
    meaning_distance: str | None = None,
    *,
    permutations: int = 999,
    seed: int = 0,
) -> PermutationTest:
    """The two-sided Mantel test: the chance of a topsim so far from 0."""
    observed, scores, complete, sample = _mantel(corpus, message_distance, meaning_distance, permutations, seed)
    p = permutation_p(abs(observed), np.abs(scores), complete)
    by_meaning = bool(sample.meaning_ids.max() + 1 == sample.rows)
    return PermutationTest(value=float(np.clip(observed, -1, 1)), p=p, rows=sample.rows, by_meaning=by_meaning)


def _mantel(
    corpus: Corpus, message_distance: str, meaning_distance: str | None, permutations: int, seed: int
) -> tuple[float, Float[np.ndarray, " orders"], bool, Corpus]:
    """Topsim on at most `MANTEL_ROWS` rows, its value in other orders, whether those are all, and the rows.

    Each meaning gives one row, since repeats make any consistent speaker look structured. Where all meanings are
    equally far apart, consistency is all that topsim measures, and the repeats are kept.
    """
    rng, names = np.random.default_rng(seed), (chosen_meaning_distance(corpus, meaning_distance), message_distance)
    for kinds in (corpus.meaning_ids, None):
        rows = independent_rows(corpus, rng, kinds)
        sample = corpus.take(rows[sample_rows(len(rows), MANTEL_ROWS, rng)])
        sides = [side.between(slice(None), slice(None)) for side in _distances(sample, *names)]
        if len(np.unique(sides[0][np.triu_indices(sample.rows, 1)].astype(np.float32))) > 1:
            break
    meanings, messages = map(_unit_ranks, sides)
    orders, complete = rearrangements(np.arange(sample.rows), permutations, rng)
    # Moving one side's rows, and the other's rows back, equals moving both axes of one, and is quicker.
    scores = [
        np.einsum("pij,pji->p", meanings[batch], messages[np.argsort(batch, axis=1)])
        for batch in np.array_split(orders, min(1 + orders.size * sample.rows // 100_000, len(orders)))
    ]
    return float(np.einsum("ij,ji->", meanings, messages)), np.concatenate(scores), complete, sample


def _distances(corpus: Corpus, meaning_distance: str, message_distance: str) -> tuple[Distance, Distance]:
    return meaning_distances(corpus, meaning_distance), message_distances(corpus, message_distance)


def _pairs(rows: int) -> int:
    return rows * (rows - 1) // 2


def _fits_table(meanings: Distance, messages: Distance) -> bool:
    return 0 < (meanings.levels or 0) * (messages.levels or 0) <= _TABLE_CELLS


def _correlation(
    meanings: Distance, messages: Distance, rows: int, weights: Float[np.ndarray, " rows"] | None = None
) -> float:
    if rows < 2:
        raise UndefinedMetric("There is only one distinct row, so there are no distances to compare.")
    if _fits_table(meanings, messages) or weights is not None:
        table = _count_pairs(meanings, messages, rows, weights)
        first, second = np.nonzero(table)
        counts = table[first, second]
    else:
        first, second, counts = _sort_pairs(meanings, messages, rows)
    correlation = spearman(first, second, counts)
    if correlation is None:
        side = "messages" if second.min() == second.max() else "meanings"
        raise UndefinedMetric(f"Every two {side} are equally far apart.")
    return correlation


def _blocks(rows: int) -> Iterator[tuple[slice, slice]]:
    """Squares on the diagonal, and the blocks to their right, each small enough to stay in cache."""
    for start in range(0, rows, _BLOCK_ROWS):
        band = slice(start, start + _BLOCK_ROWS)
        yield band, band
        for column in range(band.stop, rows, _BLOCK_COLUMNS):
            yield band, slice(column, column + _BLOCK_COLUMNS)


def _count_pairs(
    meanings: Distance, messages: Distance, rows: int, weights: Float[np.ndarray, " rows"] | None
) -> Float[np.ndarray, "meaning_levels message_levels"]:
    """How many pairs lie at each two distances. Ranks follow from this table, so nothing is sorted."""
    shape = (meanings.levels or 0, messages.levels or 0)
    size = shape[0] * shape[1]
    cell_type = np.min_scalar_type(size)

    def count(block: tuple[slice, slice]) -> Float[np.ndarray, " cells"]:
        band, columns = block
        cells = meanings.between(*block).astype(cell_type, copy=False) * cell_type.type(shape[1])
        cells += messages.between(*block).astype(cell_type, copy=False)
        pair_weights = None if weights is None else np.outer(weights[band], weights[columns]).ravel()
        # A diagonal square holds each pair twice, and each row against itself.
        return np.bincount(cells.ravel(), pair_weights, size) * (0.5 if band == columns else 1)

    # rapidfuzz and NumPy release the interpreter's lock, so threads share the work.
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as threads:
        table = sum(threads.map(count, _blocks(rows)), np.zeros(size))
    table[0] -= (rows if weights is None else weights.sum()) / 2
    return table.reshape(shape)


def _sort_pairs(meanings: Distance, messages: Distance, rows: int) -> tuple[Int[np.ndarray, " cells"], ...]:
    """The order of each pair's two distances, and counts. Non-negative floats sort as their bits do."""
    keys, filled = np.empty(_pairs(rows), np.uint64), 0
    for band, columns in _blocks(rows):
        first, second = (
            side.between(band, columns).astype(np.float32).view(np.uint32) for side in (meanings, messages)
        )
        block = first.astype(np.uint64) << 32 | second
        block = block[np.triu_indices(len(block), 1)] if band == columns else block.ravel()
        keys[filled : filled + len(block)] = block
        filled += len(block)
    keys, counts = np.unique(keys, return_counts=True)
    first, second = (keys >> 32).astype(np.uint32), keys.astype(np.uint32)
    first_levels = np.cumsum(np.diff(first, prepend=first[:1]) > 0)
    return first_levels, np.searchsorted(np.unique(second), second), counts


def _unit_ranks(distances: Real[np.ndarray, "rows rows"]) -> Float[np.ndarray, "rows rows"]:
    """Ranks of the distances between different rows, centred and scaled so that a dot product correlates."""
    upper = np.triu_indices(len(distances), 1)
    values = distances[upper]
    if not len(values) or values.min() == values.max():
        raise UndefinedMetric("The rows drawn for the test are all equally far apart.")
    levels = row_ids(values.astype(np.float32).view(np.uint32) if values.dtype.kind == "f" else values)
    ranks = np.zeros(distances.shape)
    ranks[upper] = centred_ranks(np.bincount(levels))[levels]
    ranks += ranks.T
    return (ranks / np.linalg.norm(ranks)).astype(np.float32)
