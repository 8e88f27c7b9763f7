"""Which attribute values each word marks, how strongly, and whether luck could explain it.

There are two kinds of luck. A speaker may draw its words at random, and only more episodes rule that out. Or it may
give each whole meaning an arbitrary name, which lines up with an attribute by chance, and only more meanings do.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array
from scipy.special import gammaln, xlogy

from emcom.metrics.cooccurrence import Levels
from emcom.metrics.corpus import PAD, Corpus
from emcom.metrics.counting import permutation_p, rearrangements, recode, representatives

EMPTY = -1
"""Stands as the symbol of an empty message."""
STRONG = 0.5
"""The correlation of a word with a set of values from which their link is large at any base rate."""
_TABLE_CELLS = 1_000_000
_MASK_BITS = 62
_MOST_ORDERS = 20_000


def is_large(precision: Any, base_rate: Any, correlation: Any) -> Any:
    """Whether a word takes the chance of some values at least halfway from their base rate to certainty."""
    gain = precision - base_rate + 1e-9
    return (gain >= (1 - base_rate) / 2) & ((gain >= 0.2) | (correlation >= STRONG))


def correlation_of(hits: Any, uses: Any, held: Any, rows: Any) -> Any:
    """The phi coefficient of a word that `uses` rows have, and values that `held` rows have."""
    return (hits * rows - uses * held) / np.sqrt(np.maximum(uses * (rows - uses) * held * (rows - held), 1e-9))


class Usage:
    """The words and concepts of each row. A word is a symbol at a position from 1, or anywhere (0)."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.concepts = corpus, Levels.of(corpus.codes)
        rows, columns = np.nonzero(corpus.messages != PAD)
        symbols = corpus.messages[rows, columns].astype(np.int64)
        silent, places = np.flatnonzero(corpus.lengths == 0), corpus.messages.shape[1] + 1
        parts = [(silent, np.zeros(len(silent), np.int64))]
        if corpus.ordered:
            parts.append((rows, (symbols - EMPTY) * places + columns + 1))
        if not corpus.ordered or corpus.lengths.max() > 1:
            parts.append((rows, (symbols - EMPTY) * places))
        rows, keys = map(np.concatenate, zip(*parts, strict=True))
        words, keys = recode(keys)
        said = (csr_array((np.ones(len(rows)), (rows, words)), (corpus.rows, len(keys))) > 0).astype(float)
        kept = np.sort(np.argsort(-said.sum(axis=0), kind="stable")[: max(_TABLE_CELLS // len(self.concepts), 1)])
        self.said, self.words_left_out = said[:, kept], len(keys) - len(kept)
        self.symbols, self.positions = keys[kept] // places + EMPTY, keys[kept] % places
        ids, self.cells = self.concepts.ids, len(self.concepts) * len(kept)
        self.held = csr_array(
            (np.ones(ids.size), ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1]), (len(ids), len(self.concepts))
        )

    def table_with_totals(self, rows: Int[np.ndarray, " kept"]) -> Float[np.ndarray, "concepts+1 words+1"]:
        """How often each concept meets each word, with the totals of both last."""
        held, said = self.held[rows], self.said[rows]
        table = np.column_stack([(held.T @ said).toarray(), held.sum(axis=0)])
        return np.vstack([table, np.append(said.sum(axis=0), len(rows))])


@dataclass(frozen=True)
class Pairing:
    """A word, and the values of one attribute that it marks."""

    word: int
    attribute: int
    concepts: Int[np.ndarray, " values"]
    uses: int
    precision: float
    recall: float
    base_rate: float
    correlation: float
    repeatable: bool
    """Whether random words could not give it."""
    founded: bool
    """Whether arbitrary names for whole meanings could not either."""


class Pairings:
    """Every word against the best set of values of every attribute, in some rows."""

    def __init__(self, usage: Usage, rows: Int[np.ndarray, " kept"]) -> None:
        self.usage, self.rows, self.concepts = usage, rows, usage.concepts
        table = usage.table_with_totals(rows)
        self.table, self.sizes, self.uses = table[:-1, :-1], table[:-1, -1], table[-1, :-1]
        self.values = np.add.reduceat((self.sizes > 0).astype(int), self.concepts.starts)
        self.varies = (self.uses > 0) & (self.uses < len(rows))
        self.members = self._best_sets()
        self.set_sizes = self._within(1)
        self.hits, self.held = self._within(self.table), self._within(self.sizes[:, None])
        self.correlations = correlation_of(self.hits, self.uses[None], self.held, len(rows)).round(9)
        self.exact = (self.correlations == 1) & (self.set_sizes == 1) & (self.hits > 1)

    def large(self, alpha: float, *, whole: bool, alone: bool) -> list[Pairing]:
        """The large pairings, strongest first. Luck alone founds any of them with a chance of at most `alpha`.

        `whole` says that no attribute was fixed to choose the rows, and `alone` that they are the whole corpus.
        """
        precisions, base_rates = self.hits / np.maximum(self.uses[None], 1), self.held / len(self.rows)
        large = is_large(precisions, base_rates, self.correlations) & (self.hits > 1) & (self.correlations > 0)
        if not large.any():
            return []
        tried = np.count_nonzero(self.varies & (self.uses > 1)) * np.count_nonzero(self.values > 1)
        needed = np.log(alpha / 2 / tried) - _set_cost(self.values[:, None], self.set_sizes)
        repeatable = self._by_episode() <= needed
        # Within a situation there are too many rare words for an exact pairing to be worth a look on its own.
        cells = np.argwhere(large & (repeatable | (self.exact & (whole or self._is_all_exact()))))
        if not len(cells):
            return []
        hits, marked, held, meanings = self._by_meaning
        # An attribute that tells all the meanings apart is no generalisation: any name for it is a true one.
        is_meaning = (self.values == meanings)[:, None] & whole
        founded = repeatable & (is_meaning | (_log_tail(hits, marked, held, meanings) <= needed))
        is_simple = (self.set_sizes == 1) | (self.set_sizes == self.values[:, None] - 1)
        exact = self.exact | (repeatable & is_simple & (hits == marked) & (hits == held))
        if (large & exact & ~founded).any() and ((alone and self._is_perfect()) or self._many_exact(alpha / 2)):
            founded |= exact
        order = np.lexsort([self.usage.positions[cells[:, 1]] == 0, -self.correlations[tuple(cells.T)]])
        return [
            Pairing(
                word,
                attribute,
                np.flatnonzero(self.members[:, word] & (self.concepts.column == attribute)),
                int(self.uses[word]),
                float(precisions[attribute, word]),
                float(self.hits[attribute, word] / self.held[attribute, word]),
                float(base_rates[attribute, word]),
                float(self.correlations[attribute, word]),
                bool(repeatable[attribute, word]),
                bool(founded[attribute, word]),
            )
            for attribute, word in cells[order].tolist()
        ]

    def adds_to(self, pairing: Pairing, stronger: Pairing) -> bool:
        """Whether a word still marks some values where those of its stronger pairing hold."""
        first, second = (
            self.members[self.concepts.ids[self.rows, one.attribute], one.word] for one in (stronger, pairing)
        )
        by_word = self._by_word
        said = by_word.indices[by_word.indptr[pairing.word] : by_word.indptr[pairing.word + 1]]
        both = first & second
        hits, uses, held, rows = (float(np.count_nonzero(part)) for part in (both[said], first[said], both, first))
        return bool(is_large(hits / uses, held / rows, correlation_of(hits, uses, held, rows)))

    @cached_property
    def _by_word(self) -> Any:
        return self.usage.said[self.rows].tocsc()

    def _within(self, table: Any) -> Float[np.ndarray, "attributes words"]:
        return np.add.reduceat(table * self.members, self.concepts.starts, axis=0)

    def _best_sets(self) -> Bool[np.ndarray, "concepts words"]:
        """The values that most often get each word, for as long as the fit repays the larger choice of sets."""
        members, widths = np.zeros(self.table.shape, bool), np.bincount(self.concepts.column)
        rates = np.where(self.sizes[:, None] > 0, self.table / np.maximum(self.sizes[:, None], 1), -1)
        for width in np.unique(widths):
            attributes, counts = np.flatnonzero(widths == width), np.arange(1, width + 1)[None, :, None]
            block = self.concepts.starts[attributes, None, None] + counts - 1
            ranked = block[:, :1] + np.argsort(-rates[block[..., 0]], axis=1, kind="stable")
            words = np.arange(len(self.uses))[None, None]
            hits, held = self.table[ranked, words].cumsum(axis=1), self.sizes[ranked].cumsum(axis=1)
            fit = _log_likelihood(hits, held) + _log_likelihood(self.uses[None, None] - hits, len(self.rows) - held)
            values = self.values[attributes, None, None]
            scores = np.where(counts < values, fit - _set_cost(values, counts), -np.inf)
            members[ranked, words] = counts <= scores.argmax(axis=1, keepdims=True) + 1
        return members

    def _by_episode(self) -> Float[np.ndarray, "attributes words"]:
        """The log p of each pairing, with each episode as one draw."""
        if (episodes := self.usage.corpus.episodes) is None:
            return _log_tail(self.hits, self.uses[None], self.held, len(self.rows))
        episodes, _ = recode(episodes[self.rows])
        weights = 1 / np.bincount(episodes)[episodes]
        held, said = self.usage.held[self.rows] * weights[:, None], self.usage.said[self.rows]
        hits, sizes = self._within((held.T @ said).toarray()), self._within(held.sum(axis=0)[:, None])
        return _log_tail(hits, (weights @ said)[None], sizes, weights.sum())

    @cached_property
    def _lexicon(self) -> tuple[Any, Any]:
        """For each distinct meaning: its concepts, and the words that it gets more than the mean meaning does."""
        ids, _ = recode(self.usage.corpus.meaning_ids[self.rows])
        means = csr_array((1 / np.bincount(ids)[ids], (ids, np.arange(len(ids)))))
        rates = csr_array(means @ self.usage.said[self.rows])
        rates.data = (rates.data > rates.mean(axis=0)[rates.indices] + 1e-9).astype(float)
        return self.usage.held[self.rows[representatives(ids)]], rates

    @cached_property
    def _by_meaning(self) -> tuple[Any, Any, Any, int]:
        """The counts of each pairing, with each distinct meaning as one draw."""
        held, marked = self._lexicon
        hits, sizes = self._within((held.T @ marked).toarray()), self._within(held.sum(axis=0)[:, None])
        return hits, marked.sum(axis=0)[None], sizes, held.shape[0]

    def _many_exact(self, alpha: float) -> bool:
        """Whether more values have a word of their own than shuffling gives. A few meanings can prove no more."""
        held, marked = self._lexicon
        if (meanings := held.shape[0]) > _MASK_BITS:
            return False
        sizes = held.sum(axis=0)
        values = held.toarray().astype(np.int64)[:, (sizes > 1) & (sizes < meanings)]
        words = (1 << np.arange(meanings)) @ marked.toarray().astype(np.int64)

        def matched(orders: Int[np.ndarray, "orders meanings"]) -> Int[np.ndarray, " orders"]:
            return np.isin((1 << orders.astype(np.int64)) @ values, words).sum(axis=1)

        plain = np.arange(meanings)
        orders, complete = rearrangements(plain, min(int(20 / alpha), _MOST_ORDERS), np.random.default_rng(0))
        return permutation_p(matched(plain[None])[0], matched(orders), complete) <= alpha

    def _is_perfect(self) -> bool:
        """Whether the words are all exact, and tell all the meanings apart.

        Random messages do that at most once in 32 corpora, which is for two attributes of two values.
        """
        corpus = self.usage.corpus
        return bool(corpus.message_ids.max() == corpus.meaning_ids.max() >= self.values.max()) and self._is_all_exact()

    def _is_all_exact(self) -> bool:
        """Whether every word that varies marks one value exactly."""
        words = self.varies & ((self.usage.positions > 0) == self.usage.corpus.ordered)
        return bool(self.exact.any(axis=0)[words].all())


def _log_likelihood(hits: Any, rows: Any) -> Any:
    return xlogy(hits, hits) + xlogy(rows - hits, rows - hits) - xlogy(rows, rows)


def _log_choose(total: Any, chosen: Any) -> Any:
    return gammaln(total + 1) - gammaln(np.maximum(chosen, 0) + 1) - gammaln(np.maximum(total - chosen, 0) + 1)


def _set_cost(values: Any, size: Any) -> Any:
    """Minus the log of one set's share of the allowed error. Single values share half, and other sizes the rest."""
    sizes = np.where(size == 1, 1 + (values > 2), 2 * np.maximum(values - 2, 1))
    return _log_choose(values, size) + np.log(sizes)


def _log_tail(hits: Any, uses: Any, held: Any, rows: Any) -> Any:
    """The log of a bound on Fisher's exact one-sided p: the tail falls at least as fast as a geometric series."""
    log_chance = _log_choose(held, hits) + _log_choose(rows - held, uses - hits) - _log_choose(rows, uses)
    ratio = (held - hits) * (uses - hits) / ((hits + 1) * np.maximum(rows - held - uses + hits + 1, 1))
    return np.where(ratio < 1, log_chance - np.log1p(-np.clip(ratio, 0, 1 - 1e-12)), 0)
