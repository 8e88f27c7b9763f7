"""What is asked of one kind of game, beyond its scores and its language."""

from typing import Any, ClassVar

from emcom.core.game import Game
from emcom.metrics.evolution import EntropyEvolution
from emcom.probes.sample import Sample
from emcom.training.experiment import Experiment

Finding = dict[str, Any]
"""An entry of `findings.json`: a `tree`, a map's `cells`, or a `section` with a `text` and what it is about."""


class Inquiry:
    about: ClassVar[type[Game]]

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.game: Any = sample.game

    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        return isinstance(experiment.game, cls.about)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        """Of what `figures` gives, known before training."""
        return []

    def figures(self) -> dict[str, float]:
        """For the summary. NaN where there is nothing to measure."""
        return {}

    def tracked(self) -> dict[str, float]:
        """For a point on the curves."""
        return {}

    def findings(self) -> list[Finding]:
        return []

    def evolutions(self) -> list[EntropyEvolution]:
        return []


def speaks_in_symbols(experiment: Experiment) -> bool:
    return experiment.arena.channel.connected and experiment.arena.channel.signal.discrete


def table(section: str, text: str, header: list[str], rows: list[list[Any]]) -> Finding:
    return {"section": section, "text": text, "table": {"header": header, "rows": rows}}
