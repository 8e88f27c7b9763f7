"""What the mover sees, as numbers. Beside the plain facts it gets what any player would work out from them."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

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


def _joined(*parts: Any) -> Float[Array, " features"]:
    return jnp.concatenate([jnp.ravel(part).astype(float) for part in parts])


def prospects(rules: Rules, table: Table, weights: Float[Array, "slots kinds"]) -> Float[Array, "slots 3"]:
    """The chances that a card is playable, dead and critical."""
    kinds = jnp.stack([*worth(rules, table)[:3], jnp.ones(rules.kinds, bool)])
    totals = jnp.where(kinds[None], weights[:, None], 0).sum(-1)
    return totals[:, :3] / jnp.maximum(totals[:, 3:], 1e-30)


def own_prospects(
    rules: Rules, table: Table, belief: Belief, others: Int[Array, "partners hand"]
) -> Float[Array, "hand 3"]:
    """For the mover's own cards, less the copies that it sees."""
    unseen = jnp.maximum(table.left - jax.nn.one_hot(others, rules.kinds).sum((0, 1)), 0) / jnp.maximum(table.left, 1)
    return prospects(rules, table, belief[0] * unseen[None])


def public_view(
    rules: Rules, table: Table, belief: Belief, last_move: Int[Array, ""], literal: Bool[Array, ""] | bool
) -> Float[Array, " features"]:
    """It starts with a unit for each card on the fireworks. A `literal` view hides how the hints came about."""
    _, could_be, marks = table.hands
    chances = prospects(rules, table, belief.reshape(-1, rules.kinds))
    shown = jnp.array([TOLD_COLOUR, TOLD_RANK, *jnp.where(literal, 0, jnp.array([SINGLED_OUT, JUST_TOLD]))])
    in_deck = len(rules.cards) - table.drawn
    return _joined(
        jnp.arange(rules.ranks)[None] < table.fireworks[:, None],
        jnp.arange(rules.tokens) < table.tokens,
        jnp.arange(1, rules.lives) < table.lives,
        2 * in_deck / len(rules.cards),
        in_deck < jnp.array([0, 1, 2, 3, 5]),
        1 - table.left / rules.copies,
        # What has been ruled out, since that is mostly nothing.
        could_be[..., None] & rules.hint_masks[None, None, rules.colours :] == 0,
        marks[..., None] & shown[None, None] != 0,
        2 * chances,
        chances[:, :2] > CERTAIN,
        jax.nn.one_hot(jnp.where(literal, -1, last_move), rules.moves),
    )


def private_view(rules: Rules, table: Table, belief: Belief, others: Int[Array, "partners hand"]) -> Private:
    own, touched = own_prospects(rules, table, belief, others), touched_by_hints(rules, others)
    playable, dead, critical, soon = (holds(mask_of(kinds), others) for kinds in worth(rules, table))
    untold = table.hands.marks[1:] & (TOLD_COLOUR | TOLD_RANK) == 0
    slots = 1 << jnp.arange(rules.hand)

    def among_touched(cards: Bool[Array, "partners hand"]) -> Int[Array, "partners hints"]:
        """A bit for each slot, so that the newest card outweighs all the others."""
        return jnp.where(touched & cards[:, None], slots[None, None], 0).sum(-1)

    good, bad = among_touched(playable), among_touched(~playable)
    hints = (
        good > bad,
        (good > 0) & (bad == 0),
        among_touched(playable & untold) > 0,
        among_touched(critical & untold) > 0,
    )
    view = _joined(touched, playable, dead, critical, soon, 2 * own, own[:, :2] > CERTAIN, *hints)
    code = jnp.sum((others.ravel() + 1) * 33 ** jnp.arange(others.size))
    return Private(view, legal_moves(rules, table, others), code)
