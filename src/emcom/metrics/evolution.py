"""Language-Entropy Evolution: the uncertainty left after each symbol or step, H0 to HT, in bits."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import (
    UndefinedMetric,
    entropy,
    entropy_of,
    pair_ids,
    recode,
    row_ids,
    sample_rows,
)
from emcom.metrics.decoder import Effort, decoded_losses
from emcom.metrics.evidence import margin_of_mean, one_of_each, shuffled_by_episode

ESTIMATORS = ("auto", "counting", "decoder")
MAX_POSITIONS = 100
SMALL_TABLE_ROWS = 50
_SHUFFLES, _SHUFFLED_ROWS = 4, 200_000
_LEAST_BELIEF = 2.0**-64  # keeps the log loss of a flat denial finite


@dataclass(frozen=True)
class EntropyEvolution:
    """One curve.

    Attributes:
        label: What the curve is called in reports.
        estimator: "counting", "held-out decoder", "true posterior", "listener's belief" or
            "listener's policy".
        entropies: H0 to HT.
        log_loss: The mean of -log2 p(truth) at each point, where a belief can be wrong.
        over: "states" or "actions".
        unit: "symbol" or "step".
        reason: Why this estimator was used.
        fall_ci95: A 95% interval for H0 - HT, where there is one. Its ends are equal if the curve is exact.
        about: What the doubt is about, where `over` does not say enough.
    """

    label: str
    estimator: str
    entropies: list[float]
    log_loss: list[float] | None = None
    over: str = "states"
    unit: str = "symbol"
    reason: str = ""
    fall_ci95: list[float] | None = None
    about: str = ""

    @property
    def drops(self) -> list[float]:
        """The bits credited to each symbol or step. One that raises the entropy has a negative drop."""
        return [before - after for before, after in pairwise(self.entropies)]


def check_estimator(estimator: str) -> None:
    if estimator not in ESTIMATORS:
        raise EmcomError(f"There is no estimator '{estimator}'. {suggest(estimator, ESTIMATORS)}")


def evolution_from_corpus(
    corpus: Corpus, estimator: str = "auto", *, effort: Effort | None = None, seed: int = 0
) -> EntropyEvolution:
    """Uncertainty about the meaning after each symbol. That a message has ended is evidence too."""
    tokens = corpus.messages[:, :MAX_POSITIONS]
    rows = _Rows(tokens, corpus.described, corpus.meaning_ids, np.ones(tokens.shape[1], bool), corpus.episodes)
    return _estimate(rows, corpus.complete, estimator, effort, seed)


def evolution_from_steps(
    messages: Int[np.ndarray, "rows steps length"],
    states: Real[np.ndarray, "rows *attributes"],
    *,
    context: Int[np.ndarray, "rows *observed"] | None = None,
    cues: Int[np.ndarray, "rows steps"] | None = None,
    label: str = "From the messages",
    over: str = "states",
    estimator: str = "auto",
    complete: bool = False,
    effort: Effort | None = None,
    seed: int = 0,
) -> EntropyEvolution:
    """Uncertainty about a state that is fixed through an episode, after each step's message.

    A -1 is silence, which is evidence like any symbol and does not end the episode. `context` is what the
    listener knows without being told: every entropy is conditional on it. `cues` is what it learns without being
    told before each step's message, such as that the episode has ended, and the messages get no credit for that.
    """
    messages, states = np.asarray(messages), np.asarray(states)
    check_same_rows(messages=messages, states=states, context=context, cues=cues)
    length = max(messages[0, :1].size, 1)
    by_step = messages.reshape(len(messages), -1, length)
    if cues is not None:
        by_step = np.concatenate([np.asarray(cues)[..., None], by_step], axis=2)
    tokens, width = by_step.reshape(len(messages), -1).astype(np.int32), by_step.shape[2]
    credited = np.tile(np.arange(width) >= width - length, by_step.shape[1])
    if context is not None:
        tokens, credited = np.column_stack([row_ids(np.asarray(context)), tokens]), np.append(False, credited)
    described = states.reshape(len(states), -1)
    if described.dtype.kind != "f":
        described, _ = recode(described.astype(np.int64))
    curve = _estimate(_Rows(tokens, described, row_ids(described), credited), complete, estimator, effort, seed)
    first = int(context is not None)
    falls = np.cumsum([0, *(credited * curve.drops)[first:]])[::width]
    entropies = np.maximum(curve.entropies[first] - falls, 0).tolist()
    if curve.fall_ci95:
        curve = replace(curve, fall_ci95=np.minimum(curve.fall_ci95, entropies[0]).tolist())
    return replace(curve, label=label, entropies=entropies, over=over, unit="step")


def evolution_from_beliefs(
    beliefs: Float[np.ndarray, "rows points states"],
    truth: Int[np.ndarray, " rows"] | None = None,
    *,
    label: str = "The listener's belief",
    estimator: str = "listener's belief",
    unit: str = "symbol",
) -> EntropyEvolution:
    """The mean entropy of a belief before any message and after each, with its log loss if `truth` is given.

    A listener with one head per attribute passes [rows, points, attributes, values] and [rows, attributes].
    """
    beliefs = distributions(beliefs, "beliefs", (3, 4))
    factored = beliefs if beliefs.ndim == 4 else beliefs[:, :, None]
    rows, _, heads, values = factored.shape
    doubts, most = entropy_of(factored).sum(axis=2), heads * np.log2(values)
    falls = doubts[:, 0] - doubts[:, -1]
    # The fall cannot pass the first doubt, however wide the margin.
    interval = np.clip(falls.mean() + np.array([-1, 1]) * margin_of_mean(falls, most), -most, doubts[:, 0].mean())
    curve = EntropyEvolution(label, estimator, doubts.mean(axis=0).tolist(), unit=unit, fall_ci95=interval.tolist())
    if truth is None:
        return curve
    truth = np.asarray(truth)
    if truth.dtype.kind not in "iu" or truth.size != rows * heads or truth.min() < 0 or truth.max() >= values:
        raise EmcomError(f"truth needs an index below {values} for each of the {rows} rows of beliefs.")
    in_truth = np.take_along_axis(factored, truth.reshape(rows, 1, heads, 1), axis=3)
    log_loss = np.log2(1 / np.maximum(in_truth, _LEAST_BELIEF)).sum(axis=(2, 3)).mean(axis=0)
    return replace(curve, log_loss=log_loss.tolist())


def evolution_from_likelihoods(
    likelihoods: Float[np.ndarray, "rows steps states"],
    prior: Float[np.ndarray, "*rows states"] | None = None,
    *,
    label: str = "The true posterior",
    unit: str = "symbol",
    log: bool = False,
) -> EntropyEvolution:
    """The entropy of the exact posterior, given p(the row's first t messages | state) for t from 1.

    `log` says that these are natural logarithms. The prior is uniform unless given. If you already hold the
    posteriors, pass them to `evolution_from_beliefs` with `estimator="true posterior"`.
    """
    likelihoods = np.asarray(likelihoods, float)
    if log:
        likelihoods = np.exp(likelihoods - likelihoods.max(axis=-1, keepdims=True))
    likelihoods = distributions(likelihoods, "likelihoods", (3,))
    rows, _, states = likelihoods.shape
    prior = distributions(np.ones(states) if prior is None else prior, "prior", (1, 2))
    if prior.shape not in ((states,), (rows, states)):
        raise EmcomError(f"The prior has the shape {prior.shape}, but there are {rows} rows and {states} states.")
    joint = np.concatenate([np.ones((rows, 1, states)), likelihoods], axis=1) * prior.reshape(-1, 1, states)
    return evolution_from_beliefs(joint, label=label, estimator="true posterior", unit=unit)


def evolution_over_actions(
    policies: Float[np.ndarray, "rows points actions"],
    *,
    label: str = "The listener's actions",
    unit: str = "symbol",
) -> EntropyEvolution:
    """The entropy of the listener's policy before any message and after each. It measures decisiveness."""
    return replace(
        evolution_from_beliefs(policies, label=label, estimator="listener's policy", unit=unit),
        over="actions",
    )


def distributions(values: Any, name: str, dimensions: tuple[int, ...]) -> Float[np.ndarray, "*batch outcomes"]:
    """Checked weights, scaled to sum to 1 along the last axis."""
    array = np.asarray(values, float)
    if array.ndim not in dimensions or not array.size:
        raise EmcomError(f"{name} needs {' or '.join(map(str, dimensions))} axes, not the shape {array.shape}.")
    totals = array.sum(axis=-1, keepdims=True)
    if not (np.isfinite(totals).all() and array.min() >= 0 and totals.min() > 0):
        raise UndefinedMetric(f"{name} must be probabilities: finite, not negative, and not all zero.")
    return array / totals


def check_same_rows(**arrays: Any) -> None:
    sizes = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(sizes.values())) > 1 or 0 in sizes.values():
        found = ", ".join(f"{size:,} rows of {name}" for name, size in sizes.items())
        raise EmcomError(f"Each needs the same number of rows, and at least one. There are {found}.")


class _Rows(NamedTuple):
    """The interval of a curve is for the fall at the `credited` tokens."""

    tokens: Int[np.ndarray, "rows steps"]
    described: np.ndarray
    states: Int[np.ndarray, " rows"]
    credited: Bool[np.ndarray, " steps"]
    episodes: Int[np.ndarray, " rows"] | None = None


def _estimate(rows: _Rows, complete: bool, estimator: str, effort: Effort | None, seed: int) -> EntropyEvolution:
    check_estimator(estimator)
    label, rng = "From the messages", np.random.default_rng(seed)
    tokens, described, states, credited, episodes = rows
    if estimator != "auto":
        count, reason = estimator == "counting", "It was asked for."
    elif complete:
        count, reason = True, "The rows are the whole language of a deterministic speaker."
    else:
        count, reason = _can_count(row_ids(tokens), states)
    if count:
        entropies = _counted_entropies(tokens, states)
        fall = max(float(-np.diff(entropies) @ credited), 0.0)
        interval = [fall, fall] if complete else _counted_interval(rows, fall, rng)
        return EntropyEvolution(label, "counting", entropies, reason=reason, fall_ci95=interval)
    effort, kept = effort or Effort(), np.arange(len(states))
    if episodes is not None:
        # A repeat of a row within its episode would give the answer away.
        kept = one_of_each(pair_ids(recode(episodes)[0], states), rng)
    kept = kept[sample_rows(len(kept), effort.rows, rng)]
    if len(kept) < len(states):
        tokens, described, states = tokens[kept], described[kept], recode(states[kept])[0]
        reason += f" The decoder saw a sample of {len(kept):,} rows, and H0 is that sample's entropy."
    losses = decoded_losses(tokens, described, states, effort, rng)
    falls, entropies = credited @ -np.diff(losses, axis=0), losses.mean(axis=1).tolist()
    # A better decoder might remove all of the doubt, so only the lower end is known.
    interval = [max(float(falls.mean()) - margin_of_mean(falls, entropies[0]), 0.0), entropies[0]]
    return EntropyEvolution(label, "held-out decoder", entropies, reason=reason, fall_ci95=interval)


def _counted_interval(rows: _Rows, fall: float, rng: np.random.Generator) -> list[float]:
    """Counting overstates the fall, so the lower end also gives up what shuffled states would score."""
    tokens, _, states, credited, episodes = rows
    shuffles = _SHUFFLES if len(states) <= _SHUFFLED_ROWS else 1
    orders = [states, *(states[shuffled_by_episode(len(states), episodes, rng)] for _ in range(shuffles))]
    # Within a run of credited tokens the terms cancel, so only its two ends are counted.
    signs = np.diff(credited.astype(int), prepend=0, append=0)
    falls, prefixes, heard = np.zeros((len(orders), len(states))), np.zeros(len(states), np.int32), 0
    for end in np.flatnonzero(signs).tolist():
        prefixes, heard = pair_ids(prefixes, row_ids(tokens[:, heard:end])), end
        for total, order in zip(falls, orders, strict=True):
            pairs = pair_ids(prefixes, order)
            total += signs[end] * np.log2(np.bincount(prefixes)[prefixes] / np.bincount(pairs)[pairs])
    most = entropy(states)
    margin = margin_of_mean(falls[0], most, episodes)
    return np.clip([fall - max(falls[1:].mean(), 0) - margin, fall + margin], 0, max(most, fall)).tolist()


def _can_count(messages: Int[np.ndarray, " rows"], states: Int[np.ndarray, " rows"]) -> tuple[bool, str]:
    """Whether counting can be trusted, and why."""
    rows, cells = len(states), np.bincount(pair_ids(messages, states))
    lone_share = np.count_nonzero(cells == 1) / rows
    if len(cells) == states.max() + 1:
        if lone_share <= 0.5:
            return True, "Meanings repeat, and each always has the same message."
        if rows <= SMALL_TABLE_ROWS:
            return True, "So small a table is counted as it stands. If it is the whole language, pass --complete."
    # Miller and Madow's first-order bias of the mutual information. It needs few pairs to be lone.
    bias = (len(cells) - messages.max() - states.max() - 1) / (2 * rows * np.log(2))
    if (lone_share <= 0.02 and bias <= 0.05) or not messages.any():
        return True, "The messages are well sampled."
    return (
        False,
        "Too many pairs of message and meaning are rare, and counting would make noise look informative.",
    )


def _counted_entropies(tokens: Int[np.ndarray, "rows steps"], states: Int[np.ndarray, " rows"]) -> list[float]:
    prefixes, entropies = np.zeros(len(states), np.int32), [entropy(states)]
    for column in tokens.T:
        prefixes = pair_ids(prefixes, column + 1)
        entropies.append(max(entropy(pair_ids(prefixes, states)) - entropy(prefixes), 0.0))
    return entropies
