import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.channels.build import build_channel
from emcom.channels.faults import Faults
from emcom.channels.signals import Sequence
from emcom.settings.resolve import resolve
from emcom.training.compiling import as_inputs, at_update

SIGNAL = Sequence(5, 4)


def arriving(faults, message, struck):
    """The symbols that arrive, with 9 for one that cannot be read."""
    wire = SIGNAL.encode(jnp.array(message + [-1] * (5 - len(message))))
    wire = np.asarray(faults.applied(wire, wire.sum(-1), jnp.tile(1.0 - np.isin(range(5), struck)[:, None], 3)))
    assert not wire[int(wire.sum()) :].any(), "a message has no gaps"
    return [int(row.argmax()) + 1 if row.max() == 1 else 9 for row in wire[: int(wire.sum())]]


@given(st.lists(st.integers(1, 4), max_size=5), st.lists(st.integers(0, 4)))
def test_each_fault_does_what_its_name_says(message, struck):
    assert arriving(Faults(erase=0.5), message, struck) == [9 if at in struck else s for at, s in enumerate(message)]
    assert arriving(Faults(delete=0.5), message, struck) == [s for at, s in enumerate(message) if at not in struck]
    swapped = list(message)
    for at in (at for at in set(struck) if at + 1 < len(message) and at - 1 not in struck):
        swapped[at : at + 2] = message[at + 1], message[at]
    assert arriving(Faults(swap=0.5), message, struck) == swapped


def test_training_and_evaluation_have_their_own_chances():
    changes = {"channel.delete": 0.3, "channel.test": {"delete": 0.0, "erase": 0.6}}
    channel = as_inputs(build_channel(resolve("referential", changes=changes).settings))
    wire = jnp.tile(jax.nn.one_hot(0, 20), (4000, 4, 1))

    def heard(channel):
        channel = at_update(channel, 0)
        return channel.carry(wire, channel.draw_noise(jax.random.key(0), (4000,)), None)

    for found, there, readable in ((heard(channel), 0.7, 0.7), (heard(channel.hard()), 1, 0.4)):
        assert (found.sum(-1).mean(), (found[..., 0] == 1).mean()) == pytest.approx((there, readable), abs=0.015)
