"""How a speaker spends its symbols: a codebook's use, and shorter messages for commoner meanings."""

from functools import cached_property

import numpy as np
from jaxtyping import Int

from emcom.core.episode import NOTHING
from emcom.games.objects import Reconstruction
from emcom.metrics.counting import entropy, spearman
from emcom.probes.inquiries.inquiry import Finding, Inquiry, speaks_in_symbols
from emcom.probes.language.utterances import collect
from emcom.training.experiment import Experiment


class CodebookUse(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        return bool(experiment.arena.channel.code_size)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return ["codebook_use", "codebook_perplexity"]

    def figures(self) -> dict[str, float]:
        said = self.sample.trace.episode.messages.ravel()
        use = len(np.unique(said)) / self.sample.channel.signal.choices
        return {"codebook_use": use, "codebook_perplexity": 2 ** entropy(said)}

    def tracked(self) -> dict[str, float]:
        return self.figures()


class Abbreviation(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        game = experiment.game
        return isinstance(game, Reconstruction) and game.frequencies is not None and speaks_in_symbols(experiment)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return ["length_by_rank", "spoken_length"]

    @cached_property
    def _lengths(self) -> Int[np.ndarray, " meanings"]:
        """From the commonest meaning to the rarest."""
        rows = collect(self.sample)
        assert rows.items is not None
        drawable = np.isin(rows.items, self.game.pool.order[: self.game.pool.size])
        return (rows.messages[drawable] != NOTHING).sum(1)[np.argsort(rows.items[drawable])]

    def figures(self) -> dict[str, float]:
        lengths, said = self._lengths, self.sample.episodes.messages
        correlation = spearman(np.arange(len(lengths)), lengths, np.ones(len(lengths)))
        return {"length_by_rank": correlation or 0.0, "spoken_length": float((said != NOTHING).sum() / len(said))}

    def findings(self) -> list[Finding]:
        shown, total = len(self._lengths), int(self.game.pool.size)
        text = "The length of the message for each meaning of training, from the commonest meaning to the rarest."
        text += f" The ranks are within a random {shown:,} of the {total:,}." * (shown < total)
        return [
            {"section": "Length by frequency", "text": text, "lines": {"": self._lengths}, "axes": ["rank", "symbols"]}
        ]
