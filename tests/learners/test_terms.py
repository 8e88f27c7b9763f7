import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.learners.terms import categorical, dirichlet_reward, lambda_returns, standardised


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
