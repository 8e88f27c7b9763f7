"""What counts as evidence about a language: which rows are independent, and how tests and intervals are recorded."""

from typing import TypedDict

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import recode, representatives

ALPHA = 0.05


class PermutationTest(TypedDict):
    """A metric's value on the rows that were tested, and the chance of such a value under shuffling."""

    value: float
    p: float
    rows: int
    by_meaning: bool
    """Whether each meaning gave one row."""


def one_of_each(ids: Int[np.ndarray, " rows"], rng: np.random.Generator) -> Int[np.ndarray, " kinds"]:
    """A row drawn at random for each id."""
    order = rng.permutation(len(ids))
    return np.sort(order[representatives(recode(ids[order])[0])])


def independent_rows(
    corpus: Corpus, rng: np.random.Generator, kinds: Int[np.ndarray, " rows"] | None = None
) -> Int[np.ndarray, " kept"]:
    """At most one row of each episode and of each of `kinds`, since a speaker may only be repeating itself."""
    rows = np.arange(corpus.rows) if corpus.episodes is None else one_of_each(corpus.episodes, rng)
    return rows if kinds is None else rows[one_of_each(kinds[rows], rng)]


def shuffled_by_episode(
    rows: int, episodes: Int[np.ndarray, " rows"] | None, rng: np.random.Generator
) -> Int[np.ndarray, " rows"]:
    """A random order that keeps each episode's rows together, so that a baseline has their luck too."""
    if episodes is None:
        return rng.permutation(rows)
    ids, distinct = recode(episodes)
    places, sources = (np.argsort(rng.permutation(len(distinct))[ids] + rng.random(rows)) for _ in range(2))
    return sources[np.argsort(places)]


def margin_of_mean(
    values: Float[np.ndarray, " rows"], span: float, episodes: Int[np.ndarray, " rows"] | None = None
) -> float:
    """Half the width of a mean's 95% interval, with each episode as one draw.

    It adds the rule of three: an outcome as far off as `span` may be too rare to have been drawn.
    """
    offsets = values - values.mean()
    totals = offsets if episodes is None else np.bincount(recode(episodes)[0], offsets)
    return float(1.96 * np.linalg.norm(totals) / len(values) + 3 * span / len(totals))
