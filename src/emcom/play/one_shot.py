"""Plays the rounds of a one-shot game."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from emcom.agents.one_shot.pair import Pair
from emcom.core.episode import Episode
from emcom.core.game import OneShotGame, Round
from emcom.core.trees import take
from emcom.play.arena import Arena, Script, Trace


def round_luck(keys: PRNGKeyArray) -> PRNGKeyArray:
    """Four keys for each round. The game's is the first."""
    return jax.vmap(lambda key: jax.random.split(key, 4))(keys)


def play_rounds(
    arena: Arena, pair: Pair, script: Script, keys: PRNGKeyArray, chosen: Int[Array, " batch"] | None
) -> Trace:
    assert isinstance(arena.game, OneShotGame)
    script = jax.tree.map(lambda array: array[:, 0, 0], script)
    keys = round_luck(keys)
    rounds, stock = arena.game.deal(keys[:, 0], script.place)
    if chosen is not None:
        rounds, keys = take((rounds, keys), chosen)
    looks = None if stock is None else jax.vmap(pair.look)(stock)
    return jax.vmap(_play_round, (None, None, None, 0, 0, 0))(arena, pair, looks, rounds, keys, script)


def _play_round(
    arena: Arena,
    pair: Pair,
    looks: Float[Array, "stock hidden"] | None,
    round: Round,
    keys: PRNGKeyArray,
    script: Script,
) -> Trace:
    game, channel = arena.game, arena.channel
    assert isinstance(game, OneShotGame)
    _, choice_key, noise_key, action_key = keys

    speaks = jnp.asarray(channel.connected)
    speech, value = pair.speaker(round.speaker_view, channel, channel.draw_choices(choice_key, ()), script.choices)
    wire, message = channel.send(speech, speaks)
    heard = channel.carry(wire, channel.draw_noise(noise_key, ()), script.tampering)

    if round.candidates is not None:
        looks = jax.vmap(pair.look)(round.candidates)
    scores = pair.answer(pair.received(heard, speech), channel.signal, looks)
    if round.lineup is not None:
        scores = scores[round.lineup]
    elif round.is_yes_or_no:
        scores = jnp.pad(scores, (1, 0))
    scores = scores.reshape(game.actions.shape)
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
