import dataclasses
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.core.rollout import play_scripted
from emcom.data.objects import generated_objects
from emcom.data.sources import read_objects
from emcom.data.table_objects import objects_from_table
from emcom.games.objects import Classification, Reconstruction
from emcom.games.pool import distinct
from emcom.games.referential import ReadyMade, Referential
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


def test_a_similar_distractor_is_drawn_in_proportion_to_its_cosine():
    features = np.float32([[1, 0], [3, 1], [1, 3], [-1, 1]])
    objects = dataclasses.replace(generated_objects(2, 2, 0.0), features=features)
    game = Referential(objects, distractors=1, similar=True)
    drawn = jax.jit(jax.vmap(lambda key: game.draw_at(key, 0)))(KEYS)
    shares = np.bincount(np.asarray(drawn.candidate_items).sum(1), minlength=4) / len(KEYS)
    assert shares == pytest.approx([0, 0.75, 0.25, 0], abs=0.02)
    assert game.references()["silent"].value is None


def test_similar_distractors_are_distinct_and_never_withheld():
    rows = rows_of(rounds(Referential(OBJECTS, distractors=6, similar=True)).candidates)
    assert all(len(set(row)) == 7 for row in rows)
    assert not OBJECTS.held_out[rows].any()


def test_ready_made_rounds_are_played_as_given_and_withheld_ones_apart(tmp_path):
    (tmp_path / "rounds.txt").write_text("".join(f"{n} 0 . {n} 1 . {n} 2 . {n % 3}\n" for n in range(5)))
    objects = read_objects(tmp_path / "rounds.txt", DataSettings(), 0.2)
    kind, decided = Referential.fitted_to(objects)
    game = kind(objects, **decided)
    assert isinstance(game, ReadyMade)
    for variant, withheld in ((game, False), (game.held_out(), True)):
        drawn = rounds(variant)
        played = {(item, *sorted(shown)) for item, shown in zip(drawn.item, drawn.candidate_items, strict=True)}
        assert played == {(row[0], *sorted(row)) for row in objects.rounds[objects.rounds_held_out == withheld]}
        assert np.mean(drawn.target == 0) == pytest.approx(1 / 3, abs=0.02)


def test_a_class_is_the_answer_and_the_commonest_is_the_silent_policy():
    game = Classification(Classification.own_objects({"attributes": 2, "values": 3, "holdout": 0.0}))
    drawn = rounds(game)
    assert (drawn.target == drawn.meaning.max(1)).all()
    assert game.references()["silent"].value == pytest.approx(5 / 9)
