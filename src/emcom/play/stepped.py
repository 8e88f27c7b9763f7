"""Plays one episode of a stepped game."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from emcom.agents.stepped.agent import Decision, Percept, others
from emcom.channels.channel import Channel, Luck, Speech, Tampering
from emcom.channels.hearing import Said, hear, may_speak
from emcom.core.episode import Episode
from emcom.core.game import Discrete, SteppedGame
from emcom.core.rollout import advance, measure_episode
from emcom.core.samplers import ILLEGAL
from emcom.core.trees import take
from emcom.core.turns import Dialogue
from emcom.play.arena import Arena, Script, Trace
from emcom.play.seating import InTurn, SteppedTeam, Together


class _Carry(NamedTuple):
    state: PyTree
    running: Bool[Array, ""]
    memories: PyTree
    said: Said
    last_actions: Float[Array, "agents action"]
    last_wires: Float[Array, "agents wire"]
    """Each agent's own, as it was sent."""


class _Draws(NamedTuple):
    time: Int[Array, ""]
    step: PRNGKeyArray
    choices: Float[Array, "rounds agents length choices"] | None
    noise: Luck
    actions: Any
    shake: PRNGKeyArray


class _Talk(NamedTuple):
    """One round of it. A step's rounds are recorded one after another, as if they were one message."""

    speech: Speech
    messages: Array
    emitted: Bool[Array, "agents length"]
    prices: Float[Array, "agents 1"]


def episode_luck(key: PRNGKeyArray, steps: int) -> tuple[PRNGKeyArray, PRNGKeyArray, PRNGKeyArray]:
    """The keys of the game's start and of its steps, and four for the channel and the agents."""
    keys = jax.random.split(key, 6)
    return keys[0], jax.random.split(keys[1], steps), keys[2:]


def play_episode(arena: Arena, team: SteppedTeam, key: PRNGKeyArray, script: Script) -> Trace:
    game, channel = arena.game, arena.channel
    assert isinstance(game, SteppedGame)
    reset_key, step_keys, (choice_key, noise_key, action_key, shake_key) = episode_luck(key, game.steps)
    first, seats = game.reset(reset_key), jnp.arange(game.agents)
    seating = InTurn(team, game, first) if isinstance(game, Dialogue) else Together(team, game, first)

    def think(seat: int | None, carry: _Carry, hop: int, draws: _Draws) -> tuple[PyTree, Decision, Percept]:
        hearing = hear(game, channel, carry.state, carry.said)
        percepts = Percept(game.observe(carry.state), *hearing, carry.last_actions, carry.last_wires, seats)
        when = {"time": draws.time, "hop": hop}
        memories, decisions = seating.think(seat, carry.memories, percepts, when, arena.shake, draws.shake)
        if seat is not None and isinstance(game, Dialogue):
            decisions = _within(game.vocabularies[seat], channel, decisions)
        return memories, decisions, percepts

    def step(seat: int | None, carry: _Carry, inputs: tuple[_Draws, Script]) -> tuple[_Carry, Trace]:
        """`seat` is whose turn it is in a dialogue."""

        def remembered(new: Array, old: Array) -> Array:
            return new if seat is None else jnp.where((seats == seat)[:, None], new, old)

        (draws, script), state = inputs, carry.state
        if (new := game.newcomers(state)) is not None:
            carry = _forgetting(carry, start, new | ~game.present(state))
        if channel.hops:
            carry = carry._replace(said=start.said)
        active = game.present(state) & carry.running
        speaks = game.speaks(state) & active & may_speak(game, channel)
        rounds = []
        for hop in range(channel.hops + 1):
            memories, decisions, percepts = think(seat, carry, hop, draws)
            carry = carry._replace(memories=memories)
            if hop < channel.rounds:
                talk, sent, arriving = _speak(channel, hop, decisions, speaks, draws, script)
                carry = carry._replace(said=Said(arriving, speaks), last_wires=remembered(sent, carry.last_wires))
                rounds.append(talk)
        talk = jax.tree.map(lambda *parts: jnp.concatenate(parts, 1), *rounds)
        prices = talk.prices.sum(1)

        outputs, actions = arena.act(decisions.action, game.legal(state), draws.actions, script.actions)
        after, rewards, running = advance(game, state, carry.running, actions, draws.step)
        taken = jax.nn.one_hot(actions, outputs.shape[-1]) if isinstance(game.actions, Discrete) else actions

        episode = Episode(talk.messages, speaks, actions, rewards - prices, active, game.meaning(state), {})
        trace = Trace(episode, outputs, talk.speech, talk.emitted, decisions.value, rewards, prices)._replace(
            guess_error=_guess_error(game, state, decisions.guesses),
            surprise=_surprise(game, state, decisions.beliefs, active if seat is None else active & (seats == seat)),
            states=state,
            heard=percepts.mean_heard if game.clue_names() else None,
            advice=game.policies()["oracle"](state, draws.step) if arena.advises else None,
            newcomers=new,
            workings=decisions.workings,
        )
        if seat is not None:
            thought, belief = take((decisions.thought, decisions.beliefs), seat)
            trace = trace._replace(waits=seats != seat, thoughts=thought, beliefs=belief)
        last_actions = remembered(taken.reshape(game.agents, -1), carry.last_actions)
        return carry._replace(state=after, running=running, last_actions=last_actions), trace

    silence = jnp.zeros((game.agents, channel.signal.length * channel.signal.width))
    start = _Carry(
        first,
        jnp.asarray(True),
        seating.start(),
        Said(silence, jnp.zeros(game.agents, bool)),
        jnp.zeros((game.agents, math.prod(game.actions.shape))),
        silence,
    )
    # The two sides of a dialogue never need random numbers on the same step.
    drawers = 1 if isinstance(game, Dialogue) else game.agents
    turns = (game.steps, channel.rounds, drawers)
    draws = _Draws(
        jnp.arange(game.steps),
        step_keys,
        channel.draw_choices(choice_key, turns),
        channel.draw_noise(noise_key, turns),
        arena.explorer.draw(action_key, (game.steps, drawers, *game.actions.shape)),
        jax.random.split(shake_key, (game.steps, game.agents)),
    )
    last, trace = seating.scan(step, start, (draws, script), arena.unroll)
    measures = measure_episode(game, last.state, trace.gains.sum(0), trace.prices.sum(0))
    return trace._replace(
        episode=trace.episode._replace(measures=measures, topic=game.secret(first)),
        guess_error=None if trace.guess_error is None else trace.guess_error[-1],
        states=jax.tree.map(lambda before, end: jnp.concatenate([before, end[None]]), trace.states, last.state),
    )


def _within(vocab: int | None, channel: Channel, decisions: Decision) -> Decision:
    """With all but the first `vocab` symbols out of reach."""
    signal = channel.signal
    if vocab is None or not signal.serial:
        return decisions
    allowed = jnp.arange(signal.choices) < signal.choices - signal.width + vocab
    return decisions._replace(message=jnp.where(allowed[None, None], decisions.message, ILLEGAL))


def _speak(
    channel: Channel, hop: int, decisions: Decision, speaks: Bool[Array, " agents"], draws: _Draws, script: Script
) -> tuple[_Talk, Float[Array, "agents wire"], Float[Array, "agents wire"]]:
    """One round's record, and its wires as sent and as they arrive."""
    own = slice(hop * channel.signal.length, (hop + 1) * channel.signal.length)
    choice_draws, noise_draws = take((draws.choices, draws.noise), hop)
    tampering = script.tampering and Tampering(script.tampering.messages[:, own], script.tampering.replaces)
    speech = channel.choose(decisions.message, choice_draws, None if script.choices is None else script.choices[:, own])
    wires, messages = channel.send(speech, speaks)
    talk = _Talk(
        speech, messages, channel.signal.emitted(speech.choices) & speaks[:, None], channel.price(wires)[:, None]
    )
    return talk, wires.reshape(len(speaks), -1), channel.carry(wires, noise_draws, tampering).reshape(len(speaks), -1)


def _forgetting(carry: _Carry, start: _Carry, seats: Bool[Array, " agents"]) -> _Carry:
    """Without what these seats' former holders knew, did and said."""

    def blank(fresh: Array, kept: Array) -> Array:
        return jnp.where(seats.reshape(-1, *[1] * (kept.ndim - 1)), fresh, kept)

    return _Carry(carry.state, carry.running, *jax.tree.map(blank, start[2:], carry[2:]))


def _surprise(
    game: SteppedGame, state: PyTree, beliefs: Float[Array, "agents values"] | None, active: Bool[Array, " agents"]
) -> Float[Array, " agents"] | None:
    if beliefs is None or (unknowns := game.unknowns(state)) is None:
        return None
    return jnp.where(active, -(jax.nn.log_softmax(beliefs) * unknowns).sum(1), 0.0)


def _guess_error(
    game: SteppedGame, state: PyTree, guesses: Float[Array, "agents others goal"] | None
) -> Float[Array, ""] | None:
    """The squared error of each agent's guesses at the others' goals, as a mean over the agents."""
    goals = game.goals(state)
    if guesses is None or goals is None:
        return None
    speakers = jax.vmap(others, (0, None))(jnp.arange(game.agents), game.agents)
    present = game.present(state)
    errors = jnp.square(guesses - goals[speakers]).sum(-1)
    return jnp.sum(errors, where=present[:, None] & present[speakers]) / game.agents
