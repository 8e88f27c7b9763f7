"""The commands for sweeps and studies."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import emcom
from emcom.cli import options

if TYPE_CHECKING:
    from emcom.studies.sweeps import Sweep

Grid = Annotated[list[str] | None, Option(metavar="KEY=A,B,C", help="Values to try. Repeatable.")]
StudyName = Annotated[str, Argument(metavar="STUDY", help="A name from `emcom list`, or a TOML file.")]
StudySeeds = Annotated[int | None, Option(metavar="N", help="Seeds an arm, in place of the study's own.")]


def sweep(
    recipe: options.RecipeName,
    grid: Grid = None,
    data: options.Data = None,
    seeds: options.Seeds = 1,
    seed: options.FirstSeed = 0,
    updates: options.Updates = None,
    preset: options.Preset = None,
    changes: options.Changes = None,
    on: options.Place = "local",
    address: options.Address = None,
    slurm: options.Slurm = None,
    out: options.Out = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a recipe at every combination of some settings."""
    from emcom.settings.recipes import parse_assignments
    from emcom.studies.grid import parse_grid

    axes, fixed = parse_grid(grid or []), parse_assignments(changes or [])
    training: dict[str, Any] = {
        "data": data,
        "seeds": seeds,
        "seed": seed,
        "updates": updates,
        "preset": preset,
    }
    where = place_options(on, address, slurm)
    close_sweep(emcom.sweep(recipe, axes, set=fixed, out=out, quiet=quiet, trust=trust, **where, **training), as_json)


def reproduce(
    study: StudyName,
    preset: options.Preset = None,
    seeds: StudySeeds = None,
    updates: options.Updates = None,
    data: options.Data = None,
    on: options.Place = "local",
    address: options.Address = None,
    slurm: options.Slurm = None,
    out: options.Out = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Run a study and test its claims."""
    where = place_options(on, address, slurm)
    done = emcom.reproduce(
        study, preset=preset, seeds=seeds, updates=updates, data=data, out=out, quiet=quiet, trust=trust, **where
    )
    close_sweep(done, as_json)


def publish(
    folders: Annotated[list[Path] | None, Argument(metavar="[DIR]...", help="Finished studies.")] = None,
    docs: Annotated[Path, Option(metavar="DIR", help="Where results.md and the records go.")] = Path("docs"),
) -> None:
    """Keep studies' records, and write a Markdown page of their results."""
    print(emcom.publish(*folders or [], docs=docs))


def place_options(on: str, address: str | None, slurm: list[str] | None) -> dict[str, Any]:
    from emcom.settings.recipes import parse_assignments

    return {"on": on, "address": address, "slurm": parse_assignments(slurm or [])}


def close_sweep(done: "Sweep", as_json: bool) -> None:
    """Prints the results. The exit status is 1 if a run or an evaluation has none."""
    from emcom.cli.sweep_results import print_sweep
    from emcom.studies.results import Results

    results = Results(done.folder)
    if as_json:
        parts = {
            "arms": {name: run.summary for name, run in results.runs.items()},
            "evaluations": results.evaluations,
            "claims": results.claims,
            "failures": results.failures,
        }
        print(json.dumps(parts, indent=1))
    else:
        print_sweep(results)
    if results.failures:
        raise Exit(1)
