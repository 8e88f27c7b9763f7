"""Refuses combinations of game, channel, agent and learner that cannot work, and says what would."""

from emcom.agents.layers import CELLS
from emcom.agents.one_shot.population import is_population
from emcom.agents.stepped.agent import Sizes
from emcom.agents.stepped.hierarchy import VOCAB
from emcom.agents.vision import are_several
from emcom.core.game import Continuous, Game, OneShotGame, Round, Scene, SteppedGame
from emcom.core.turns import Dialogue, Questioning, TacitGame
from emcom.errors import EmcomError
from emcom.plugins.names import is_plugin
from emcom.settings.numbers import highest
from emcom.settings.relevance import is_on
from emcom.settings.sections import Settings


def check_compatible(settings: Settings, game: Game, needs: Round | Sizes) -> None:
    rules = _method_rules(settings, game, needs)
    if isinstance(needs, Round):
        rules += _pair_rules(settings, needs)
    if isinstance(game, SteppedGame):
        rules += _turn_rules(settings, game) + _team_rules(settings, game)
    rules += _part_rules(settings, game)
    for broken, message in rules:
        if broken:
            raise EmcomError(message)


def _pair_rules(settings: Settings, round: Round) -> list[tuple[bool, str]]:
    agent, name = settings.agent, f"The game '{settings.game['kind']}'"
    obverts = [agent.kind == "obverter", settings.learner.kind == "obverter"]
    if settings.channel.signal != "none":
        obverts.append(settings.channel.estimator == "obverter")
    sees_alike = round.candidates is not None and round.candidates.shape[1:] == round.speaker_view.shape
    return [
        (
            any(obverts) != all(obverts),
            "The obverter technique is one whole. Use obverter for agent.kind, learner.kind and channel.estimator, "
            "or for none.",
        ),
        (
            any(obverts) and not sees_alike,
            f"{name} does not show the listener what it shows the speaker, so no obverter can ask itself what it "
            "would understand. Use agent.kind = pair.",
        ),
        (
            any(obverts) and (settings.channel.signal != "sequence" or agent.cell not in CELLS),
            "An obverter tries out symbols in turn. Use channel.signal = sequence and agent.cell = gru or lstm.",
        ),
        (
            agent.cell == "transformer" and agent.embedding % agent.heads != 0,
            "A transformer's width is shared among its heads. Make agent.embedding a multiple of agent.heads.",
        ),
        (
            agent.sender != "target" and agent.kind == "pair" and not are_several(round.speaker_view.shape),
            f"{name} shows the speaker nothing to compare the target with. Use agent.sender = target.",
        ),
        (
            is_on(settings, "learner.reset_every") and bool({*agent.frozen} & _replaced(settings)),
            "A frozen agent cannot be replaced. Change agent.frozen or learner.resets.",
        ),
        (
            is_on(settings, "learner.imitation") and settings.channel.signal in ("vector", "gated", "none"),
            "A new speaker imitates symbols or bits, and there are none. Set learner.imitation = 0.",
        ),
        (
            is_on(settings, "learner.naming") and round.label is None,
            f"{name} has no labels here for learner.naming to teach. Use signal or pixels, with data in classes.",
        ),
    ]


def _replaced(settings: Settings) -> set[str]:
    return {"speaker", "listener"} if settings.learner.resets == "both" else {settings.learner.resets}


def _part_rules(settings: Settings, game: Game) -> list[tuple[bool, str]]:
    agent, size = settings.agent, settings.train.batch / settings.learner.minibatches
    parts: list[int | str] = ["speaker", "listener"]
    if isinstance(game, SteppedGame):
        parts = list(range(game.agents)) if agent.kind == "questioning" or not agent.shared else []
    named = f"Use {', '.join(map(str, parts[:12]))}." if parts else "Set agent.shared = false to tell seats apart."
    return [
        *(
            (not {*chosen} <= {*parts}, f"agent.{key} names a part that these agents do not have. {named}")
            for key, chosen in (("frozen", agent.frozen), ("inherits", agent.inherits))
        ),
        (bool(parts) and {*agent.frozen} == {*parts}, "agent.frozen leaves nobody to learn. Use `emcom eval`."),
        (
            bool(agent.frozen) and agent.kind == "obverter",
            "Obverters swap their roles, so neither can be frozen. Remove agent.frozen.",
        ),
        (
            settings.train.cross_play and (agent.kind == "hierarchy" or _decodes(settings)),
            "These agents rely on sharing one policy, so cannot play with strangers. Set train.cross_play = false.",
        ),
        (
            settings.learner.kind == "pg" and (size < 2 or size % 1 != 0),
            "Minibatches are of one size, of two episodes or more. Make train.batch a multiple of learner.minibatches.",
        ),
        (
            isinstance(game, SteppedGame)
            and (
                is_on(settings, "learner.reset_every")
                or (is_plugin(settings.named("agent.kind")) and is_population(agent))
            ),
            "Populations and generations are for one-shot games. Remove agent.speakers, agent.listeners and "
            "learner.reset_every.",
        ),
        (
            settings.train.cross_play and isinstance(game, SteppedGame) and game.agents < 2,
            "A lone agent has no partner to exchange. Set train.cross_play = false.",
        ),
    ]


def _decodes(settings: Settings) -> bool:
    return settings.agent.kind == "actor" and settings.agent.decoder != "none"


def _turn_rules(settings: Settings, game: SteppedGame) -> list[tuple[bool, str]]:
    channel, agent, kind = settings.channel, settings.agent, settings.game["kind"]
    name, connected, teams = f"The game '{kind}'", channel.signal != "none", len({*(game.team_of_seat or ())})
    return [
        (
            agent.kind == "questioning" and not isinstance(game, Questioning),
            f"{name} is no game of questions. Use agent.kind = recurrent.",
        ),
        (
            agent.kind == "actor" and (connected or not isinstance(game, TacitGame)),
            "agent.kind = actor is for games such as Hanabi, with channel.signal = none. Use recurrent here.",
        ),
        (
            _decodes(settings) and (settings.learner.kind != "pg" or not agent.shared),
            "A decoder needs a policy that all know. Use learner.kind = pg and agent.shared, or no agent.decoder.",
        ),
        (
            _decodes(settings) and agent.decoder == "bayesian" and isinstance(game, TacitGame) and not game.can_infer,
            "A Bayesian decoder has no belief to update here. Use game.belief = v2 or exact.",
        ),
        (
            isinstance(game, TacitGame) and game.endless and is_on(settings, "learner.replay"),
            f"{name} changes over training, so old episodes could not be played again. Use learner.replay = 0.",
        ),
        (
            isinstance(game, Dialogue) and agent.kind == "commnet" and agent.hops > 0,
            f"{name} has one speaker a step. Use agent.hops = 0.",
        ),
        (
            isinstance(game, Questioning)
            and game.vocabularies[1] == 2
            and connected
            and ((channel.signal, channel.length) != ("symbol", 1) or channel.vocab < 2),
            f"{name} has questions of one symbol, answered with one of the first two. Use channel.signal = symbol, "
            "channel.length = 1 and a channel.vocab of 2 or more.",
        ),
        (
            connected and bool(channel.audience) and not teams,
            f"{name} has no teams, so channel.audience would have no effect. Remove it.",
        ),
        (
            connected and len(channel.audience) not in (0, 1, teams),
            f"{name} has {teams} teams. Give channel.audience one entry for each, or one for all.",
        ),
        (
            connected and teams == game.agents and channel.estimator in ("gumbel", "dru", "direct"),
            f"In {name.lower()} all are rivals, between whom no gradient passes. Use channel.estimator = reinforce.",
        ),
    ]


def _team_rules(settings: Settings, game: SteppedGame) -> list[tuple[bool, str]]:
    channel, agent, learner, kind = settings.channel, settings.agent, settings.learner, settings.game["kind"]
    name, connected = f"The game '{kind}'", channel.signal != "none"
    asks_and_answers = (channel.signal, channel.vocab, channel.length) == ("sequence", VOCAB, 1)
    return [
        (
            "obverter" in (learner.kind, channel.estimator),
            f"{name} has several steps, and the obverter technique is for one message. Use another method.",
        ),
        (
            agent.cell == "transformer" and agent.kind in ("recurrent", "commnet", "questioning"),
            "agent.cell = transformer is for one-shot games. Use gru, lstm, rnn or none.",
        ),
        (
            agent.kind == "hierarchy" and connected and not asks_and_answers,
            f"Taxis have a fixed protocol. Use channel.signal = sequence with a vocab of {VOCAB} and a length of 1.",
        ),
        (
            agent.kind == "commnet" and agent.hops > 1 and channel.signal == "sequence" and channel.length > 1,
            "Several rounds of sequences could not be told apart in the record. Use channel.signal = symbol.",
        ),
        (
            connected and kind == "levers" and not (agent.kind == "commnet" and agent.hops),
            f"{name} is over before a message could be heard on the next step. Use agent.kind = commnet with "
            "agent.hops of 1 or more.",
        ),
        (
            connected and agent.kind == "commnet" and agent.hops > 0 and type(game).speaks is not SteppedGame.speaks,
            f"{name} has turns to speak, so its messages must last until the next step. Use agent.hops = 0.",
        ),
        (
            is_on(settings, "learner.replay") and bool(settings.game.get("warm_up")),
            "A warm-up changes the game, so old episodes could not be played again. Set game.warm_up or "
            "learner.replay to 0.",
        ),
        (
            is_on(settings, "channel.range") and type(game).agent_places is SteppedGame.agent_places,
            f"{name} gives its agents no places, so channel.range would have no effect. Remove it.",
        ),
        (
            is_on(settings, "learner.replay") and learner.replay < settings.train.batch,
            "learner.replay must hold at least one batch. Raise it, or use 0.",
        ),
        (
            is_on(settings, "learner.replay") and channel.estimator in ("reinforce", "gumbel+reinforce") and connected,
            "REINFORCE cannot learn from old messages. Use learner.replay = 0, or channel.estimator = dru or q.",
        ),
    ]


def _method_rules(settings: Settings, game: Game, needs: Round | Sizes) -> list[tuple[bool, str]]:
    channel, learner, agent = settings.channel, settings.learner, settings.agent.kind
    name, one_shot = f"The game '{settings.game['kind']}'", isinstance(game, OneShotGame)
    continuous, connected = isinstance(game.actions, Continuous), channel.signal != "none"
    gaussian_noise = channel.estimator == "dru" or channel.signal in ("vector", "gated")
    tabular = [agent == "hierarchy", learner.kind == "maxq", *[channel.estimator == "fixed"] * connected]
    paired, has_scene = (
        one_shot if is_plugin(agent) else agent in ("pair", "obverter"),
        isinstance(needs, Sizes) and isinstance(needs.view, Scene),
    )
    return [
        (one_shot and not paired, f"{name} has one speaker and one listener. Use agent.kind = pair."),
        (not one_shot and paired, f"{name} has several steps. Use agent.kind = recurrent."),
        (
            any(tabular) and not (all(tabular) and settings.game["kind"] == "taxi"),
            "MAXQ's task graph and protocol are the taxis'. Use agent.kind = hierarchy, learner.kind = maxq and "
            "channel.estimator = fixed together in that game, or none of them.",
        ),
        (
            learner.kind == "supervised" and (one_shot or continuous or "oracle" not in game.policies()),
            "learner.kind = supervised copies an oracle's discrete actions in a stepped game. Use another here.",
        ),
        (
            connected and channel.estimator == "vq" and (agent, channel.signal) != ("pair", "symbol"),
            "A codebook belongs to the speaker of a one-shot game, and has no end symbol. Use agent.kind = pair and "
            "channel.signal = symbol, or another channel.estimator.",
        ),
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
