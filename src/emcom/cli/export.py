"""The `emcom export` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from emcom.cli.options import KeptUpdate, RunPath, Trust


def export(
    folder: RunPath,
    out: Annotated[Path, Option(metavar="PATH", help="The file for csv and marl-eval, or else the folder.")],
    format: Annotated[str, Option(metavar="NAME", help="csv, elcc, marl-eval, tensorboard or hanab-live.")] = "csv",
    update: KeptUpdate = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what is there.")] = False,
    trust: Trust = False,
) -> None:
    """Write a run's messages, curves or games for other tools."""
    import emcom

    written = emcom.load(folder, trust=trust).export(out, format, update=update, overwrite=overwrite)
    print(f"Wrote {written.path}", *written.notes, sep="\n")
