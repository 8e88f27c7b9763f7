"""Language-Entropy Evolution in stepped games, a step at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Int

from emcom.core.episode import Episode
from emcom.core.game import Discrete, Game
from emcom.metrics.counting import UndefinedMetric, entropy_of, row_ids
from emcom.metrics.decoder import Effort
from emcom.metrics.evolution import MAX_POSITIONS, EntropyEvolution, evolution_from_steps
from emcom.probes.language.utterances import lasts
from emcom.probes.sample import Sample, has_choice, softmax


def state_evolution(game: Game, played: Episode, estimator: str, effort: Effort) -> EntropyEvolution:
    """Doubt about a speaker's lasting meaning given its own words, or about the secret given everyone's."""
    record: Any = played
    if lasts(game) and game.meaning_names():
        talks = record.spoke.any(1)
        words, turns = (part.swapaxes(1, 2)[talks] for part in (_words(played), record.spoke))
        meanings = np.take_along_axis(record.meanings, record.spoke.argmax(1)[:, None, :, None], 1)
        curve = _credited(words, turns, meanings[:, 0][talks], estimator, effort)
        return replace(curve, label="What a speaker means")
    if record.topic is None:
        raise UndefinedMetric("The game names no lasting meaning and no secret for the talk to reveal.")
    curve = _credited(_merged(played), record.spoke.sum(2), record.topic, estimator, effort)
    return replace(curve, label="The game's secret", reason=f"{_secret_in_words(game)}{curve.reason}")


def action_evolution(game: Game, played: Episode, estimator: str, effort: Effort) -> EntropyEvolution:
    """Doubt about when the episode ends and what is done then. It needs no policy, so suits Q-learners."""
    if not isinstance(game.actions, Discrete):
        raise UndefinedMetric("The actions are real numbers, and have no entropy.")
    record: Any = played
    episodes, agents = np.arange(len(record.active)), record.active.shape[2]
    last = record.steps_played - 1
    deeds = row_ids(record.actions[episodes, last].reshape(len(episodes) * agents, -1)).reshape(-1, agents)
    deeds = np.sort(np.where(record.active[episodes, last], deeds, -1), 1)
    ending = row_ids(np.column_stack([last, deeds]))
    curve = _credited(_merged(played), record.spoke.sum(2), ending, estimator, effort)
    reason = f"The action is the episode's last step with what is done on it, by whomever. {curve.reason}"
    return replace(curve, label="The closing action", over="actions", reason=reason)


def policy_evolution(sample: Sample) -> EntropyEvolution | None:
    """The mean entropy of the policies of agents that have a choice, on each step."""
    if not sample.has_policy:
        return None
    chooses = has_choice(sample.trace)[:, :MAX_POSITIONS]
    doubts = entropy_of(softmax(sample.trace.outputs[:, :MAX_POSITIONS])).reshape(*chooses.shape, -1).sum(-1)
    means = (doubts * chooses).sum((0, 2)) / np.maximum(chooses.sum((0, 2)), 1)
    entropies = means[sample.trace.episode.active[:, :MAX_POSITIONS].any((0, 2))]
    if len(entropies) < 2:
        return None
    reason = "The agents' views change from step to step too, so a drop need not be a message's doing."
    return EntropyEvolution(
        "The agents' policies", "listener's policy", entropies.tolist(), None, "actions", "step", reason
    )


def _secret_in_words(game: Any) -> str:
    """The first line of the docstring that a game gives its `secret`, if any."""
    lines = (type(game).secret.__doc__ or "").strip().splitlines()
    return f"The state is {lines[0][:1].lower()}{lines[0][1:]} " if lines else ""


def _words(played: Episode) -> Int[np.ndarray, "episodes steps agents"]:
    """A number for each distinct message, and -1 for an agent without a turn."""
    messages, spoke = np.asarray(played.messages), np.asarray(played.spoke)
    return np.where(spoke, row_ids(messages.reshape(spoke.size, -1)).reshape(spoke.shape), -1)


def _merged(played: Episode) -> Int[np.ndarray, "episodes steps"]:
    """A number for all that is said on a step, whoever says it."""
    words = np.sort(_words(played), -1)
    return row_ids(words.reshape(-1, words.shape[-1])).reshape(words.shape[:2])


def _credited(
    words: Int[np.ndarray, "rows steps"],
    turns: Int[np.ndarray, "rows steps"],
    states: Int[np.ndarray, "rows *attributes"],
    estimator: str,
    effort: Effort,
) -> EntropyEvolution:
    """The first doubt, less what each step's words remove beyond what the turns to speak give away."""
    words, turns = words[:, :MAX_POSITIONS], turns[:, :MAX_POSITIONS]
    if (turns == turns[:1]).all():
        return evolution_from_steps(words[..., None], states, estimator=estimator, effort=effort)
    # That an episode has ended can give the secret away, though nobody said a word about it.
    curve = evolution_from_steps(words[..., None], states, cues=turns, estimator=estimator, effort=effort)
    reason = f"{curve.reason} Messages get no credit for what an episode's end, or a turn to speak, gives away."
    return replace(curve, reason=reason)
