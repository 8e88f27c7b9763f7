"""Train agents until they invent a language, prove that they use it, and see what it means."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emcom.agents.layers import Linear as Linear
    from emcom.agents.one_shot.pair import Pair as Pair
    from emcom.agents.stepped.agent import Agent as Agent
    from emcom.agents.stepped.agent import Decision as Decision
    from emcom.agents.stepped.agent import Percept as Percept
    from emcom.agents.stepped.agent import decide as decide
    from emcom.agents.stepped.agent import flat_view as flat_view
    from emcom.analysis import analyze as analyze
    from emcom.analysis import analyze_file as analyze_file
    from emcom.api.libraries.pettingzoo import pettingzoo_env as pettingzoo_env
    from emcom.api.pretrained.embedding import embed as embed
    from emcom.api.run import Run as Run
    from emcom.api.run import evaluate as evaluate
    from emcom.api.run import load as load
    from emcom.api.run import resume as resume
    from emcom.api.run import write_report as write_report
    from emcom.api.start import train as train
    from emcom.core.check import check_game as check_game
    from emcom.core.game import Continuous as Continuous
    from emcom.core.game import Discrete as Discrete
    from emcom.core.game import OneShotGame as OneShotGame
    from emcom.core.game import Reference as Reference
    from emcom.core.game import Round as Round
    from emcom.core.game import Scene as Scene
    from emcom.core.game import SteppedGame as SteppedGame
    from emcom.core.samplers import Sampler as Sampler
    from emcom.core.samplers import Softmax as Softmax
    from emcom.core.turns import Dialogue as Dialogue
    from emcom.errors import EmcomError as EmcomError
    from emcom.games.hanabi.records import replay_hanabi as replay_hanabi
    from emcom.learners.learner import Descending as Descending
    from emcom.learners.learner import Learner as Learner
    from emcom.learners.policy_gradient import PolicyGradient as PolicyGradient
    from emcom.play.arena import Script as Script
    from emcom.settings.recipes import list_recipes as list_recipes
    from emcom.settings.show import show as show
    from emcom.studies.catalogue import list_studies as list_studies
    from emcom.studies.publishing import publish as publish
    from emcom.studies.reproduction import reproduce as reproduce
    from emcom.studies.sweeps import Sweep as Sweep
    from emcom.studies.sweeps import load_sweep as load_sweep
    from emcom.studies.sweeps import sweep as sweep

# Names load on first use, so that importing emcom costs nothing.
_NAMES = {
    "emcom.agents.stepped.agent": ("Agent", "Decision", "Percept", "decide", "flat_view"),
    "emcom.agents.layers": ("Linear",),
    "emcom.agents.one_shot.pair": ("Pair",),
    "emcom.core.samplers": ("Sampler", "Softmax"),
    "emcom.core.turns": ("Dialogue",),
    "emcom.learners.learner": ("Descending", "Learner"),
    "emcom.learners.policy_gradient": ("PolicyGradient",),
    "emcom.play.arena": ("Script",),
    "emcom.analysis": ("analyze", "analyze_file"),
    "emcom.api.pretrained.embedding": ("embed",),
    "emcom.api.libraries.pettingzoo": ("pettingzoo_env",),
    "emcom.api.run": ("Run", "evaluate", "load", "resume", "write_report"),
    "emcom.api.start": ("train",),
    "emcom.core.check": ("check_game",),
    "emcom.core.game": (
        "Continuous",
        "Discrete",
        "OneShotGame",
        "Reference",
        "Round",
        "Scene",
        "SteppedGame",
    ),
    "emcom.errors": ("EmcomError",),
    "emcom.games.hanabi.records": ("replay_hanabi",),
    "emcom.settings.recipes": ("list_recipes",),
    "emcom.settings.show": ("show",),
    "emcom.studies.catalogue": ("list_studies",),
    "emcom.studies.publishing": ("publish",),
    "emcom.studies.reproduction": ("reproduce",),
    "emcom.studies.sweeps": ("Sweep", "load_sweep", "sweep"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("emcom")
    if name not in _HOMES:
        raise AttributeError(f"module 'emcom' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
