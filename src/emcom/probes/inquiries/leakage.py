"""Who learns a team's secret from its talk, and whom that talk moves: a partner, or a rival."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from string import ascii_lowercase
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool

from emcom.channels.hearing import audience, teammates
from emcom.core.episode import NOTHING
from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.metrics.analysis import CHEAP_EFFORT
from emcom.metrics.counting import UndefinedMetric, row_ids
from emcom.metrics.evolution import EntropyEvolution, evolution_from_steps
from emcom.probes.inquiries.inquiry import Inquiry, speaks_in_symbols
from emcom.probes.language.influence import Influence
from emcom.training.experiment import Experiment

_LISTENERS = ("partner", "rival")


class Hearing(NamedTuple):
    """The episodes in which one seat holds the secret, and one of its partners or rivals."""

    team: str
    who: str
    episodes: Bool[np.ndarray, " episodes"]
    holder: int
    listener: int


class Leakage(Inquiry):
    about = SteppedGame

    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        game: Any = experiment.game
        has_holder = super().applies(experiment) and type(game).secret_holder is not SteppedGame.secret_holder
        return has_holder and bool(game.team_of_seat) and speaks_in_symbols(experiment)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        game: Any = experiment.game
        teams = ascii_lowercase[: max(game.team_of_seat) + 1]
        kinds = [*(f"{who}_{what}" for who in _LISTENERS for what in ("bits", "influence")), "symbols"]
        return [f"{team}_{kind}" for team in teams for kind in kinds]

    def _hearings(self) -> Iterator[Hearing]:
        holders = np.asarray(jax.vmap(self.game.secret_holder)(take(self.sample.trace.states, np.s_[:, 0])))
        teams, mates = np.array(self.game.team_of_seat), teammates(self.game)
        for team in np.unique(teams[holders]):
            holder = np.bincount(holders[teams[holders] == team]).argmax()
            for who, among in zip(_LISTENERS, (mates[holder], ~mates[holder]), strict=True):
                for listener in np.flatnonzero(among & (np.arange(len(teams)) != holder))[:1]:
                    yield Hearing(ascii_lowercase[team], who, holders == holder, int(holder), int(listener))

    def _evolution(self, hearing: Hearing) -> EntropyEvolution:
        """Given all that the listener hears from the holder's team. The next one to speak may be repeating it."""
        _, _, episodes, holder, listener = hearing
        played, channel = take(self.sample.trace.episode, episodes), self.sample.channel
        hears = np.asarray(audience(self.game, channel, take(self.sample.trace.states, (0, 0))))[listener]
        steps = np.flatnonzero(self.sample.trace.episode.spoke.any((0, 2)))
        heard = np.where(
            (hears & teammates(self.game)[holder])[None, None, :, None], played.messages[:, steps], NOTHING
        )
        if not (heard != NOTHING).any():
            heard = np.zeros((len(heard), max(len(steps), 1), 1), int)
        words = row_ids(heard.reshape(len(heard) * heard.shape[1], -1)).reshape(len(heard), -1, 1)
        return evolution_from_steps(words, played.topic, effort=CHEAP_EFFORT)

    def tracked(self) -> dict[str, float]:
        return {f"{each.team}_{each.who}_bits": sum(self._evolution(each).drops) for each in self._hearings()}

    def figures(self) -> dict[str, float]:
        found, messages = self.tracked(), self.sample.trace.episode.messages
        for team, who, episodes, holder, _ in self._hearings():
            listeners = teammates(self.game)[holder] == (who == "partner")
            influence = Influence(self.sample, (episodes, holder, listeners))
            found[f"{team}_{who}_influence"] = 0.0
            with suppress(UndefinedMetric):
                found[f"{team}_{who}_influence"] = influence.causal_influence()
            found[f"{team}_symbols"] = (messages[episodes, :, holder] > 0).sum() / episodes.sum()
        return found

    def evolutions(self) -> list[EntropyEvolution]:
        return [
            replace(self._evolution(each), label=f"Team {each.team.upper()}'s secret, to a {each.who}")
            for each in self._hearings()
        ]
