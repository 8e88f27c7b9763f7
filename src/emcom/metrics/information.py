"""How many messages there are, how long they are, and how much they tell."""

import numpy as np
from jaxtyping import Int

from emcom.metrics.corpus import PAD, Corpus
from emcom.metrics.counting import (
    UndefinedMetric,
    entropy,
    mutual_information,
    permutation_p,
    rearrangements,
    recode,
    recode_names,
    representatives,
    run_starts,
    spearman,
)
from emcom.metrics.evidence import PermutationTest, independent_rows, shuffled_by_episode

# Permutation baselines stop at about this many shuffled rows: a large corpus needs few repeats.
_SHUFFLED_ROWS = 20_000_000


def lexicon_statistics(corpus: Corpus) -> dict[str, float]:
    uses = np.bincount(recode(corpus.messages[corpus.messages != PAD])[0])
    return {
        "lexicon_size": int(corpus.message_ids.max()) + 1,
        "symbols_used": len(uses),
        "symbols_in_use": symbols_in_use(uses),
        "mean_length": float(corpus.lengths.mean()),
        "message_entropy": entropy(corpus.message_ids),
    }


def symbols_in_use(uses: Int[np.ndarray, " symbols"]) -> int:
    """The fewest symbols that cover 99% of all that is said, given how often each is."""
    rarest_first = np.sort(uses).cumsum()
    return int(np.count_nonzero(100 * rarest_first > uses.sum()))


def message_lengths(corpus: Corpus) -> Int[np.ndarray, " lexicon"]:
    """The length of each distinct message."""
    return corpus.lengths[representatives(corpus.message_ids)]


def zipf_slope(corpus: Corpus) -> float:
    """The least-squares slope of log frequency on log rank."""
    frequencies = np.sort(np.bincount(corpus.message_ids))[::-1]
    if len(frequencies) < 2:
        raise UndefinedMetric("There is only one distinct message.")
    return float(np.polyfit(np.log(np.arange(1, len(frequencies) + 1)), np.log(frequencies), 1)[0])


def frequency_length_correlation(corpus: Corpus) -> float:
    """Spearman correlation over distinct messages. It is negative when common messages are short."""
    frequencies = np.bincount(corpus.message_ids)
    correlation = spearman(frequencies, message_lengths(corpus), np.ones(len(frequencies)))
    if correlation is None:
        raise UndefinedMetric("The messages all have the same length or the same frequency.")
    return correlation


def meaning_information(corpus: Corpus, rng: np.random.Generator, shuffles: int = 20) -> tuple[float, ...]:
    """The meanings' entropy, their mutual information with messages, and its mean under shuffling."""
    meanings, messages = corpus.meaning_ids, corpus.message_ids
    if corpus.meanings is None and not corpus.complete and meanings.max() >= corpus.rows / 2:
        raise UndefinedMetric("The meanings are real-valued and seldom repeat, so they cannot be counted.")
    shuffles = int(np.clip(_SHUFFLED_ROWS // 10 // corpus.rows, 2, shuffles))
    orders = (shuffled_by_episode(corpus.rows, corpus.episodes, rng) for _ in range(shuffles))
    shuffled = [mutual_information(meanings[order], messages) for order in orders]
    return entropy(meanings), mutual_information(meanings, messages), float(np.mean(shuffled))


def purity(corpus: Corpus, permutations: int, rng: np.random.Generator) -> tuple[float, float, PermutationTest]:
    """The share of rows in their message's commonest class, its mean under shuffling, and a one-sided test."""
    if corpus.labels is not None:
        labels, _ = recode_names(corpus.labels)
    elif corpus.meanings is not None and corpus.meanings.shape[1] == 1:
        labels = corpus.meaning_ids
    else:
        raise UndefinedMetric("No class labels were given.")
    observed, shuffled, p = _shuffled_purity(corpus.message_ids, labels, permutations, rng)
    # Where a class holds several things, a name of its own for each would be pure however often it was repeated.
    things = [corpus.meaning_ids] if corpus.has_meanings else []
    things += [recode_names(corpus.names)[0]] if corpus.names is not None else []
    kinds = next((ids for ids in things if ids.max() > labels.max()), None)
    rows, tested = independent_rows(corpus, rng, kinds), observed
    if len(rows) < corpus.rows:
        clusters, classes = recode(corpus.message_ids[rows])[0], recode(labels[rows])[0]
        tested, _, p = _shuffled_purity(clusters, classes, permutations, rng)
    return observed, shuffled, PermutationTest(value=tested, p=p, rows=len(rows), by_meaning=kinds is not None)


def _shuffled_purity(
    messages: Int[np.ndarray, " rows"], labels: Int[np.ndarray, " rows"], permutations: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    # Sorting makes the shuffles depend on the clusters' sizes alone.
    sizes = np.sort(np.bincount(messages))
    clusters = np.arange(len(sizes)).repeat(sizes)
    most = min(permutations, max(_SHUFFLED_ROWS // len(labels), 19))
    orders, complete = rearrangements(np.sort(labels), most, rng)
    observed = _purity(messages, labels)
    shuffled = np.array([_purity(clusters, order) for order in orders])
    return observed, float(shuffled.mean()), permutation_p(observed, shuffled, complete)


def _purity(clusters: Int[np.ndarray, " rows"], labels: Int[np.ndarray, " rows"]) -> float:
    cells, counts = np.unique(clusters.astype(np.int64) << 32 | labels, return_counts=True)
    return float(np.maximum.reduceat(counts, run_starts(cells >> 32)).sum() / len(labels))


def accuracy(corpus: Corpus) -> float:
    if corpus.correct is None:
        raise UndefinedMetric("No outcomes were given.")
    return float(corpus.correct.mean())


def zero_shot_accuracy(corpus: Corpus) -> tuple[float, float]:
    """Accuracy on held-out meanings, and on the others."""
    if corpus.correct is None or corpus.held_out is None or not corpus.held_out.any():
        raise UndefinedMetric("There are no outcomes for held-out meanings.")
    seen = corpus.correct[~corpus.held_out]
    return float(corpus.correct[corpus.held_out].mean()), float(seen.mean()) if len(seen) else float("nan")
