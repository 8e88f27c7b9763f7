"""A held-out decoder: what a message says about its state, judged only from other messages.

Each position gets a model of its symbol given the state. It blends a ridge regression on the state's
attributes, fitted without that state, with the state's other messages. Bayes' rule turns the models into a
belief over the corpus's states, and rows with the same prefix refine it. The mean log loss of that belief
bounds the true conditional entropy from above, so noise earns nothing.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.cooccurrence import Levels
from emcom.metrics.counting import entropy, pair_ids, recode, representatives, sample_rows

_SYMBOLS_PER_POSITION = 256
_SCORED_ROWS = (64, 4000)
_SMOOTHINGS = np.array([0.001, 0.05, 0.25, 0.6, 1], np.float32)
_PSEUDO_COUNTS = np.array([0.01, 0.3, 3, 30, 1e6], np.float32)
_SOFTEST, _SHARPENINGS = 0.125, 5  # evidence is weighted by 1/8, 1/4, 1/2, 1 or 2


@dataclass(frozen=True)
class Effort:
    """Limits on the rows learned from, the regressors, and the (row, state, position) triples scored."""

    rows: int = 20_000
    regressors: int = 1024
    scores: int = 100_000_000


def decoded_losses(
    tokens: Int[np.ndarray, "rows steps"],
    described: np.ndarray,
    states: Int[np.ndarray, " rows"],
    effort: Effort,
    rng: np.random.Generator,
) -> Float[np.ndarray, "steps+1 scored"]:
    """Log losses, whose means estimate upper bounds on the state's entropy after each token.

    `described` holds codes or features.
    """
    sizes = np.bincount(states)
    if len(sizes) == 1:
        return np.zeros((tokens.shape[1] + 1, len(states)))
    stand_ins = representatives(states)
    regression = _Regression(_regressors(described[stand_ins], effort.regressors, rng))
    affordable = effort.scores // (len(sizes) * max(tokens.shape[1], 1))
    scored = sample_rows(len(states), int(np.clip(affordable, *_SCORED_ROWS)), rng)
    truth = (np.arange(len(scored)), states[scored])
    prior = (sizes / len(states)).astype(np.float32)
    losses = [-np.log2(prior[states[scored]], dtype=float)]
    evidence = np.zeros((len(scored), len(sizes)), np.float32)
    prefixes = np.zeros(len(states), np.int32)
    beliefs = prior[states[scored]][None, :]
    # Among many positions some fit by luck, so each has to beat chance by this many nats to be heard.
    margin = 2 + np.log(max(tokens.shape[1], 1))
    for column in tokens.T:
        symbols, _ = recode(column + 1)
        prefixes = pair_ids(prefixes, symbols)
        model = _symbol_model(_merge_rare(symbols), states, sizes, stand_ins, regression, scored, margin)
        if model is not None:
            evidence += model
            beliefs = _true_state_beliefs(evidence, prior, truth)
        # A decoder may ignore the latest token.
        losses.append(min(_best_losses(beliefs, prefixes, states, scored), losses[-1], key=lambda loss: loss.mean()))
    # The ratio cancels the luck of which rows were scored.
    return np.array(losses) * entropy(states) / losses[0].mean()


def _regressors(described: np.ndarray, most: int, rng: np.random.Generator) -> Float[np.ndarray, "states kept"]:
    if described.dtype.kind != "f":
        levels = Levels.of(described)
        shared = levels.telling[levels.counts[levels.telling] > 1]
        return levels.indicators(shared[:most])
    features = described - described.mean(axis=0, keepdims=True, dtype=float)
    if features.shape[1] > most:
        features = features @ rng.standard_normal((features.shape[1], most))
    return (features / (2 * features.std() or 1)).astype(np.float32)


class _Regression:
    """Ridge regression that predicts each state from all the others, in closed form."""

    def __init__(self, regressors: Float[np.ndarray, "states kept"]) -> None:
        states, kept = regressors.shape
        self.design = np.hstack([regressors, np.ones((states, 1), np.float32)])
        ridge = np.append(np.full(kept, 0.01 + 10 * (kept / states) ** 2), 0)
        inverse = np.linalg.inv(self.design.T @ self.design + np.diag(ridge))
        self.solver = self.design @ inverse.astype(np.float32)
        self.leverage = np.minimum(np.einsum("sk,sk->s", self.solver, self.design), 0.999)[None, :]

    def held_out(self, targets: Float[np.ndarray, "symbols states"]) -> Float[np.ndarray, "symbols states"]:
        return ((targets @ self.solver) @ self.design.T - self.leverage * targets) / (1 - self.leverage)


def _merge_rare(symbols: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    if symbols.max() < _SYMBOLS_PER_POSITION:
        return symbols
    counts = np.bincount(symbols)
    common = counts > np.sort(counts)[-_SYMBOLS_PER_POSITION]
    return recode(np.where(common[symbols], symbols + 1, 0))[0]


def _symbol_model(
    symbols: Int[np.ndarray, " rows"],
    states: Int[np.ndarray, " rows"],
    sizes: Int[np.ndarray, " states"],
    stand_ins: Int[np.ndarray, " states"],
    regression: _Regression,
    scored: Int[np.ndarray, " scored"],
    margin: float,
) -> Float[np.ndarray, "scored states"] | None:
    """log p(each scored row's symbol | state), or None if the state does not help to predict the symbol."""
    overall = (np.bincount(symbols) / len(symbols)).astype(np.float32)
    counts = np.bincount(symbols * len(sizes) + states, minlength=len(overall) * len(sizes))
    counts = counts.reshape(len(overall), -1).astype(np.float32)
    others = sizes.astype(np.float32) - 1
    fitted = np.maximum(regression.held_out(counts / (others[None, :] + 1)), 1e-6)
    fitted /= fitted.sum(axis=0, keepdims=True)

    def blend(
        count: np.ndarray, total: np.ndarray, fit: np.ndarray, base: np.ndarray, *weights: np.ndarray
    ) -> np.ndarray:
        smoothing, pseudo_count = weights
        return np.log((count + pseudo_count * (fit + smoothing * (base - fit))) / (total + pseudo_count))

    own = (counts[symbols, states] - 1, others[states], fitted[symbols, states], overall[symbols])
    tuning = slice(None, None, 1 + len(symbols) // 1000)
    fits = blend(*(part[None, None, tuning] for part in own), _SMOOTHINGS[:, None, None], _PSEUDO_COUNTS[None, :, None])
    totals = fits.sum(axis=2)
    if totals.max() < totals[-1, -1] + margin:  # the last blend ignores the state
        return None
    best = np.unravel_index(totals.argmax(), totals.shape)
    weights = _SMOOTHINGS[best[0]], _PSEUDO_COUNTS[best[1]]
    # Rivals lose a row too. Otherwise the true state could be told by being the one that is a row short.
    counts[symbols[stand_ins], np.arange(len(sizes))] -= 1
    model = blend(counts, others[None, :], fitted, overall[:, None], *weights)[symbols[scored]]
    model[np.arange(len(scored)), states[scored]] = blend(*own, *weights)[scored]
    return model


def _true_state_beliefs(
    evidence: Float[np.ndarray, "scored states"],
    prior: Float[np.ndarray, " states"],
    truth: tuple[np.ndarray, ...],
) -> Float[np.ndarray, "weights scored"]:
    """The belief in the true state for several weights of evidence, since positions are not independent."""
    likelihood = evidence - evidence.max(axis=1, keepdims=True)
    likelihood *= _SOFTEST
    np.exp(np.maximum(likelihood, -5, out=likelihood), out=likelihood)  # the floor keeps every power above zero
    true_prior = prior[truth[1]]
    beliefs = [true_prior]
    for sharpened in range(_SHARPENINGS):
        if sharpened:
            np.square(likelihood, out=likelihood)
        # einsum, because waking BLAS's threads costs more than this product.
        beliefs.append(likelihood[truth].astype(float) * true_prior / np.einsum("rs,s->r", likelihood, prior))
    return np.minimum(np.stack(beliefs), 1)


def _best_losses(
    beliefs: Float[np.ndarray, "weights scored"],
    prefixes: Int[np.ndarray, " rows"],
    states: Int[np.ndarray, " rows"],
    scored: Int[np.ndarray, " scored"],
) -> Float[np.ndarray, " scored"]:
    """The log losses of lowest mean, once other rows with the same prefix have had their say."""
    agreeing, sharing = (
        (np.bincount(ids)[ids[scored]] - 1)[None, None, :] for ids in (pair_ids(prefixes, states), prefixes)
    )
    pseudo_counts = _PSEUDO_COUNTS[:, None, None]
    refined = (agreeing + pseudo_counts * beliefs[None]) / (sharing + pseudo_counts)
    losses = np.maximum(-np.log2(refined), 0).reshape(-1, len(scored))
    return losses[losses.mean(axis=1).argmin()]
