"""The `emcom embed` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emcom.cli.options import Quiet


def embed(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A folder of pictures, or an IDX, npy, npz or HDF5 file.")],
    out: Annotated[Path, Option(metavar="FILE", help="The npz file to write.")],
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="An image model on the Hugging Face hub, or a folder. By default, DINOv2-small."),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Turn pictures into features, to give as --data."""
    import emcom
    from emcom.api.pretrained.models import DEFAULT_MODEL
    from emcom.report.wording import printable

    written = emcom.embed(source, out, model=model or DEFAULT_MODEL, quiet=quiet)
    print(*map(printable, (f"Wrote {written.path}", *written.notes)), sep="\n")
