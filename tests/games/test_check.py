import jax
import jax.numpy as jnp
import numpy as np
import pytest

import emcom
from emcom.data.objects import generated_objects
from emcom.games.grounded.rules import Grounded
from emcom.games.objects import Reconstruction
from emcom.games.referential import Referential
from emcom.games.switch import Switch

OBJECTS = generated_objects(2, 4, 0.0)


class Sound(emcom.SteppedGame):
    agents: int = 2
    steps: int = 3
    prize: float = 1.0

    @property
    def actions(self):
        return emcom.Discrete(2)

    def reset(self, key):
        return jax.random.uniform(key, (2,))

    def observe(self, state):
        return state[:, None]

    def step(self, state, actions, key):
        return state, self.prize * actions, False


def broken(**methods):
    return type("Broken", (Sound,), methods)()


@pytest.mark.parametrize(
    "game",
    [
        Sound(),
        Switch(4),
        Referential(OBJECTS),
        Reconstruction(OBJECTS),
        Grounded(agents=4, fewest_agents=2, tasks=("go", "look", "nothing"), see_gaze=True),
    ],
    ids=lambda game: type(game).__name__,
)
def test_sound_games_pass(game):
    assert emcom.check_game(game) is None


@pytest.mark.parametrize(
    ("methods", "fault"),
    [
        ({"observe": lambda self, state: jnp.zeros((3, 1))}, "axis of 2 agents"),
        ({"step": lambda self, state, actions, key: (state[:1], state, False)}, r"from float32\[2\] to"),
        ({"step": lambda self, state, actions, key: (state, 1.0, False)}, "reward has shape"),
        ({"observe": lambda self, state: state[:, None] if state[0] > 0 else None}, "Python branch"),
        ({"observe": lambda self, state: state[:, None] if self.prize > 0 else None}, "Python branch"),
        (
            {"step": lambda self, state, actions, key: (state, jnp.log(state - 1), False)},
            "rewards are finite",
        ),
        ({"legal": lambda self, state: jnp.zeros((2, 2), bool)}, "some action is legal"),
        ({"reset": lambda self, key: jnp.asarray(np.random.default_rng().random(2))}, "do not come from its `key`"),
        ({"reset": lambda self, key: jnp.ones(2) * np.random.default_rng().random()}, "do not come from its `key`"),
        ({"actions": lambda self: emcom.Discrete(2)}, "no @property"),
        ({"observe": lambda self, state: {}["sate"]}, r"KeyError: 'sate'\. It is in test_check\.py, line \d+: "),
        (
            {
                "reset": lambda self, key: np.zeros(2, np.float32),
                "observe": lambda self, state: state[:, None] * bool(state[0]),
            },
            "Python branch.*test_check.py",
        ),
    ],
)
def test_faults_are_named(methods, fault):
    with pytest.raises(emcom.EmcomError, match=fault):
        emcom.check_game(broken(**methods))


def test_an_observation_that_leaks_a_secret_is_named():
    class Peeking(emcom.SteppedGame):
        agents: int = 2
        steps: int = 2
        actions = emcom.Discrete(2)

        def reset(self, key):
            return jax.random.uniform(key, (2,))

        def observe(self, state):
            return jnp.stack([state[:1], state.sum(keepdims=True)])

        def step(self, state, actions, key):
            return state, jnp.zeros(2), False

        def redrawn_for(self, state, seat, key):
            return state.at[1 - seat].set(jax.random.uniform(key))

    with pytest.raises(emcom.EmcomError, match="agent 1's observation"):
        emcom.check_game(Peeking())
