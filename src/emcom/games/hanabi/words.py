"""The table and the moves, in words and as a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from emcom.core import drawing
from emcom.games.hanabi.rules import EMPTY, Rules, Table, holds, is_over

COLOURS = {
    "red": "#d7191c",
    "yellow": "#c99700",
    "green": "#1a9641",
    "blue": "#2166ac",
    "purple": "#8e44ad",
    "teal": "#009e9e",
}
_NAMES, _INKS = list(COLOURS), list(COLOURS.values())
_SHOWN_GUESSES = 2


def hint_names(rules: Rules) -> list[str]:
    return [*_NAMES[: rules.colours], *(str(rank + 1) for rank in range(rules.ranks))]


def move_names(rules: Rules) -> list[str]:
    """Slots count from the oldest card, and `+2` is the player after the next."""
    own = [f"{verb} {slot + 1}" for verb in ("discard", "play") for slot in range(rules.hand)]
    names, partners = hint_names(rules), ["", *(f" +{seats}" for seats in range(2, rules.players))]
    groups = names[: rules.colours], names[rules.colours :]
    return own + [f"hint {name}{partner}" for group in groups for partner in partners for name in group]


def card_name(rules: Rules, card: Any) -> str:
    return f"{_NAMES[card // rules.ranks]} {card % rules.ranks + 1}"


def hinted(rules: Rules, could_be: int) -> str:
    """What the hints leave open, as in `red, 2 3`."""
    possible = [name for name, mask in zip(hint_names(rules), rules.hint_masks, strict=True) if could_be & mask]
    colours, ranks = ([name for name in possible if name.isdigit() == is_rank] for is_rank in (False, True))
    parts = [" ".join(names) for names, count in ((colours, rules.colours), (ranks, rules.ranks)) if len(names) < count]
    return ", ".join(parts) or "anything"


def standing(rules: Rules, table: Table, points: str = "Score") -> str:
    in_deck = max(len(rules.cards) - table.drawn, 0)
    return f"{points} {table.fireworks.sum()}, hints {table.tokens}, lives {table.lives}, deck {in_deck}."


def briefing(rules: Rules, table: Table) -> list[str]:
    """For the mover."""
    piles = ", ".join(f"{name} {height}" for name, height in zip(_NAMES, table.fireworks, strict=False))
    played = (np.arange(rules.ranks)[None] < table.fireworks[:, None]).ravel()
    discards = [card_name(rules, card) for card in np.repeat(range(rules.kinds), rules.copies - table.left - played)]
    lines = [f"{standing(rules, table)} Fireworks: {piles}.", f"Discarded: {', '.join(discards) or 'nothing'}."]
    for seats, (cards, could_be, _) in enumerate(zip(*table.hands, strict=True)):
        player = f"player {(table.time + seats) % rules.players + 1}" + f" (+{seats})" * (seats > 1)
        lines.append(
            f"The hand of {player}, with what it could be by the hints:" if seats else "Your hand, by the hints:"
        )
        for slot in np.flatnonzero(cards != EMPTY):
            told = hinted(rules, could_be[slot])
            lines.append(
                f"  {slot + 1}: {card_name(rules, cards[slot])} ({told})" if seats else f"  {slot + 1}: {told}"
            )
    return lines


def describe_move(rules: Rules, table: Table, action: int, players: Sequence[str]) -> str:
    if action < 2 * rules.hand:
        card = table.hands.cards[0, action % rules.hand]
        fits = table.fireworks[card // rules.ranks] == card % rules.ranks
        verb = "discards" if action < rules.hand else "plays" if fits else "misplays"
        return f"{verb} card {action % rules.hand + 1}, a {card_name(rules, card)}"
    _, name, *to = move_names(rules)[action].split()
    seats = int(to[0]) if to else 1
    slots = np.flatnonzero(holds(rules.hint_masks[hint_names(rules).index(name)], table.hands.cards[seats])) + 1
    told = players[(int(table.time) + seats) % rules.players]
    return f"tells {told} which cards are {name}: card {' and card '.join(map(str, slots))}"


def describe_end(rules: Rules, table: Table, *, strict: bool) -> str:
    """Why the game is over, or nothing if it is not."""
    if table.lives == 0:
        return f"The last life is lost, {'which forfeits the points' if strict else 'and the points are kept'}."
    if table.fireworks.sum() == rules.kinds:
        return "Every firework is complete."
    return "The deck has run out, and everyone has had a last turn." * bool(is_over(rules, table))


def picture(
    rules: Rules, table: Table, belief: Float[np.ndarray, "players hand kinds"], players: Sequence[str], ending: str
) -> dict[str, Any]:
    def card(at: drawing.Point, kind: Any, words: str) -> list[drawing.Shape]:
        return [drawing.disc(at, 0.26, _INKS[kind // rules.ranks]), drawing.text(at, words, "#ffffff")]

    shapes = []
    for colour, height in enumerate(table.fireworks):
        shapes += card((colour, 0.0), colour * rules.ranks, str(height))
    for seat in range(rules.players):
        row, y = (seat - table.time) % rules.players, -0.9 - 1.35 * seat
        shapes.append(drawing.text((-0.7, y), f"{seat + 1}{'' if row or ending else ' ▸'}"))
        for slot in np.flatnonzero(table.hands.cards[row] != EMPTY):
            kind, chances = table.hands.cards[row, slot], belief[row, slot]
            shapes += card((slot, y), kind, str(kind % rules.ranks + 1))
            likeliest = np.argsort(-chances, kind="stable")[:_SHOWN_GUESSES]
            for place, guess in enumerate(likeliest[chances[likeliest] > 0.005]):
                words = f"{guess % rules.ranks + 1}: {chances[guess]:.0%}"
                shapes.append(drawing.text((slot, y - 0.45 - 0.25 * place), words, _INKS[guess // rules.ranks]))
    return drawing.picture(
        shapes,
        f"{standing(rules, table, 'Fireworks')} {ending}".strip(),
        bounds=(-1.1, -0.55 - 1.35 * rules.players, max(rules.colours, rules.hand, 3) - 0.4, 0.45),
        agents=players,
        legend="The fireworks are on top, and ▸ marks whose turn it is. Each hand has its oldest card on the left, "
        "and is hidden from its holder. Under a card are up to two kinds that the public belief finds likeliest.",
    )
