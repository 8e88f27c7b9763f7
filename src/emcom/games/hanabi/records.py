"""Between emcom's moves, which name slots, and recorded games, which name cards."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from emcom.data.hanab_live import COLOUR, DISCARD, PLAY, RANK, Action, Record, read_record
from emcom.errors import EmcomError
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.rules import Rules, read_move


class Replay(NamedTuple):
    """A recorded game, played through under emcom's rules."""

    players: list[str]
    moves: list[str]
    strict_score: int
    lenient_score: int
    finished: bool
    """False if the record stops before the rules end the game."""


class _Hands:
    """Follows which card of the deck is in which slot."""

    def __init__(self, rules: Rules, first: int = 0) -> None:
        self.rules, self.seat, self.drawn = rules, first, rules.players * rules.hand
        self.cards = np.arange(self.drawn).reshape(rules.players, -1).tolist()

    def after(self, action: Action) -> None:
        if action.type in (PLAY, DISCARD):
            self.cards[self.seat] = [*(card for card in self.cards[self.seat] if card != action.target), self.drawn]
            self.drawn += 1
        self.seat = (self.seat + 1) % self.rules.players

    def action(self, number: int) -> Action:
        discards, plays, slot, partner, hint = (int(part) for part in read_move(self.rules, np.int32(number)))
        if discards or plays:
            return Action(DISCARD if discards else PLAY, self.cards[self.seat][slot])
        seat, colours = (self.seat + partner) % self.rules.players, self.rules.colours
        return Action(COLOUR, seat, hint) if hint < colours else Action(RANK, seat, hint - colours + 1)


def to_record(game: Hanabi, deck: Iterable[int], moves: Iterable[int]) -> Record:
    if game.rules != Hanabi(agents=game.agents).rules:
        raise EmcomError("hanab.live plays the standard game, and this one has other colours, hands, hints or lives.")
    hands, actions = _Hands(game.rules), []
    for number in moves:
        actions.append(hands.action(number))
        hands.after(actions[-1])
    cards = [(int(card) // game.ranks, int(card) % game.ranks + 1) for card in deck]
    return Record([name.capitalize() for name in game.seat_names], cards, actions)


def replay_hanabi(path: str | Path) -> Replay:
    """Plays through a game that hanab.live exported. A variant, or a move against the rules, is refused."""
    record = read_record(path)
    if not 2 <= len(record.players) <= 5 or record.first not in range(len(record.players)):
        raise EmcomError(f"{path} has {len(record.players)} players. emcom plays with 2 to 5, one of whom starts.")
    game = Hanabi(agents=len(record.players))
    rules, deck = game.rules, np.array([colour * game.ranks + rank - 1 for colour, rank in record.deck])
    if Counter(record.deck) != (
        standard := Counter((card // game.ranks, card % game.ranks + 1) for card in rules.cards)
    ):
        raise EmcomError(f"The deck of {path} is not the standard one of 50 cards: {_misfit(record, standard)}.")
    hands = _Hands(rules, record.first)
    deck[: hands.drawn] = np.roll(deck[: hands.drawn], -record.first * rules.hand)
    state, over, told = jax.device_get(game.dealt_from(deck)), False, []  # type: ignore[arg-type]
    for turn, action in enumerate(record.actions, 1):
        legal = {hands.action(number): number for number in np.flatnonzero(_moves(game, state)).tolist()}
        if over or action not in legal:
            cause = "the game is over by then" if over else "the standard rules do not allow it"
            raise EmcomError(f"Move {turn} of {path} cannot be made: {cause}.")
        names = record.players[record.first :] + record.players[: record.first]
        told.append(f"{record.players[hands.seat]} {game.describe_move(state, legal[action], names)}")
        state, _, over = jax.device_get(_step(game, state, np.full(game.agents, legal[action], np.int32), None))
        hands.after(action)
    scores: Any = game.measure(state, np.zeros(game.agents))  # type: ignore[arg-type]
    return Replay(record.players, told, int(scores["strict_score"]), int(scores["lenient_score"]), bool(over))


def _misfit(record: Record, standard: Counter[tuple[int, int]]) -> str:
    found = Counter(record.deck)
    suit, rank = card = min((found - standard) + (standard - found))
    return f"it has {found[card]} of suit {suit} and rank {rank}, not {standard[card]}"


_moves: Any = eqx.filter_jit(Hanabi.moves)
_step: Any = eqx.filter_jit(Hanabi.step)
