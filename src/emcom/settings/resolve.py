"""Lays a preset and the user's changes over a recipe, and checks the outcome."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError, suggest
from emcom.plugins.names import is_plugin
from emcom.settings.recipes import RECIPES, lineage, read_toml
from emcom.settings.relevance import unmet_need
from emcom.settings.sections import SECTIONS, Settings
from emcom.settings.validation import unknown_key, validate_section

Flat = dict[str, Any]
"""Values under keys of the form `section.name`."""

_TABLES = ("game", *SECTIONS)
_COMMON_GAME_KEYS = ("kind", "agents", "steps", "attributes", "values", "distractors", "landmarks", "holdout")
_RECIPE_KEYS = ("description", "base", "preset", "when")
_FREE_TEXT = ("description", "options", "data")
_DEFAULTS = {
    f"{section}.{name}": field.get_default(call_default_factory=True)
    for section, model in SECTIONS.items()
    for name, field in model.model_fields.items()
}


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    settings: Settings
    changed: frozenset[str] = frozenset()
    """The keys that the user set, or that their file gives another value than the built-in recipe does."""


def resolve(
    recipe: str | Path,
    preset: str | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    allow_idle: bool = False,
    parents: Mapping[str, str] | None = None,
) -> Recipe:
    """`allow_idle` lets through changes that have no effect here, as in one arm of a sweep.

    `parents` gives the built-in kinds that the user's parts subclass, whose tuning they then get.
    """
    paths = lineage(recipe)
    files = [_beside(path.parent, read_toml(path)) for path in paths]
    changes = flatten_changes(changes or {})
    built_in = [file for path, file in zip(paths, files, strict=True) if path.parent == RECIPES]
    base = _merge([_tables(file) for file in built_in])
    own = _merge([_tables(file) for file in files[len(built_in) :]])
    chosen = _preset(files, preset, paths[-1].stem)
    conditions = [condition for file in files for condition in _conditions(file)]
    written = own | _merge(_presets(files[len(built_in) :], preset))

    def settle(changes: Flat, parents: Mapping[str, str]) -> Settings:
        given = own | chosen | changes
        if (base | given).get("channel.signal") == "vector":
            given = {"channel.estimator": "direct"} | given
        choices = _DEFAULTS | base | given | dict(parents)
        tuned = _merge([_tables(when, ("if",)) for when in conditions if _applies(when["if"], choices)])
        values = base | tuned | given
        if parents:
            # A subclass may read any setting that the user gives, but gets no more of the recipe's than its parent.
            as_parents = settings_from(values | dict(parents))
            kept = {*written, *changes, *parents}
            values = {key: value for key, value in values.items() if key in kept or not unmet_need(as_parents, key)}
        return settings_from(values, parents)

    settings = settle(changes, parents or {})
    if not allow_idle:
        refuse_ignored(settings, changes)
    # A file's setting that only the changes have made idle is no mistake.
    if idle := {key: value for key, value in written.items() if unmet_need(settings, key)}:
        refuse_ignored(settle({}, {}), idle)
    # A built-in recipe lists all of its game's settings, so a misspelt one is caught without loading the game.
    if settings.named("game.kind") == base.get("game.kind"):
        for name in settings.game:
            if f"game.{name}" not in base:
                raise unknown_key(f"game.{name}", [key for key in base if key.startswith("game.")])
    changed = {*changes, *(key for key, value in written.items() if base.get(key, value) != value)}
    return Recipe(paths[-1].stem, str(files[-1].get("description", "")), settings, frozenset(changed))


def _beside(folder: Path, value: Any) -> Any:
    """A part that a recipe names as `file.py:Name` is beside that recipe."""
    if isinstance(value, dict):
        return {
            _beside(folder, key): inner if key in _FREE_TEXT else _beside(folder, inner) for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_beside(folder, inner) for inner in value]
    is_file = isinstance(value, str) and re.fullmatch(r"[^~].*\.py:\w+", value)
    return (folder / value).as_posix() if is_file else value


def refuse_ignored(settings: Settings, values: Flat) -> None:
    for key in values:
        if need := unmet_need(settings, key):
            raise EmcomError(f"{key} would have no effect: it needs {need}. Remove it, or choose that.")


def settings_from(values: Flat, parents: Mapping[str, str] | None = None) -> Settings:
    subclasses = {key: values[key] for key in parents or () if is_plugin(values.get(key))}
    values = values | {key: parent for key, parent in (parents or {}).items() if key in subclasses}
    if not isinstance(values.get("game.kind"), str):
        raise EmcomError('The recipe names no game. Give game.kind, or start from one: base = "referential".')
    updates = values.get("train.updates", SECTIONS["train"].model_fields["updates"].default)
    tables: dict[str, dict[str, Any]] = {section: {} for section in _TABLES}
    for key, value in values.items():
        section, name = key.split(".", 1)
        is_schedule = isinstance(value, dict) and "start" in value
        tables[section][name] = {"over": updates} | value if is_schedule and name != "options" else value
    # Train comes first, because schedules borrow its number of updates.
    order = sorted(SECTIONS, key=lambda section: section != "train")
    sections = {section: validate_section(SECTIONS[section], section, tables[section]) for section in order}
    return Settings.model_validate({"game": tables["game"], **sections, "subclasses": subclasses})


def flat_values(settings: Settings) -> Flat:
    """What `settings_from` would make these settings of."""
    return flatten_changes(settings.tables())


def flatten_changes(changes: Mapping[str, Any]) -> Flat:
    """Takes `{"channel.vocab": 5}` and `{"channel": {"vocab": 5}}` alike."""
    if not isinstance(changes, Mapping):
        raise EmcomError(f'Changes to settings go in a dictionary, like {{"channel.vocab": 5}}, not {changes!r}.')
    flat: Flat = {}
    for key, value in changes.items():
        if key in _TABLES and isinstance(value, Mapping):
            flat |= flatten_changes({f"{key}.{name}": inner for name, inner in value.items()})
        elif key.partition(".")[0] in _TABLES and "." in key:
            flat[key] = _without_numpy(value)
        elif key in ("seed", "seeds"):
            raise EmcomError(f"'{key}' is no setting. Choose seeds with --seeds and --seed.")
        else:
            raise unknown_key(key, [*_DEFAULTS, *(f"game.{name}" for name in _COMMON_GAME_KEYS)])
    return flat


def _without_numpy(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_numpy(inner) for name, inner in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _tables(file: Any, beside: tuple[str, ...] = _RECIPE_KEYS) -> Flat:
    if not isinstance(file, dict):
        raise EmcomError(f"The recipe has {file!r} where a table of settings belongs.")
    for key, value in file.items():
        if key not in beside and not (key in _TABLES and isinstance(value, dict)):
            raise EmcomError(f"A recipe has no section '{key}'. {suggest(key, (*_TABLES, *beside))}")
    return flatten_changes({key: value for key, value in file.items() if key not in beside})


def _merge(layers: list[Flat]) -> Flat:
    return {key: value for layer in layers for key, value in layer.items()}


def _conditions(file: dict[str, Any]) -> list[dict[str, Any]]:
    conditions = file.get("when", [])
    if not isinstance(conditions, list) or not all(isinstance(c, dict) and "if" in c for c in conditions):
        raise EmcomError('Each [[when]] needs a condition, as in if.channel.estimator = "reinforce".')
    return conditions


def _applies(condition: Any, choices: Flat) -> bool:
    wanted = _tables(condition, ())
    for key in wanted.keys() - choices.keys():
        raise unknown_key(key, list(choices))
    return all(choices[key] in (value if isinstance(value, list) else [value]) for key, value in wanted.items())


def _presets(files: list[dict[str, Any]], preset: str | None) -> list[Flat]:
    tables = [file["preset"] for file in files if isinstance(file.get("preset"), dict)]
    return [_tables(named[preset], ()) for named in tables if preset in named]


def _preset(files: list[dict[str, Any]], preset: str | None, recipe: str) -> Flat:
    if preset is None:
        return {}
    known = sorted({name for file in files if isinstance(file.get("preset"), dict) for name in file["preset"]})
    if preset not in known:
        hint = suggest(preset, known) if known else "It has no presets."
        raise EmcomError(f"{recipe} has no preset '{preset}'. {hint}")
    return _merge(_presets(files, preset))
