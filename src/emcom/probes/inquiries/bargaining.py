"""What negotiators' words give away of their values, and how their talks go."""

from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from emcom.core.trees import joined, take
from emcom.games.dialogues.negotiation import ACCEPT, DEAREST, ITEMS, Negotiation
from emcom.probes.inquiries.dialogue import SHOWN_EPISODES, Transcripts
from emcom.probes.inquiries.inquiry import speaks_in_symbols
from emcom.training.experiment import Experiment

_NAMES = ["first_values_told", "second_values_told", "values_told"]


def fit_linear(inputs: Float[np.ndarray, "rows inputs"], outputs: Float[np.ndarray, "rows outputs"]) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge().fit(inputs.astype(float), outputs)


def explained(inputs: Float[np.ndarray, "rows inputs"], outputs: Float[np.ndarray, "rows outputs"]) -> float:
    """The share of the variance in half of the rows that a ridge regression fitted to the others accounts for."""
    return fit_linear(inputs[::2], outputs[::2]).score(inputs[1::2], outputs[1::2]) if len(inputs) > 20 else np.nan


def _items(counts: Int[np.ndarray, " items"], joint: str = " ") -> str:
    return ", ".join(f"{count}{joint}{item}" for item, count in zip(ITEMS, counts, strict=True))


class Bargaining(Transcripts):
    about = Negotiation
    belief_heading = "probe for the other's values"

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return _NAMES if speaks_in_symbols(experiment) else []

    def figures(self) -> dict[str, float]:
        """From each agent's first utterance alone, so that the length of the talk gives nothing away."""
        if not self.names(self.sample.experiment):
            return {}
        played: Any = self.sample.episodes
        told = []
        for seat in range(2):
            spoke = played.spoke[:, seat, seat]
            words = played.messages[spoke, seat, seat]
            present = words[..., None] == np.unique(words)[None, None]
            told.append(
                explained(present.reshape(len(words), -1), played.meanings[spoke, seat, seat])
                if spoke.any()
                else np.nan
            )
        return dict(zip(_NAMES, [*told, np.fmax(told[0], told[1])], strict=True))

    @cached_property
    def _probes(self) -> dict[int, tuple[Any, float]]:
        """For each step, a regression from the mover's hidden layer to the other's values, and its test score."""
        if self.sample.trace.thoughts is None:
            return {}
        thoughts, played = joined((trace.thoughts, trace.episode) for trace in self.sample.traces())
        probes = {}
        for step in range(self.game.steps):
            rows = SHOWN_EPISODES + np.flatnonzero(played.active[SHOWN_EPISODES:, step, 0])
            if len(rows) > max(4 * thoughts.shape[-1], 20):
                inputs, values = thoughts[rows, step], played.meanings[rows, step, 1 - step % 2]
                probes[step] = fit_linear(inputs[::2], values[::2]), explained(inputs, values)
        return probes

    def belief(self, episode: int, step: int) -> str:
        if step not in self._probes:
            return ""
        probe, share = self._probes[step]
        values = probe.predict(self.sample.trace.thoughts[episode, step][None])[0].clip(0, DEAREST)
        return f"{', '.join(f'{value:.0f}' for value in values)} (explains {max(share, 0):.0%})"

    def describe_beliefs(self) -> str:
        return (
            "The probe is a linear reading of the mover's last hidden layer, with the items in the order of the pool. "
            "It is fitted on other episodes, and the share is of the variance that it explains in yet others. It does "
            "not show that the agent uses what is read, and is blank on turns that few episodes reach."
        )

    def opening(self, state: Any) -> str:
        first, second = (_items(values, " for ") for values in state.values)
        proposals = "Each sees the other's proposals."
        if not self.game.proposals:
            proposals = "Proposals are hidden: to accept is to agree to the other's latest without seeing it."
        return (
            f"The pool: {_items(state.pool)}. What one of each is worth to the first agent: {first}. To the second: "
            f"{second}. Neither knows the other's values, nor that the limit is {state.limit} turns. {proposals}"
        )

    def ending(self, trace: Any) -> str:
        state, step = take(trace.states, -1), trace.episode.steps_played - 1
        if not state.pool.any():
            return "The pool is empty, so there is nothing to split and no score."
        if state.takings.any():
            takings = zip(self.game.seat_names, state.takings, state.values, strict=True)
            deal = "The final split: " + "; ".join(
                f"the {name} agent takes {_items(taken)}, worth {taken @ values} to it"
                for name, taken, values in takings
            )
        elif trace.episode.actions[step, step % 2, 0] != ACCEPT:
            deal = "The turns run out with no deal, so nobody takes anything"
        else:
            fault = "The accepted proposal keeps more than the pool holds" if step else "There is no proposal to accept"
            deal = f"{fault}, so nobody takes anything"
        if not (best := state.pool @ state.values.max(0)):
            return f"{deal}. The pool is worth nothing to either, so there is no score."
        return f"{deal}. The best split is worth {best} in all, so the score is {trace.episode.measures['score']:.3g}."
