"""The `emcom talk` command."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from typer import Option

from emcom.cli.options import KeptUpdate, RunPath


def talk(
    folder: RunPath,
    seed: Annotated[int | None, Option(metavar="N", help="Whose agents. By default, the first seed's.")] = None,
    update: KeptUpdate = None,
) -> None:
    """Type a message and see what the listener does, or pick a meaning and hear the speaker."""
    import emcom
    from emcom.probes.talk import conversation
    from emcom.report.wording import printable

    def show(lines: Iterable[str]) -> None:
        for line in lines:
            print(printable(line), flush=True)

    agents, typed = conversation(emcom.load(folder).probe(seed, update)), sys.stdin.isatty()
    if typed:
        with suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` history and editing.
    show(agents.help())
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("> " if typed else "")).strip().lower() not in ("quit", "exit", "q"):
            if not typed:
                show([f"> {line}"])
            try:
                show(agents.reply(line))
            except emcom.EmcomError as mistake:
                show([str(mistake)])
