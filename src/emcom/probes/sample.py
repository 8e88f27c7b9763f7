"""A seed's sample of episodes, and the same episodes again with other messages."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from emcom.channels import controls
from emcom.channels.channel import Tampering
from emcom.core.episode import Episode
from emcom.core.game import Discrete, OneShotGame, SteppedGame
from emcom.core.samplers import ILLEGAL, Softmax
from emcom.core.trees import joined, take
from emcom.training.compiling import SAMPLING
from emcom.training.evaluator import BATCH, Agents, Evaluator
from emcom.training.programs import Picks

_MOST_BATCHES, _TURNS_A_SAMPLE = 4, 72


class Sample:
    """Everything here runs through the evaluator's one compiled program."""

    def __init__(self, evaluator: Evaluator, agents: Agents, trace: Any = None) -> None:
        """With a `trace` from another stream, it serves only for what needs no replay."""
        self.evaluator, self.agents = evaluator, agents
        if trace is not None:
            self.trace = trace
        self.experiment = evaluator.experiment
        self.game, self.channel = self.experiment.game, evaluator.channel

    @property
    def team(self) -> Any:
        """Of a population, the pair that plays these episodes."""
        return self.evaluator.playing(self.agents, SAMPLING, 0)

    @cached_property
    def trace(self) -> Any:
        """The first batch, untouched: a `Trace` of NumPy arrays."""
        return self.evaluator.play(self.agents, SAMPLING)

    @property
    def batches(self) -> int:
        """How many batches a probe may play. Long episodes get fewer."""
        turns = self.game.steps * self.game.agents if isinstance(self.game, SteppedGame) else 1
        return int(np.clip(_TURNS_A_SAMPLE // turns, 1, _MOST_BATCHES))

    def traces(self) -> Iterator[Any]:
        """The first batch and those after it."""
        yield self.trace
        for number in range(1, self.batches):
            yield self.evaluator.play(self.agents, SAMPLING, number)

    @cached_property
    def episodes(self) -> Episode:
        return joined(trace.episode for trace in self.traces())

    @property
    def has_policy(self) -> bool:
        """Whether the outputs for actions are logits, rather than Q-values or the actions themselves."""
        kind = self.experiment.settings.learner.kind
        trains_logits = (
            isinstance(self.experiment.arena.explorer, Softmax)
            or kind in ("supervised", "obverter")
            or (kind == "backprop" and isinstance(self.game, OneShotGame))
        )
        return trains_logits and isinstance(self.game.actions, Discrete)

    def forcing(self, episodes: Int[np.ndarray, " rows"], steps: Any, speakers: Any, messages: np.ndarray) -> Any:
        """Those episodes again, each with one turn's message replaced."""
        forced = controls.silence(self.trace.episode.messages[episodes])
        replaces, turns = np.zeros(forced.shape[:-1], bool), (np.arange(len(episodes)), steps, speakers)
        forced[turns], replaces[turns] = messages, True
        return self.replay(episodes, controls.instead(forced, replaces))

    def replay(self, episodes: Int[np.ndarray, " rows"], tampering: Tampering) -> Any:
        """The trace, less its states, of the first batch's `episodes`, each under its row of `tampering`."""
        traces = []
        for start in range(0, len(episodes), BATCH):
            count = min(BATCH, len(episodes) - start)
            batch = start + np.arange(BATCH) % count
            picks = Picks(episodes[batch].astype(np.int32), np.full(BATCH, -1, np.int32))
            trace = self.evaluator.play(self.agents, SAMPLING, 0, take(tampering, batch), picks=picks)
            traces.append(take(trace._replace(states=None), slice(count)))
        return joined(traces)


def in_chunks(program: Callable[[Any], Array], inputs: Any, size: int) -> np.ndarray:
    """Runs in chunks of one size, so that a new number of rows compiles nothing."""
    count = len(jax.tree.leaves(inputs)[0])
    chunks = (take(inputs, np.arange(start, start + size) % count) for start in range(0, count, size))
    return np.concatenate([np.asarray(program(chunk)) for chunk in chunks])[:count]


def softmax(logits: Float[np.ndarray, "*batch choices"]) -> Float[np.ndarray, "*batch choices"]:
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=float)
    return weights / weights.sum(-1, keepdims=True)


def has_choice(trace: Any, at: Any = ...) -> Bool[np.ndarray, "*turns agents"]:
    """Who may take more than one discrete action, in all of the trace or `at` an index."""
    active = trace.episode.active[at]
    return active & ((trace.outputs[at] > ILLEGAL).sum(-1) > 1).reshape(*active.shape, -1).any(-1)


def episode_scores(episodes: Episode) -> Float[np.ndarray, " episodes"]:
    """Each episode's score: the mean of the entries that count, or NaN if none does."""
    scores = np.asarray(episodes.measures["score"], float).reshape(len(episodes.spoke), -1)
    return np.ma.masked_invalid(scores).mean(1).filled(np.nan)
