"""The rules. Hands are kept from the mover's seat onwards, so that no rule has to look up whose turn it is."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

TOLD_COLOUR, TOLD_RANK, SINGLED_OUT, JUST_TOLD = 1, 2, 4, 8
"""Marks on a card. It is singled out if it was ever the newest that a hint touched."""
EMPTY = -1


class Rules(NamedTuple):
    """A kind of card is colour x ranks + rank, all counting from 0. A set of kinds is a mask with a bit for each."""

    players: int
    colours: int
    ranks: int
    hand: int
    tokens: int
    lives: int

    @property
    def kinds(self) -> int:
        return self.colours * self.ranks

    @property
    def copies(self) -> Int[np.ndarray, " kinds"]:
        return np.tile([3, *[2] * (self.ranks - 2), 1], self.colours)

    @property
    def cards(self) -> Int[np.ndarray, " deck"]:
        return np.repeat(np.arange(self.kinds), self.copies)

    @property
    def moves(self) -> int:
        """Discards, plays, colour hints and rank hints, in that order. Hints go round from the next player."""
        return 2 * self.hand + (self.players - 1) * (self.colours + self.ranks)

    @property
    def longest_game(self) -> int:
        """Each turn that draws a card can win back one hint."""
        return 2 * (len(self.cards) - self.players * self.hand) + self.tokens + self.players

    @property
    def hint_masks(self) -> Int[np.ndarray, " hints"]:
        """The kinds that each colour, and then each rank, names."""
        bits = (1 << np.arange(self.kinds, dtype=np.int32)).reshape(self.colours, self.ranks)
        return np.concatenate([bits.sum(1), bits.sum(0)]).astype(np.int32)

    def by_move(self, values: Array) -> Array:
        """From a value for each partner and hint, to the order of the moves."""
        return jnp.concatenate([values[:, : self.colours].ravel(), values[:, self.colours :].ravel()])


class Hands(NamedTuple):
    """The oldest card comes first."""

    cards: Int[Array, "players hand"]
    could_be: Int[Array, "players hand"]
    """The kinds that the hints allow."""
    marks: Int[Array, "players hand"]


class Table(NamedTuple):
    hands: Hands
    fireworks: Int[Array, " colours"]
    left: Int[Array, " kinds"]
    """The copies that are neither played nor discarded. Those in hands count, since not everyone sees them."""
    tokens: Int[Array, ""]
    lives: Int[Array, ""]
    drawn: Int[Array, ""]
    """It goes on counting turns when the deck is empty."""
    time: Int[Array, ""]


class Move(NamedTuple):
    discards: Bool[Array, ""]
    plays: Bool[Array, ""]
    slot: Int[Array, ""]
    """Beyond the hand, for a hint."""
    partner: Int[Array, ""]
    """Seats after the mover; 0 unless it is a hint."""
    hint: Int[Array, ""]


def read_move(rules: Rules, action: Any) -> Move:
    own, colour_hints = 2 * rules.hand, (rules.players - 1) * rules.colours
    is_hint, of_colour = action >= own, action < own + colour_hints
    # Plain arithmetic, so that it serves NumPy's numbers as well as traced ones.
    index, count = action - own - ~of_colour * colour_hints, of_colour * rules.colours + ~of_colour * rules.ranks
    slot, hint = is_hint * rules.hand + ~is_hint * (action % rules.hand), index % count + ~of_colour * rules.colours
    return Move(action < rules.hand, ~is_hint & (action >= rules.hand), slot, is_hint * (1 + index // count), hint)


def holds(mask: Any, cards: Any) -> Bool[Array, "*cards"]:
    """Whether each card is of a kind in the mask. An empty slot is of none, since no mask reaches the last bit."""
    return (mask >> (cards & 31)) & 1 == 1


def mask_of(kinds: Bool[Array, " kinds"]) -> Int[Array, ""]:
    return jnp.sum(kinds << jnp.arange(len(kinds)))


def deal(rules: Rules, top: Int[Array, " dealt"]) -> Table:
    """Each hand is filled before the next."""
    cards = top.reshape(rules.players, rules.hand)
    hands = Hands(cards, jnp.full_like(cards, 2**rules.kinds - 1), jnp.zeros_like(cards))
    counts = map(jnp.asarray, (rules.copies, rules.tokens, rules.lives, cards.size, 0))
    return Table(hands, jnp.zeros(rules.colours, int), *counts)


def touched_by_hints(rules: Rules, others: Int[Array, "partners hand"]) -> Bool[Array, "partners hints hand"]:
    return holds(rules.hint_masks[None, :, None], others[:, None])


def legal_moves(rules: Rules, table: Table, others: Int[Array, "partners hand"]) -> Bool[Array, " moves"]:
    """The mover's hand is always full, since nobody moves twice after the last card is drawn."""
    hints = rules.by_move(touched_by_hints(rules, others).any(-1)) & (table.tokens > 0)
    return jnp.concatenate([jnp.full(rules.hand, table.tokens < rules.tokens), jnp.ones(rules.hand, bool), hints])


def moved_card(table: Table, move: Move) -> Int[Array, ""]:
    """The kind of the card that is played or discarded."""
    return jnp.sum(table.hands.cards[0], where=jnp.arange(table.hands.cards.shape[1]) == move.slot)


def passed_on(each: Array, move: Move, new: Any) -> Array:
    """Something known of every slot, after the mover's card has made way for a new one and the turn has passed."""
    own = each[0]
    later = jnp.concatenate([own[1:], jnp.full_like(own[:1], new)])
    stays = (jnp.arange(len(own)) < move.slot).reshape(-1, *[1] * (own.ndim - 1))
    return jnp.concatenate([each[1:], jnp.where(stays, own, later)[None]])


def make_move(rules: Rules, table: Table, move: Move, next_card: Int[Array, ""]) -> Table:
    (cards, could_be, marks), leaves = table.hands, move.discards | move.plays
    named = jnp.sum(rules.hint_masks, where=jnp.arange(len(rules.hint_masks)) == move.hint)
    told = ((jnp.arange(rules.players) == move.partner) & ~leaves)[:, None] & (cards != EMPTY)
    touched, slots = told & holds(named, cards), jnp.arange(rules.hand)[None]
    could_be = jnp.where(told, could_be & jnp.where(touched, named, ~named), could_be)
    marks = (marks & ~JUST_TOLD) | touched * (JUST_TOLD | jnp.where(move.hint < rules.colours, TOLD_COLOUR, TOLD_RANK))
    marks |= SINGLED_OUT * (slots == jnp.max(jnp.where(touched, slots, -1))) * touched

    card = moved_card(table, move)
    colour, rank = jnp.divmod(card, rules.ranks)
    grows = move.plays & (jnp.arange(rules.colours) == colour) & (table.fireworks == rank)
    regained = move.discards | (grows.any() & (rank == rules.ranks - 1))
    draws = table.drawn < len(rules.cards)
    new = jnp.where(draws, next_card, EMPTY), jnp.where(draws, 2**rules.kinds - 1, 0), 0
    return Table(
        Hands(*(passed_on(each, move, fresh) for each, fresh in zip((cards, could_be, marks), new, strict=True))),
        table.fireworks + grows,
        table.left - leaves * jax.nn.one_hot(card, rules.kinds, dtype=int),
        jnp.minimum(table.tokens + regained - ~leaves, rules.tokens),
        table.lives - (move.plays & ~grows.any()),
        table.drawn + (leaves | ~draws),
        table.time + 1,
    )


def is_over(rules: Rules, table: Table) -> Bool[Array, ""]:
    return (
        (table.lives == 0) | (table.fireworks.sum() == rules.kinds) | (table.drawn >= len(rules.cards) + rules.players)
    )


class Worth(NamedTuple):
    """What each kind of card is good for now."""

    playable: Bool[Array, " kinds"]
    dead: Bool[Array, " kinds"]
    critical: Bool[Array, " kinds"]
    """The last copy of a card that is still needed."""
    next_but_one: Bool[Array, " kinds"]


def worth(rules: Rules, table: Table) -> Worth:
    ranks, left = jnp.arange(rules.ranks)[None], table.left.reshape(rules.colours, rules.ranks)
    ahead = ranks - table.fireworks[:, None]
    first_lost = jnp.where((left == 0) & (ahead >= 0), ranks, rules.ranks).min(1, keepdims=True)
    dead = (ahead < 0) | (ranks > first_lost)
    return Worth(*(kinds.ravel() for kinds in (ahead == 0, dead, (left == 1) & ~dead, ahead == 1)))
