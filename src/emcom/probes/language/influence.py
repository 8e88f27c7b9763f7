"""Whether messages go with actions, and whether they cause them (Lowe et al. 2019)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree, Shaped

from emcom.channels.hearing import audience
from emcom.core.game import Discrete, SteppedGame
from emcom.core.trees import take
from emcom.metrics import signalling
from emcom.metrics.counting import UndefinedMetric, representatives, row_ids, sample_rows
from emcom.probes.sample import Sample, softmax
from emcom.training.evaluator import BATCH

_TURNS = 8192
_MOST_FORCED = 16
_NOISE_BITS = 0.05


class Hearings(NamedTuple):
    """Turns to speak, each with an agent that hears it and the step on which that agent acts."""

    episodes: Int[np.ndarray, " rows"]
    steps: Int[np.ndarray, " rows"]
    speakers: Int[np.ndarray, " rows"]
    acting_steps: Int[np.ndarray, " rows"]
    listeners: Int[np.ndarray, " rows"]


class Influence:
    def __init__(self, sample: Sample, only: tuple[np.ndarray, int, np.ndarray] | None = None) -> None:
        """`only` picks out some episodes, one speaker and some listeners. It is then the last turn that counts."""
        self.sample, self.record, self.only = sample, sample.trace.episode, only
        self.spoke = self.record.spoke
        if only:
            turns = self.spoke & only[0][:, None, None] & (np.arange(self.spoke.shape[2]) == only[1])[None, None]
            self.spoke = turns & (turns.cumsum(1) == turns.sum(1, keepdims=True))
        self.stepped = isinstance(sample.game, SteppedGame)
        self.notes: list[str] = []
        if not isinstance(sample.game.actions, Discrete):
            self.notes.append(
                "For the measures of signalling, each number of an action counts as low, middling or high: "
                "the middle is within half a standard deviation of that number's mean."
            )

    def speaker_consistency(self) -> tuple[float, float]:
        """In bits, and the same with the messages shuffled."""
        if not self.stepped:
            raise UndefinedMetric("The speaker only speaks, and takes no action.")
        spoke = self.record.spoke
        actions = self._classes(self.record.actions[spoke])
        return _with_baseline(signalling.speaker_consistency, self.record.messages[spoke], actions)

    def instantaneous_coordination(self) -> tuple[float, float]:
        """In bits, and the same with the messages shuffled."""
        heard = self._hearings
        actions = self._classes(self.record.actions[heard.episodes, heard.acting_steps, heard.listeners])
        if not self.stepped and (shown := self.sample.trace.states.candidate_items) is not None:
            # A candidate's position means nothing. What was picked does.
            actions = shown[heard.episodes, actions]
        messages = self.record.messages[heard.episodes, heard.steps, heard.speakers]
        return _with_baseline(signalling.instantaneous_coordination, messages, actions)

    def causal_influence(self) -> float:
        """Forces one turn's message and leaves the past alone, so the listener's state and memory stand."""
        sample, rng = self.sample, np.random.default_rng(0)
        total, spoken = len(self._hearings.episodes), self.record.messages[self.spoke]
        ids = row_ids(spoken)
        exact, count = ids.max() < _MOST_FORCED, min(ids.max() + 1, _MOST_FORCED)
        heard = take(self._hearings, sample_rows(total, sample.batches * BATCH // count, rng))
        states = len(heard.episodes)
        if exact:
            forced, weights = np.tile(representatives(ids), states), np.bincount(ids) / len(ids)
        else:
            forced, weights = rng.integers(len(spoken), size=states * count), np.full(count, 1 / count)
        heard = take(heard, np.arange(states).repeat(count))
        rows = np.arange(states * count)
        trace = sample.forcing(heard.episodes, heard.steps, heard.speakers, spoken[forced])
        self._describe(exact)
        return signalling.causal_influence(
            weights, self._policies(trace, (rows, heard.acting_steps, heard.listeners), count)
        )

    def _describe(self, exact: bool) -> None:
        forced = "each message, weighted by its overall use,"
        bound = ""
        if not exact:
            forced = f"{_MOST_FORCED} messages drawn from those in use"
            bound = f" So few tend to understate it, and can give at most {np.log2(_MOST_FORCED):.0f} bits."
        read = "the listener's next action"
        if self.sample.has_policy:
            by_part = len(self.sample.game.actions.shape) > 1
            read = "the listener's policy" + (", as a mean over the parts of its answer" if by_part else "")
        self.notes.append(f"Causal influence forces {forced} on sampled turns, and reads {read}.{bound}")

    def _policies(self, trace: Any, where: Any, count: int) -> Float[np.ndarray, "states messages actions"]:
        if self.sample.has_policy:
            policies = softmax(trace.outputs[where])
            by_part = policies.reshape(len(policies) // count, count, -1, policies.shape[-1])
            return by_part.swapaxes(1, 2).reshape(-1, count, policies.shape[-1])
        actions = row_ids(self._classes(trace.episode.actions[where])).reshape(-1, count)
        # Within a state, an action is known by the first message that brings it about.
        return np.eye(count)[(actions[:, :, None] == actions[:, None, :]).argmax(-1)]

    def _classes(self, actions: Shaped[np.ndarray, "rows ..."]) -> Int[np.ndarray, "rows ..."]:
        if actions.dtype.kind != "f":
            return actions
        usual = self.record.actions[self.record.active]
        offsets, margin = actions - usual.mean(0), usual.std(0) / 2
        return (offsets > margin).astype(int) - (offsets < -margin)

    @cached_property
    def _hearings(self) -> Hearings:
        if not self.stepped:
            first = np.zeros(len(self.record.spoke), int)
            return Hearings(np.arange(len(first)), first, first, first, first)
        delay = 0 if self.sample.channel.hops else 1
        turns = np.argwhere(self.spoke[:, : self.spoke.shape[1] - delay])
        if len(turns):
            turns = turns[sample_rows(len(turns), _TURNS, np.random.default_rng(0))]
            # Padded, so that every seed shares one compiled program.
            episodes, steps, speakers = np.resize(turns, (_TURNS, 3)).T
            states = take(self.sample.trace.states, (episodes, steps + delay))
            hears = np.asarray(_audience(self.sample.game, self.sample.channel.hard(), states, speakers))
            hears = hears & self.only[2][None] if self.only else hears
            rows, listeners = np.nonzero((hears & self.record.active[episodes, steps + delay])[: len(turns)])
            if len(rows):
                return Hearings(episodes[rows], steps[rows], speakers[rows], steps[rows] + delay, listeners)
        raise UndefinedMetric("No message is ever heard.")


@eqx.filter_jit
def _audience(game: Any, channel: Any, states: PyTree, speakers: Any) -> Bool[Array, "turns listeners"]:
    return jax.vmap(lambda state, speaker: audience(game, channel, state)[:, speaker])(states, speakers)


def _with_baseline(
    measure: Callable[[np.ndarray, np.ndarray], float],
    messages: Int[np.ndarray, "rows length"],
    actions: Int[np.ndarray, "rows ..."],
) -> tuple[float, float]:
    value = measure(messages, actions)
    shuffled = measure(np.random.default_rng(0).permutation(messages), actions)
    if shuffled > max(value / 2, _NOISE_BITS):
        raise UndefinedMetric("Too few turns share a message and an action for counting to be trusted.")
    return value, shuffled
