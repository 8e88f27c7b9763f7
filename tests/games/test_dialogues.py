"""The dialogues' rules, against worked values."""

import itertools
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcom
from emcom.games.dialogues.faces import MOST_PEOPLE, generated_faces
from emcom.games.dialogues.guess_who import GuessWho
from emcom.games.dialogues.multimodal import Multimodal
from emcom.games.dialogues.negotiation import Negotiation, State

FACES = GuessWho.own_objects({"faces": 24, "size": 16, "holdout": 0.25})
PEOPLE = Multimodal.own_objects({"classes": 12, "size": 16, "holdout": 0.1})
ACCEPT = [1, 0, 0, 0]
step = eqx.filter_jit(lambda game, state, move: game.step(state, jnp.tile(move, (2, 1)), None))


def starts(game, count=8192):
    return jax.device_get(
        jax.jit(jax.vmap(lambda key: game.reset(key)))(jax.random.split(jax.random.key(0, impl="philox4x32"), count))
    )


def test_every_person_has_a_face_and_a_description_of_their_own():
    everyone = generated_faces(MOST_PEOPLE, 1, 16, np.zeros(0))
    assert len(np.unique(everyone.pictures, axis=0)) == MOST_PEOPLE
    assert len({frozenset(text.replace(",", "").split()) for text in everyone.captions}) == MOST_PEOPLE


def test_guess_who_shows_distinct_faces_in_no_order_and_keeps_the_pools_apart():
    game = GuessWho(FACES, images=4)
    usual, withheld = starts(game), starts(game.held_out())
    assert (np.diff(np.sort(usual.shown), axis=1) > 0).all()
    assert usual.shown.mean(0) == pytest.approx(11.5, abs=0.3)
    assert (usual.shown == usual.target[:, None]).mean(0) == pytest.approx(0.25, abs=0.02)
    assert (set(usual.shown.flat), set(withheld.shown.flat)) == (set(range(24)), set(range(24, 32)))


@pytest.mark.parametrize(("images", "ceiling"), [(2, 41 / 46), (4, 0.712)])
def test_two_fixed_questions_earn_the_worked_ceiling(images, ceiling, simulate):
    game = GuessWho(FACES, images=images)

    def by_cell(state, key):
        return jnp.array([(state.time == 2) * (1 + (state.shown % 4 == state.target % 4).argmax()), 0])

    found = simulate(game, game.policies() | {"cells": by_cell})
    assert 4 * (1 - math.comb(18, images) / math.comb(24, images)) / images == pytest.approx(ceiling, abs=5e-4)
    assert [found[name]["score"] for name in ("chance", "cells", "oracle")] == pytest.approx(
        [1 / images, ceiling, 1], abs=0.015
    )


def test_the_multimodal_game_scores_neither_on_training_pictures_nor_among_them():
    game = Multimodal(PEOPLE, unseen=4)
    trained, scored, unseen = (starts(each).target for each in (game.in_training(0), game, game.held_out()))
    assert not PEOPLE.held_out[trained].any()
    assert PEOPLE.held_out[scored].all()
    assert {*game.labels[trained]} == {*game.labels[scored]} == {*np.flatnonzero(game.pickable(None))}
    assert (
        {*game.labels[unseen]}
        == {*np.flatnonzero(game.held_out().pickable(None))}
        == {*range(12)} - {*game.labels[trained]}
    )


def test_the_receiver_may_stop_after_any_answer_and_pays_for_going_on(simulate):
    game = Multimodal(PEOPLE, unseen=4, rounds=3, delay_cost=0.1)
    at_once = {"at once": lambda state, key: jnp.array([(state.time == 2) * (1 + game.sought(state)), 0])}
    found = simulate(game, game.policies() | at_once, 2048)
    assert [found["at once"][name] for name in ("score", "rounds", "return")] == [1, 1, 1]
    assert [found["oracle"][name] for name in ("score", "rounds", "return")] == pytest.approx([1, 3, 0.8])
    assert found["chance"]["score"] == pytest.approx(1 / 8, abs=0.025)


def test_negotiation_has_the_worked_floors(simulate):
    game = Negotiation()

    def keeping(wanted):
        return lambda state, key: jnp.tile(jnp.array([state.time > 0, *wanted(state) * state.pool]), (2, 1))

    rules = {"all": keeping(lambda state: True), "dear": keeping(lambda state: state.values[0] >= 5)}
    found = simulate(game, game.policies() | rules, 32768)
    assert [found[name]["score"] for name in ("all", "dear", "silent", "oracle")] == pytest.approx(
        [0.732, 0.9253, 0.961, 1], abs=0.003
    )


def test_negotiations_limits_are_poissons_without_clipping():
    first = starts(Negotiation(), 32768)
    odds = np.array([7**turns / math.factorial(turns) for turns in range(4, 11)])
    assert np.bincount(first.limit)[4:] / 32768 == pytest.approx(odds / odds.sum(), abs=0.008)
    assert first.values.any(-1).all()
    assert (first.values.max(), first.pool.max()) == (10, 5)


@pytest.mark.parametrize(
    ("moves", "rewards"),
    [
        ([[0, 2, 0, 1], ACCEPT], [21 / 32, 13 / 16]),
        ([[0, 2, 0, 1], [0, 0, 3, 0], ACCEPT], [26 / 32, 12 / 16]),
        ([ACCEPT], [0, 0]),
        ([[0, 3, 0, 0], ACCEPT], [0, 0]),
        ([[0, 1, 1, 1]] * 4, [0, 0]),
    ],
    ids=["accepted", "countered", "nothing to accept", "more than there is", "out of time"],
)
def test_a_worked_negotiation(moves, rewards):
    values = np.array([[8, 2, 5], [1, 4, 1]])
    state = State(np.array([2, 3, 2]), values, np.asarray(4), np.asarray(0), np.zeros(3, int), 0 * values)
    ended = []
    for move in moves:
        state, earned, done = step(Negotiation(rewards="selfish"), state, np.array(move))
        ended.append(bool(done))
    assert ended == [False] * (len(moves) - 1) + [True]
    assert earned.tolist() == pytest.approx(rewards)


@given(st.lists(st.integers(0, 5), min_size=3, max_size=3), st.lists(st.integers(0, 10), min_size=3, max_size=3))
def test_a_negotiator_sees_neither_the_others_values_nor_the_limit_nor_a_hidden_proposal(kept, theirs):
    usual = State(np.full(3, 5), np.array([[1, 2, 3], [4, 5, 6]]), 4, 2, np.ones(3, int), None)
    other = usual._replace(values=np.array([[1, 2, 3], theirs]), limit=9, kept=np.array(kept))
    for game, alike in ((Negotiation(), True), (Negotiation(proposals=True), kept == [1, 1, 1])):
        assert np.array_equal(game.observe(usual)[0], game.observe(other)[0]) == alike


def test_every_split_can_be_typed():
    state = State(np.array([1, 0, 2]), None, 4, np.asarray(1), None, None)
    splits = [f"keep {a} 0 {c}" for a, c in itertools.product(range(2), range(3))]
    assert list(Negotiation().commands(state)) == ["accept", *splits]


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("guess-who", {"channel.length": 2}, "questions of one symbol"),
        ("guess-who", {"game.images": 30}, "Lower game.images"),
        ("multimodal", {"game.classes": 11, "game.unseen": 10}, "at least two must be seen"),
        ("negotiation", {"game.rewards": "selfish", "channel.estimator": "gumbel"}, "no gradient passes"),
        ("negotiation", {"agent.kind": "questioning"}, "no game of questions"),
        ("switch-dial", {"agent.kind": "actor"}, "for games such as Hanabi"),
        ("hanabi-ppo", {"agent.decoder": "bayesian"}, "game.belief = v2 or exact"),
        ("hanabi-ppo", {"game.belief": "exact"}, "Use game.belief = v2"),
        ("switch-dial", {"channel.audience": "private"}, "has no teams"),
        ("doubles-pong", {"channel.audience": "none+none+none"}, "has 2 teams"),
        ("doubles-pong", {"agent.frozen": [4]}, "Use 0, 1, 2, 3"),
        ("switch-dial", {"agent.frozen": [0]}, "agent.shared = false"),
    ],
)
def test_what_cannot_work_is_refused_with_a_way_out(recipe, changes, message, tmp_path):
    with pytest.raises(emcom.EmcomError, match=message):
        emcom.train(recipe, set=changes, out=tmp_path)
