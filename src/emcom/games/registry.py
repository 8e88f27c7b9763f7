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
from emcom.data.objects import Objects
from emcom.errors import EmcomError, suggest
from emcom.games.data_game import DataGame
from emcom.plugins.code import NO_CODE, Code
from emcom.plugins.names import is_plugin
from emcom.settings.sections import Settings
from emcom.settings.validation import validate_section


@cache
def built_in_games() -> dict[str, type[Game]]:
    """Every class in this package that states a `kind`."""
    modules = (importlib.import_module(found.name) for found in pkgutil.walk_packages(games.__path__, "emcom.games."))
    classes = (value for module in modules for value in vars(module).values() if isinstance(value, type))
    return {vars(game)["kind"]: game for game in classes if issubclass(game, Game) and "kind" in vars(game)}


def game_class(kind: str, code: Code = NO_CODE) -> type[Game]:
    """A built-in game, or the user's own, named as `file.py:Class` or `package.module:Class`."""
    if is_plugin(kind):
        return code.load(kind, "game", (SteppedGame, OneShotGame))
    if kind not in (known := built_in_games()):
        raise EmcomError(f"There is no game '{kind}'. {suggest(kind, sorted(known))} Name your own as file.py:Class.")
    return known[kind]


def game_settings(values: Mapping[str, Any], game: type[Game] | None = None) -> dict[str, Any]:
    """A `[game]` table, checked and completed with the game's defaults. The kind is left out.

    `game` is needed only for the user's own.
    """
    given = {name: value for name, value in values.items() if name != "kind"}
    return dict(validate_section(_settings_model(game or game_class(values["kind"])), "game", given))


def build_game(settings: Settings, table: Objects | None, code: Code) -> tuple[Game, Objects | None, dict[str, Any]]:
    """The game, the objects that it is about, and its settings in full."""
    game: Any = game_class(settings.named("game.kind"), code)
    values = game_settings(settings.game, game)
    if not issubclass(game, DataGame):
        return game(**values), table, values
    objects = table or game.own_objects(values)
    fitted, decided = game.fitted_to(objects)
    if not issubclass(fitted, game):
        # The data call for a variant of the user's game's parent, and the user's own methods must survive that.
        fitted = _combined(game, fitted)
    return fitted(objects=objects, **values | decided), objects, values | decided


def describe_game(game: type[Game]) -> str:
    """The first line of its docstring, or of its built-in parent's."""
    for each in (game, *(base for base in game.__mro__ if "kind" in vars(base))):
        # A dataclass without a docstring is given its signature as one.
        if each.__doc__ and not each.__doc__.startswith(f"{each.__name__}("):
            return each.__doc__.strip().splitlines()[0]
    return game.__name__


@cache
def _combined(own: type[Game], variant: type[Game]) -> type[Game]:
    return type(own.__name__, (own, variant), {"__doc__": own.__doc__})


@cache
def _settings_model(game: type[Game]) -> type[BaseModel]:
    hints = get_type_hints(game, include_extras=True)
    fields: dict[str, Any] = {
        field.name: (hints[field.name], ... if field.default is dataclasses.MISSING else field.default)
        for field in dataclasses.fields(game)
        if field.init and not field.metadata.get("derived")
    }
    return create_model(game.__name__, __config__=ConfigDict(allow_inf_nan=False), **fields)
