"""Turns a failed validation into one message that names the key."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from emcom.errors import EmcomError, suggest
from emcom.settings.sections import SECTIONS

Model = TypeVar("Model", bound=BaseModel)


def validate_section(model: type[Model], section: str, values: Mapping[str, Any]) -> Model:
    for name in values:
        if name not in model.model_fields:
            raise unknown_key(f"{section}.{name}", [f"{section}.{known}" for known in model.model_fields])
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "missing":
            raise EmcomError(f"{section}.{name} has no default: give it a value.") from None
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise EmcomError(f"{section}.{name} cannot be {values[name]!r}: {reason}.") from None


def unknown_key(key: str, siblings: list[str]) -> EmcomError:
    """The error for a misspelt key, or for a real one in the wrong section."""
    name = key.rpartition(".")[2]
    elsewhere = [f"{section}.{name}" for section, model in SECTIONS.items() if name in model.model_fields]
    if elsewhere:
        return EmcomError(f"There is no setting '{key}'. Did you mean '{elsewhere[0]}'?")
    return EmcomError(f"There is no setting '{key}'. {suggest(key, siblings)} `emcom show RECIPE` lists them.")
