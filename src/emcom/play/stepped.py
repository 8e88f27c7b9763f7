"""Plays one episode of a stepped game."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from emcom.agents.agent import Agent, Percept, others
from emcom.core.episode import Episode
from emcom.core.game import Discrete, SteppedGame
from emcom.core.rollout import advance, measure_episode
from emcom.play.arena import Arena, Script, Trace


class _Carry(NamedTuple):
    state: PyTree
    running: Bool[Array, ""]
    memories: PyTree
    wires: Float[Array, "agents wire"]
    spoke: Bool[Array, " agents"]
    last_actions: Float[Array, "agents action"]


def play_episode(arena: Arena, agent: Agent, key: PRNGKeyArray, script: Script) -> Trace:
    game, channel = arena.game, arena.channel
    assert isinstance(game, SteppedGame)
    reset_key, step_key, choice_key, noise_key, action_key, shake_key = jax.random.split(key, 6)
    grid, indices = (game.steps, game.agents), jnp.arange(game.agents)

    def step(carry: _Carry, inputs: Any) -> tuple[_Carry, Trace]:
        step_key, choice_draws, noise_draws, action_draws, shake_keys, script = inputs
        state = carry.state
        audible = game.hears(state) & carry.spoke[None]
        heard = jnp.where(audible[..., None], carry.wires[None], 0.0)
        percepts = Percept(game.observe(state), heard, audible, carry.last_actions, indices)
        memories, decisions = jax.vmap(
            lambda memory, percept, key: agent(memory, percept, arena.shake._replace(key=key))
        )(carry.memories, percepts, shake_keys)

        active = game.present(state) & carry.running
        speaks = game.speaks(state) & active & channel.connected
        speech = channel.choose(decisions.message, choice_draws, script.choices)
        wires, messages = channel.send(speech, speaks)
        arriving = channel.carry(wires, noise_draws, script.tampering).reshape(game.agents, -1)
        prices = channel.price(wires)

        outputs, actions = arena.act(decisions.action, game.legal(state), action_draws, script.actions)
        state_after, rewards, running = advance(game, state, carry.running, actions, step_key)
        taken = jax.nn.one_hot(actions, outputs.shape[-1]) if isinstance(game.actions, Discrete) else actions

        episode = Episode(messages, speaks, actions, rewards - prices, active, game.meaning(state), {})
        emitted = channel.signal.emitted(speech.choices) & speaks[:, None]
        trace = Trace(episode, outputs, speech, emitted, decisions.value, rewards, prices, states=state)
        carry = _Carry(state_after, running, memories, arriving, speaks, taken.reshape(game.agents, -1))
        return carry, trace._replace(guess_error=_guess_error(game, state, decisions.guesses))

    first = game.reset(reset_key)
    start = _Carry(
        first,
        jnp.asarray(True),
        jax.vmap(lambda _: agent.start(game.agents))(indices),
        jnp.zeros((game.agents, channel.signal.length * channel.signal.width)),
        jnp.zeros(game.agents, bool),
        jnp.zeros((game.agents, math.prod(game.actions.shape))),
    )
    inputs: Any = (
        jax.random.split(step_key, game.steps),
        channel.draw_choices(choice_key, grid),
        channel.draw_noise(noise_key, grid),
        arena.explorer.draw(action_key, (*grid, *game.actions.shape)),
        jax.random.split(shake_key, grid),
        script,
    )
    last, trace = jax.lax.scan(step, start, inputs, unroll=arena.unroll)
    measures = measure_episode(game, last.state, trace.gains.sum(0), trace.prices.sum(0))
    return trace._replace(
        episode=trace.episode._replace(measures=measures, topic=game.secret(first)),
        guess_error=None if trace.guess_error is None else trace.guess_error[-1],
        states=jax.tree.map(lambda before, end: jnp.concatenate([before, end[None]]), trace.states, last.state),
    )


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
