"""The `emcom replay` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from emcom.cli.options import Json


def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A game that hanab.live exported.")], as_json: Json = False
) -> None:
    """Play through a recorded game of Hanabi, and score it."""
    import emcom
    from emcom.report.wording import printable

    game = emcom.replay_hanabi(file)
    if as_json:
        print(json.dumps(game._asdict(), indent=1))
        return
    for turn, move in enumerate(game.moves, 1):
        print(f"{turn:3}. {printable(move)}")
    cut = "" if game.finished else " The record stops before the game's end."
    print(f"Strict score {game.strict_score}, lenient score {game.lenient_score}.{cut}")
