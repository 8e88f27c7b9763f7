"""Whether one seed's agents communicate, judged from the scores of their episodes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.intervals import FAILS, HOLDS, INCONCLUSIVE, decide, wilson

Scores = Float[np.ndarray, "episodes entries"]
"""An episode may have a score for each agent or goal. NaN does not count."""
Meanings = Int[np.ndarray, " episodes"]

ERRORS = 3
"""Standard errors on each side of a gain. That is more than a 95% interval has, because every seed is tested."""
WORTHWHILE = 0.1
"""The least gain that matters, as a share of the episodes' spread or of what there is to gain."""


def mean_score(scores: Scores) -> float:
    counted = scores[~np.isnan(scores)]
    return float(counted.mean()) if counted.size else math.nan


def standard_error(scores: Scores, less: Scores | None = None, meanings: Meanings | None = None) -> float:
    """Of a mean score, or of its lead over another on the same episodes.

    With `meanings` the episodes about one meaning are a single observation, so that more episodes do not make
    a lucky few meanings look like knowledge.
    """
    residuals = _residuals(scores) - (0.0 if less is None else _residuals(less))
    if meanings is not None:
        residuals = np.bincount(np.unique(meanings, return_inverse=True)[1], residuals)
    count = len(residuals)
    return math.sqrt(np.square(residuals).sum() * count / (count - 1)) if count > 1 else 0.0


def _residuals(scores: Scores) -> Float[np.ndarray, " episodes"]:
    """What each episode adds to the error of the mean."""
    return np.nansum(scores - mean_score(scores), 1) / max(np.count_nonzero(~np.isnan(scores)), 1)


def luck(scores: Scores, oracle: Scores | None, controls: Iterable[Scores], meanings: Meanings) -> float:
    """The gain that agents could have by being right about some meanings by chance.

    It is small if they do alike on all meanings, or as the oracle does, or if the controls' scores, which are all
    chance, vary too little for so many meanings.
    """
    # The error over episodes is in a gain's interval already, so only what meanings add to it counts here.
    variances = [
        standard_error(scores, less, meanings) ** 2 - standard_error(scores, less) ** 2 for less in (None, oracle)
    ]
    shares = np.unique(meanings, return_counts=True)[1] / len(meanings)
    if spreads := list(map(_spread, controls)):
        variances.append(max(spreads) ** 2 * (np.square(shares).sum() - 1 / len(meanings)))
    return ERRORS * math.sqrt(max(min(variances), 0.0))


def _spread(scores: Scores) -> float:
    counted = scores[~np.isnan(scores)]
    return float(counted.std()) if counted.size else 0.0


def gain(scores: Scores, baseline: Scores | float, ceiling: float | None, luck: float = 0.0) -> dict[str, Any]:
    """The lead over a baseline, which is a known value or the scores of the same episodes.

    It holds if its whole `interval` is above both `luck` and the `margin`, and fails if all of it is below the margin.
    """
    paired = baseline if isinstance(baseline, np.ndarray) else None
    level = mean_score(baseline) if isinstance(baseline, np.ndarray) else float(baseline)
    if math.isnan(lead := mean_score(scores) - level):
        return {"gain": None, "interval": None, "margin": None, "luck": None, "verdict": INCONCLUSIVE}
    scale = max(_spread(each) for each in (scores, paired) if each is not None)
    if ceiling is not None and (room := ceiling - level) > 0:
        # The whole room would be too much to ask of a channel that is too narrow to reach the ceiling.
        scale = min(max(scale, WORTHWHILE * room), room)
    half_width, margin = ERRORS * standard_error(scores, paired), WORTHWHILE * scale
    interval = [lead - half_width, lead + half_width]
    verdict = decide(interval, above=margin)
    if verdict == HOLDS and decide(interval, above=luck) != HOLDS:
        verdict = INCONCLUSIVE
    return {"gain": lead, "interval": interval, "margin": margin, "luck": luck, "verdict": verdict}


def together(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that needs all of these to hold."""
    found = set(verdicts)
    return FAILS if FAILS in found or not found else INCONCLUSIVE if INCONCLUSIVE in found else HOLDS


def communication(gains: Sequence[Mapping[str, Mapping[str, Any]]], silent_is_known: bool) -> dict[str, Any]:
    """A summary's `communicates`, from each seed's gains over `silent`, `mute` and `shuffle`."""

    def holds(seed: Mapping[str, Mapping[str, Any]], *names: str) -> bool:
        return together(seed[name]["verdict"] for name in names if name in seed) == HOLDS

    # With no control there is nothing to communicate through, however high the score.
    verdicts = [together(each["verdict"] for each in seed.values()) if "mute" in seed else FAILS for seed in gains]
    share = verdicts.count(HOLDS) / len(verdicts)
    return {
        "per_seed": [verdict == HOLDS for verdict in verdicts],
        "share": share,
        "ci95": wilson(share, len(verdicts)),
        "verdicts": verdicts,
        "beats_silent": [holds(seed, "silent", "mute") if silent_is_known else None for seed in gains],
        "falls_under_control": [holds(seed, "shuffle" if "shuffle" in seed else "mute") for seed in gains],
        "gains": list(gains),
    }
