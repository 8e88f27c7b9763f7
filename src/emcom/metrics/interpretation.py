"""Tables that show what messages mean. Each is of bounded size, whatever the corpus."""

from typing import TypedDict

import numpy as np
from jaxtyping import Int

from emcom.metrics.cooccurrence import Cooccurrence
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import recode_names, representatives

_MESSAGES, _REFERENTS, _GRID_VALUES, _SHOWN_ATTRIBUTES, _TEXT = 20, 6, 10, 5, 120


class DictionaryEntry(TypedDict):
    """A symbol, at a position from 1 or anywhere (None), and the values of an attribute that it marks."""

    speaker: str | None  # None for all
    situation: str | None  # None for all
    symbol: str  # empty for an empty message
    position: int | None
    attribute: str
    value: str
    count: int
    precision: float  # p(value | symbol)
    recall: float  # p(symbol | value)
    base_rate: float  # p(value)


class Tally(TypedDict):
    text: str
    count: int


class Album(TypedDict):
    """Some of the pictures that got one message, or one first symbol."""

    message: str
    is_prefix: bool
    count: int
    png: str
    """In base 64."""


class Example(TypedDict):
    """A common message, how many different things it refers to, and the commonest of them."""

    message: str
    count: int
    kinds: int
    referents: list[Tally]


class GridCell(TypedDict):
    count: int
    messages: list[Tally]


class Grid(TypedDict):
    """The commonest messages for each pair of values of two attributes."""

    row_attribute: str
    column_attribute: str
    row_values: list[str]
    column_values: list[str]
    cells: list[list[GridCell]]


def clipped(text: str) -> str:
    return text if len(text) <= _TEXT else text[: _TEXT - 1] + "…"


def attribute_grid(counts: Cooccurrence) -> Grid | None:
    """The table for the two attributes that single symbols say most about, if two attributes vary."""
    corpus, concepts = counts.corpus, counts.concepts
    varying = np.flatnonzero(concepts.entropies > 0)
    if len(varying) < 2:
        return None
    told = counts.position_information[0].max(axis=1).round(9)
    down, across = np.sort(varying[np.argsort(-told[varying], kind="stable")[:2]])
    row_values, column_values = (np.sort(_commonest(concepts.ids[:, a], _GRID_VALUES)[0]) for a in (down, across))
    spoken_by = representatives(corpus.message_ids)

    def cell(rows: Int[np.ndarray, " kept"]) -> GridCell:
        common = zip(*_commonest(corpus.message_ids[rows], 2), strict=True)
        messages = [Tally(text=clipped(corpus.spell(spoken_by[message])), count=int(n)) for message, n in common]
        return GridCell(count=len(rows), messages=messages)

    bands = (np.flatnonzero(concepts.ids[:, down] == value) for value in row_values)
    return Grid(
        row_attribute=clipped(corpus.attribute_name(down)),
        column_attribute=clipped(corpus.attribute_name(across)),
        row_values=[_value_name(counts, value) for value in row_values],
        column_values=[_value_name(counts, value) for value in column_values],
        cells=[[cell(band[concepts.ids[band, across] == value]) for value in column_values] for band in bands],
    )


def examples(counts: Cooccurrence) -> list[Example]:
    """The commonest messages and what each refers to: names, or else attribute values, or else labels."""
    corpus, found = counts.corpus, []
    names = corpus.labels if corpus.names is None and corpus.meanings is None else corpus.names
    for message in _commonest(corpus.message_ids, _MESSAGES)[0]:
        rows = np.flatnonzero(corpus.message_ids == message)
        if names is not None:
            ids, _ = recode_names(np.asarray(names)[rows])
        else:
            ids = corpus.meaning_ids[rows] if corpus.meanings is not None else rows[:0]
        referents = []
        for referent, count in zip(*_commonest(ids, _REFERENTS), strict=True):
            row = rows[np.argmax(ids == referent)]
            text = _describe(counts, row) if names is None else str(names[row])
            referents.append(Tally(text=clipped(text), count=int(count)))
        spelled = clipped(corpus.spell(rows[0]))
        found.append(Example(message=spelled, count=len(rows), kinds=len(np.unique(ids)), referents=referents))
    return found


def frequency_by_rank(corpus: Corpus) -> list[list[int]]:
    """Up to 60 points of (rank, count), evenly spaced on a log scale."""
    frequencies = np.sort(np.bincount(corpus.message_ids))[::-1]
    ranks = np.unique(np.geomspace(1, len(frequencies), 60).round().astype(int))
    return np.column_stack([ranks, frequencies[ranks - 1]]).tolist()


def _commonest(ids: Int[np.ndarray, " rows"], most: int) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(ids, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return values[order], counts[order]


def _value_name(counts: Cooccurrence, concept: int) -> str:
    return clipped(counts.corpus.value_name(counts.concepts.column[concept], counts.concepts.value[concept]))


def _describe(counts: Cooccurrence, row: int) -> str:
    """A row's attribute values. Of many, the rarest say the most."""
    held = counts.concepts.ids[row]
    shown = np.sort(np.argsort(counts.concepts.counts[held], kind="stable")[:_SHOWN_ATTRIBUTES])
    values = [_value_name(counts, held[attribute]) for attribute in shown]
    if len(shown) == len(held) and counts.corpus.attribute_names is None:
        return ", ".join(values)
    parts = [f"{counts.corpus.attribute_name(a)}={value}" for a, value in zip(shown, values, strict=True)]
    return ", ".join(parts + ["…"] * (len(shown) < len(held)))
