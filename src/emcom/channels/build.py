"""Makes the channel that settings describe."""

import dataclasses
from typing import Any

import numpy as np

from emcom.channels.channel import Channel
from emcom.channels.faults import Faults
from emcom.channels.signals import Bits, GatedVector, Sequence, Signal, Symbols, Vector
from emcom.core.samplers import EpsilonGreedy, Gaussian, Greedy, GumbelSoftmax, Sampler, Softmax
from emcom.plugins.code import NO_CODE, Code
from emcom.plugins.faults import built
from emcom.plugins.names import is_plugin
from emcom.settings.numbers import Schedule
from emcom.settings.relevance import in_use
from emcom.settings.sections import AUDIENCES, Settings

SAMPLERS = {"gumbel": GumbelSoftmax, "reinforce": Softmax, "dru": Gaussian, "q": EpsilonGreedy, "direct": Greedy}
"""The estimator that a subclass of each sampler counts as."""


def build_channel(settings: Settings, code: Code = NO_CODE) -> Channel:
    # Any number here may be a schedule, which the compiled program turns into its value.
    channel: Any = settings.channel
    epsilon: Any = settings.learner.epsilon
    hops = {"commnet": settings.agent.hops, "hierarchy": 2}.get(settings.agent.kind, 0)
    if channel.signal == "none":
        return Channel(Bits(1), Greedy(), credit=None, connected=False, hops=hops)
    signal: Signal = {
        "bits": Bits(channel.length),
        "symbol": Symbols(channel.length, channel.vocab),
        "sequence": Sequence(channel.length, channel.vocab),
        "vector": Vector(channel.length),
        "gated": GatedVector(channel.length + 1),
    }[channel.signal]
    # A bit has two outputs, and DIAL's noise belongs on their difference.
    deviation = _scaled(channel.noise, 0.5**0.5) if channel.signal == "bits" else channel.noise
    estimators: dict[str, tuple[Sampler, str | None]] = {
        "gumbel": (GumbelSoftmax(channel.temperature, channel.straight_through), None),
        "reinforce": (Softmax(), "reinforce"),
        "gumbel+reinforce": (GumbelSoftmax(channel.temperature, True), "reinforce"),
        "dru": (Gaussian(deviation), None),
        "q": (EpsilonGreedy(epsilon), "q"),
        "direct": (Greedy(), None),
        "obverter": (Greedy(), None),
        "fixed": (Greedy(), None),
        "vq": (Greedy(), None),
    }
    sampler, credit = estimators.get(channel.estimator, (Greedy(), None))
    if is_plugin(name := settings.named("channel.estimator")):
        own = code.load(name, "estimator", Sampler)
        sampler, credit = _own_sampler(own, name, dict(channel) | vars(sampler)), getattr(own, "credit", credit)
    in_medium = channel.estimator != "dru" and channel.noise != 0
    cost = 0.0 if channel.signal == "symbol" else channel.cost
    learns = channel.learned_temperature and isinstance(sampler, GumbelSoftmax)
    noise = channel.noise if in_medium else None
    audience: Any = np.array([*map(AUDIENCES.index, channel.audience)], np.int32) if channel.audience else None
    used = in_use(settings)["channel"]
    medium = {
        "hops": hops,
        "range": channel.range or None,
        "audience": audience,
        "faults": Faults(*(getattr(channel, name) if used.get(name) else None for name in Faults._fields)),
        "test": {name: chance or None for name, chance in used.get("test", {}).items()} or None,
        "medium": channel.medium and code.load(channel.medium, "medium"),
        "code_size": used.get("code_size", 0),
    }
    return Channel(signal, sampler, credit, cost, noise, learns_temperature=learns, **medium)


def _own_sampler(sampler: type, name: str, values: dict[str, Any]) -> Sampler:
    """Its fields are filled from the channel's settings, and its parent's fields, of the same names."""
    given = {field.name: values[field.name] for field in dataclasses.fields(sampler) if field.name in values}
    return built(sampler, name, "its fields", **given)


def _scaled(number: float | Schedule, factor: float) -> Any:
    if isinstance(number, Schedule):
        return Schedule(start=number.start * factor, end=number.end * factor, over=number.over)
    return number * factor
