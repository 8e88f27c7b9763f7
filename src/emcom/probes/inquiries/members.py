"""How well the members of a population understand each other."""

from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float

from emcom.agents.one_shot.population import is_population
from emcom.probes.inquiries.inquiry import Finding, Inquiry, table
from emcom.probes.sample import episode_scores
from emcom.training.compiling import SAMPLING
from emcom.training.evaluator import BATCH
from emcom.training.experiment import Experiment

MOST_MEMBERS = 10
"""Of each kind, so that a large population's matrix does not cost its square."""


class Members(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        return is_population(experiment.settings.agent)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return ["acquainted_score", "unacquainted_score", "speaker_agreement"]

    @cached_property
    def _played(self) -> tuple[Float[np.ndarray, "speakers listeners"], Bool[np.ndarray, "speakers listeners"], list]:
        """Each pair's score in the same rounds, whether they meet in training, and what each speaker says."""
        sample, agent = self.sample, self.sample.experiment.settings.agent
        scores, said = np.zeros((min(agent.speakers, MOST_MEMBERS), min(agent.listeners, MOST_MEMBERS))), {}
        for pair in np.ndindex(scores.shape):
            episodes = sample.evaluator.play(sample.agents._replace(meeting=pair), SAMPLING).episode
            scores[pair], said[pair[0]] = np.nanmean(episode_scores(episodes)), episodes.messages
        met, pairs = np.zeros(scores.shape, bool), sample.evaluator.meetings
        met[tuple(pairs[(pairs < MOST_MEMBERS).all(1)].T)] = True
        return scores, met, list(said.values())

    def figures(self) -> dict[str, float]:
        scores, met, said = self._played
        alike = [(one == other).all(-1).mean() for at, one in enumerate(said) for other in said[:at]]
        means = (np.mean(values) if len(values) else np.nan for values in (scores[met], scores[~met], alike))
        return dict(zip(self.names(self.sample.experiment), map(float, means), strict=True))

    def findings(self) -> list[Finding]:
        scores, met, _ = self._played
        cells = [
            [f"{score:.2f}" if meets else f"({score:.2f})" for score, meets in zip(*row, strict=True)]
            for row in zip(scores, met, strict=True)
        ]
        agent = self.sample.experiment.settings.agent
        text = f"Each speaker's score with each listener, in the same {BATCH:,} rounds."
        text += " Those in brackets never met in training." * (not met.all())
        if scores.shape != (agent.speakers, agent.listeners):
            text += (
                f" Only the first {len(scores)} of {agent.speakers} speakers and {scores.shape[1]} of "
                f"{agent.listeners} listeners are measured, here and in the figures that come from this table."
            )
        header = ["speaker", *(f"listener {at}" for at in range(scores.shape[1]))]
        return [table("Who understands whom", text, header, [[str(at), *row] for at, row in enumerate(cells)])]
