"""A riddle's learned protocol as a decision tree, from what an agent could know to what it does and says."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Int

from emcom.core.game import SteppedGame
from emcom.core.trees import joined, take
from emcom.metrics.counting import row_ids
from emcom.probes.inquiries.inquiry import Finding, Inquiry
from emcom.probes.sample import has_choice
from emcom.training.experiment import Experiment

_MOST_LEAVES = 16
_SLACK = 0.005
"""The share of turns that a smaller tree may leave unexplained beyond the largest tree's."""


class Protocol(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        game = experiment.game
        return isinstance(game, SteppedGame) and bool(game.clue_names()) and experiment.arena.channel.signal.discrete

    def findings(self) -> list[Finding]:
        """The tree is fitted to half of the episodes, and scored on the others."""
        sample, game, signal, names = self.sample, self.game, self.sample.channel.signal, dict(self.game.clue_names())
        trace = joined(sample.traces())
        episode, chooses = trace.episode, has_choice(trace)
        clues = np.asarray(jax.vmap(jax.vmap(game.clues))(take(trace.states, np.s_[:, :-1])))
        if sample.channel.connected:
            heard = trace.heard > 0
            clues = np.concatenate([clues, heard], -1)
            names |= dict.fromkeys(_heard_names(signal.length, signal.width), ("no", "yes"))
        # What is said as an episode ends reaches nobody, unless talk is within the step.
        goes_on = np.pad(episode.active[:, 1:].any(2, keepdims=True), [(0, 0), (0, 1), (0, 0)])
        said = episode.spoke & (goes_on | bool(sample.channel.hops))
        turns = np.nonzero(chooses | said)
        if not len(turns[0]):
            return []
        deeds = np.column_stack([np.where(chooses, episode.actions, -1)[turns], said[turns], episode.messages[turns]])
        deeds[~said[turns], 2:] = -1
        kinds = row_ids(deeds)
        outcomes = [_describe(game, deeds[np.argmax(kinds == kind)]) for kind in range(kinds.max() + 1)]
        return [fit_tree(clues[turns], kinds, turns[0], names, outcomes)]


def _heard_names(length: int, width: int) -> list[str]:
    places = [f" in place {place + 1}" if length > 1 else "" for place in range(length)]
    return [f"heard {symbol + 1}{place}" for place in places for symbol in range(width)]


def _describe(game: SteppedGame, deed: Int[np.ndarray, " parts"]) -> str:
    action, speaks, *message = deed.tolist()
    acts = [game.action_names[action] if game.action_names else f"action {action}"] if action >= 0 else []
    words = " ".join(str(symbol) for symbol in message if symbol >= 0) or "nothing"
    return ", ".join(acts + [f"send {words}"] * speaks)


def fit_tree(
    clues: Int[np.ndarray, "turns clues"],
    deeds: Int[np.ndarray, " turns"],
    episodes: Int[np.ndarray, " turns"],
    names: dict[str, tuple[str, ...]],
    outcomes: list[str],
) -> dict[str, Any]:
    from sklearn.tree import DecisionTreeClassifier

    fitted: Bool[np.ndarray, " turns"] = episodes % 2 == 0
    trees = [
        DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(clues[fitted], deeds[fitted])
        for leaves in range(2, _MOST_LEAVES + 1)
    ]
    fits = np.array([tree.score(clues[fitted], deeds[fitted]) for tree in trees])
    best = trees[np.argmax(fits >= fits.max() - _SLACK)]
    nodes, right = best.tree_, best.predict(clues[~fitted]) == deeds[~fitted]

    def described(node: int) -> dict[str, Any]:
        share = nodes.n_node_samples[node] / nodes.n_node_samples[0]
        if nodes.children_left[node] >= 0:
            name, values = list(names.items())[nodes.feature[node]]
            cut = int(nodes.threshold[node])
            sides = [described(child) for child in (nodes.children_left[node], nodes.children_right[node])]
            if "deed" not in sides[0] or sides[0]["deed"] != sides[1].get("deed"):
                answers = "up to " * (cut > 0) + values[cut], values[cut + 1] + " or more" * (cut + 2 < len(values))
                return {"clue": name, "answers": answers, "branches": sides}
        chances = nodes.value[node, 0]
        return {"deed": outcomes[best.classes_[chances.argmax()]], "share": share, "agreement": chances.max()}

    tested = episodes[~fitted]
    return {
        "tree": described(0),
        "turns_explained": right.mean(),
        "commonest_explained": np.mean(deeds[~fitted] == np.bincount(deeds[fitted]).argmax()),
        "episodes_explained": 1 - len(np.unique(tested[~right])) / len(np.unique(tested)),
    }
