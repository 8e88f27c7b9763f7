"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RecipeName = Annotated[str, Argument(metavar="RECIPE", help="A name from `emcom list`, or a TOML file.")]
RunPath = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Data = Annotated[Path | None, Option(metavar="PATH", help="A table, a folder of pictures, or an IDX or EGG file.")]
Seeds = Annotated[int, Option(metavar="N", help="How many seeds to train.")]
FirstSeed = Annotated[int, Option(metavar="FIRST", help="The first seed.")]
Updates = Annotated[int | None, Option(metavar="N", help="Updates a seed, in all.")]
KeptUpdate = Annotated[
    int | None, Option(metavar="N", help="Use the weights kept at this update. See train.keep_every.")
]
Preset = Annotated[str | None, Option(metavar="NAME", help="A preset, such as `paper` for the published sizes.")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where to write. By default, a folder under runs/.")]
Place = Annotated[str, Option(metavar="WHERE", help="Where to train the arms: local, ray or slurm.")]
Address = Annotated[
    str | None, Option(metavar="HOST:PORT", help="The Ray cluster. By default RAY_ADDRESS, or one started here.")
]
Slurm = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="An option for each Slurm job. Repeatable.")]
Trust = Annotated[bool, Option("--trust", help="Run code that a folder names, though you did not train it here.")]
Json = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
