"""Makes the learner that settings describe."""

import dataclasses
from typing import Any

from emcom.agents.one_shot.population import is_population, meetings
from emcom.channels.channel import Channel
from emcom.core.game import Game, OneShotGame, SteppedGame
from emcom.learners.backprop import Backprop
from emcom.learners.generations import Generations
from emcom.learners.learner import Descent, Learner
from emcom.learners.maxq import MaxQ
from emcom.learners.meetings import Meetings
from emcom.learners.naming import Naming
from emcom.learners.obverter import Obverter
from emcom.learners.policy_gradient import PolicyGradient
from emcom.learners.replay import Replay
from emcom.learners.supervised import Supervised
from emcom.learners.temporal_difference import TemporalDifference
from emcom.metrics.captions import CaptionModel
from emcom.plugins.code import NO_CODE, Code
from emcom.plugins.faults import built
from emcom.plugins.names import is_plugin
from emcom.settings.relevance import is_on, unmet_need
from emcom.settings.sections import Settings

LEARNERS: dict[str, type[Learner]] = {
    "backprop": Backprop,
    "pg": PolicyGradient,
    "td": TemporalDifference,
    "supervised": Supervised,
    "obverter": Obverter,
    "maxq": MaxQ,
}


def build_learner(
    settings: Settings,
    game: Game,
    channel: Channel,
    captions: CaptionModel | None,
    pattern: Any = None,
    code: Code = NO_CODE,
) -> Learner:
    values = dict(settings.learner)
    values["prior"] = captions.log_chances if captions else None
    if not is_on(settings, "learner.vocabulary"):
        values["vocabulary"] = None
    values["frozen"] = settings.agent.frozen
    values["endless"] = isinstance(game, SteppedGame) and game.endless
    values["replay"] = _replay(values["replay"], game, channel) if is_on(settings, "learner.replay") else None
    if unmet_need(settings, "learner.loss"):
        values["loss"] = "cross-entropy"

    values["losses"] = tuple((code.load(name, "loss"), weight) for name, weight in values["losses"].items())

    def filled(part: Any, **more: Any) -> Any:
        known = {field.name: values[field.name] for field in dataclasses.fields(part) if field.name in values}
        return built(part, kind, "learner.options", **known | more)

    kind = settings.named("learner.kind")
    values["descent"] = filled(Descent)
    learner = (
        filled(code.load(kind, "learner", Learner), **values["options"]) if is_plugin(kind) else filled(LEARNERS[kind])
    )
    if is_on(settings, "learner.naming"):
        learner = Naming(learner, values["descent"], values["naming"])
    if is_on(settings, "learner.reset_every"):
        resets = ("speaker", "listener") if values["resets"] == "both" else (values["resets"],)
        learner = filled(Generations, learner=learner, resets=resets, pattern=pattern)
    is_many = isinstance(game, OneShotGame) and is_population(settings.agent)
    return Meetings(learner, meetings(settings.agent)) if is_many else learner  # type: ignore[arg-type]


def _replay(capacity: int, game: Any, channel: Channel) -> Replay:
    turns = game.steps, game.agents
    choices = (*turns, channel.rounds * channel.signal.length) if channel.credit else None
    return Replay(capacity, (*turns, *game.actions.shape[:-1]), choices)
