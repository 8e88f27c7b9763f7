from itertools import product

import numpy as np
import pytest

from emcom.errors import EmcomError
from emcom.metrics import signalling
from emcom.metrics.corpus import Corpus
from emcom.metrics.evolution import (
    evolution_from_beliefs,
    evolution_from_corpus,
    evolution_from_likelihoods,
    evolution_from_steps,
    evolution_over_actions,
)

GRID = np.array(list(product(range(8), repeat=3)))


@pytest.mark.parametrize(("rows", "states"), [(30, 4), (600, 16), (600, 300), (600, 10**6)])
def test_random_messages_do_not_look_informative(rows, states):
    rng = np.random.default_rng(0)
    corpus = Corpus(rng.integers(10, size=(rows, 6)), rng.integers(states, size=rows))
    assert evolution_from_corpus(corpus, "counting").entropies[-1] < 0.05
    curve = evolution_from_corpus(corpus)
    assert curve.estimator == "held-out decoder"
    assert sum(curve.drops) < 0.1


def test_luck_does_not_add_up_over_long_random_messages():
    rng = np.random.default_rng(0)
    corpora = [Corpus(rng.integers(9, size=(100, 100)), rng.integers(4, size=(100, 2))) for _ in range(5)]
    assert np.mean([sum(evolution_from_corpus(corpus).drops) for corpus in corpora]) < 0.08


def test_random_names_for_a_grid_count_only_if_declared_complete():
    messages = np.random.default_rng(0).integers(10, size=(len(GRID), 8))
    assert sum(evolution_from_corpus(Corpus(messages, GRID)).drops) < 0.05
    assert sum(evolution_from_corpus(Corpus(messages, GRID, complete=True)).drops) == pytest.approx(9)


def test_a_compositional_language_of_unique_messages_is_decoded():
    curve = evolution_from_corpus(Corpus(GRID, GRID))
    assert curve.estimator == "held-out decoder"
    assert curve.entropies == pytest.approx([9, 6, 3, 0], abs=0.02)


def test_free_word_order_is_decoded():
    words = np.random.default_rng(0).permuted(GRID + np.array([[0, 8, 16]]), axis=1)
    excess = np.array(evolution_from_corpus(Corpus(words, GRID)).entropies) - [9, 6, 3, 0]
    assert -1e-9 <= excess.min() <= excess.max() < 0.5


def test_the_decoder_bounds_a_noisy_channel_closely_from_above():
    rng = np.random.default_rng(0)
    meanings = GRID[rng.integers(len(GRID), size=4000)]
    heard = np.where(rng.random(meanings.shape) < 0.3, rng.integers(8, size=meanings.shape), meanings)
    shares = np.array([0.7 + 0.3 / 8] + [0.3 / 8] * 7)
    capacity = 3 + (shares * np.log2(shares)).sum()
    assert evolution_from_corpus(Corpus(heard, meanings)).drops == pytest.approx([capacity] * 3, abs=0.12)


def test_real_valued_meanings_are_decoded():
    points = np.random.default_rng(0).normal(size=(800, 5))
    curve = evolution_from_corpus(Corpus((points[:, :3] > 0).astype(int), features=points))
    assert 2 < sum(curve.drops) <= 3.05


def test_a_well_sampled_language_is_counted():
    states = np.random.default_rng(0).integers(4, size=500)
    assert evolution_from_corpus(Corpus(states % 2, states)).estimator == "counting"


def test_one_message_can_raise_the_entropy_but_the_mean_falls():
    prior, not_first, first = np.array([0.9, 0.05, 0.05]), [[0, 1, 1]], [[1, 0, 0]]
    one = evolution_from_likelihoods(np.array([not_first]), prior)
    assert (one.entropies, one.drops) == (
        pytest.approx([0.5690, 1], abs=1e-4),
        pytest.approx([-0.4310], abs=1e-4),
    )
    every = np.array([first] * 9 + [not_first])
    assert evolution_from_likelihoods(every, prior).drops == pytest.approx([0.4690], abs=1e-4)
    logs = np.where(every == 1, -2000.0, -np.inf)
    assert evolution_from_likelihoods(logs, prior, log=True).drops == pytest.approx([0.4690], abs=1e-4)


def test_log_loss_exposes_a_confidently_wrong_listener():
    beliefs = np.array([[[0.5, 0.5], [0.99, 0.01]]])
    curve = evolution_from_beliefs(beliefs, np.array([1]))
    assert curve.entropies == pytest.approx([1, 0.081], abs=1e-3)
    assert curve.log_loss == pytest.approx([1, 6.64], abs=1e-2)
    two_heads = evolution_from_beliefs(np.stack([beliefs, beliefs], axis=2), np.array([[1, 1]]))
    assert two_heads.log_loss == pytest.approx([2, 13.29], abs=1e-2)


def test_entropy_over_actions():
    curve = evolution_over_actions(np.array([[[0.25] * 4, [0.5, 0.5, 0, 0], [1, 0, 0, 0]]]))
    assert (curve.over, curve.drops) == ("actions", [1, 1])


def test_silence_at_a_step_is_evidence_and_no_end():
    states = np.arange(40) % 4
    messages = np.full((40, 3, 2), -1)
    messages[states % 2 == 1, 0, 0] = 5
    messages[:, 2, 1] = states // 2
    assert evolution_from_steps(messages, states).entropies == pytest.approx([2, 1, 1, 0])
    assert evolution_from_steps(messages, states, context=states % 2).entropies == pytest.approx([1, 1, 1, 0])


def test_bad_input_is_refused():
    with pytest.raises(EmcomError, match="3 rows of messages, 2 rows of states"):
        evolution_from_steps(np.zeros((3, 2, 1), int), np.zeros(2, int))
    with pytest.raises(EmcomError, match="probabilities"):
        evolution_from_beliefs(np.array([[[2.0, -1.0]]]))
    with pytest.raises(EmcomError, match="index below 2"):
        evolution_from_beliefs(np.ones((1, 1, 2)), np.array([2]))


def test_speaker_consistency_and_coordination():
    messages, actions = np.repeat([0, 1], 5), np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 0])
    assert signalling.speaker_consistency(messages, actions) == pytest.approx(0.2781, abs=1e-4)
    assert signalling.instantaneous_coordination(messages, messages) == pytest.approx(1)


def test_causal_influence():
    obedient = np.array([[0.9, 0.1], [0.1, 0.9]])
    assert signalling.causal_influence(np.ones(2) / 2, obedient) == pytest.approx(0.5310, abs=1e-4)
    assert signalling.causal_influence(np.ones(4) / 4, np.tile([0.3, 0.7], (5, 4, 1))) == pytest.approx(0)
    assert signalling.causal_influence(np.eye(2), np.stack([obedient] * 2)) == pytest.approx(0)
    with pytest.raises(EmcomError, match="do not fit"):
        signalling.causal_influence(np.ones(3), obedient)


def test_omission_score():
    messages = np.array([[4, 5, 6], [7, -1, -1], [-1, -1, -1]])
    assert signalling.with_each_symbol_omitted(messages)[0].tolist() == [[5, 6, -1], [4, 6, -1], [4, 5, -1]]
    omitted = np.array([[0.8, 0.3, 0.9], [0.4, 0, 0], [0, 0, 0]])
    assert signalling.omission_score(np.array([0.9, 0.6, 1]), omitted, messages >= 0) == pytest.approx(0.4)
