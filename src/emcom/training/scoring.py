"""Scores one seed's agents, their controls and the scripted policies, all on the same episodes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, PyTree

from emcom.core.game import Game, Round
from emcom.core.trees import take
from emcom.games.data_game import DataGame
from emcom.metrics import communication
from emcom.play.arena import Trace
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
        self.topics: list[Float[np.ndarray, "ways episodes"]] = []

    def add(self, measures: Mapping[str, Any], count: int, topics: np.ndarray | None = None) -> None:
        self.totals.add({name: values[:count] for name, values in measures.items()})
        if len(self.first) * BATCH < CONTROL_EPISODES:
            self.first.append(np.asarray(measures["score"], float).reshape(BATCH, -1)[:count])
            self.topics += [] if topics is None else [topics[:, :count]]

    @property
    def scores(self) -> communication.Scores:
        return np.concatenate(self.first)

    @property
    def groupings(self) -> list[communication.Meanings]:
        """For each way of telling what an episode is about, which episodes are about the same."""
        return [np.unique(way, return_inverse=True)[1] for way in np.concatenate(self.topics, 1)]

    @property
    def error(self) -> float:
        return max(communication.standard_error(self.scores, meanings=meanings) for meanings in self.groupings)


def _topics(game: Game, trace: Trace) -> Float[np.ndarray, "ways episodes"]:
    """Numbers shared by episodes with the same start, the same meanings at the start, or the same row of data.

    The start needs nothing of the game, and its meanings see through any noise in the start.
    """
    states, episode = trace.states, trace.episode
    starts = states.speaker_view if isinstance(states, Round) else take(states, np.s_[:, 0])
    rows = [episode.topic] if isinstance(game, DataGame) else []
    return np.stack(list(map(_projected, (starts, episode.meanings[:, 0], *rows))))


def _projected(tree: PyTree) -> Float[np.ndarray, " episodes"]:
    rng, total = np.random.default_rng(0), np.zeros(BATCH)
    for array in jax.tree.leaves(tree):
        rows = np.nan_to_num(np.asarray(array, float).reshape(BATCH, array[0].size), posinf=0, neginf=0)
        # Not a matrix product, whose rounding may depend on the row's place.
        total += (rows * rng.random(rows.shape[1])).sum(1)
    return total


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
        is_controlled = number * BATCH < CONTROL_EPISODES
        trained.add(trace.episode.measures, count, _topics(game, trace) if is_controlled else None)
        for name, measures in references.play(agents, number).items():
            policies[name].add(measures, count)
        if is_controlled:
            for name, other in evaluator.controlled(agents, trace, number).items():
                controls[name].add(other.episode.measures, count)
            if evaluator.held_out:
                other = evaluator.play(agents, SCORING, number, arena=evaluator.held_out)
                withheld.add(other.episode.measures, count, _topics(game, other))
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
        {name: side.error for name, side in sides.items()},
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
    scores, by_chance = trained.scores, [control.scores for control in controls.values()]
    oracle = policies["oracle"].scores if "oracle" in policies else None
    ceiling = known.get("oracle") if oracle is None else communication.mean_score(oracle)
    luck = max(communication.luck(scores, oracle, by_chance, meanings) for meanings in trained.groupings)
    return {
        name: communication.gain(scores, baseline, ceiling, luck)
        for name, baseline in baselines.items()
        if baseline is not None
    }
