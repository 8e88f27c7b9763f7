"""Turns recipes and grids into checked arms. Nothing is compiled or written here."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcom.api.start import Plan, plan_run
from emcom.errors import EmcomError
from emcom.runs.files import plain
from emcom.settings.relevance import unmet_need
from emcom.settings.resolve import Flat, refuse_ignored, resolve
from emcom.settings.sections import Settings
from emcom.studies.grid import arm_name, check_size, combinations

if TYPE_CHECKING:
    from emcom.data.objects import Objects


@dataclass(frozen=True, kw_only=True)
class Family:
    """The arms that one recipe and one grid give. Without a grid, that is a single arm."""

    name: str = ""
    recipe: str | Path
    seeds: list[int]
    preset: str | None = None
    updates: int | None = None
    data: Any = None
    shared: Flat = field(default_factory=dict)
    """A study's settings for all its arms, which lie under `set`."""
    set: Flat = field(default_factory=dict)
    grid: Mapping[str, Any] = field(default_factory=dict)
    starts_from_arm: bool = False
    trust: bool = False


@dataclass(frozen=True)
class Arm:
    name: str
    values: Flat
    """Its place in the grid."""
    plan: Plan
    family: str = ""

    @property
    def table(self) -> "Objects | None":
        return self.plan.experiment.table


def plan_arms(families: Sequence[Family]) -> list[Arm]:
    """Every arm, checked. A setting applies to the arms in which it has an effect, and must have some."""
    grids = [combinations(family.grid) for family in families]
    check_size(sum(map(len, grids)))
    resolved = [_resolve_all(family, grid) for family, grid in zip(families, grids, strict=True)]
    shared = {key: value for family in families for key, value in family.shared.items()}
    _refuse_idle(shared, [settings for each in resolved for settings in each])

    arms: dict[str, Arm] = {}
    tables: dict[Any, Objects] = {}
    for family, grid, each in zip(families, grids, resolved, strict=True):
        known: list[Any] = []
        for chosen, settings in zip(grid, each, strict=True):
            values = _in_effect(chosen, settings)
            name = arm_name(family.name, values, arms)
            with blaming(f"arm {name}"):
                plan = plan_run(
                    family.recipe,
                    data=family.data,
                    seeds=family.seeds,
                    updates=family.updates,
                    preset=family.preset,
                    set=_in_effect(family.shared | family.set | chosen, settings),
                    tables=tables,
                    starts_later=family.starts_from_arm,
                    trust=family.trust,
                )
            # A record keeps only the last name of a path, which two arms may share.
            distinction = (
                plan.info["settings"],
                [settings.agent.start, settings.data.descriptions, settings.data.text_model],
            )
            if distinction not in known:
                known.append(distinction)
                arms[name] = Arm(name, values, plan, family.name)
    return list(arms.values())


def _resolve_all(family: Family, grid: list[Flat]) -> list[Settings]:
    if twice := [key for key in grid[0] if key in family.set]:
        raise EmcomError(f"{twice[0]} is both set and in the grid. Give it in one place.")
    each = []
    for chosen in grid:
        with blaming(f"arm {arm_name(family.name, chosen, ())}"):
            changes = family.shared | family.set | chosen
            each.append(resolve(family.recipe, family.preset, changes, allow_idle=True).settings)
    with blaming(f"arm {family.name}" if family.name else "every arm"):
        _refuse_idle(family.set | grid[0], each)
    return each


def _in_effect(values: Flat, settings: Settings) -> Flat:
    return {key: value for key, value in values.items() if not unmet_need(settings, key)}


def _refuse_idle(values: Flat, each: list[Settings]) -> None:
    used = {key for settings in each for key in _in_effect(values, settings)}
    refuse_ignored(each[0], {key: value for key, value in values.items() if key not in used})


@contextmanager
def blaming(part: str) -> Iterator[None]:
    """Says which part of a sweep a mistake is in."""
    try:
        yield
    except EmcomError as error:
        raise EmcomError(f"In {part}: {error}") from None


def describe_arms(arms: Sequence[Arm]) -> dict[str, dict[str, Any]]:
    """The arms as `sweep.json` holds them, with a fingerprint of each one's table."""
    from emcom.data.objects import save_objects

    tables = {arm.table for arm in arms}
    digests = {table: table and hashlib.sha256(save_objects(table)).hexdigest() for table in tables}
    return plain({arm.name: {"grid": arm.values, "table": digests[arm.table], "run": arm.plan.info} for arm in arms})
