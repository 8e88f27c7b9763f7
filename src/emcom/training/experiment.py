"""Builds the parts that settings name. Nothing is compiled or written here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from emcom.agents.agent import Shake, Sizes
from emcom.agents.modular import Modular
from emcom.agents.pair import Pair
from emcom.agents.recurrent import Recurrent
from emcom.channels.build import build_channel
from emcom.core.check import check_shapes, key_shape
from emcom.core.game import Game, OneShotGame, Round, Scene, SteppedGame
from emcom.data.objects import Objects, generated_objects
from emcom.games.objects import ObjectGame
from emcom.games.registry import GAMES, game_class, game_settings
from emcom.learners.build import build_learner
from emcom.learners.learner import Learner
from emcom.play.arena import Arena
from emcom.play.batch import Team
from emcom.settings.sections import Settings
from emcom.training.compatibility import check_compatible


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    game: Game
    objects: Objects | None

    @classmethod
    def build(cls, settings: Settings, table: Objects | None = None) -> "Experiment":
        kind, values = settings.game["kind"], game_settings(settings.game)
        settings = settings.model_copy(update={"game": {"kind": kind, **values}})
        game_type: Any = game_class(kind)
        objects = table
        if issubclass(game_type, ObjectGame):
            objects = table or generated_objects(values["attributes"], values["values"], values["holdout"])
            values["objects"] = objects
        experiment = cls(settings, game_type(**values), objects)
        if kind not in GAMES:
            check_shapes(experiment.game)
        check_compatible(
            settings, experiment.game, has_scene=isinstance(getattr(experiment.needs, "view", None), Scene)
        )
        return experiment

    @cached_property
    def learner(self) -> Learner:
        return build_learner(self.settings)

    @cached_property
    def arena(self) -> Arena:
        agent: Any = self.settings.agent
        shake = Shake(agent.dropout or None, agent.memory_noise or None)
        unroll = self.settings.train.unroll and jax.default_backend() != "cpu"
        return Arena(self.game, build_channel(self.settings), self.learner.explorer(self.game.actions), shake, unroll)

    def new_team(self, seed: int) -> Team:
        rng, agent, needs = np.random.default_rng(seed), self.settings.agent, self.needs
        if isinstance(needs, Sizes):
            return (Modular if agent.kind == "modular" else Recurrent)(rng, agent, needs)
        assert isinstance(self.game, OneShotGame)
        return Pair(rng, agent, self.arena.channel.signal, needs, self.game.actions)

    @cached_property
    def needs(self) -> Round | Sizes:
        """The shapes that the agents must fit."""
        game = self.game
        if isinstance(game, OneShotGame):
            return jax.eval_shape(lambda key: game.draw(key), key_shape())
        assert isinstance(game, SteppedGame)

        def first_agent(key: Any) -> Any:
            state = game.reset(key)
            return jax.tree.map(lambda array: array[0], (game.observe(state), game.goals(state)))

        view, goal = jax.eval_shape(first_agent, key_shape())
        signal = build_channel(self.settings).signal
        message, goal_size = (signal.length, signal.choices), 0 if goal is None else goal.size
        return Sizes(
            game.agents, game.steps, view, signal.length * signal.width, game.actions.shape, message, goal_size
        )

    def about(self) -> dict[str, Any]:
        """What a report needs to know of the game, so that it never has to import one."""
        channel = self.arena.channel
        notes = [*(self.objects.notes if self.objects else ()), *self.game.notes()]
        notes.append(channel.signal.describe() if channel.connected else "The agents have no channel.")
        description = (type(self.game).__doc__ or type(self.game).__name__).strip().splitlines()[0]
        return {"game": description, "score": self.game.score_name, "notes": notes}
