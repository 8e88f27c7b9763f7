"""Finds a game by its kind, and checks settings against its fields."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from emcom import games
from emcom.core.game import Game, OneShotGame, SteppedGame
from emcom.errors import EmcomError, suggest
from emcom.plugins import is_plugin, load_plugin
from emcom.settings.validation import validate_section


@cache
def built_in_games() -> dict[str, type[Game]]:
    """Every class in this package that states a `kind`."""
    modules = (importlib.import_module(found.name) for found in pkgutil.walk_packages(games.__path__, "emcom.games."))
    classes = (value for module in modules for value in vars(module).values() if isinstance(value, type))
    return {vars(game)["kind"]: game for game in classes if issubclass(game, Game) and "kind" in vars(game)}


def game_class(kind: str) -> type[Game]:
    """A built-in game, or the user's own, named as `file.py:Class` or `package.module:Class`."""
    if is_plugin(kind):
        return load_plugin(kind, "game", (SteppedGame, OneShotGame))
    if kind not in (known := built_in_games()):
        raise EmcomError(f"There is no game '{kind}'. {suggest(kind, sorted(known))} Name your own as file.py:Class.")
    return known[kind]


def game_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """A `[game]` table, checked and completed with the game's defaults. The kind is left out."""
    given = {name: value for name, value in values.items() if name != "kind"}
    return dict(validate_section(_settings_model(game_class(values["kind"])), "game", given))


@cache
def _settings_model(game: type[Game]) -> type[BaseModel]:
    hints = get_type_hints(game, include_extras=True)
    fields: dict[str, Any] = {
        field.name: (hints[field.name], ... if field.default is dataclasses.MISSING else field.default)
        for field in dataclasses.fields(game)
        if field.init and not field.metadata.get("derived")
    }
    return create_model(game.__name__, __config__=ConfigDict(allow_inf_nan=False), **fields)
