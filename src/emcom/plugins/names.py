"""Which settings can name a part of the user's own."""

from collections.abc import Mapping
from typing import Any

_NOUNS = {
    "game.kind": "game",
    "agent.kind": "agent",
    "learner.kind": "learner",
    "learner.losses": "loss",
    "channel.estimator": "estimator",
    "channel.medium": "medium",
    "train.metrics": "metric",
}


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def plugin_names(values: Mapping[str, Any]) -> dict[str, str]:
    """The parts that settings of the form `section.name` name, each with what it is."""
    names: dict[str, str] = {}
    for key, noun in _NOUNS.items():
        given = values[key] if isinstance(values.get(key), list | tuple | dict) else [values.get(key)]
        names |= {str(name): noun for name in given if is_plugin(name)}
    return names


def place_of(name: str) -> str:
    """The file or the module."""
    return name.rpartition(":")[0]


def is_file(place: str) -> bool:
    return place.endswith(".py")
