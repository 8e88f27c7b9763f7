"""Whether speakers signal and listeners listen (Lowe et al. 2019). Information is in bits."""

import numpy as np
from jaxtyping import Bool, Float, Int

from emcom.errors import EmcomError
from emcom.metrics.corpus import PAD
from emcom.metrics.counting import UndefinedMetric, entropy_of, mutual_information, row_ids
from emcom.metrics.evolution import check_same_rows, distributions


def speaker_consistency(messages: Int[np.ndarray, "rows *length"], actions: Int[np.ndarray, "rows *parts"]) -> float:
    """The mutual information between an agent's message and its own action, from counts."""
    check_same_rows(messages=messages, actions=actions)
    return mutual_information(row_ids(np.asarray(messages)), row_ids(np.asarray(actions)))


def instantaneous_coordination(
    messages: Int[np.ndarray, "rows *length"], next_actions: Int[np.ndarray, "rows *parts"]
) -> float:
    """The mutual information between a message and the listener's next action, from counts."""
    return speaker_consistency(messages, next_actions)


def causal_influence(
    message_probabilities: Float[np.ndarray, "*states messages"],
    policies: Float[np.ndarray, "*states messages actions"],
) -> float:
    """How far forcing a message moves the listener's policy, averaged over states.

    `policies` holds pi(action | message) with the state and the listener's memory fixed. A speaker that is
    deterministic in each state scores 0: pass its overall distribution, one vector for all states, instead.
    """
    policies = distributions(policies, "policies", (2, 3))
    policies = policies.reshape(-1, *policies.shape[-2:])
    weights = np.atleast_2d(distributions(message_probabilities, "message_probabilities", (1, 2)))
    if weights.shape not in (policies.shape[:2], (1, policies.shape[1])):
        raise EmcomError(f"Message probabilities of shape {weights.shape} do not fit policies of {policies.shape}.")
    mixture = (weights[:, :, None] * policies).sum(axis=1)
    return max(float((entropy_of(mixture) - (weights * entropy_of(policies)).sum(axis=1)).mean()), 0.0)


def with_each_symbol_omitted(messages: Int[np.ndarray, "rows width"]) -> Int[np.ndarray, "rows width width"]:
    """Each message with its first symbol deleted, its second deleted, and so on. The rest close the gap."""
    padded = np.pad(np.asarray(messages), ((0, 0), (0, 1)), constant_values=PAD)
    positions = np.arange(padded.shape[1] - 1)
    return padded[:, positions[None, :] + (positions[None, :] >= positions[:, None])]


def omission_score(
    intact: Float[np.ndarray, " rows"],
    omitted: Float[np.ndarray, "rows width"],
    present: Bool[np.ndarray, "rows width"] | None = None,
) -> float:
    """The largest fall in the target's probability when one symbol is deleted, averaged over messages.

    `present` marks the real symbols, `messages != -1`. Empty messages are left out (Havrylov and Titov 2017).
    """
    intact, omitted = np.asarray(intact, float), np.asarray(omitted, float)
    present = np.ones(omitted.shape, bool) if present is None else np.asarray(present, bool)
    if omitted.ndim != 2 or present.shape != omitted.shape or intact.shape != omitted.shape[:1]:
        raise EmcomError("The omission score needs a probability for each row, and one for each row and position.")
    spoke = present.any(axis=1)
    if not spoke.any():
        raise UndefinedMetric("Every message is empty.")
    return float((intact - np.where(present, omitted, np.inf).min(axis=1))[spoke].mean())
