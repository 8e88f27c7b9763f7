"""What the mover sees, as numbers. Beside the plain facts it gets what any player would work out from them.

Facts that are true or false stay bits of whole numbers until the end, which is several times faster on a CPU.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from emcom.core.fusion import computed_once
from emcom.core.turns import Private
from emcom.games.hanabi.beliefs import Belief
from emcom.games.hanabi.rules import (
    JUST_TOLD,
    SINGLED_OUT,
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

CERTAIN = 0.999


def _spread(words: Any, width: int) -> Float[Array, " bits"]:
    """The lowest bits of each number."""
    return ((computed_once(jnp.reshape(words, (-1, 1))) >> jnp.arange(width)[None]) & 1).ravel().astype(float)


def _packed(*facts: Any) -> Int[Array, "..."]:
    return sum(fact << place for place, fact in enumerate(facts))  # type: ignore[return-value]


def prospects(
    rules: Rules, table: Table, belief: Belief | None, rows: Any = slice(None), seen: Array | None = None
) -> list[Float[Array, "*slots"]]:
    """The chances that each card in some hands is playable, dead and critical, less any copies that are `seen`.

    Without a belief it is V0, which comes to counting bits.
    """
    kinds = worth(rules, table)[:3]
    spare = (
        table.left
        if seen is None
        else jnp.maximum(table.left - jax.nn.one_hot(seen, rules.kinds, dtype=int).sum((0, 1)), 0)
    )
    if belief is None:
        ones, twos = (mask_of(spare & copies > 0) & table.hands.could_be[rows] for copies in (1, 2))
        count = jax.lax.population_count
        totals = [count(ones & mask) + 2 * count(twos & mask) for mask in (*map(mask_of, kinds), jnp.asarray(-1))]
    else:
        # One product serves every supposition, since only the spare copies differ between them.
        weights = jnp.stack([belief[rows] * jnp.broadcast_to(among, belief[rows].shape) for among in (*kinds, True)])
        totals = list(weights @ (spare / jnp.maximum(table.left, 1)))
    return [total / jnp.maximum(totals[-1], 1e-30) for total in totals[:-1]]


def public_view(rules: Rules, table: Table, belief: Belief | None, literal: Bool[Array, ""]) -> list[Array]:
    """It starts with a unit for each card on the fireworks. A `literal` view hides how the hints came about."""
    (_, could_be, marks), in_deck = table.hands, len(rules.cards) - table.drawn
    chances = prospects(rules, table, belief)
    # What has been ruled out, since that is mostly nothing.
    known = _packed(
        *(could_be & mask == 0 for mask in rules.hint_masks[rules.colours :]), *(each > CERTAIN for each in chances[:2])
    )
    marks = jnp.where(literal, marks & ~(SINGLED_OUT | JUST_TOLD), marks)
    return [
        _spread((1 << table.fireworks) - 1, rules.ranks),
        _spread((1 << table.tokens) - 1, rules.tokens),
        _spread((1 << table.lives) - 1 >> 1, rules.lives - 1),
        _spread(_packed(*(in_deck < cards for cards in (0, 1, 2, 3, 5))), 5),
        2 * in_deck[None] / len(rules.cards),
        1 - table.left / rules.copies,
        _spread(known << 4 | marks, rules.ranks + 6),
        *(2 * each.ravel() for each in chances),
    ]


def private_view(rules: Rules, table: Table, belief: Belief | None, others: Int[Array, "partners hand"]) -> Private:
    def by_slot(cards: Bool[Array, "*rows hand"]) -> Int[Array, "*rows"]:
        """A bit for each, so that the newest card outweighs all the others."""
        return _packed(*jnp.moveaxis(cards, -1, 0))

    own, touched = prospects(rules, table, belief, 0, others), by_slot(touched_by_hints(rules, others))
    playable, dead, critical, soon = (by_slot(holds(mask_of(kinds), others))[:, None] for kinds in worth(rules, table))
    untold = touched & by_slot(table.hands.marks[1:] & (TOLD_COLOUR | TOLD_RANK) == 0)[:, None]
    good, bad = touched & playable, touched & ~playable
    hints = _packed(good > bad, (good > 0) & (bad == 0), untold & playable > 0, untold & critical > 0)
    certain = [by_slot(chances > CERTAIN)[None] for chances in own[:2]]
    cards = jnp.concatenate([*(each.ravel() for each in (playable, dead, critical, soon)), *certain])
    view = _spread(touched << 4 | hints, rules.hand + 4), _spread(cards, rules.hand), *(2 * chances for chances in own)
    code = jnp.sum((others.ravel() + 1) * 33 ** jnp.arange(others.size))
    return Private(jnp.concatenate(view), legal_moves(rules, table, others), code)
