"""Which settings the chosen method reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

from emcom.settings.sections import Settings


class Need(NamedTuple):
    description: str
    met: Callable[[Settings], bool]


def _choice(key: str, *values: str) -> Need:
    section, name = key.split(".")
    return Need(
        f"{key} = {' or '.join(values)}",
        lambda settings: getattr(getattr(settings, section), name) in values,
    )


def _either(first: Need, second: Need) -> Need:
    return Need(f"{first.description}, or {second.description}", lambda s: first.met(s) or second.met(s))


_CHANNEL = Need("a channel.signal other than none", lambda settings: settings.channel.signal != "none")
_SYMBOLS = _choice("channel.signal", "sequence", "symbol")
_CELLS = _choice("agent.kind", "pair", "obverter", "recurrent")
_PAIR = _choice("agent.kind", "pair")
_ONE_SHOT = _choice("agent.kind", "pair", "obverter")
_TRANSFORMER = _choice("agent.cell", "transformer")
_GUMBEL = _choice("channel.estimator", "gumbel", "gumbel+reinforce")
_SEVERAL = Need(
    "a game that shows the speaker several things", lambda s: s.game["kind"] == "signalling" or ":" in s.game["kind"]
)
_MODULAR = _choice("agent.kind", "modular")
_STEPPED = Need("a game of several steps", lambda settings: not _ONE_SHOT.met(settings))
_PG = _choice("learner.kind", "pg")
_TD = _choice("learner.kind", "td")

NEEDS: dict[str, list[Need]] = {
    "channel.estimator": [_CHANNEL],
    "channel.vocab": [_SYMBOLS],
    "channel.length": [_CHANNEL],
    "channel.temperature": [_CHANNEL, _GUMBEL],
    "channel.learned_temperature": [_CHANNEL, _GUMBEL, _PAIR],
    "channel.straight_through": [_CHANNEL, _choice("channel.estimator", "gumbel")],
    "channel.noise": [_CHANNEL],
    "channel.cost": [_choice("channel.signal", "sequence", "bits", "vector")],
    "agent.cell": [_CELLS],
    "agent.embedding": [_CELLS, _choice("agent.cell", "gru", "lstm", "transformer")],
    "agent.layers": [_either(_choice("agent.kind", "recurrent"), _TRANSFORMER)],
    "agent.heads": [_TRANSFORMER],
    "agent.filters": [_ONE_SHOT],
    "agent.convolutions": [_ONE_SHOT],
    "agent.sender": [_PAIR, _SEVERAL],
    "agent.confidence": [_choice("agent.kind", "obverter")],
    "learner.loss": [_ONE_SHOT, _choice("learner.kind", "backprop", "obverter")],
    "learner.kl": [_PAIR, _choice("channel.signal", "sequence")],
    "learner.naming": [_PAIR, _SYMBOLS],
    "learner.swap_every": [_choice("learner.kind", "obverter")],
    "agent.memory": [_MODULAR],
    "agent.attention": [_MODULAR],
    "agent.dropout": [_MODULAR],
    "agent.memory_noise": [_MODULAR],
    "learner.entropy": [_CHANNEL, _choice("channel.estimator", "reinforce", "gumbel", "gumbel+reinforce")],
    "learner.action_entropy": [_PG, Need("discrete actions", lambda s: s.learner.action_noise is None)],
    "learner.discount": [_STEPPED, _either(_PG, _TD)],
    "learner.trace": [_STEPPED, _either(_PG, _TD)],
    "learner.epsilon": [_TD],
    "learner.target_every": [_STEPPED, _TD],
    "learner.value_weight": [_PG],
    "learner.epochs": [_PG],
    "learner.ratio_clip": [_PG, Need("learner.epochs above 1", lambda s: s.learner.epochs > 1)],
    "train.unroll": [_STEPPED],
    "learner.prediction": [_MODULAR],
    "learner.vocabulary": [_SYMBOLS],
}


def unmet_need(settings: Settings, key: str) -> str | None:
    """What must be chosen before `key` has any effect, or None if it has one already."""
    return next((need.description for need in NEEDS.get(key, []) if not need.met(settings)), None)


def is_on(settings: Settings, key: str) -> bool:
    """Whether a weight is above zero, and has an effect."""
    section, name = key.split(".")
    return getattr(getattr(settings, section), name) != 0 and not unmet_need(settings, key)


def in_use(settings: Settings) -> dict[str, dict[str, Any]]:
    """The settings that have an effect, as plain tables."""
    return {
        section: {
            name: value
            for name, value in table.items()
            if value is not None and not unmet_need(settings, f"{section}.{name}")
        }
        for section, table in settings.model_dump(mode="json").items()
    }
