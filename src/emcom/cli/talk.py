"""The `emcom talk` command."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from typer import Option

from emcom.cli.options import KeptUpdate, RunPath, Trust


def talk(
    folder: RunPath,
    seed: Annotated[int | None, Option(metavar="N", help="Whose agents. By default, the first seed's.")] = None,
    update: KeptUpdate = None,
    seat: Annotated[str | None, Option(metavar="NAME|N", help="In a game of turns: yours. By default, 1.")] = None,
    trust: Trust = False,
) -> None:
    """Try messages on a listener, hear a speaker, or take a seat in a dialogue or in Hanabi."""
    import emcom
    from emcom.core.turns import TurnGame
    from emcom.probes.talking.conversation import conversation
    from emcom.report.wording import printable

    def show(lines: Iterable[str]) -> None:
        for line in lines:
            print(printable(line), flush=True)

    run, typed = emcom.load(folder, trust=trust), sys.stdin.isatty()
    plays = seat is not None or isinstance(run.experiment.game, TurnGame)
    agents = run.sit(seat, seed, update) if plays else conversation(run.probe(seed, update))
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
