"""Whether parts of messages stand for parts of meanings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from emcom.metrics.cooccurrence import Cooccurrence
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import UndefinedMetric, permutation_p, rearrangements, sample_rows
from emcom.metrics.evidence import PermutationTest, independent_rows

MAX_L1_ROWS = 10_000
MAX_TRE_VALUES = 2000
_TESTED_ROWS, _ORDERS, _TESTED_CELLS = 300, (19, 99), 1_000_000


def posdis(counts: Cooccurrence) -> float:
    """How far each position speaks of one attribute alone (Chaabouni et al. 2020)."""
    _need_two_attributes(counts)
    _need_order(counts)
    return _mean_gap(*counts.position_information, "The symbol at each position never varies.")


def bosdis(counts: Cooccurrence) -> float:
    """How far each symbol's count speaks of one attribute alone (Chaabouni et al. 2020)."""
    _need_two_attributes(counts)
    return _mean_gap(*counts.information(*counts.by_count), "Every message holds the same symbols.")


def disentanglement_test(
    metric: Callable[[Cooccurrence], float], corpus: Corpus, permutations: int, rng: np.random.Generator
) -> PermutationTest:
    """The chance of so high a posdis or bosdis if messages were dealt to the distinct meanings at random."""
    rows = independent_rows(corpus, rng, corpus.meaning_ids)
    rows = rows[sample_rows(len(rows), _TESTED_ROWS, rng)]
    counts = Cooccurrence(Corpus(corpus.messages[rows], corpus.codes[rows], ordered=corpus.ordered))
    observed, concepts = metric(counts), counts.concepts
    affordable = int(np.clip(_TESTED_CELLS // (len(concepts) * len(counts.slots)), *_ORDERS))
    orders, complete = rearrangements(np.arange(len(rows)), min(permutations, affordable), rng)
    shuffled = [metric(counts.with_concepts(replace(concepts, ids=concepts.ids[order]))) for order in orders]
    p = permutation_p(observed, np.array(shuffled), complete)
    return PermutationTest(value=observed, p=p, rows=len(rows), by_meaning=True)


def context_independence(counts: Cooccurrence) -> float:
    """Mean p(concept | symbol) p(symbol | concept) of each concept's best symbol (Bogin et al. 2018)."""
    together = counts.by_symbol
    precision = together / counts.word_counts(together)[None, :]
    product = precision * together / counts.concepts.counts[:, None]
    best = precision >= precision.max(axis=1, keepdims=True) - 1e-12
    return float((product * best).max(axis=1).mean())


def concept_best_matching(counts: Cooccurrence, repeats: bool = False) -> float:
    """The share of words that the best one-to-one word-concept matching explains (Carmeli et al. 2024).

    With `repeats`, a word counts each time it occurs in a message, as in the authors' code.
    """
    weights = counts.by_token if repeats else counts.by_symbol
    from scipy.optimize import linear_sum_assignment

    corpus = counts.corpus
    words = corpus.lengths
    if not repeats:
        words = np.count_nonzero(np.diff(np.sort(corpus.messages, axis=1), axis=1, prepend=-1), axis=1)
    matched = weights[linear_sum_assignment(weights, maximize=True)].sum()
    return float(matched / np.maximum(words, corpus.codes.shape[1]).sum())


def tree_reconstruction_error(counts: Cooccurrence) -> float:
    """The squared error per message left by the best sum of one vector per concept (Andreas 2019).

    Messages are one-hot over position and symbol, so least squares finds the optimum exactly.
    """
    _need_two_attributes(counts)
    _need_order(counts)
    corpus, concepts = counts.corpus, counts.concepts
    free = concepts.telling
    if len(free) > MAX_TRE_VALUES:
        raise UndefinedMetric(f"The attributes have more than {MAX_TRE_VALUES:,} values in all.")
    if len(free) >= corpus.meaning_ids.max():
        raise UndefinedMetric("There are as many attribute values as meanings, so any language would fit.")
    gram = np.zeros((len(free), len(free)))
    step = 4_000_000 // len(free)
    for start in range(0, corpus.rows, step):
        held = concepts.indicators(free, slice(start, start + step))
        gram += held.T @ held
    # Centring stands in for the intercept. The small ridge lets one attribute copy another.
    shares = concepts.counts[free] / corpus.rows
    gram += 1e-9 * np.diag(gram.diagonal()) - corpus.rows * np.outer(shares, shares)
    covariance = counts.by_slot[free] - np.outer(shares, counts.slots.counts)
    explained = (covariance * np.linalg.solve(gram, covariance)).sum()
    variance = (counts.slots.counts * (1 - counts.slots.counts / corpus.rows)).sum()
    return round(max(float(variance - explained) / corpus.rows, 0.0), 6)


def absolute_reconstruction_error(corpus: Corpus) -> float:
    """Tree reconstruction error under Andreas's own L1 distance. Exact, and slow: a linear program a slot."""
    from scipy.optimize import linprog

    if corpus.rows > MAX_L1_ROWS:
        raise UndefinedMetric(f"The L1 form takes at most {MAX_L1_ROWS:,} messages. Give it a sample.")
    concepts = np.vstack([codes == np.unique(codes)[:, None] for codes in corpus.codes.T]).astype(float)
    said = [symbols == symbol for symbols in corpus.messages.T for symbol in np.unique(symbols)]
    # The dual of least absolute deviations, which has a constraint a concept rather than two a row.
    fits = (linprog(-1.0 * slot, A_eq=concepts, b_eq=np.zeros(len(concepts)), bounds=(-1, 1)) for slot in said)
    return round(-sum(fit.fun for fit in fits) / corpus.rows, 6) + 0.0


def _need_order(counts: Cooccurrence) -> None:
    if not counts.corpus.ordered:
        raise UndefinedMetric("A symbol's position means little in these messages.")


def _need_two_attributes(counts: Cooccurrence) -> None:
    if counts.corpus.codes.shape[1] < 2:
        raise UndefinedMetric("It needs meanings with at least two attributes.")


def _mean_gap(
    information: Float[np.ndarray, "attributes variables"],
    entropies: Float[np.ndarray, " variables"],
    why_not: str,
) -> float:
    varying = entropies > 1e-12
    if not varying.any():
        raise UndefinedMetric(why_not)
    second, first = np.sort(information[:, varying], axis=0)[-2:]
    return float(np.clip((first - second) / entropies[varying], 0, 1).mean())
