import equinox as eqx
import jax
import pytest

from emcom.core.rollout import play_scripted
from emcom.training.evaluator import estimates


@pytest.fixture(scope="session")
def simulate():
    """The mean of each of a game's measures under each of some scripted policies."""

    def run(game, policies, episodes=8192):
        def play(key):
            return {name: play_scripted(game, policy, key) for name, policy in policies.items()}

        keys = jax.random.split(jax.random.key(0, impl="philox4x32"), episodes)
        found = eqx.filter_jit(jax.vmap(play))(keys)
        return {name: {key: one.mean for key, one in estimates([found[name]], game).items()} for name in found}

    return run
