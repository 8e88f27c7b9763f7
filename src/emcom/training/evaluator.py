"""Plays a seed's agents with hard messages and no exploration, untouched or under a control."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, Int

from emcom.agents.one_shot.population import Population, meetings
from emcom.channels import controls
from emcom.channels.channel import Tampering
from emcom.core.game import Game, SteppedGame
from emcom.play.arena import Arena, Trace
from emcom.play.batch import Team
from emcom.training.compiling import SCORING, as_inputs, seed_key
from emcom.training.experiment import Experiment
from emcom.training.programs import Picks, play_strictly

BATCH = 1024
AS_DRAWN = Picks(np.arange(BATCH, dtype=np.int32), np.full(BATCH, -1, np.int32))


class Agents(NamedTuple):
    """One seed's weights at some point of training."""

    team: Any
    seed: int
    update: int
    meeting: tuple[int, int] | None = None
    """The speaker and the listener of a population that are to play."""

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in jax.tree.leaves(self.team))


class Estimate(NamedTuple):
    mean: float
    error: float
    """The standard error over episodes."""
    least: float = -math.inf
    most: float = math.inf
    """The extremes of single episodes."""


class Totals:
    """Each measure's mean over batches, leaving out NaNs, in constant memory."""

    def __init__(self) -> None:
        self.sums: dict[str, Float[np.ndarray, " 3"]] = defaultdict(lambda: np.zeros(3))
        self.extremes: dict[str, tuple[float, float]] = defaultdict(lambda: (math.inf, -math.inf))

    def add(self, measures: Mapping[str, Any]) -> None:
        for name, values in measures.items():
            values, (least, most) = np.asarray(values, float), self.extremes[name]
            values = values[~np.isnan(values)]
            self.sums[name] += values.size, values.sum(), np.square(values).sum()
            self.extremes[name] = float(values.min(initial=least)), float(values.max(initial=most))

    def estimates(self, game: Game | None = None) -> dict[str, Estimate]:
        """With the game's spreads and ratios."""
        found, sums = {}, self.sums
        with np.errstate(all="ignore"):
            for name, (count, total, squares) in sorted(sums.items(), key=lambda item: item[0] != "score"):
                error = np.sqrt(max(squares - total**2 / count, 0)) / count
                found[name] = Estimate(float(total / count), float(error), *self.extremes[name])
            for name in game.measure_spreads if game else ():
                found[f"{name}_spread"] = Estimate(float(found[name].error * np.sqrt(sums[name][0])), np.nan, 0.0)
            for name, (top, bottom) in game.measure_ratios.items() if game else ():
                least = 0.0 if min(found[top].least, found[bottom].least) >= 0 else -math.inf
                found[name] = Estimate(float(sums[top][1] / sums[bottom][1]), np.nan, least)
        return found


def estimates(batches: Iterable[Mapping[str, Any]], game: Game | None = None) -> dict[str, Estimate]:
    totals = Totals()
    for measures in batches:
        totals.add(measures)
    return totals.estimates(game)


class Evaluator:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.channel, game = experiment.arena.channel, experiment.game
        self.usual = experiment.inputs.strict()
        self.held_out = self._variant(game.held_out())
        self.muted = self._variant(game.muted() if isinstance(game, SteppedGame) else None)

    def _variant(self, game: Game | None) -> Arena | None:
        if game is None:
            return None
        # Arrays that the variant shares, such as a large table, stay on the device once.
        variant = jax.tree.map(
            lambda old, new, ready: ready if old is new else as_inputs(new), self.experiment.game, game, self.usual.game
        )
        return eqx.tree_at(lambda arena: arena.game, self.usual, variant)

    @cached_property
    def untouched(self) -> Tampering:
        game, signal = self.experiment.game, self.channel.signal
        turns = (game.steps, game.agents) if isinstance(game, SteppedGame) else (1, 1)
        messages = np.zeros(
            (BATCH, *turns, self.channel.rounds * signal.length), np.int32 if signal.discrete else np.float32
        )
        return controls.instead(messages, False)

    @cached_property
    def meetings(self) -> Int[np.ndarray, "pairs 2"]:
        return meetings(self.experiment.settings.agent)

    def playing(self, agents: Agents, stream: int, number: int) -> Team:
        """Of a population, each batch that is scored has another pair that meets. All else gets the first."""
        if not isinstance(agents.team, Population):
            return agents.team
        order = np.random.default_rng([agents.seed, agents.update]).permutation(self.meetings)
        usual = order[number % len(order)] if stream == SCORING else self.meetings[0]
        return agents.team.pair(*agents.meeting or usual)

    def play(
        self,
        agents: Agents,
        stream: int,
        number: int = 0,
        tampering: Tampering | None = None,
        arena: Arena | None = None,
        picks: Picks = AS_DRAWN,
    ) -> Trace:
        """One batch, as NumPy arrays. The same stream and number give the same episodes under any tampering."""
        given = self._given(agents, stream, number)
        return jax.tree.map(np.asarray, play_strictly(arena or self.usual, *given, tampering or self.untouched, picks))

    def program(self, agents: Agents) -> jax.stages.Compiled:
        jitted: Any = play_strictly
        return jitted.lower(self.usual, *self._given(agents, SCORING, 0), self.untouched, AS_DRAWN).compile().compiled

    def _given(self, agents: Agents, stream: int, number: int) -> tuple[Any, Any, Any]:
        when = np.array([agents.update, stream, number], np.int32)
        return self.playing(agents, stream, number), seed_key(agents.seed), when

    def controlled(self, agents: Agents, trace: Trace, number: int) -> dict[str, Trace]:
        """That batch of scoring again, under each control that has something to act on."""
        messages, spoke = np.asarray(trace.episode.messages), np.asarray(trace.episode.spoke)
        traces = {}
        if self.channel.connected or self.muted:
            traces["mute"] = self.play(agents, SCORING, number, controls.mute(messages), self.muted)
        if self.channel.connected:
            shuffled = controls.shuffle(messages, spoke, np.random.default_rng([agents.seed, number]))
            traces["shuffle"] = self.play(agents, SCORING, number, shuffled)
        return traces
