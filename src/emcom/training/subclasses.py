"""Tells which built-in kind each of the user's parts subclasses, so that the rules for that kind apply to it too."""

from dataclasses import replace
from typing import Any

from emcom.agents.kinds import AGENTS
from emcom.channels.build import SAMPLERS
from emcom.games.registry import built_in_games
from emcom.learners.build import LEARNERS
from emcom.plugins.code import Code
from emcom.plugins.gathering import current_code
from emcom.plugins.names import is_plugin, plugin_names
from emcom.settings.resolve import flat_values
from emcom.settings.sections import Settings


def own_code(settings: Settings) -> Code:
    """The parts that these settings name, as they are now."""
    names = plugin_names(values := flat_values(settings))
    code, parents = current_code(names), {}
    for key in ("game.kind", "agent.kind", "learner.kind", "channel.estimator"):
        if is_plugin(name := values[key]) and (parent := _parent(key, code.find(name, names[name]))):
            parents[key] = parent
    return replace(code, parents=parents)


def _parent(key: str, part: Any) -> str | None:
    tables: dict[str, Any] = {"agent.kind": AGENTS, "learner.kind": LEARNERS, "channel.estimator": SAMPLERS}
    kinds = {built_in: kind for kind, built_in in (tables.get(key) or built_in_games()).items()}
    parent = next((base for base in getattr(part, "__mro__", ()) if base in kinds), None)
    # A sampler that says for itself how its choices are credited or relaxed is an estimator of a new kind.
    if parent and key == "channel.estimator" and (hasattr(part, "credit") or part.relax is not parent.relax):
        return None
    return kinds.get(parent)
