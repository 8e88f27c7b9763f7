"""What negotiators' words give away of their values."""

from typing import Any

import numpy as np
from jaxtyping import Float

from emcom.core.trees import joined
from emcom.games.dialogues.negotiation import DEAREST, Negotiation
from emcom.probes.inquiries.dialogue import SHOWN_EPISODES, transcripts
from emcom.probes.inquiries.inquiry import Finding, Inquiry, speaks_in_symbols
from emcom.training.experiment import Experiment

_NAMES = ["first_values_told", "second_values_told", "values_told"]


def fit_linear(inputs: Float[np.ndarray, "rows inputs"], outputs: Float[np.ndarray, "rows outputs"]) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge().fit(inputs.astype(float), outputs)


def explained(inputs: Float[np.ndarray, "rows inputs"], outputs: Float[np.ndarray, "rows outputs"]) -> float:
    """The share of the variance in half of the rows that a ridge regression fitted to the others accounts for."""
    return fit_linear(inputs[::2], outputs[::2]).score(inputs[1::2], outputs[1::2]) if len(inputs) > 20 else np.nan


class Bargaining(Inquiry):
    about = Negotiation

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

    def findings(self) -> list[Finding]:
        thoughts, readouts = self.sample.trace.thoughts, {}
        if thoughts is not None:
            rest = joined((trace.thoughts, trace.episode) for trace in self.sample.traces())
            for step in range(self.game.steps):
                rows = SHOWN_EPISODES + np.flatnonzero(rest[1].active[SHOWN_EPISODES:, step, 0])
                if len(rows) > 4 * thoughts.shape[-1]:
                    readouts[step] = fit_linear(rest[0][rows, step], rest[1].meanings[rows, step, 1 - step % 2])

        def belief(episode: int, step: int) -> str:
            if step not in readouts:
                return ""
            values = readouts[step].predict(thoughts[episode, step][None])[0].clip(0, DEAREST)
            return f"the other's values are {' '.join(f'{value:.0f}' for value in values)}"

        found = transcripts(self.sample, self._opening, belief)
        found[0]["text"] += " A belief is a linear reading of the agent's last hidden layer, fitted on other episodes."
        return found

    def _opening(self, state: Any) -> str:
        pool, first, second = (" ".join(map(str, counts)) for counts in (state.pool, *state.values))
        return f"The pool is {pool}. The first agent's values are {first}, and the second's {second}."
