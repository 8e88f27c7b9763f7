"""Refuses combinations of game, channel, agent and learner that cannot work, and says what would."""

from emcom.core.game import Continuous, Game, OneShotGame
from emcom.errors import EmcomError
from emcom.settings.numbers import highest
from emcom.settings.sections import Settings


def check_compatible(settings: Settings, game: Game, *, has_scene: bool) -> None:
    channel, learner, agent = settings.channel, settings.learner, settings.agent.kind
    name, one_shot = f"The game '{settings.game['kind']}'", isinstance(game, OneShotGame)
    continuous, connected = isinstance(game.actions, Continuous), channel.signal != "none"
    gaussian_noise = channel.estimator == "dru" or channel.signal == "vector"
    rules = [
        (one_shot and agent != "pair", f"{name} has one speaker and one listener. Use agent.kind = pair."),
        (not one_shot and agent == "pair", f"{name} has several steps. Use agent.kind = recurrent."),
        (
            agent == "modular" and not has_scene,
            f"{name} shows no set of entities for the modular agent to pool. Use agent.kind = recurrent.",
        ),
        (
            learner.kind == "backprop" and not game.differentiable,
            f"{name} passes no gradient from its rewards to its actions, so learner.kind = backprop cannot "
            f"work. Use {'pg' if continuous else 'td or pg'}.",
        ),
        (
            learner.kind == "td" and continuous,
            f"{name} has real-valued actions, and Q-learning needs a list of them to compare. "
            f"Use learner.kind = {'backprop or pg' if game.differentiable else 'pg'}.",
        ),
        (
            connected and channel.estimator == "q" and learner.kind != "td",
            "channel.estimator = q learns Q-values for messages, which needs learner.kind = td. "
            f"With {learner.kind}, use gumbel, reinforce or dru.",
        ),
        (
            channel.signal == "vector" and channel.estimator != "direct",
            f"channel.estimator = {channel.estimator} is for discrete choices. A vector needs direct.",
        ),
        (
            connected and channel.signal != "vector" and channel.estimator == "direct",
            f"No gradient passes directly through channel.signal = {channel.signal}. "
            "Use channel.signal = vector, or channel.estimator = gumbel, reinforce or dru.",
        ),
        (
            connected and not gaussian_noise and highest(channel.noise) > 1,
            f"With channel.estimator = {channel.estimator}, channel.noise is the chance that a symbol is "
            "redrawn. Set it between 0 and 1.",
        ),
        (
            learner.action_noise is not None and not continuous,
            f"learner.action_noise would have no effect: {name.lower()} has discrete actions. Remove it.",
        ),
        (
            learner.kind == "pg" and continuous and learner.action_noise is None,
            "Policy gradient explores real-valued actions through noise. Set learner.action_noise, say to 0.1.",
        ),
    ]
    for broken, message in rules:
        if broken:
            raise EmcomError(message)
