import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy

from emcom.channels.channel import Speech
from emcom.learners import terms
from emcom.learners.maxq import returns_until
from emcom.learners.terms import categorical, dirichlet_reward, lambda_returns, standardised
from emcom.metrics.captions import CaptionModel
from emcom.play.arena import Trace


def one_agent(values):
    return jnp.array(values)[None, :, None]


@pytest.mark.parametrize(("trace", "expected"), [(1.0, [3, 4, 4]), (0.0, [11, 17, 4]), (0.5, [8.625, 10.5, 4])])
def test_lambda_returns_stop_at_the_end_of_the_episode(trace, expected):
    rewards, values = one_agent([1.0, 2.0, 4.0, 0.0]), one_agent([10.0, 20.0, 30.0, 99.0])
    returns = lambda_returns(rewards, values, one_agent([True, True, True, False]), 0.5, trace)
    assert returns[0, :3, 0].tolist() == pytest.approx(expected)


def test_categorical_gives_the_log_probability_and_entropy():
    log_probability, entropy = categorical(jnp.log(jnp.array([0.5, 0.25, 0.25])), jnp.asarray(1))
    assert (log_probability, entropy) == pytest.approx((np.log(0.25), 1.5 * np.log(2)))


@pytest.mark.parametrize(("counts", "expected"), [([8, 0, 0, 0], 0), ([4, 4, 0, 0], -np.log(2)), ([2] * 4, -np.log(4))])
def test_the_dirichlet_reward_is_less_the_entropy_of_symbol_use(counts, expected):
    assert dirichlet_reward(jnp.array(counts, float)) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 1000))
def test_advantages_ignore_shifts_and_uncounted_turns(seed):
    rng = np.random.default_rng(seed)
    values, counted = rng.normal(size=(8, 3, 2)), rng.random((8, 3, 2)) < 0.7
    usual = standardised(jnp.array(values), counted)
    assert np.allclose(usual, standardised(jnp.where(counted, values + 5, 1e6), counted), atol=1e-4)
    assert np.square(usual).sum() / counted.sum() == pytest.approx(1, abs=0.01)


def test_the_hinge_sums_what_each_wrong_choice_lacks_of_the_margin():
    assert terms.hinge(np.array([[2.0, 1.5, 0.0, 3.0]]), np.array([0])).tolist() == [2.5]


def test_the_divergence_from_a_bigram_model_matches_scipy():
    model = CaptionModel.fit(["a cat", "a dog"], vocab=5)
    logits, said = np.random.default_rng(0).normal(size=(3, 6)), np.array([1, 5, 0])
    speech = Speech(*(array[None, None, None] for array in (logits, np.eye(6)[said], said)))
    trace = Trace(None, None, speech, np.ones((1, 1, 1, 3), bool), None, None, None)
    priors = np.exp(model.log_chances)[[0, 1, 4]][:, [0, 1, 2, 3, 4, 4]]
    expected = entropy(softmax(logits, 1), priors, axis=1).sum()
    assert terms.divergence_from(model.log_chances, trace).item() == pytest.approx(expected, rel=1e-4)


def test_an_endless_game_values_what_would_have_followed():
    rewards, values = one_agent([1.0, 1.0, 1.0]), one_agent([0.0, 0.0, 8.0])
    assert lambda_returns(rewards, values, rewards > 0, 0.5, 1.0, endless=True).ravel().tolist() == [3.5, 5, 8]


def test_a_subtasks_return_runs_until_the_next_choice():
    rewards, ends = one_agent([1.0, 2.0, 4.0, 8.0]), one_agent([True, False, True, False])
    returns = returns_until(rewards, ends, one_agent([0.0, 0.0, 40.0, 0.0]), 0.5)
    assert np.array_equal(returns.ravel(), [12, 22, np.nan, np.nan], equal_nan=True)
