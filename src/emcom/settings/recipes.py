"""Finds recipes and reads their files."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError, suggest

RECIPES = Path(__file__).parents[1] / "recipes"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EmcomError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise EmcomError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise EmcomError(f"{path} is not valid TOML: {error}.") from None


def list_recipes() -> dict[str, str]:
    """The built-in recipes, each with a line about it."""
    return descriptions(RECIPES)


def descriptions(folder: Path) -> dict[str, str]:
    """The one-line description of each TOML file in a folder, by name."""
    paths = sorted(folder.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: read_toml(path)["description"] for path in paths}


def find(name: str | Path, folder: Path = RECIPES, noun: str = "recipe") -> Path:
    """The file that a user means: their own, or a built-in one by its name."""
    if str(name).lower().endswith(".toml"):
        return Path(name).expanduser()
    known = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if str(name) not in known:
        raise EmcomError(f"There is no {noun} '{name}'. {suggest(str(name), known)}")
    return known[str(name)]


def lineage(name: str | Path) -> list[Path]:
    """A recipe's file after those that it builds on through `base`."""
    paths = [find(name)]
    while base := read_toml(paths[0]).get("base"):
        path = paths[0].parent / find(str(base))
        if path.resolve() in [known.resolve() for known in paths]:
            raise EmcomError(f"{paths[0]} builds on itself through 'base'. Name another recipe there.")
        paths.insert(0, path)
    return paths


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML where it is TOML, otherwise the text itself."""
    text = text.strip()
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise EmcomError(f"'{assignment}' should look like KEY=VALUE, as in channel.vocab=20.")
        # A column may well be called 1 or true.
        literal = key.strip().startswith("data.") and not text.lstrip().startswith(("[", '"', "'"))
        values[key.strip()] = text if literal else parse_value(text)
    return values
