"""Public beliefs, against a count over every deal."""

import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from emcom.games.hanabi.beliefs import v0, v1
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.views import prospects

TINY = {"colours": 2, "ranks": 3, "hand": 2, "tokens": 3, "lives": 3}
DECK = np.array([0, 4, 3, 0, 1, 2, 3, 5, 0, 1, 3, 4])
PLAY_OLDEST, PLAY_NEWEST, HINT_RED, HINT_YELLOW = 2, 3, 4, 5


def convention(seen):
    """The move for a partner's hand."""
    return jnp.where(seen[..., 1] % 3 == 1, HINT_RED + seen[..., 0] // 3, PLAY_OLDEST + (seen[..., 0] < 3))


@eqx.filter_jit
def moved(game, state, key):
    move = convention(state.table.hands.cards[1])
    _, _, supposed = game.suppose(state, key)
    state = game.inferred(state, supposed, convention(supposed[0][:, 0]) == move)
    state = game.step(state, jnp.full(2, move), key)[0]
    return state, game.believed(state)


def counted(turns):
    """Each slot's chances, over all orders of the deck's top cards that would have shown the same to an onlooker."""
    deals = DECK[np.array(list(itertools.permutations(range(len(DECK)), 6)))]
    deals = np.concatenate([DECK[None, :6], deals])
    hands, drawn = [deals[:, :2], deals[:, 2:4]], 4
    alike = np.ones(len(deals), bool)
    for _ in range(turns):
        moves = np.asarray(convention(hands[1]))
        alike &= moves == moves[0]
        if moves[0] >= HINT_RED:
            touched = hands[1] // 3 == moves[0] - HINT_RED
            alike &= (touched == touched[:1]).all(1)
        else:
            slot = moves[0] - PLAY_OLDEST
            alike &= hands[0][:, slot] == hands[0][0, slot]
            hands[0], drawn = np.column_stack([hands[0][:, 1 - slot], deals[:, drawn]]), drawn + 1
        hands.reverse()
    return np.eye(6)[np.stack(hands, 1)[1:][alike[1:]]].mean(0)


def test_the_exact_belief_is_the_count():
    game = Hanabi(**TINY, belief="exact")
    state = game.dealt_from(jnp.array(DECK))
    for turn in range(1, 4):
        state, belief = moved(game, state, jax.random.key(turn))
        assert belief == pytest.approx(counted(turn), abs=1e-4)
    assert state.table.drawn > 4, "a card must have left a hand"


def test_the_sampled_belief_is_near_the_count_and_nearer_than_the_literal_ones():
    game = Hanabi(**TINY, belief="v2", samples=20_000)
    state = game.dealt_from(jnp.array(DECK))
    for turn in range(1, 4):
        state, belief = moved(game, state, jax.random.key(turn))
        errors = [np.abs(each - counted(turn)).sum(-1).mean() for each in (belief, v1(state.table), v0(state.table))]
        assert errors[0] < min(0.15, errors[1] / 2, errors[2] / 2)


def test_v1_knows_that_two_slots_cannot_hold_one_card():
    table = Hanabi(**TINY).dealt_from(jnp.array(DECK)).table
    only_the_red_three, any_three = 0b000100, 0b100100
    table = table._replace(hands=table.hands._replace(could_be=jnp.array([[only_the_red_three, any_three], [63, 63]])))
    assert v0(table)[0, 1].tolist() == [0, 0, 0.5, 0, 0, 0.5]
    assert v1(table)[0, 1, 5] > 0.98


def test_counting_bits_gives_what_weighing_v0_does():
    game = Hanabi(**TINY)
    state = game.dealt_from(jnp.array(DECK))
    for move in (PLAY_OLDEST, HINT_YELLOW, PLAY_NEWEST):
        state = eqx.filter_jit(Hanabi.step)(game, state, jnp.full(2, move), None)[0]
    for whose in ((), (0, state.table.hands.cards[1:])):
        by_bits, weighed = (
            eqx.filter_jit(prospects)(game.rules, state.table, belief, *whose) for belief in (None, v0(state.table))
        )
        assert np.array(by_bits) == pytest.approx(np.array(weighed), abs=1e-6)
        assert 0 < np.mean(by_bits) < 1
