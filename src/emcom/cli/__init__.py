"""The command line. Commands import what they need when they run, so that help is instant."""

import gc
import io
import sys
from typing import Annotated

import typer

import emcom
from emcom.cli import analyze, embed, export, recipes, replay, runs, studies, talk, teach
from emcom.errors import EmcomError, Interrupted

app = typer.Typer(
    help="Train agents until they invent a language, prove that they use it, and see what it means.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"emcom {emcom.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


app.command("list")(recipes.list_all)
app.command()(recipes.show)
app.command()(runs.train)
app.command()(runs.resume)
app.command("eval")(runs.evaluate)
app.command()(runs.report)
app.command()(analyze.analyze)
app.command()(export.export)
app.command()(embed.embed)
app.command()(talk.talk)
app.command()(teach.teach)
app.command()(replay.replay)
app.command()(studies.sweep)
app.command()(studies.reproduce)
app.command()(studies.publish)


def main(arguments: list[str] | None = None) -> None:
    # Importing and tracing make millions of lasting objects, which the default would scan again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' words may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="emcom")
    except EmcomError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        # typer turns every KeyboardInterrupt into a bare exit, and ours has advice to give.
        cause: BaseException | None = stop
        while cause and not isinstance(cause, Interrupted):
            cause = cause.__cause__ or cause.__context__
        if cause:
            print(cause, file=sys.stderr)
        raise
