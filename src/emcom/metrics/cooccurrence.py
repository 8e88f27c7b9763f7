"""How often each concept, meaning one value of one attribute, meets each word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.corpus import PAD, Corpus
from emcom.metrics.counting import UndefinedMetric, recode, run_starts, surprisal_terms

MAX_TABLE_CELLS = 10_000_000
_DENSE_CELLS = 4_000_000
_CHUNK_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Levels:
    """The (column, value) pairs that occur in a matrix, numbered column by column."""

    ids: Int[np.ndarray, "rows columns"]
    column: Int[np.ndarray, " levels"]
    value: Int[np.ndarray, " levels"]

    @classmethod
    def of(cls, matrix: Int[np.ndarray, "rows columns"]) -> "Levels":
        spans = matrix.max(axis=0).astype(np.int64) + 2
        origins = np.cumsum(spans) - spans + 1
        narrow = origins.astype(np.int32) if spans.sum() < 2**31 else origins
        ids, keys = recode(matrix + narrow[None, :])
        column = np.searchsorted(origins - 1, keys, side="right") - 1
        return cls(ids, column, keys - origins[column])

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def counts(self) -> Int[np.ndarray, " levels"]:
        return np.bincount(self.ids.ravel())

    @cached_property
    def starts(self) -> Int[np.ndarray, " columns"]:
        return run_starts(self.column)

    @cached_property
    def entropies(self) -> Float[np.ndarray, " columns"]:
        return np.add.reduceat(surprisal_terms(self.counts / len(self.ids)), self.starts)

    @cached_property
    def telling(self) -> Int[np.ndarray, " kept"]:
        """Every level but each column's commonest, which the rest imply. Common levels come first."""
        by_column = np.lexsort([-self.counts, self.column])
        others = np.delete(by_column, self.starts)
        return others[np.argsort(-self.counts[others], kind="stable")]

    def indicators(self, levels: Int[np.ndarray, " kept"], rows: Any = slice(None)) -> Float[np.ndarray, "rows kept"]:
        """Whether each row has each of the given levels."""
        held = self.ids[rows].take(self.column[levels], axis=1)
        return (held == levels.astype(np.int32)[None, :]).astype(np.float32)


def count_together(
    first: Int[np.ndarray, "rows a"], second: Int[np.ndarray, "rows b"], shape: tuple[int, int]
) -> Float[np.ndarray, "first_ids second_ids"]:
    """In how many rows each id of `first` meets each id of `second`. No id repeats within a row."""
    if shape[0] * shape[1] > MAX_TABLE_CELLS:
        raise UndefinedMetric(f"{shape[0]:,} attribute values by {shape[1]:,} words is too large a table.")
    table = np.zeros(shape)
    step = max(_CHUNK_ENTRIES // max(first.shape[1], second.shape[1]), 1)
    for start in range(0, len(first), step):
        rows = slice(start, start + step)
        product = _one_hot(first[rows], shape[0]).T @ _one_hot(second[rows], shape[1])
        table += product if isinstance(product, np.ndarray) else product.toarray()
    return table


def _one_hot(ids: Int[np.ndarray, "rows columns"], size: int) -> Any:
    """Dense while that is small, which is quicker and spares importing scipy."""
    rows, columns = ids.shape
    if rows * size <= _DENSE_CELLS:
        dense = np.zeros((rows, size), np.float32)
        np.put_along_axis(dense, ids, 1, axis=1)
        return dense
    from scipy.sparse import csr_array

    return csr_array((np.ones(ids.size, np.float32), ids.ravel(), np.arange(rows + 1) * columns), (rows, size))


class Cooccurrence:
    """The tables of one corpus, each counted once, when first needed."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def with_concepts(self, concepts: Levels) -> "Cooccurrence":
        """The tables of the same messages against other meanings. What depends on the messages alone is shared."""
        other = Cooccurrence(self.corpus)
        other.concepts, other.slots, other.symbols, other._repeats = concepts, self.slots, self.symbols, self._repeats
        return other

    @cached_property
    def concepts(self) -> Levels:
        return Levels.of(self.corpus.codes)

    @cached_property
    def slots(self) -> Levels:
        """A symbol, or padding, at a position."""
        if not self.corpus.lengths.any():
            raise UndefinedMetric("Every message is empty.")
        return Levels.of(self.corpus.messages)

    @cached_property
    def by_slot(self) -> Float[np.ndarray, "concepts slots"]:
        return count_together(self.concepts.ids, self.slots.ids, (len(self.concepts), len(self.slots)))

    @cached_property
    def symbols(self) -> Int[np.ndarray, " symbols"]:
        return np.unique(self.slots.value[self.slots.value != PAD])

    @cached_property
    def _repeats(self) -> tuple[Int[np.ndarray, "rows width"], int, Int[np.ndarray, " symbols"]]:
        """An id for a symbol's first copy in a row, its second and so on; how many ids; and each symbol's first."""
        ordered = np.sort(self.corpus.messages, axis=1)
        positions = np.arange(ordered.shape[1], dtype=np.int32)[None, :]
        fresh = np.diff(ordered, axis=1, prepend=PAD - 1) != 0
        earlier_copies = positions - np.maximum.accumulate(positions * fresh, axis=1)
        symbol_ids, values = recode(ordered + 1)
        ids, keys = recode(symbol_ids.astype(np.int64) * ordered.shape[1] + earlier_copies)
        starts = run_starts(keys // ordered.shape[1])[len(values) - len(self.symbols) :]  # padding sorts first
        return ids, len(keys), starts

    @cached_property
    def _by_repeat(self) -> tuple[Float[np.ndarray, "concepts repeats"], Int[np.ndarray, " symbols"]]:
        """Rows that hold a symbol at least once, at least twice and so on, and each symbol's first column."""
        ids, count, starts = self._repeats
        table = count_together(self.concepts.ids, ids, (len(self.concepts), count))
        return table[:, starts[0] :], starts - starts[0]

    @property
    def by_symbol(self) -> Float[np.ndarray, "concepts symbols"]:
        """Rows that hold the symbol anywhere."""
        table, starts = self._by_repeat
        return table[:, starts]

    @property
    def by_token(self) -> Float[np.ndarray, "concepts symbols"]:
        """Like `by_symbol`, but a repeated symbol counts every time."""
        return np.add.reduceat(*self._by_repeat, axis=1)

    @property
    def by_count(self) -> tuple[Float[np.ndarray, "concepts counts"], Int[np.ndarray, " symbols"]]:
        """Rows that hold a symbol exactly 0, 1, 2... times, and each symbol's first column."""
        table, starts = self._by_repeat
        at_least = np.insert(table, starts, self.concepts.counts[:, None], axis=1)
        starts = starts + np.arange(len(starts))
        more = np.roll(at_least, -1, axis=1)
        more[:, starts - 1] = 0
        return at_least - more, starts

    def word_counts(self, table: Float[np.ndarray, "concepts words"]) -> Float[np.ndarray, " words"]:
        """Rows per column of a table: the values of any one attribute share out all the rows."""
        return table[self.concepts.column == 0].sum(axis=0)

    def information(
        self, table: Float[np.ndarray, "concepts levels"], starts: Int[np.ndarray, " variables"]
    ) -> tuple[Float[np.ndarray, "attributes variables"], Float[np.ndarray, " variables"]]:
        """What each variable, a run of columns, tells about each attribute; and its own entropy."""
        terms = surprisal_terms(table / self.corpus.rows)
        joint = np.add.reduceat(np.add.reduceat(terms, starts, axis=1), self.concepts.starts, axis=0)
        own = np.add.reduceat(surprisal_terms(self.word_counts(table) / self.corpus.rows), starts)
        return self.concepts.entropies[:, None] + own[None, :] - joint, own

    @cached_property
    def position_information(
        self,
    ) -> tuple[Float[np.ndarray, "attributes width"], Float[np.ndarray, " width"]]:
        return self.information(self.by_slot, self.slots.starts)
