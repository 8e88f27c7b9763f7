"""Builds the parts that settings name. Nothing is compiled or written here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import equinox as eqx
import jax
import numpy as np

from emcom.agents.kinds import AGENTS
from emcom.agents.one_shot.pair import Pair
from emcom.agents.one_shot.population import Population, is_population
from emcom.agents.stepped.agent import Agent, Separate, Shake, Sizes
from emcom.agents.vision import is_picture
from emcom.channels.build import build_channel
from emcom.channels.channel import Channel
from emcom.core.check import check_shapes, key_shape
from emcom.core.game import Game, OneShotGame, Round, SteppedGame
from emcom.core.rollout import measure_episode
from emcom.core.trees import stacked, take
from emcom.core.turns import Questioning
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.registry import build_game, describe_game
from emcom.learners.build import build_learner
from emcom.learners.learner import Learner
from emcom.metrics.captions import CaptionModel
from emcom.play.arena import Arena
from emcom.plugins.code import NO_CODE, Code
from emcom.plugins.faults import built
from emcom.plugins.names import is_plugin
from emcom.settings.relevance import in_use, is_on, unmet_need
from emcom.settings.resolve import flat_values, settings_from
from emcom.settings.sections import AgentSettings, Settings
from emcom.training.compatibility import check_compatible
from emcom.training.compiling import as_inputs, at_update
from emcom.training.exposure import Split
from emcom.training.subclasses import own_code


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    game: Game
    objects: Objects | None
    code: Code = NO_CODE
    has_data: bool = False
    """Whether the objects are the user's."""

    @classmethod
    def build(cls, settings: Settings, table: Objects | None = None, code: Code | None = None) -> "Experiment":
        """Without `code`, the user's parts are loaded as they are now."""
        if code is None:
            code = own_code(settings)
            settings = settings_from(flat_values(settings), code.parents) if code.parents else settings
        game, objects, values = build_game(settings, table, code)
        settings = settings.model_copy(update={"game": {"kind": settings.game["kind"], **values}})
        experiment = cls(settings, game, objects, code, table is not None)
        if is_plugin(settings.named("game.kind")):
            check_shapes(experiment.game)
        check_compatible(settings, experiment.game, experiment.needs)
        if is_on(settings, "learner.kl") and not experiment.caption_model:
            raise EmcomError("learner.kl needs captions or classes, and there are none. Give some, or set it to 0.")
        return experiment

    @property
    def table(self) -> Objects | None:
        return self.objects if self.has_data else None

    @cached_property
    def split(self) -> Split | None:
        settings = self.settings.game | {"kind": self.settings.named("game.kind")}
        return Split.of(self.game, settings, self.objects, self.has_data, self.code)

    @cached_property
    def channel(self) -> Channel:
        return build_channel(self.settings, self.code)

    @cached_property
    def learner(self) -> Learner:
        captions = self.caption_model if is_on(self.settings, "learner.kl") else None
        pattern = self.new_team(0) if is_on(self.settings, "learner.reset_every") else None
        pattern = pattern.pair(0, 0) if isinstance(pattern, Population) else pattern
        return build_learner(self.settings, self.game, self.channel, captions, pattern, self.code)

    @cached_property
    def caption_model(self) -> CaptionModel | None:
        """Fitted to the game's captions, or the training rows'. Their classes stand in for captions if need be."""
        if unmet_need(self.settings, "learner.kl") or not isinstance(self.game, OneShotGame):
            return None
        captions = self.game.captions()
        if self.objects and (texts := self.objects.captions or self.objects.labels):
            captions = [texts[row] for row in np.flatnonzero(~self.objects.held_out)]
        return CaptionModel.fit(captions, self.settings.channel.vocab)

    @cached_property
    def arena(self) -> Arena:
        agent: Any = self.settings.agent
        epsilon: Any = self.settings.learner.epsilon
        shake = Shake(agent.dropout or None, agent.memory_noise or None, epsilon if agent.kind == "hierarchy" else None)
        unroll = self.settings.train.unroll and jax.default_backend() != "cpu"
        explorer, advises = self.learner.explorer(self.game.actions), self.settings.learner.kind == "supervised"
        keeps_views = agent.kind == "actor" and agent.shared
        return Arena(self.game, self.channel, explorer, shake, unroll, advises, keeps_views)

    @cached_property
    def inputs(self) -> Arena:
        """The arena on the device. Training and evaluation share it, so that a large table is there once."""
        return as_inputs(self.arena)

    def new_team(self, seed: int) -> Any:
        # Through the settings in use, as a reopened run has them: an idle one must not shape a network.
        rng, agent, needs = np.random.default_rng(seed), AgentSettings(**in_use(self.settings)["agent"]), self.needs
        in_steps = isinstance(needs, Sizes)
        given = (rng, agent, needs) if in_steps else (rng, agent, self.channel, needs, self.game.actions)
        is_own = is_plugin(agent.kind)
        kind = self.code.load(agent.kind, "agent", Agent if in_steps else Pair) if is_own else AGENTS[agent.kind]

        def new() -> Any:
            return jax.tree.map(np.asarray, built(kind, agent.kind, "agent.options", *given, **agent.options))

        if isinstance(needs, Sizes) and not agent.shared:
            return Separate(stacked(new() for _ in range(needs.agents)))
        if not in_steps and is_population(agent):
            pairs = [new() for _ in range(max(agent.speakers, agent.listeners))]
            return Population.of(pairs, agent.speakers, agent.listeners)
        return new()

    @cached_property
    def measure_names(self) -> list[str]:
        """Of what the game measures, found by tracing its rules."""

        def measure(inputs: Any, update: Any, key: Any) -> dict[str, Any]:
            game = at_update(inputs, update)
            if isinstance(game, SteppedGame):
                no_returns: Any = np.zeros(game.agents, np.float32)
                return measure_episode(game, game.reset(key), no_returns)
            round = game.draw(key)
            return game.measure(round, round.target)

        return list(eqx.filter_eval_shape(measure, self.inputs.game, np.int32(0), key_shape()))

    @cached_property
    def own_metrics(self) -> dict[str, Callable[[Any], float]]:
        metrics: dict[str, Callable[[Any], float]] = {}
        for given in self.settings.train.metrics:
            if (name := given.rpartition(":")[2]) in (*metrics, *self.measure_names, "seed", "update", "episodes"):
                raise EmcomError(f"A metric goes by its function's name, and '{name}' is taken. Rename it.")
            metrics[name] = self.code.load(given, "metric")
        return metrics

    @property
    def is_built_in(self) -> bool:
        """Whether all the code that training traces is emcom's."""
        settings = self.settings
        parts = settings.game["kind"], settings.agent.kind, settings.learner.kind, settings.channel.estimator
        return not (
            settings.subclasses or any(map(is_plugin, (*parts, settings.channel.medium, *settings.learner.losses)))
        )

    @cached_property
    def needs(self) -> Round | Sizes:
        """The shapes that the agents must fit."""
        game = self.game
        if isinstance(game, OneShotGame):
            return eqx.filter_eval_shape(lambda game, key: game.draw(key), game, key_shape())
        assert isinstance(game, SteppedGame)

        def first_agent(game: Any, key: Any) -> Any:
            state = game.reset(key)
            each = game.observe(state), game.goals(state), game.unknowns(state)
            shown = [game.shown(state, seat) for seat in range(2)] if isinstance(game, Questioning) else None
            return *take(each, 0), shown

        view, goal, unknowns, shown = eqx.filter_eval_shape(first_agent, game, key_shape())
        signal = self.channel.signal
        message, goal_size = (signal.length, signal.choices), 0 if goal is None else goal.size
        guessed = unknowns.size if unknowns is not None and is_on(self.settings, "learner.prediction") else 0
        wire, q_values = signal.length * signal.width, self.settings.learner.kind == "td"
        sizes = Sizes(game.agents, game.steps, view, wire, game.actions.shape, message, goal_size, guessed, shown)
        return sizes._replace(yes_or_no=isinstance(game, Questioning) and game.vocabularies[1] == 2, q_values=q_values)

    @property
    def sees_pictures(self) -> bool:
        if not isinstance(round := self.needs, Round):
            return False
        return is_picture(round.speaker_view.shape) or (round.candidates is not None and round.candidates.ndim > 2)

    def idle_settings(self) -> dict[str, str]:
        """The settings that this game or its data leave without effect, and why."""
        idle = {}
        if not self.sees_pictures:
            idle["agent.filters"] = idle["agent.convolutions"] = "there are no pictures"
        needs, guesses = self.needs, is_on(self.settings, "learner.prediction")
        if guesses and self.settings.agent.kind == "recurrent" and isinstance(needs, Sizes) and not needs.unknowns:
            idle["learner.prediction"] = "the game names no unknowns for recurrent agents to guess"
        return idle

    def about(self) -> dict[str, Any]:
        """What a report needs to know of the game, so that it never has to import one."""
        channel = self.arena.channel
        notes = [*(self.objects.notes if self.objects else ()), *self.game.notes()]
        notes.append(channel.signal.describe() if channel.connected else "The agents have no channel.")
        if channel.connected and channel.hops > 1:
            notes.append(f"A step has {channel.hops} rounds of talk, whose messages are recorded as one.")
        if is_on(self.settings, "learner.kl") and self.objects and not self.objects.captions:
            notes.append("The data have no captions, so the language model is fitted to the names of the classes.")
        if not isinstance(self.game, SteppedGame) and is_population(self.settings.agent):
            notes.append(
                "Each batch of the score has another pair that meets. The curves and the language are the first pair's."
            )
        charted = dict(self.game.charted_measures) | {name: (name,) for name in self.own_metrics}
        charted |= {"Share of the codebook in use": ("codebook_use",)} if channel.code_size else {}
        charts = {"charts": charted} if charted else {}
        return {"game": describe_game(type(self.game)), "score": self.game.score_name, "notes": notes, **charts}
