"""Merge rows that look the same into one object, along with what is known of them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any, Self

import numpy as np
from jaxtyping import Int, Shaped

from emcom.data.arrays import chunks
from emcom.plurals import counted


@dataclass(frozen=True, eq=False)
class RowFacts:
    """What is known of each row and hidden from agents."""

    names: Sequence[str | None] | None = None
    labels: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    captions: Sequence[str] | None = None
    is_test: Sequence[bool] | None = None

    def take(self, rows: Sequence[int]) -> Self:
        return type(self)(**{name: values and [values[row] for row in rows] for name, values in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Merging:
    kept: Int[np.ndarray, " distinct"]
    """The first row of each kind."""
    into: Int[np.ndarray, " rows"]
    """The kind of every row."""
    order: Int[np.ndarray, " distinct"]
    """The kinds, shuffled by their contents."""

    @classmethod
    def of(cls, rows: Shaped[np.ndarray, "rows ..."]) -> Self:
        digests = np.array([hashlib.sha256(row.data).digest()[:16] for row in np.ascontiguousarray(rows)], "V16")
        _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
        kept = np.sort(first)
        order = np.searchsorted(kept, first)
        return cls(kept, order[inverse], order)

    def keep_in_place(self, rows: Shaped[np.ndarray, "rows dims"]) -> Shaped[np.ndarray, "distinct dims"]:
        """Move the kept rows to the front, since a copy of a large embedding doubles the memory."""
        front = rows[: len(self.kept)]
        if len(front) < len(rows):
            for at in chunks(front):
                front[at] = rows[self.kept[at]]
        return front if 2 * len(front) > len(rows) else front.copy()

    def facts(self, facts: RowFacts) -> dict[str, Any]:
        """The fields of `Objects`: all of a kind's names, and its most common label, category and caption."""
        labels = facts.labels and self._commonest(facts.labels)
        categories: Iterable[str | None] | None = facts.categories
        if facts.categories and facts.labels and labels:
            # An outvoted label takes its category with it.
            rows = zip(facts.categories, facts.labels, self.into.tolist(), strict=True)
            categories = [category if label == labels[kind] else None for category, label, kind in rows]
        return {
            "names": facts.names and tuple(tuple(dict.fromkeys(seen)) for seen in self._gather(facts.names)),
            "labels": labels,
            "categories": categories and self._commonest(categories),
            "captions": facts.captions and self._commonest(caption or None for caption in facts.captions),
        }

    def note(self, labels: Sequence[str] | None, noun: str = "row", alike: str = "features") -> str:
        """How many rows can be told apart."""
        rows, distinct = len(self.into), len(self.kept)
        if rows == distinct:
            return f"{rows:,} {noun}s, all distinct."
        note = f"{rows:,} {noun}s, {distinct:,} distinct: {noun}s with the same {alike} count as one object."
        if labels and (mixed := sum(len(set(seen)) > 1 for seen in self._gather(labels))):
            note += f" Where their labels differ ({counted(mixed, 'object')}), the most common is used."
        return note

    def _gather(self, texts: Iterable[str | None]) -> list[list[str]]:
        gathered: list[list[str]] = [[] for _ in self.kept]
        for kind, text in zip(self.into.tolist(), texts, strict=True):
            if text is not None:
                gathered[kind].append(text)
        return gathered

    def _commonest(self, texts: Iterable[str | None]) -> tuple[str, ...]:
        return tuple(mode(sorted(seen)) if len(seen) > 1 else "".join(seen) for seen in self._gather(texts))
