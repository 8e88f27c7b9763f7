import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emcom.agents.vision import ConvNet, patches
from emcom.channels.channel import Channel
from emcom.core.samplers import Greedy, GumbelSoftmax
from emcom.settings.resolve import resolve
from emcom.settings.sections import AgentSettings
from emcom.training.experiment import Experiment

RNG = np.random.default_rng(0)


def build(recipe, **changes):
    experiment = Experiment.build(resolve(recipe, changes=changes).settings)
    return experiment.new_team(0), experiment.arena.channel


@pytest.mark.parametrize(("side", "stride"), [(4, 4), (2, 2), (2, 1)])
def test_patches_times_weights_is_a_convolution(side, stride):
    picture, kernel = RNG.random((8, 12, 3), "f"), RNG.random((side, side, 3, 5), "f")
    layout = ("NHWC", "HWIO", "NHWC")
    expected = jax.lax.conv_general_dilated(picture[None], kernel, (stride,) * 2, "VALID", dimension_numbers=layout)
    assert np.allclose(patches(picture, side, stride) @ kernel.reshape(-1, 5), expected[0], atol=1e-5)


@settings(max_examples=10)
@given(st.integers(1, 130), st.integers(1, 130), st.sampled_from([1, 3]), st.integers(0, 9))
def test_a_convnet_takes_any_picture(height, width, colours, convolutions):
    network = ConvNet(RNG, AgentSettings(convolutions=convolutions), (height, width, colours), 7)
    assert eqx.filter_eval_shape(ConvNet.__call__, network, np.zeros((height, width, colours), "f")).shape == (7,)


def test_a_transformer_speaks_causally():
    pair, channel = build("referential", agent={"cell": "transformer", "layers": 2})
    speak = eqx.filter_jit(lambda said: pair.speaker(np.ones(40, "f"), channel.hard(), None, said)[0].logits)
    first, second = speak(np.array([1, 2, 3, 4])), speak(np.array([1, 9, 3, 4]))
    assert np.isclose(first, second).all(1).tolist() == [True, True, False, False]


def test_an_obverter_says_what_convinces_itself_most_and_stops_when_sure():
    changes = {"agent": {"kind": "obverter", "confidence": 0.999}, "learner": {"kind": "obverter"}}
    pair, channel = build("referential", channel={"estimator": "obverter", "vocab": 3, "length": 2}, **changes)
    judge, view, signal = pair.speaker, RNG.random(40, "f"), channel.signal
    believe = jax.jit(lambda message: judge.weigh(judge.ear(signal.encode(message), signal), judge.look(view)))
    speak = eqx.filter_jit(lambda judge: judge(view, channel, None, None)[0].choices)
    first = max((1, 2, 3), key=lambda symbol: believe(np.array([symbol, 0])))
    second = max((1, 2, 3), key=lambda symbol: believe(np.array([first, symbol])))
    assert speak(judge).tolist() == [first, second]
    assert speak(eqx.tree_at(lambda judge: judge.bias, judge, judge.bias + 99)).tolist() == [first, 0]


def test_a_learned_temperature_is_added_to_the_inverse():
    channel = Channel(build("referential")[1].signal, GumbelSoftmax(5.0, True), None)
    assert channel.sharpened(0.8).sampler.temperature == pytest.approx(1.0)
    assert isinstance(channel.hard().sharpened(0.8).sampler, Greedy)
