"""The commands that show what there is to run."""

import emcom
from emcom.cli.options import Changes, Preset, RecipeName
from emcom.settings.recipes import parse_assignments


def list_all() -> None:
    """List the recipes and the studies."""
    groups = {
        "Recipes (emcom train NAME)": emcom.list_recipes(),
        "\nStudies (emcom reproduce NAME)": emcom.list_studies(),
    }
    for heading, entries in groups.items():
        if entries:
            print(heading)
        for name, description in entries.items():
            print(f"  {name:<16} {description}")


def show(recipe: RecipeName, preset: Preset = None, changes: Changes = None) -> None:
    """Print a recipe's settings as TOML, ready to edit."""
    print(emcom.show(recipe, preset, parse_assignments(changes or [])), end="")
