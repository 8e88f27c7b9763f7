"""What a one-shot listener makes of a message that is cut short, or that lacks a symbol."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Int

from emcom.channels import controls
from emcom.core.episode import NOTHING
from emcom.metrics.counting import UndefinedMetric
from emcom.metrics.evolution import MAX_POSITIONS, EntropyEvolution, evolution_from_beliefs
from emcom.metrics.signalling import omission_score, with_each_symbol_omitted
from emcom.probes.language.utterances import Utterances
from emcom.probes.sample import Sample, softmax
from emcom.training.evaluator import BATCH

_REPLAYED, _FEWEST_ROUNDS = 2 * BATCH, 64


def listener_belief(sample: Sample) -> EntropyEvolution:
    """The entropy and log loss of the listener's answer, after no symbol, one symbol, and so on."""
    messages = _messages(sample)
    heard = np.arange(min(messages.shape[1], MAX_POSITIONS) + 1)
    kept = np.arange(messages.shape[1])[None, :] < heard[:, None]
    trace = _hear(sample, np.where(kept[None], messages[:, None], NOTHING))
    beliefs = softmax(trace.outputs[:, 0, 0]).reshape(len(messages), len(heard), *sample.game.actions.shape)
    curve = evolution_from_beliefs(beliefs, sample.trace.states.target[: len(messages)])
    reason = (
        f"In {len(messages):,} rounds the listener heard each message cut short, which it may never have "
        "met in training. Its answer is its action, so this is also the curve over actions."
    )
    return replace(curve, reason=reason, about="the answer")


def candidate_posterior(sample: Sample, rows: Utterances) -> EntropyEvolution | None:
    """The doubt of a listener that knows the whole language and sees the same candidates as the real one."""
    round = sample.trace.states
    if round.candidate_items is None or rows.items is None or not rows.complete:
        return None
    rounds = _rounds(sample)
    language = rows.messages[np.argsort(rows.items), :MAX_POSITIONS]
    agrees = language[round.candidate_items[:rounds]] == language[round.item[:rounds], None]
    fits = np.logical_and.accumulate(np.insert(agrees, 0, True, axis=2), axis=2)
    curve = evolution_from_beliefs(fits.swapaxes(1, 2), label="The ideal listener", estimator="true posterior")
    return replace(
        curve,
        about="which candidate is the target",
        reason="It knows the language and sees the candidates. No log loss can be expected to lie lower.",
    )


def omission(sample: Sample) -> float:
    messages = _messages(sample)
    rounds, length = messages.shape
    omitted = np.exp(_hear(sample, with_each_symbol_omitted(messages)).gains).reshape(rounds, length)
    return omission_score(np.exp(sample.trace.gains[:rounds, 0, 0]), omitted, messages != NOTHING)


def _rounds(sample: Sample) -> int:
    return max(_REPLAYED // (sample.channel.signal.length + 1), _FEWEST_ROUNDS)


def _messages(sample: Sample) -> Int[np.ndarray, "rounds length"]:
    if not sample.channel.signal.serial:
        raise UndefinedMetric("Bits are heard all at once, and none can be left out.")
    if not sample.has_policy:
        raise UndefinedMetric("The listener gives Q-values, which are not probabilities.")
    return sample.trace.episode.messages[: _rounds(sample), 0, 0]


def _hear(sample: Sample, variants: Int[np.ndarray, "rounds variants length"]) -> Any:
    rounds, count, length = variants.shape
    return sample.replay(np.arange(rounds).repeat(count), controls.instead(variants.reshape(-1, 1, 1, length)))
