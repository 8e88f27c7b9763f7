"""Questions for the agents of a stepped game. They talk only within episodes, so these play some."""

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Shaped

from emcom.channels import controls
from emcom.core.game import Discrete
from emcom.errors import EmcomError
from emcom.probes.language.utterances import Utterances, collect, lasts
from emcom.probes.messages import as_lists, batch_of, read_messages
from emcom.probes.sample import Sample, episode_scores, has_choice
from emcom.probes.talking.meanings import ANY, describe_codes, read_codes
from emcom.training.evaluator import BATCH


class Reaction(NamedTuple):
    """How a batch of episodes goes when one message is forced on the listeners."""

    score: float
    usual_score: float
    """In the same episodes, untouched."""
    score_by_meaning: dict[str, float]
    """Where meanings last: the score for each thing that the overruled speaker really meant, best first."""
    actions: Float[np.ndarray, "steps *parts choices"] | None
    """Each discrete action's share among the agents that have a choice. NaN on a step where none has."""


class TeamProbe:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.names = sample, sample.game.meaning_names()

    @cached_property
    def utterances(self) -> Utterances:
        return collect(self.sample)

    def speak(self, meanings: Any = None, rows: Any = None, features: Any = None) -> list[list[Any]]:
        if meanings is None or rows is not None or features is not None:
            raise EmcomError("A stepped game has no table, so no rows or features. Give a list of meanings.")
        return [list(self.said(meaning).most_common(1)[0][0]) for meaning in batch_of(meanings, "meanings")]

    def said(self, meaning: Any) -> Counter[tuple[int, ...]]:
        """How often each message goes with a meaning in the sampled episodes."""
        if not self.names:
            raise EmcomError("This game names no meanings. `emcom export` gives all that its agents say.")
        if not self.sample.channel.signal.discrete:
            raise EmcomError("Real-valued messages never repeat, so none is the usual one. Use `emcom export`.")
        codes, rows = read_codes(meaning, self.names), self.utterances
        fits = (rows.meanings[:, codes != ANY] == codes[None, codes != ANY]).all(1)
        if not fits.any():
            raise EmcomError(
                f"None of {len(rows):,} sampled messages has {describe_codes(codes, self.names)}. "
                "It may be impossible, or withheld. Leave some attributes open."
            )
        return Counter(map(tuple, as_lists(rows.messages[fits])))

    def listen(self, messages: Any, *candidates: Any) -> list[Reaction]:
        if any(part is not None and part is not False for part in candidates):
            raise EmcomError("Agents in a stepped game act in their world. Leave the candidates out.")
        game, steps = self.sample.game, self.sample.trace.episode.spoke.shape[1]
        channel = self.sample.channel
        said = read_messages(messages, channel.signal, channel.rounds * (steps if lasts(game) else 1))
        return [self._reaction(message) for message in said]

    def _reaction(self, message: Shaped[np.ndarray, " width"]) -> Reaction:
        """A lasting message is one agent's, spread over the steps. Any other replaces every turn's."""
        usual, game = self.sample.trace.episode, self.sample.game
        forced = np.broadcast_to(message.reshape(1, -1, 1, usual.messages.shape[-1]), usual.messages.shape)
        replaces = np.ones(usual.spoke.shape, bool)
        speakers = usual.spoke.any(1).argmax(1)
        if lasts(game):
            replaces &= np.arange(replaces.shape[2])[None, None, :] == speakers[:, None, None]
        episodes = np.arange(BATCH)
        trace = self.sample.replay(episodes, controls.instead(forced, replaces))
        scores, by_meaning, shares = episode_scores(trace.episode), {}, None
        if lasts(game) and self.names:
            meant = usual.meanings[episodes, usual.spoke[episodes, :, speakers].argmax(1), speakers]
            kinds, ids = np.unique(meant, axis=0, return_inverse=True)
            for kind, codes in enumerate(kinds):
                if np.isfinite(score := _mean(scores[ids == kind])):
                    by_meaning[describe_codes(codes, self.names)] = score
        if isinstance(game.actions, Discrete):
            taken = np.eye(game.actions.choices)[trace.episode.actions]
            weights = has_choice(trace).reshape(*usual.spoke.shape, *[1] * len(game.actions.shape))
            with np.errstate(invalid="ignore"):
                shares = (taken * weights).sum((0, 2)) / weights.sum((0, 2))
        ranked = dict(sorted(by_meaning.items(), key=lambda entry: -entry[1]))
        return Reaction(_mean(scores), _mean(episode_scores(usual)), ranked, shares)


def _mean(scores: Float[np.ndarray, " episodes"]) -> float:
    counted = scores[~np.isnan(scores)]
    return float(counted.mean()) if counted.size else float("nan")
