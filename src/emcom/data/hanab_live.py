"""Games in the JSON of hanab.live, versions 3 and 4."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from emcom.data.files import existing_file
from emcom.errors import EmcomError

PLAY, DISCARD, COLOUR, RANK, END = range(5)
MAX_BYTES = 10_000_000
_TYPES = {"play": PLAY, "discard": DISCARD, "colorClue": COLOUR, "rankClue": RANK, "gameOver": END}
_END_BY_VOTE = 5
_OTHER_RULES = ("oneExtraCard", "oneLessCard", "allOrNothing", "detrimentalCharacters")


class Action(NamedTuple):
    type: int
    target: int
    """A card's place in the deck, or for a hint a seat."""
    value: int = 0
    """A colour from 0, or a rank from 1."""


class Record(NamedTuple):
    players: list[str]
    deck: list[tuple[int, int]]
    """The colour from 0 and the rank from 1 of each card, top first."""
    actions: list[Action]
    first: int = 0
    """The seat that starts."""


def read_record(path: str | Path) -> Record:
    path = existing_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise EmcomError(f"{path} is over {MAX_BYTES:,} bytes, which no game is. Give one game's JSON.")
    try:
        game = json.loads(path.read_bytes())
        options = game | (game.get("options") or {})
        _check_rules(path, options)
        if not game.get("deck") and "seed" in game:
            raise EmcomError(f"{path} has a seed but no deck. Export the game with its deck.")
        actions = list(map(_action, game["actions"]))
        ends = [place for place, action in enumerate(actions) if action.type == END]
        return Record(
            [str(name).encode(errors="replace").decode() for name in game.get("players") or game["playerNames"]],
            [(_whole(card["suit" if "suit" in card else "suitIndex"]), _whole(card["rank"])) for card in game["deck"]],
            actions[: min(ends, default=None)],
            _whole(options.get("startingPlayer", 0)),
        )
    except EmcomError:
        raise
    except (AttributeError, KeyError, OSError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise EmcomError(f"{path} is not a game in hanab.live's JSON: {cause}.") from None


def _check_rules(path: Path, options: dict[str, Any]) -> None:
    """Options that only allow further moves are refused if such a move is made."""
    variant = options.get("variant") or options.get("variantName") or "No Variant"
    if str(variant).lower() != "no variant":
        raise EmcomError(f"{path} is a game of the variant {variant!r:.60}. emcom knows only the standard rules.")
    if others := [name for name in _OTHER_RULES if options.get(name)]:
        raise EmcomError(f"{path} is played with the option {others[0]}. emcom knows only the standard rules.")


def _whole(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise ValueError(f"{value!r:.40} is no whole number")
    return value


def _action(entry: dict[str, Any]) -> Action:
    kind: Any = entry["type"]
    if kind == "clue":
        kind = {"color": COLOUR, "rank": RANK}[entry["clue"]["type"]]
        return Action(kind, _whole(entry["target"]), _whole(entry["clue"]["value"]))
    if (kind := _TYPES.get(kind, kind)) in (END, _END_BY_VOTE):
        return Action(END, 0)
    if kind not in range(END) or "clue" in entry:
        raise ValueError(f"versions 3 and 4 have no action such as {json.dumps(entry):.80}")
    value = entry.get("colorIndex", entry.get("rank", entry.get("value"))) if kind >= COLOUR else 0
    return Action(_whole(kind), _whole(entry["order" if "order" in entry else "target"]), _whole(value or 0))


def record_text(record: Record) -> str:
    """In version 3, which the site's "Watch specific replay" takes."""
    game = {
        "players": record.players,
        "deck": [{"suitIndex": colour, "rank": rank} for colour, rank in record.deck],
        "actions": [action._asdict() for action in record.actions],
        "options": {"variant": "No Variant"} | ({"startingPlayer": record.first} if record.first else {}),
    }
    return json.dumps(game) + "\n"
