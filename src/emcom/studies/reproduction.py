"""Runs a study: its arms, then its evaluations, then its claims."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from emcom.api.start import GENERATED, data_name, seed_list
from emcom.errors import EmcomError
from emcom.plugins.gathering import current_code
from emcom.plugins.names import plugin_names
from emcom.report.wording import listed
from emcom.runs.code import code_entry
from emcom.runs.files import plain
from emcom.settings.recipes import find, lineage, read_toml
from emcom.settings.resolve import Flat, flatten_changes
from emcom.studies.arms import Arm, Family, blaming, plan_arms
from emcom.studies.catalogue import STUDIES, find_study
from emcom.studies.places.choice import Where
from emcom.studies.study_file import Study, read_study
from emcom.studies.sweeps import Sweep, start


def reproduce(
    study: str | Path,
    *,
    preset: str | None = None,
    seeds: int | None = None,
    updates: int | None = None,
    data: Any = None,
    on: str = "local",
    address: str | None = None,
    slurm: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    trust: bool = False,
) -> Sweep:
    """Trains a study's arms, runs its evaluations and tests its claims. It resumes as `emcom.sweep` does.

    Args:
        study: A name from `emcom.list_studies()`, or the path of a TOML file.
        preset: A preset, such as "paper", for every arm whose recipe has it.
        seeds: How many seeds every arm gets, in place of the study's own.
        updates: How many updates every arm gets, in place of the study's own.
        data: A table for the arms to talk about.
        out: A new or empty folder, or one that holds this study. By default, one under `runs`.

    `on`, `address` and `slurm` say where to train, and `trust` what code may run, as in `emcom.sweep`.
    """
    where = Where(on, address, slurm)
    arms, about = plan_study(study, preset=preset, seeds=seeds, updates=updates, data=data, trust=trust)
    codes = {name: current_code(plugin_names(wanted["set"])) for name, wanted in about["evaluations"].items()}
    for name, code in codes.items():
        about["evaluations"][name] |= plain(code_entry(code))
    return start(find_study(study).stem, arms, about, out, where, quiet=quiet, trust=trust, evaluation_code=codes)


def plan_study(
    name: str | Path,
    *,
    preset: str | None = None,
    seeds: int | None = None,
    updates: int | None = None,
    data: Any = None,
    trust: bool = False,
) -> tuple[list[Arm], dict[str, Any]]:
    """A study's checked arms, and what `sweep.json` keeps of the rest."""
    path = find_study(name)
    study = read_study(path)
    families = [_family(path, study, arm, preset, seeds, updates, data) for arm in study.arms]
    without = [family.name for family in families if preset is not None and family.preset != preset]
    if len(without) == len(families):
        raise EmcomError(f"No recipe of {path.stem} has a preset '{preset}'. Leave out --preset.")
    if data is not None and all(family.data is None for family in families):
        raise EmcomError(f"No arm of {path.stem} takes a table. Leave out --data.")
    arms = plan_arms([replace(family, trust=trust) for family in families])

    from emcom.studies.measurable import check_measurable

    check_measurable(study, arms)
    _check_starts(study, arms)
    given = {"preset": preset, "seeds": seeds, "updates": updates, "data": data_name(data)}
    overrides = {option: value for option, value in given.items() if value is not None}
    options = [word for option, value in overrides.items() for word in (f"--{option}", str(value))]
    file = path.stem if path.parent == STUDIES else path.name
    notes = [f"These arms have no preset '{preset}': {', '.join(without)}."] if without else []
    if study.paper_data:
        own = [family.name for family in families if family.data is None]
        used = "emcom's own" if data is None else data_name(data)
        rest = f", and on emcom's own for {listed(own)}" if data is not None and own else ""
        notes.insert(0, f"The paper's data are {study.paper_data}. These results are on {used}{rest}.")
    about = {
        "description": study.description,
        "paper": study.paper,
        "command": shlex.join(["emcom", "reproduce", file, *options]),
        "overrides": overrides,
        "notes": [*study.notes, *notes],
        "evaluations": {
            key: {"arm": entry.arm, "set": flatten_changes(entry.set)} for key, entry in study.evaluations.items()
        },
        "claims": [claim.model_dump(exclude_defaults=True) for claim in study.claims],
        "charts": [chart.model_dump(exclude_defaults=True) for chart in study.charts],
    }
    return arms, plain(about)


def _check_starts(study: Study, arms: list[Arm]) -> None:
    """Refuses before any training an arm that holds out what an arm that it descends from will be trained on."""
    planned = {arm.name: arm.plan.experiment for arm in arms}
    for name, entry in study.arms.items():
        heirs = [arm for arm in arms if arm.family == name]
        while source := entry.start:
            entry, trained = study.arms[source], planned[source].split
            for heir in heirs:
                with blaming(f"arm {heir.name}"):
                    if trained and (split := heir.plan.experiment.split):
                        split.clear([trained.exposure(source)])


def _family(
    path: Path, study: Study, name: str, preset: str | None, seeds: int | None, updates: int | None, data: Any
) -> Family:
    entry = study.arms[name]
    table = data if entry.takes_data else None
    with blaming(f"arm {name}"):
        if not (recipe := entry.recipe or study.recipe):
            raise EmcomError('There is no recipe. Name one there or at the top, as in recipe = "referential".')
        file, grid = path.parent / find(recipe), flatten_changes(entry.grid)
        presets = [read_toml(base).get("preset") for base in lineage(file)]
        has_preset = any(isinstance(named, dict) and preset in named for named in presets)
        own = _applicable(flatten_changes(entry.set), table, updates)
        shared = _applicable(flatten_changes(study.set), table, updates)
        return Family(
            name=name,
            recipe=file,
            seeds=seed_list(next(each for each in (seeds, entry.seeds, study.seeds) if each is not None), 0),
            preset=preset if has_preset else entry.preset,
            updates=updates,
            data=table,
            shared=shared,
            set=own | ({"agent.start": entry.start} if entry.start else {}),
            starts_from_arm=entry.start is not None,
            grid=grid,
        )


def _applicable(values: Flat, table: Any, updates: int | None) -> Flat:
    """A study's settings, without those that the options replace or leave with nothing to act on."""
    replaced = [] if updates is None else ["train.updates"]
    if table is None:
        replaced += [key for key in values if key.startswith("data.")]
    else:
        replaced += [f"game.{name}" for name in GENERATED]
    return {key: value for key, value in values.items() if key not in replaced}
