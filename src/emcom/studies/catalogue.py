"""The built-in studies. Listing them loads nothing heavy."""

from pathlib import Path

from emcom.settings.recipes import RECIPES, descriptions, find

STUDIES = RECIPES / "studies"


def list_studies() -> dict[str, str]:
    """The built-in studies, each with a line about it."""
    return descriptions(STUDIES)


def find_study(name: str | Path) -> Path:
    return find(name, STUDIES, "study")
