"""Messages, and what they were about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from emcom.errors import EmcomError
from emcom.metrics.counting import UndefinedMetric, recode, row_ids

PAD = -1
MAX_ROWS = 10_000_000
MAX_LENGTH = 100_000
MAX_CELLS = 100_000_000
_MAX_CODE = np.iinfo(np.int32).max - 1
_CONTEXT = {"speakers": object, "situations": object, "steps": int, "episodes": int}
_PER_ROW = ("messages", "meanings", "features", "names", "labels", "correct", "held_out", *_CONTEXT)


def check_size(rows: int, width: int) -> None:
    """Refuse a corpus that would not fit, before it is padded."""
    if not rows:
        raise EmcomError("The corpus has no messages.")
    if rows > MAX_ROWS or width > MAX_LENGTH or rows * width > MAX_CELLS:
        raise EmcomError(
            f"The corpus has {rows:,} messages of up to {width:,} symbols. The limit is {MAX_ROWS:,} "
            f"messages, {MAX_LENGTH:,} symbols in one, and {MAX_CELLS:,} for their product. Use a sample."
        )


def with_repeats_counted(symbols: Sequence[str]) -> list[str]:
    """A run of one symbol becomes a word such as `4x12`."""
    runs = ((symbol, len(list(run))) for symbol, run in groupby(symbols))
    return [symbol if count == 1 else f"{symbol}x{count}" for symbol, count in runs]


@dataclass(frozen=True, eq=False)
class Corpus:
    """One row per utterance. Only `messages` is required.

    Attributes:
        messages: Symbols from 0, padded on the right with -1. There is no end symbol.
        meanings: A code from 0 for each attribute.
        features: Real-valued meanings, with or without `meanings`.
        attribute_names: A name for each column of `meanings`.
        value_names: For each attribute, a name for each code.
        symbol_names: A name for each symbol.
        names: What each row was about, such as "aardvark".
        labels: Each row's class, for purity.
        correct: Each row's outcome, from 0 to 1.
        held_out: Whether the row's meaning was kept out of training.
        speakers: Who said each row.
        situations: In what circumstances, where that is no part of the meaning.
        steps: On which step of its episode, from 0.
        episodes: A number from 0 for each row's episode, whose rows are not independent evidence.
        complete: The rows cover every meaning and the speaker is deterministic, so counts are exact.
        ordered: Whether a symbol's position can mean anything.
        notes: What a reader of the results should know about where the rows came from.
    """

    messages: Int[np.ndarray, "rows width"]
    meanings: Int[np.ndarray, "rows attributes"] | None = None
    features: Float[np.ndarray, "rows dims"] | None = None
    attribute_names: Sequence[str] | None = None
    value_names: Sequence[Sequence[str]] | None = None
    symbol_names: Sequence[str] | None = None
    names: Sequence[str] | np.ndarray | None = None
    labels: Sequence[str] | np.ndarray | None = None
    correct: Float[np.ndarray, " rows"] | None = None
    held_out: np.ndarray | None = None
    complete: bool = False
    ordered: bool = True
    notes: Sequence[str] = ()
    speakers: Sequence[str] | np.ndarray | None = None
    situations: Sequence[str] | np.ndarray | None = None
    steps: Int[np.ndarray, " rows"] | None = None
    episodes: Int[np.ndarray, " rows"] | None = None

    def __post_init__(self) -> None:
        for name in _PER_ROW:
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, self._checked(name, values))
        padding = self.messages == PAD
        if (padding[:, :-1] & ~padding[:, 1:]).any():
            raise EmcomError("A message has a symbol after its padding. Put -1 only at the end of a row.")
        if self.symbol_names is not None and len(self.symbol_names) <= self.messages.max(initial=PAD):
            raise EmcomError("symbol_names needs a name for every symbol up to the largest.")
        largest = np.zeros(0) if self.meanings is None else self.meanings.max(axis=0)
        for name in ("attribute_names", "value_names"):
            if (given := getattr(self, name)) is not None and len(given) != len(largest):
                raise EmcomError(f"{name} has {len(given)} entries for {len(largest)} attributes.")
        if self.value_names is not None and (np.array([len(v) for v in self.value_names]) <= largest).any():
            raise EmcomError("value_names needs a name for every code of every attribute.")

    def _checked(self, name: str, values: Any) -> np.ndarray:
        kinds = {"names": object, "labels": object, "correct": float, "held_out": bool, **_CONTEXT}
        array = np.atleast_1d(np.asarray(values, kinds.get(name)))
        if name == "messages":
            check_size(len(array), array[:1].size)
        elif len(array) != self.rows:
            raise EmcomError(f"There are {self.rows:,} messages but {len(array):,} rows of {name}.")
        if name in kinds and array.ndim != 1:
            raise EmcomError(f"{name} needs one value for each message, not the shape {array.shape}.")
        if name not in kinds:
            array = array.reshape(len(array), -1)
        if name in ("meanings", "features") and not array.size:
            raise EmcomError(f"{name} has no columns. Leave it out.")
        if name in ("messages", "meanings"):
            lowest = PAD if name == "messages" else 0
            if array.dtype.kind not in "iub" or not lowest <= array.min(initial=0) <= array.max(initial=0) <= _MAX_CODE:
                raise EmcomError(f"A Corpus takes {name} as integers from {lowest}. emcom.analyze takes other forms.")
            return array.astype(np.int32, copy=False)
        if name in ("steps", "episodes") and array.min() < 0:
            raise EmcomError(f"A Corpus takes {name} as integers from 0.")
        if name in ("features", "correct") and (array.dtype.kind not in "iubf" or not np.isfinite(array).all()):
            raise EmcomError(f"{name} holds a value that is not a finite number.")
        return array

    @property
    def rows(self) -> int:
        return len(self.messages)

    @cached_property
    def lengths(self) -> Int[np.ndarray, " rows"]:
        return np.count_nonzero(self.messages != PAD, axis=1)

    @cached_property
    def message_ids(self) -> Int[np.ndarray, " rows"]:
        """Equal for equal messages, numbered from 0."""
        return row_ids(self.messages)

    @cached_property
    def meaning_ids(self) -> Int[np.ndarray, " rows"]:
        """Equal for equal meanings, numbered from 0."""
        return row_ids(self.described)

    @property
    def has_meanings(self) -> bool:
        return self.meanings is not None or self.features is not None

    @property
    def described(self) -> np.ndarray:
        """The meanings' codes, or failing that their features."""
        if self.meanings is not None:
            return self.meanings
        if self.features is None:
            raise UndefinedMetric("The corpus has no meanings.")
        return self.features

    @property
    def codes(self) -> Int[np.ndarray, "rows attributes"]:
        """The meanings, for a metric that needs categories."""
        if self.described is not self.meanings:
            raise UndefinedMetric("The meanings are real-valued, and this needs categories.")
        return self.described

    def take(self, rows: Int[np.ndarray, " kept"]) -> "Corpus":
        """The corpus of the given rows."""
        given = {name: getattr(self, name) for name in _PER_ROW}
        return replace(self, **{name: values[rows] for name, values in given.items() if values is not None})

    def in_standard_order(self) -> "Corpus":
        """The rows in an order that depends on neither their given order nor the symbols' names.

        Seeded samples and permutations then give one answer for one language.
        """
        rng = np.random.default_rng(0)
        keys = [self.meaning_ids if self.has_meanings else np.zeros(self.rows, np.int32)]
        meaning_marks = rng.integers(1, 1 << 12, keys[0].max() + 1)[keys[0]]
        position_marks = rng.integers(1, 1 << 12, (self.messages.shape[1],)).tolist()
        symbols, vocabulary = recode(self.messages + 1)
        # A symbol is known by where it is used.
        usage = np.zeros(len(vocabulary), np.int64)
        for column, mark in zip(symbols.T, position_marks, strict=True):
            np.add.at(usage, column, meaning_marks * mark)
        fingerprint = np.zeros(self.rows, np.int64)
        for column in symbols.T:
            fingerprint = fingerprint * 1_000_003 + usage[column]
        keys.append(fingerprint)
        if self.meanings is not None and self.features is not None:
            keys.append(self.features.sum(axis=1))
        return self.take(np.lexsort(keys[::-1]))

    def symbol_name(self, symbol: int) -> str:
        return str(symbol if self.symbol_names is None else self.symbol_names[symbol])

    def attribute_name(self, attribute: int) -> str:
        return f"attribute {attribute + 1}" if self.attribute_names is None else str(self.attribute_names[attribute])

    def value_name(self, attribute: int, code: int) -> str:
        return str(code if self.value_names is None else self.value_names[attribute][code])

    def spell(self, row: int, most: int | None = None) -> str:
        """A row's message as text, or its first symbols. Where order means little, repeats are counted."""
        names = [self.symbol_name(symbol) for symbol in self.messages[row, : self.lengths[row]][:most]]
        return " ".join(names if self.ordered else with_repeats_counted(names))
