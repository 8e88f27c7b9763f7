import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.channels import controls
from emcom.channels.build import build_channel
from emcom.channels.channel import Channel
from emcom.channels.signals import Bits, Sequence, Symbols
from emcom.core.samplers import ILLEGAL, EpsilonGreedy, Greedy
from emcom.settings.resolve import resolve

KEY = jax.random.key(0)
SPEAKS = jnp.asarray(True)


def channel_of(**settings):
    return build_channel(resolve("referential", changes={"channel": settings}).settings)


def say(channel, choices):
    logits = jax.nn.one_hot(jnp.array(choices), channel.signal.choices)
    return channel.send(channel.hard().choose(logits, None, None), SPEAKS)


def many(channel, logits, count=20_000):
    logits = jnp.broadcast_to(jnp.array(logits), (count, 1, len(logits)))
    return channel.choose(logits, channel.draw_choices(KEY, (count,)), None)


def test_lengths_leave_out_the_end_symbol():
    channel = Channel(Sequence(3, 9), Greedy(), None, cost=0.5)
    assert [float(channel.price(say(channel, message)[0])) for message in ([1, 2, 3], [1, 2, 0])] == [
        1.5,
        1.0,
    ]
    assert say(channel, [1, 2, 0])[1].tolist() == [1, 2, -1]


def test_the_end_symbol_takes_no_slot_and_the_capacity_is_shown():
    signal = Sequence(1, 100)
    assert (signal.width, signal.choices) == (100, 101)
    assert "end symbol is extra" in signal.describe()
    assert "101 possible messages" in signal.describe()
    assert "100 possible messages" in Symbols(1, 100).describe()


@given(st.lists(st.integers(0, 4), min_size=5, max_size=5))
def test_nothing_after_the_end_symbol_travels_or_counts(choices):
    channel = Channel(Sequence(5, 4), Greedy(), None)
    length = [*choices, 0].index(0)
    wire, message = say(channel, choices)
    assert message.tolist() == choices[:length] + [-1] * (5 - length)
    assert np.array_equal(wire, say(channel, choices[:length] + [0] * (5 - length))[0])
    assert np.array_equal(wire, channel.signal.encode(message))
    assert channel.signal.emitted(jnp.array(choices)).sum() == min(length + 1, 5)


@pytest.mark.parametrize(("signal", "recorded"), [(Bits(2), [1, 0]), (Symbols(2, 3), [2, 1])])
def test_a_recorded_message_gives_back_its_wire(signal, recorded):
    wire, message = say(Channel(signal, Greedy(), None), [1, 0])
    assert message.tolist() == recorded
    assert np.array_equal(signal.encode(message), wire)


@pytest.mark.parametrize("estimator", ["reinforce", "gumbel", "gumbel+reinforce"])
def test_symbols_are_drawn_with_their_probabilities(estimator):
    speech = many(channel_of(signal="symbol", vocab=3, length=1, estimator=estimator), np.log([0.1, 0.3, 0.6]))
    assert np.bincount(speech.choices[:, 0]) / 20_000 == pytest.approx([0.1, 0.3, 0.6], abs=0.015)


def test_straight_through_sends_a_real_symbol_with_the_soft_gradient():
    def first_weight(straight_through):
        channel = channel_of(signal="symbol", vocab=3, length=1, straight_through=straight_through)
        draws = channel.draw_choices(KEY, ())
        return jax.value_and_grad(lambda logits: channel.choose(logits, draws, None).weights[0, 0])(jnp.zeros((1, 3)))

    (hard, hard_gradient), (soft, soft_gradient) = first_weight(True), first_weight(False)
    assert float(hard) in (0, 1)
    assert 0 < soft < 1
    assert np.allclose(hard_gradient, soft_gradient)
    assert soft_gradient[0, 0] > 0


def test_the_noisy_unit_is_a_sigmoid_of_the_logit_plus_noise_and_a_threshold_at_test():
    channel = channel_of(signal="bits", length=1, estimator="dru", noise=2.0)
    logits = jax.scipy.special.logit(channel.signal.wire(many(channel, [0.0, 0.7]).weights))
    assert (logits.mean(), logits.std()) == pytest.approx((0.7, 2.0), abs=0.05)
    assert channel.noise is None
    assert (channel.signal.wire(many(channel.hard(), [0.0, 0.01]).weights) == 1).all()


def test_noise_redraws_its_share_of_symbols_and_invents_none():
    channel = channel_of(signal="sequence", vocab=4, length=2, noise=0.4)
    wire = jnp.broadcast_to(say(channel, [3, 0])[0], (20_000, 2, 4))
    heard = channel.carry(wire, channel.draw_noise(KEY, (20_000,)), None).mean(0)
    assert np.allclose(heard, [[0.1, 0.1, 0.7, 0.1], [0, 0, 0, 0]], atol=0.015)


def test_noise_on_a_vector_has_its_deviation():
    channel = channel_of(signal="vector", length=3, noise=0.3)
    heard = channel.carry(jnp.zeros((9000, 3, 1)), channel.draw_noise(KEY, (9000,)), None)
    assert heard.std() == pytest.approx(0.3, abs=0.01)


def test_exploration_picks_evenly_among_legal_choices():
    sampler, values = EpsilonGreedy(0.3), jnp.broadcast_to(jnp.array([5.0, ILLEGAL, -7.0]), (20_000, 3))
    choices = sampler.perturb(values, sampler.draw(KEY, values.shape)).argmax(-1)
    assert np.bincount(choices) / 20_000 == pytest.approx([0.85, 0, 0.15], abs=0.01)


@given(st.integers(0, 1000))
def test_shuffling_keeps_what_is_said_on_each_turn_but_moves_it_to_another_episode(seed):
    rng = np.random.default_rng(seed)
    spoke = rng.random((40, 2, 3)) < 0.6
    messages = np.where(spoke, np.arange(spoke.size).reshape(spoke.shape), -1)[..., None]
    shuffled = controls.shuffle(messages, spoke, rng).messages
    assert (shuffled != messages).all()
    for step, agent in np.ndindex(2, 3):
        turn = spoke[:, step, agent]
        assert sorted(shuffled[turn, step, agent, 0]) == sorted(messages[turn, step, agent, 0])
