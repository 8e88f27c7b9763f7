"""Which settings the chosen method reads."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from emcom.plugins.names import is_plugin
from emcom.settings.sections import Settings


class Need(NamedTuple):
    description: str
    met: Callable[[Settings], bool]


def _choice(key: str, *values: str) -> Need:
    """The user's own part may read any setting."""
    chosen = attrgetter(key)
    return Need(f"{key} = {' or '.join(values)}", lambda s: chosen(s) in values or is_plugin(s.named(key)))


def _either(first: Need, second: Need) -> Need:
    return Need(f"{first.description}, or {second.description}", lambda s: first.met(s) or second.met(s))


_CHANNEL = Need("a channel.signal other than none", lambda settings: settings.channel.signal != "none")
_SYMBOLS = _choice("channel.signal", "sequence", "symbol")
_CELLS = _choice("agent.kind", "pair", "obverter", "recurrent", "commnet", "questioning")
_QUESTIONING, _ACTOR = _choice("agent.kind", "questioning"), _choice("agent.kind", "actor")
_RECURRENT = _choice("agent.kind", "recurrent")
_COMMNET = _choice("agent.kind", "commnet")
_NETWORK = Need("an agent.kind with a network", lambda settings: settings.agent.kind != "hierarchy")
_STACKS = Need(
    "recurrent agents with a cell, a transformer, or CommNet without a cell",
    lambda s: s.agent.cell == "transformer" or s.agent.kind == ("commnet" if s.agent.cell == "none" else "recurrent"),
)
_PAIR = _choice("agent.kind", "pair")
_ONE_SHOT = _choice("agent.kind", "pair", "obverter")
_TRANSFORMER = _choice("agent.cell", "transformer")
_GUMBEL = _choice("channel.estimator", "gumbel", "gumbel+reinforce")
_SEVERAL = Need(
    "a game that shows the speaker several things",
    lambda s: s.game["kind"] == "signalling" or is_plugin(s.named("game.kind")),
)
_MODULAR = _choice("agent.kind", "modular")
_STEPPED = Need("a game of several steps", lambda settings: settings.agent.kind not in ("pair", "obverter"))
_PG = _choice("learner.kind", "pg")
_IN_A_ROW = _choice("channel.signal", "sequence", "symbol", "bits")
_VQ = Need("channel.estimator = vq", lambda settings: settings.channel.estimator == "vq")
_RESETS = Need("learner.reset_every above 0", lambda settings: settings.learner.reset_every > 0)
_NEW_SPEAKERS = [_PAIR, _RESETS, _choice("learner.resets", "speaker", "both")]
_TD = _choice("learner.kind", "td")
_VALUES = _choice("learner.kind", "td", "maxq")

NEEDS: dict[str, list[Need]] = {
    "channel.estimator": [_CHANNEL],
    "channel.vocab": [_SYMBOLS],
    "channel.length": [_CHANNEL],
    "channel.temperature": [_CHANNEL, _GUMBEL],
    "channel.learned_temperature": [_CHANNEL, _GUMBEL, _PAIR],
    "channel.straight_through": [_CHANNEL, _choice("channel.estimator", "gumbel")],
    "channel.noise": [_CHANNEL],
    "channel.cost": [_choice("channel.signal", "sequence", "bits", "vector", "gated")],
    "channel.range": [_CHANNEL, _STEPPED],
    "channel.swap": [_IN_A_ROW, Need("channel.length above 1", lambda s: s.channel.length > 1)],
    "channel.erase": [_IN_A_ROW],
    "channel.delete": [_IN_A_ROW],
    "channel.test": [_IN_A_ROW],
    "channel.medium": [_CHANNEL],
    "channel.code_size": [_CHANNEL, _VQ],
    "learner.commitment": [_CHANNEL, _VQ],
    "agent.speakers": [_PAIR],
    "agent.listeners": [_PAIR],
    "agent.meets": [_PAIR, Need("several speakers or listeners", lambda s: s.agent.speakers * s.agent.listeners > 1)],
    "agent.options": [Need("an agent.kind of your own", lambda s: is_plugin(s.named("agent.kind")))],
    "learner.options": [Need("a learner.kind of your own", lambda s: is_plugin(s.named("learner.kind")))],
    "learner.losses": [_NETWORK],
    "learner.reset_every": [_PAIR],
    "learner.resets": [_PAIR, _RESETS],
    "learner.imitation": _NEW_SPEAKERS,
    "learner.bottleneck": [*_NEW_SPEAKERS, Need("learner.imitation above 0", lambda s: s.learner.imitation > 0)],
    "channel.audience": [_CHANNEL, _STEPPED],
    "agent.tallies": [_RECURRENT, _CHANNEL],
    "agent.attention_on": [_QUESTIONING, Need("agent.attention = true", lambda s: s.agent.attention)],
    "agent.both_remember": [_QUESTIONING, _choice("agent.cell", "gru", "lstm", "rnn")],
    "agent.decoder": [_ACTOR],
    "agent.counterfactual": [_ACTOR, _choice("agent.decoder", "bayesian")],
    "agent.inherits": [Need("agent.start", lambda s: s.agent.start is not None)],
    "agent.frozen": [_NETWORK],
    "agent.hidden": [_NETWORK],
    "agent.cell": [_CELLS],
    "agent.embedding": [_either(_ONE_SHOT, _RECURRENT), _choice("agent.cell", "gru", "lstm", "rnn", "transformer")],
    "agent.layers": [_either(_STACKS, _ACTOR)],
    "agent.shared": [_STEPPED, _NETWORK, Need("agents of one build", lambda s: s.agent.kind != "questioning")],
    "agent.last_action": [_RECURRENT],
    "agent.seat": [_RECURRENT],
    "agent.clock": [_RECURRENT],
    "agent.last_message": [_RECURRENT, _CHANNEL],
    "agent.loudness": [_RECURRENT, _CHANNEL],
    "agent.hops": [_COMMNET],
    "agent.always_asks": [_choice("agent.kind", "hierarchy"), _CHANNEL],
    "learner.optimiser": [_NETWORK],
    "learner.gradient_clip": [_NETWORK],
    "learner.weight_decay": [_NETWORK],
    "learner.replay": [_STEPPED, _TD],
    "agent.heads": [_TRANSFORMER],
    "agent.shortcut": [
        _either(_PAIR, _RECURRENT),
        _CHANNEL,
        _choice("agent.cell", "gru", "lstm", "rnn", "transformer"),
    ],
    "agent.filters": [_ONE_SHOT],
    "agent.convolutions": [_ONE_SHOT],
    "agent.sender": [_PAIR, _SEVERAL],
    "agent.confidence": [_choice("agent.kind", "obverter")],
    "learner.loss": [_ONE_SHOT, _choice("learner.kind", "backprop", "obverter")],
    "learner.kl": [_PAIR, _choice("channel.signal", "sequence")],
    "learner.naming": [_PAIR, _SYMBOLS],
    "learner.swap_every": [_choice("learner.kind", "obverter")],
    "agent.memory": [_MODULAR],
    "agent.attention": [_choice("agent.kind", "modular", "commnet", "questioning")],
    "agent.dropout": [_MODULAR],
    "agent.memory_noise": [_MODULAR],
    "learner.entropy": [_CHANNEL, _choice("channel.estimator", "reinforce", "gumbel", "gumbel+reinforce", "dru")],
    "learner.action_entropy": [_PG, Need("discrete actions", lambda s: s.learner.action_noise is None)],
    "learner.discount": [_STEPPED, _either(_PG, _VALUES)],
    "learner.trace": [_STEPPED, _either(_PG, _TD)],
    "learner.epsilon": [_VALUES],
    "learner.target_every": [_STEPPED, _TD],
    "learner.value_weight": [_PG],
    "learner.epochs": [_PG],
    "learner.minibatches": [_PG],
    "learner.ratio_clip": [
        _PG,
        Need("learner.epochs or minibatches above 1", lambda s: s.learner.epochs * s.learner.minibatches > 1),
    ],
    "train.unroll": [_STEPPED],
    "learner.prediction": [_choice("agent.kind", "modular", "recurrent", "questioning")],
    "learner.vocabulary": [_SYMBOLS, _NETWORK],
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
            if value not in (None, [], {}) and not unmet_need(settings, f"{section}.{name}")
        }
        for section, table in settings.tables().items()
    }
