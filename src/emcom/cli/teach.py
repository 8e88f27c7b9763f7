"""The `emcom teach` command."""

from typing import Annotated

from typer import Option

from emcom.cli.options import Out, Quiet, RunPath, Trust


def teach(
    folder: RunPath,
    updates: Annotated[int, Option(metavar="N", help="How long the listener learns.")] = 500,
    out: Out = None,
    trust: Trust = False,
    quiet: Quiet = False,
) -> None:
    """Train a fresh listener on a run's frozen speaker, to see how easy its language is to learn."""
    import emcom
    from emcom.report.wording import number

    taught = emcom.load(folder, trust=trust).teach(updates, out, quiet=quiet)
    print(f"Ease of teaching, the mean score while learning: {number(float(taught.curves['score'].mean()))}")
    print(f"Score after {updates:,} updates: {number(taught.summary['metrics']['score']['mean'])}")
    print(f"\nReport: {taught.folder.report_path}")
