"""The commands that show what there is to run."""

import emcom
from emcom.cli.options import Changes, Preset, RecipeName
from emcom.settings.recipes import parse_assignments


def list_all() -> None:
    """List the recipes."""
    for heading, entries in {"Recipes (emcom train NAME)": emcom.list_recipes()}.items():
        print(heading)
        for name, description in entries.items():
            print(f"  {name:<16} {description}")


def show(recipe: RecipeName, preset: Preset = None, changes: Changes = None) -> None:
    """Print a recipe's settings as TOML, ready to edit."""
    print(emcom.show(recipe, preset, parse_assignments(changes or [])), end="")
