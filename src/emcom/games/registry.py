"""Finds a game by its kind, and checks settings against its fields."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from emcom.core.game import Game, OneShotGame, SteppedGame
from emcom.errors import EmcomError, suggest
from emcom.plugins import is_plugin, load_plugin
from emcom.settings.validation import validate_section

GAMES = {
    "classification": "emcom.games.objects:Classification",
    "colour-digit": "emcom.games.digits:ColourDigit",
    "doubles-pong": "emcom.games.doubles:Doubles",
    "flicker": "emcom.games.flicker:Flicker",
    "grounded": "emcom.games.grounded.rules:Grounded",
    "guess-who": "emcom.games.dialogues.guess_who:GuessWho",
    "hanabi": "emcom.games.hanabi.game:Hanabi",
    "hats": "emcom.games.hats:Hats",
    "jaxmarl": "emcom.games.jaxmarl:JaxMarl",
    "levers": "emcom.games.levers:Levers",
    "lineup": "emcom.games.pictures.rules:Lineup",
    "matching": "emcom.games.pictures.rules:Matching",
    "matrix": "emcom.games.matrix:Matrix",
    "multimodal": "emcom.games.dialogues.multimodal:Multimodal",
    "multistep-digit": "emcom.games.digits:MultistepDigit",
    "negotiation": "emcom.games.dialogues.negotiation:Negotiation",
    "pong": "emcom.games.pong:Pong",
    "reconstruction": "emcom.games.objects:Reconstruction",
    "referential": "emcom.games.referential:Referential",
    "signalling": "emcom.games.pictures.rules:Signalling",
    "switch": "emcom.games.switch:Switch",
    "taxi": "emcom.games.taxi:Taxi",
    "traffic": "emcom.games.traffic.rules:Traffic",
}


def game_class(kind: str) -> type[Game]:
    """A built-in game, or the user's own, named as `file.py:Class` or `package.module:Class`."""
    if kind not in GAMES and not is_plugin(kind):
        raise EmcomError(f"There is no game '{kind}'. {suggest(kind, GAMES)} Name your own as file.py:Class.")
    return load_plugin(GAMES.get(kind, kind), "game", (SteppedGame, OneShotGame))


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
