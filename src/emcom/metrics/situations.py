"""Which speakers, situations and steps share a code. What one agent means by a symbol, another may not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.counting import recode_names
from emcom.metrics.pairings import Usage

# The mean squared gap, in standard deviations, between two groups' use of a word for the same attribute value.
_DIFFERENT = 0.25


@dataclass(frozen=True)
class Group:
    """Rows that share a code. Each list is empty where all of its kind do."""

    rows: Int[np.ndarray, " kept"]
    speakers: list[str]
    situations: list[str]
    steps: list[int]


def groups(usage: Usage) -> Iterator[Group]:
    """The rows split by speaker, situation and step, wherever the words are used differently."""
    corpus = usage.corpus
    (speakers, speaker_names), (situations, situation_names) = (
        recode_names([""] * corpus.rows if names is None else names) for names in (corpus.speakers, corpus.situations)
    )
    steps = np.zeros(corpus.rows, int) if corpus.steps is None else corpus.steps
    for spoken, who in _split(usage, np.arange(corpus.rows), speakers):
        for placed, where in _split(usage, spoken, situations):
            for rows, when in _split(usage, placed, steps):
                yield Group(rows, [speaker_names[one] for one in who], [situation_names[one] for one in where], when)


def _split(
    usage: Usage, rows: Int[np.ndarray, " kept"], levels: Int[np.ndarray, " rows"]
) -> list[tuple[Int[np.ndarray, " some"], list[int]]]:
    """Each level joins the nearest earlier group that does not differ from it, or else starts one."""
    levels = levels[rows]
    if levels.min() == levels.max():
        return [(rows, [])]
    members: list[list[int]] = []
    tables: list[Float[np.ndarray, "concepts+1 words+1"]] = []
    starts = np.append(usage.concepts.starts, len(usage.concepts))
    for level in np.unique(levels).tolist():
        table = usage.table_with_totals(rows[levels == level])
        gaps = [_gap(table, other, starts) for other in tables]
        if min(gaps, default=np.inf) < _DIFFERENT:
            nearest = int(np.argmin(gaps))
            members[nearest].append(level)
            tables[nearest] += table
        else:
            members.append([level])
            tables.append(table)
    return [(rows[np.isin(levels, some)], some if len(members) > 1 else []) for some in members]


def _gap(
    first: Float[np.ndarray, "concepts+1 words+1"],
    second: Float[np.ndarray, "concepts+1 words+1"],
    starts: Int[np.ndarray, " attributes+1"],
) -> float:
    """The largest difference for any attribute, per word spoken, less what sampling could give."""
    sizes, other_sizes = first[:, -1:], second[:, -1:]
    both = np.maximum(sizes + other_sizes, 1)
    weights, shares = sizes * other_sizes / both, (first + second)[:, :-1] / both
    differences = first[:, :-1] / np.maximum(sizes, 1) - second[:, :-1] / np.maximum(other_sizes, 1)
    spreads = shares * (1 - shares)
    squares = weights * differences**2 / np.maximum(spreads, 1e-12)
    chi_squared, cells, weight = (
        np.add.reduceat(part.sum(axis=1), starts) for part in (squares, (spreads * weights > 0).astype(int), weights)
    )
    beyond_luck = chi_squared - cells - 6 * np.sqrt(cells) - 12
    return float((beyond_luck / np.maximum(weight * max(shares[-1].sum(), 1), 1e-12)).max())
