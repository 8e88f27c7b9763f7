"""Scripted players. Each ranks the moves, and makes the best legal one."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from emcom.games.hanabi.rules import (
    TOLD_COLOUR,
    TOLD_RANK,
    Rules,
    Table,
    holds,
    legal_moves,
    mask_of,
    touched_by_hints,
    worth,
)
from emcom.games.hanabi.views import CERTAIN, prospects

_RISKED = 0.6


def _best(rules: Rules, table: Table, discards: Array, plays: Array, hints: Float[Array, "partners hints"]) -> Array:
    ranking = jnp.concatenate([discards, plays, rules.by_move(hints)])
    return jnp.where(legal_moves(rules, table, table.hands.cards[1:]), ranking, -jnp.inf).argmax()


def by_rules(rules: Rules, table: Table) -> Int[Array, ""]:
    """Takes hints literally. It plays what is safe, tells of playable cards, and discards what is likeliest dead."""
    cards, _, marks = table.hands
    playable, dead, critical = prospects(rules, table, None, 0, cards[1:])
    plays = jnp.where((playable > CERTAIN) | ((playable > _RISKED) & (table.lives > 1)), 10 + playable, playable - 10)
    known = prospects(rules, table, None)[0][1:] > CERTAIN
    wanted = holds(mask_of(worth(rules, table).playable), cards[1:]) & ~known
    kind = jnp.where(jnp.arange(rules.colours + rules.ranks) < rules.colours, TOLD_COLOUR, TOLD_RANK)
    news = touched_by_hints(rules, cards[1:]) & (marks[1:, None] & kind[None, :, None] == 0)
    hints = jnp.where((news & wanted[:, None]).any(-1), 5 + 0.5 * (kind == TOLD_RANK)[None], 0) + 0.1 * news.sum(-1)
    return _best(rules, table, 2.5 - 0.5 * table.tokens + 3 * dead - critical, plays, hints)


def seeing_own_hand(rules: Rules, table: Table) -> Int[Array, ""]:
    """Plays the lowest playable card, and hints only to pass the time."""
    own = table.hands.cards[0]
    playable, dead, critical, _ = (holds(mask_of(kinds), own) for kinds in worth(rules, table))
    rank, early = own % rules.ranks / rules.ranks, table.drawn < len(rules.cards) - rules.colours
    spare = dead | ((own[:, None] == own[None]).sum(1) > 1)
    discards = jnp.where(spare, 2 + 2 * early, rank - 2 * critical)
    hints = jnp.full((rules.players - 1, rules.colours + rules.ranks), 3.0)
    return _best(rules, table, discards, jnp.where(playable, 10 - rank, -10), hints)
