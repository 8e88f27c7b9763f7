"""Plays one round of a one-shot game."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from emcom.agents.pair import Pair
from emcom.core.episode import Episode
from emcom.core.game import OneShotGame
from emcom.play.arena import Arena, Script, Trace


def play_round(arena: Arena, pair: Pair, key: PRNGKeyArray, script: Script) -> Trace:
    game, channel = arena.game, arena.channel
    assert isinstance(game, OneShotGame)
    round_key, choice_key, noise_key, action_key = jax.random.split(key, 4)
    script = jax.tree.map(lambda array: array[0, 0], script)
    round = game.draw(round_key) if script.place is None else game.draw_at(round_key, script.place)

    speaks = jnp.asarray(channel.connected)
    speech, value = pair.speaker(round.speaker_view, channel, channel.draw_choices(choice_key, ()), script.choices)
    wire, message = channel.send(speech, speaks)
    heard = channel.carry(wire, channel.draw_noise(noise_key, ()), script.tampering)

    scores = pair.answer(heard, channel.signal, round.candidates).reshape(game.actions.shape)
    scores, answer = arena.act(scores, game.legal(), arena.explorer.draw(action_key, scores.shape), script.actions)
    log_likelihood = jnp.sum(jax.nn.log_softmax(scores) * jax.nn.one_hot(round.target, scores.shape[-1]))
    price = channel.price(wire)

    def seated(values: Any) -> Any:
        return jax.tree.map(lambda array: array[None, None], values)

    episode = Episode(
        messages=seated(message),
        spoke=seated(speaks),
        actions=seated(answer),
        rewards=seated(game.reward(round, answer) - price),
        active=jnp.ones((1, 1), bool),
        meanings=seated(round.meaning),
        measures=game.measure(round, answer),
        topic=round.item,
    )
    emitted = channel.signal.emitted(speech.choices) & speaks
    return Trace(episode, *seated((scores, speech, emitted, value, log_likelihood, price)))._replace(states=round)
