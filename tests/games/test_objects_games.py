import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.core.rollout import play_scripted
from emcom.data.objects import generated_objects
from emcom.data.table_objects import objects_from_table
from emcom.games.objects import Reconstruction, Referential, distinct
from emcom.settings.data import DataSettings

KEYS = jax.random.split(jax.random.key(0), 6000)
OBJECTS = generated_objects(2, 5, 0.2)


def rounds(game):
    return jax.tree.map(np.asarray, jax.jit(jax.vmap(lambda key: game.draw(key)))(KEYS))


def rows_of(candidates):
    return candidates.reshape(*candidates.shape[:2], 2, 5).argmax(-1) @ np.array([5, 1])


@given(st.lists(st.floats(0, 1, exclude_max=True, width=32), min_size=4, max_size=4), st.integers(4, 10**6))
def test_distinct_never_repeats(uniforms, limit):
    drawn = np.asarray(jax.jit(distinct)(np.array(uniforms, np.float32), limit))
    assert len(set(drawn)) == 4
    assert 0 <= drawn.min() <= drawn.max() < limit


def test_distinct_draws_every_set_equally_often():
    every = (np.array(list(itertools.product(range(3), range(4), range(5)))) + 0.5) / [3, 4, 5]
    sets = np.sort(jax.vmap(distinct, (0, None))(every, 5))
    assert np.unique(sets, axis=0, return_counts=True)[1].tolist() == [6] * 10


def test_training_rounds_hold_no_withheld_object_and_holdout_rounds_nothing_else():
    game = Referential(OBJECTS, distractors=3)
    assert set(rows_of(rounds(game).candidates).ravel()) == set(np.flatnonzero(~OBJECTS.held_out))
    assert set(rows_of(rounds(game.held_out()).candidates).ravel()) == set(np.flatnonzero(OBJECTS.held_out))


def test_too_few_withheld_objects_are_still_the_only_targets():
    drawn = rounds(Referential(OBJECTS, distractors=9).held_out())
    assert OBJECTS.held_out[drawn.item].all()
    assert all(len(set(rows)) == 10 for rows in rows_of(drawn.candidates))


def test_neither_place_nor_order_gives_the_target_away():
    drawn = rounds(Referential(OBJECTS, distractors=3))
    rows = rows_of(drawn.candidates)
    assert (rows[np.arange(len(rows)), drawn.target] == drawn.item).all()
    for guess in (0, 3, rows.argmax(1), rows.argmin(1)):
        assert np.mean(guess == drawn.target) == pytest.approx(0.25, abs=0.02)


def test_rows_that_look_alike_are_never_each_others_distractors(shared_data):
    objects = objects_from_table(shared_data / "zoo.csv", DataSettings(), 0.0)
    drawn = rounds(Referential(objects))
    assert len(objects) == 59
    assert ((drawn.candidates == drawn.speaker_view[:, None]).all(-1).sum(1) == 1).all()


@pytest.mark.parametrize("game", [Referential(OBJECTS), Reconstruction(OBJECTS)], ids=["referential", "rebuild"])
def test_scripted_policies_earn_the_stated_references(game):
    for name, policy in game.policies().items():
        scores = jax.jit(jax.vmap(lambda key, policy=policy: play_scripted(game, policy, key)["score"]))(KEYS)
        assert scores.mean() == pytest.approx(game.references()[name].value, abs=0.015)


def test_reconstruction_allows_only_each_columns_own_values():
    table = {"size": ["small", "big", "huge", "big"], "wet": ["yes", "no", "no", "yes"]}
    game = Reconstruction(objects_from_table(table, DataSettings(name=""), 0.0))
    assert game.legal().tolist() == [[True, True, True], [True, True, False]]
    assert game.references()["chance"].value == 1 / 6


def test_reconstruction_withholds_whole_combinations_of_binned_numbers():
    table = objects_from_table(np.random.default_rng(0).normal(size=(300, 2)), DataSettings(), 0.1)
    objects = Reconstruction.split(table, 0.1)
    trained, withheld = ({*map(tuple, objects.attributes[objects.held_out == side])} for side in (False, True))
    assert withheld
    assert not trained & withheld
