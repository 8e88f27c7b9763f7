"""The commands that make and read run folders."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import emcom
from emcom.cli.options import (
    Address,
    Changes,
    Data,
    FirstSeed,
    Json,
    Out,
    Place,
    Preset,
    Quiet,
    RecipeName,
    RunPath,
    Seeds,
    Slurm,
    Trust,
    Updates,
)
from emcom.cli.studies import close_sweep, place_options
from emcom.settings.recipes import parse_assignments

if TYPE_CHECKING:
    from emcom.api.run import Run

TensorBoard = Annotated[Path | None, Option(metavar="DIR", help="Write TensorBoard logs there.")]


def train(
    recipe: RecipeName,
    data: Data = None,
    seeds: Seeds = 1,
    seed: FirstSeed = 0,
    updates: Updates = None,
    preset: Preset = None,
    changes: Changes = None,
    out: Out = None,
    tensorboard: TensorBoard = None,
    trust: Trust = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a recipe, test its channel and write a report."""
    settings = parse_assignments(changes or [])
    run = emcom.train(
        recipe,
        data=data,
        seeds=seeds,
        seed=seed,
        updates=updates,
        preset=preset,
        set=settings,
        out=out,
        tensorboard=tensorboard,
        quiet=quiet,
        trust=trust,
    )
    _close(run, as_json)


def resume(
    folder: RunPath,
    updates: Updates = None,
    on: Place = "local",
    address: Address = None,
    slurm: Slurm = None,
    tensorboard: TensorBoard = None,
    trust: Trust = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Carry on a run from its last checkpoint, or finish a sweep or a study."""
    from emcom.studies.folder import is_sweep

    if not is_sweep(folder):
        if on != "local" or address or slurm:
            raise emcom.EmcomError(f"--on, --address and --slurm are for sweeps, and {folder} is none. Leave them out.")
        _close(emcom.resume(folder, updates, tensorboard=tensorboard, quiet=quiet, trust=trust), as_json)
    elif updates is not None or tensorboard:
        option = "--tensorboard logs" if updates is None else "--updates extends"
        raise emcom.EmcomError(f"{option} one run, but {folder} is a sweep. Name a run inside it.")
    else:
        sweep = emcom.load_sweep(folder, trust=trust)
        close_sweep(sweep.resume(quiet=quiet, **place_options(on, address, slurm)), as_json)


def evaluate(folder: RunPath, changes: Changes = None, trust: Trust = False, as_json: Json = False) -> None:
    """Score a run's agents, also in a changed game."""
    run = emcom.load(folder, trust=trust)
    _print_summary(run, run.evaluate(parse_assignments(changes or [])), as_json)


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders.")],
    out: Annotated[Path | None, Option(metavar="PATH", help="The HTML file to write.")] = None,
) -> None:
    """Write the report of one run, of several side by side, or of a sweep or a study."""
    from emcom.studies.folder import is_sweep

    if len(folders) == 1 and is_sweep(folders[0]):
        print(emcom.load_sweep(folders[0]).report(out))
    else:
        print(emcom.write_report(*folders, out=out))


def _close(run: "Run", as_json: bool) -> None:
    _print_summary(run, run.summary, as_json)
    if not as_json:
        print(f"\nReport: {run.folder.report_path}")


def _print_summary(run: "Run", summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary, indent=1))
        return
    from rich.console import Console

    from emcom.cli.results import print_results

    print_results(run.folder.info, summary, Console())
