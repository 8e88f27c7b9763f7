"""The form of a study's TOML file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from emcom.errors import EmcomError, suggest
from emcom.settings.recipes import read_toml
from emcom.settings.sections import Section
from emcom.studies.charts import Chart
from emcom.studies.claims import Claim

Model = TypeVar("Model", bound=BaseModel)

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class ArmEntry(Section):
    recipe: str | None = None
    preset: str | None = None
    seeds: int | list[int] | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    takes_data: bool = True
    start: str | None = None


class EvaluationEntry(Section):
    arm: str
    set: dict[str, Any] = Field(min_length=1)


class Study(Section):
    description: str
    paper: str | None = None
    paper_data: str | None = None
    notes: list[str] = Field(default_factory=list)
    recipe: str | None = None
    seeds: int | list[int] = 3
    set: dict[str, Any] = Field(default_factory=dict)
    arms: dict[str, ArmEntry] = Field(min_length=1)
    evaluations: dict[str, EvaluationEntry] = Field(default_factory=dict)
    claims: list[Claim] = Field(default_factory=list)
    charts: list[Chart] = Field(default_factory=list)


def read_study(path: Path) -> Study:
    values = read_toml(path)
    if "arms" not in values:
        raise EmcomError(f"{path} has no [arms.NAME], so it is no study. A recipe runs with `emcom train`.")
    # Part by part, so that a misspelt key is answered with the keys of its own table.
    for section, model in (("arms", ArmEntry), ("evaluations", EvaluationEntry)):
        for name, entry in values[section].items() if isinstance(values.get(section), dict) else ():
            if not _NAME.fullmatch(name):
                raise EmcomError(f"In {path}: rename '{name}', with up to 40 small letters, digits, - and _.")
            _validated(model, entry, f"[{section}.{name}] of {path}")
    for number, entry in enumerate(values["claims"] if isinstance(values.get("claims"), list) else (), 1):
        _validated(Claim, entry, f"claim {number} of {path}")
    study = _validated(Study, values, str(path))
    if twice := study.arms.keys() & study.evaluations.keys():
        raise EmcomError(f"In {path}: '{min(twice)}' is both an arm and an evaluation. Rename one.")
    for place, (name, arm) in enumerate(study.arms.items()):
        if arm.start is not None and (arm.start not in list(study.arms)[:place] or study.arms[arm.start].grid):
            raise EmcomError(f"In {path}: {name} can only start from an arm above it that has no grid.")
    return study


def _validated(model: type[Model], values: Any, where: str) -> Model:
    for name in values if isinstance(values, Mapping) else ():
        if name not in model.model_fields:
            raise EmcomError(f"In {where}: there is no key '{name}'. {suggest(name, model.model_fields)}")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = "give it a value" if problem["type"] == "missing" else problem["msg"]
        key = f" at '{problem['loc'][0]}'" if problem["loc"] else ""
        reason = reason.removeprefix("Value error, ").replace("Input should", "it should")
        raise EmcomError(f"In {where}{key}: {reason}.") from None
