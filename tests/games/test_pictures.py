import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.data.sources import read_objects
from emcom.games.pictures.rules import Lineup, Matching, Signalling
from emcom.games.pictures.shapes import COLOURS, SHAPES, Layers, paint
from emcom.settings.data import DataSettings

KEYS = jax.random.split(jax.random.key(0, impl="philox4x32"), 2000)
RNG = np.random.default_rng(0)
OWN = read_objects((RNG.integers(256, size=(60, 8, 8), dtype=np.uint8), np.arange(60) % 6), DataSettings(), 0.2)


def dealt(game, count=2000):
    return jax.tree.map(np.asarray, eqx.filter_jit(lambda game: game.deal(KEYS[:count]))(game))


def colours_of(pictures):
    """The colour of each picture's brightest pixel, found without the game's help."""
    pixels = pictures.reshape(len(pictures), -1, 3)
    brightest = pixels[np.arange(len(pixels)), pixels.max(2).argmax(1)]
    return np.square(brightest[:, None] - np.array(list(COLOURS.values()))).sum(2).argmin(1)


def test_each_shape_covers_its_area():
    areas = {"disc": math.pi, "square": 3.24, "triangle": 1.805, "cross": 2.04, "ring": math.pi * (1 - 0.56**2)}
    layers = Layers(jnp.arange(5)[:, None], jnp.ones((5, 1, 3)), jnp.full((5, 1, 2), 0.5), jnp.full((5, 1), 0.25))
    pictures = jax.jit(jax.vmap(lambda one: paint(one, jnp.zeros(3), 96)))(layers)
    assert pictures.mean((1, 2, 3)) * 16 == pytest.approx(np.array([areas[name] for name in SHAPES]), rel=0.01)


def test_a_picture_shows_its_meaning_and_withheld_pairs_are_kept_apart():
    game = Lineup(None)
    seen, withheld = dealt(game).rounds, dealt(game.held_out()).rounds
    assert (colours_of(seen.speaker_view) == seen.meaning[:, 0]).all()
    lit = seen.speaker_view.max(3) > 0.5
    assert np.mean((lit[:, 16:].sum((1, 2)) > lit[:, :16].sum((1, 2))) == (seen.meaning[:, 2] >= 2)) > 0.9
    pairs = [{*map(tuple, rounds.meaning[:, :2])} for rounds in (seen, withheld)]
    assert (len(pairs[0]), len(pairs[1]), len(pairs[0] | pairs[1])) == (35, 5, 40)
    assert len({shape for _, shape in pairs[1]}) == 5


def test_scenes_hold_two_or_three_shapes_in_thousands_of_ways():
    rounds = dealt(Lineup(None, scenes=True, holdout=0.0)).rounds
    filled = (rounds.speaker_view.max(3) > 0.5).reshape(-1, 2, 16, 2, 16).any((2, 4)).reshape(-1, 4)
    assert (filled == (rounds.meaning[:, ::2] > 0)).all()
    assert np.bincount(filled.sum(1)) / 2000 == pytest.approx([0, 0, 0.5, 0.5], abs=0.04)
    assert len(np.unique(rounds.meaning, axis=0)) > 1900


@pytest.mark.parametrize(("count", "distractors"), [(2, 9), (30, 5), (200, 20)])
def test_a_lineup_holds_its_target_once_and_nothing_twice(count, distractors):
    game = Lineup(OWN, distractors=distractors)
    for variant, withheld in ((game, False), (game.held_out(), True)):
        rounds, stock = dealt(variant, count)
        assert (stock[rounds.lineup[np.arange(count), rounds.target]] == rounds.speaker_view).all()
        assert all(len(set(items)) == distractors + 1 for items in rounds.candidate_items)
        assert (OWN.held_out[rounds.item] == withheld).all()
        if not withheld or distractors < OWN.held_out.sum():
            assert (OWN.held_out[rounds.candidate_items] == withheld).all()


@pytest.mark.parametrize("concept_level", [False, True])
def test_a_signalling_listener_sees_the_same_two_concepts_in_either_order(concept_level):
    rounds = dealt(Signalling(OWN, concept_level=concept_level)).rounds
    classes, place = np.array(OWN.labels)[rounds.candidate_items], (np.arange(2000), rounds.target)
    assert (classes[:, 0] != classes[:, 1]).all()
    assert (classes[place] == np.array(OWN.labels)[rounds.item]).all()
    assert ((rounds.candidate_items[place] == rounds.item) != concept_level).all()
    assert rounds.target.mean() == pytest.approx(0.5, abs=0.03)
    assert not OWN.held_out[rounds.candidate_items].any()


def test_matching_has_the_papers_mixture_and_floors():
    game = Matching(None, holdout=0.0)
    rounds = dealt(game).rounds
    same_colour = colours_of(rounds.candidates[:, 0]) == rounds.meaning[:, 0]
    assert game.references()["silent"].value == pytest.approx(0.744, abs=5e-4)
    assert 1 - rounds.target.mean() == pytest.approx(0.744, abs=0.025)
    assert np.mean(same_colour == rounds.target) == pytest.approx(0.775, abs=0.025)
    assert not (rounds.candidates[:, 0] == rounds.speaker_view).all((1, 2, 3)).any()


def test_withheld_pairs_reach_neither_side_of_a_training_round():
    game = Matching(None)
    withheld = game.world.concepts.order[35:]
    chances = jax.vmap(game._chances)(game.world.concepts.order[:35])
    assert not np.asarray(chances)[:, withheld].any()
    rounds = dealt(game.held_out()).rounds
    assert np.isin(rounds.concept[rounds.target == 1], withheld).all()


def test_games_that_their_data_cannot_fill_are_refused():
    with pytest.raises(emcom.EmcomError, match="needs 50 things"):
        Lineup(OWN, distractors=49)
    with pytest.raises(emcom.EmcomError, match="two classes"):
        Signalling(read_objects((OWN.pictures, np.zeros(60, int)), DataSettings(), 0.0))
