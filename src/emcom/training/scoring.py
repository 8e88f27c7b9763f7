"""Scores one seed's agents, their controls and the scripted policies, all on the same episodes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from emcom.core.episode import Episode
from emcom.core.game import Game, OneShotGame
from emcom.games.data_game import DataGame
from emcom.metrics import communication
from emcom.training.compiling import SCORING
from emcom.training.evaluator import BATCH, Agents, Estimate, Evaluator, Totals
from emcom.training.references import References

CONTROL_EPISODES = 8192
"""Controls and the holdout score get at most this many: they only need to be told apart from the score."""
_ASTRAY = 5
"""Standard errors between a scripted policy and the stated value that show them to be different things."""


class Scores(NamedTuple):
    metrics: dict[str, Estimate]
    controls: dict[str, Estimate]
    policies: dict[str, dict[str, Estimate]]
    """The measures of the scripted policies."""
    gains: dict[str, dict[str, Any]]
    """The score's lead over each control and over silence."""
    errors: dict[str, float]
    """Of the score and the holdout score, counting each meaning once."""


class _Condition:
    """One way of playing the episodes. It keeps the scores of the first ones, which the controls play too."""

    def __init__(self) -> None:
        self.totals = Totals()
        self.first: list[communication.Scores] = []
        self.topics: list[np.ndarray] = []

    def add(self, measures: Mapping[str, Any], count: int, topics: np.ndarray | None = None) -> None:
        self.totals.add({name: values[:count] for name, values in measures.items()})
        if len(self.first) * BATCH < CONTROL_EPISODES:
            self.first.append(np.asarray(measures["score"], float).reshape(BATCH, -1)[:count])
            self.topics += [] if topics is None else [topics[:count]]

    @property
    def scores(self) -> communication.Scores:
        return np.concatenate(self.first)

    @property
    def meanings(self) -> communication.Meanings | None:
        return np.unique(np.concatenate(self.topics), axis=0, return_inverse=True)[1].ravel() if self.topics else None


def _topics(game: Game, episode: Episode) -> np.ndarray | None:
    """What each episode is about, where that is one of a fixed set of things."""
    if episode.topic is not None and isinstance(game, OneShotGame | DataGame):
        return np.asarray(episode.topic)
    if isinstance(game, OneShotGame) and episode.meanings.size:
        return np.asarray(episode.meanings)[:, 0, 0]
    return None


def batches(evaluator: Evaluator) -> int:
    return math.ceil(evaluator.experiment.settings.train.eval_episodes / BATCH)


def score(evaluator: Evaluator, references: References, agents: Agents, tick: Callable[[], Any] = bool) -> Scores:
    """`tick` is called after each batch."""
    game, episodes = evaluator.experiment.game, evaluator.experiment.settings.train.eval_episodes
    trained, withheld = _Condition(), _Condition()
    controls: dict[str, _Condition] = defaultdict(_Condition)
    policies: dict[str, _Condition] = defaultdict(_Condition)
    for number in range(batches(evaluator)):
        trace, count = evaluator.play(agents, SCORING, number), episodes - number * BATCH
        trained.add(trace.episode.measures, count, _topics(game, trace.episode))
        for name, measures in references.play(agents, number).items():
            policies[name].add(measures, count)
        if number * BATCH < CONTROL_EPISODES:
            for name, other in evaluator.controlled(agents, trace, number).items():
                controls[name].add(other.episode.measures, count)
            if evaluator.held_out:
                episode = evaluator.play(agents, SCORING, number, arena=evaluator.held_out).episode
                withheld.add(episode.measures, count, _topics(game, episode))
        tick()

    metrics, sides = trained.totals.estimates(game), {"score": trained}
    if unseen := {f"holdout_{name}": found for name, found in withheld.totals.estimates().items()}:
        metrics = {"score": metrics["score"], "holdout_score": unseen["holdout_score"]} | metrics | unseen
        sides["holdout_score"] = withheld
    policies = {name: policy for name, policy in policies.items() if _earns_what_is_stated(name, policy, references)}
    return Scores(
        metrics,
        {name: control.totals.estimates()["score"] for name, control in controls.items()},
        {name: policy.totals.estimates(game) for name, policy in policies.items()},
        _gains(trained, controls, policies, references),
        {name: communication.standard_error(side.scores, meanings=side.meanings) for name, side in sides.items()},
    )


def _earns_what_is_stated(name: str, policy: _Condition, references: References) -> bool:
    """A game may state the best score and script a weaker policy, which must not replace it."""
    if (stated := references.stated.get(name)) is None or stated.value is None:
        return True
    found = policy.totals.estimates()["score"]
    return math.isclose(found.mean, stated.value, rel_tol=1e-6, abs_tol=_ASTRAY * found.error)


def _gains(
    trained: _Condition, controls: Mapping[str, _Condition], policies: Mapping[str, _Condition], references: References
) -> dict[str, dict[str, Any]]:
    known: dict[str, Any] = {name: stated.value for name, stated in references.stated.items()}
    known |= {name: policy.scores for name, policy in policies.items()}
    baselines = {"silent": known.get("silent")} | {name: control.scores for name, control in controls.items()}
    scores, meanings = trained.scores, trained.meanings
    oracle = policies["oracle"].scores if "oracle" in policies else None
    ceiling = known.get("oracle") if oracle is None else communication.mean_score(oracle)
    luck = 0.0 if meanings is None else communication.luck(scores, oracle, meanings)
    return {
        name: communication.gain(scores, baseline, ceiling, luck)
        for name, baseline in baselines.items()
        if baseline is not None
    }
