"""Writes a recipe's settings as commented TOML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import tomlkit

from emcom.settings.recipes import lineage
from emcom.settings.relevance import in_use
from emcom.settings.resolve import resolve
from emcom.settings.sections import SECTIONS

_COMMENT_COLUMN = 28


def show(recipe: str | Path, preset: str | None = None, set: Mapping[str, Any] | None = None) -> str:
    """Every setting that the recipe uses, as a TOML file that trains the same run."""
    resolved = resolve(recipe, preset, set)
    comments = _game_comments(recipe) | shared_comments()
    lines = [_assignment("description", resolved.description)]
    for section, table in in_use(resolved.settings).items():
        if table:
            lines += ["", f"[{section}]"]
        for name, value in table.items():
            line, comment = _assignment(name, value), comments.get(f"{section}.{name}")
            lines.append(f"{line:<{_COMMENT_COLUMN}} # {comment}" if comment else line)
    return "\n".join(lines) + "\n"


def _assignment(name: str, value: Any) -> str:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    return tomlkit.dumps({name: value}).strip()


def shared_comments() -> dict[str, str]:
    comments = {}
    for section, model in SECTIONS.items():
        for name, field in model.model_fields.items():
            choices = _choices(field.annotation)
            comments[f"{section}.{name}"] = f"{field.description}{': ' if choices else ''}{', '.join(choices)}"
    return comments


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return _choices(get_args(annotation)[0]) if get_origin(annotation) is Union else []


def _game_comments(recipe: str | Path) -> dict[str, str]:
    """The recipe's own comments, since asking the game would import JAX."""
    comments = {}
    for path in lineage(recipe):
        game = tomlkit.parse(path.read_text(encoding="utf-8-sig")).get("game", {})
        for name in game:
            if comment := game.item(name).trivia.comment.lstrip("# "):
                comments[f"game.{name}"] = comment
    return comments
