"""Plays a game of moves alone. Only the agent whose turn it is thinks, and what it saw is kept for later epochs."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from emcom.agents.stepped.actor import Actor
from emcom.core.episode import Episode
from emcom.core.fusion import computed_once
from emcom.core.rollout import advance, measure_episode
from emcom.core.samplers import ILLEGAL, Greedy
from emcom.core.turns import Private, TacitGame
from emcom.play.arena import Arena, Script, Trace


class PartialPolicy(NamedTuple):
    """A move for each thing that the mover might have seen."""

    private: Private
    moves: Int[Array, " suppositions"]
    counted: Bool[Array, " suppositions"]


class Seen(NamedTuple):
    public: Float[Array, " features"]
    private: Private
    mover: Bool[Array, " agents"]
    others: PartialPolicy | None


def moves_luck(key: PRNGKeyArray, steps: int) -> tuple[PRNGKeyArray, PRNGKeyArray, PRNGKeyArray]:
    """The keys of the game's start and of its steps, and two a step for the agents."""
    reset_key, key = jax.random.split(key)
    keys = jax.random.split(key, (steps, 3))
    return reset_key, keys[:, 0], keys[:, 1:]


def play_moves(arena: Arena, actor: Actor, key: PRNGKeyArray, script: Script) -> Trace:
    game, channel = arena.game, arena.channel
    assert isinstance(game, TacitGame)
    reset_key, step_keys, own_keys = moves_luck(key, game.steps)
    speech = channel.choose(jnp.zeros((game.agents, 1, 2)), None, None)  # type: ignore[arg-type]
    nobody, nothing = jnp.zeros(game.agents, bool), jnp.zeros(game.agents)

    def step(carry: tuple[PyTree, Array], inputs: tuple[Any, ...]) -> tuple[tuple[PyTree, Array], Trace]:
        (state, running), (step_key, (shared_key, guess_key), forced) = carry, inputs
        mover, public, private = jnp.arange(game.agents) == game.turn(state), game.public(state), game.private(state)
        forced, believed, others = None if forced is None else game.move_in(state, forced), state, None

        def choose(private: Private, key: PRNGKeyArray, forced: Any = None) -> tuple[Array, Array, Array]:
            outputs, value = actor.judge(public, private.view)
            return *arena.act(outputs, private.moves, arena.explorer.draw(key, outputs.shape), forced), value

        if actor.decoder == "bayesian":
            supposed, possible, hidden = game.suppose(state, guess_key)
            # The truth is one more row of the same product, so that acting and decoding cannot round apart.
            rows = jax.tree.map(
                lambda true, rest: jnp.concatenate([true[None], computed_once(rest)]), private, supposed
            )
            found = jax.vmap(lambda row: choose(row, jax.random.fold_in(shared_key, row.code)))(rows)
            (outputs, move, value), moves = (array[0] for array in found), found[1][1:]
            move = move if forced is None else jnp.where(forced < 0, move, forced)
            believed = game.inferred(state, hidden, moves == move)
            if actor.counterfactual:
                others = PartialPolicy(supposed, moves, possible & (supposed.code != private.code))
        else:
            outputs, move, value = choose(private, shared_key, forced)
        actions = jnp.where(mover, move, 0)
        after, rewards, still = advance(game, believed, running, actions, step_key)
        if actor.decoder == "simplified":
            # Where nobody explores, a move that a person imposed is the one that was meant.
            after = game.announced(after, move if isinstance(arena.explorer, Greedy) else outputs.argmax())

        messages = channel.send(speech, nobody)[1]
        episode = Episode(messages, nobody, actions, rewards, ~nobody & running, game.meaning(state), {})
        outputs, values = _seated(mover, outputs, value)
        trace = Trace(episode, outputs, speech, nobody[:, None], values, rewards, nothing)._replace(
            advice=game.policies()["oracle"](state, step_key) if arena.advises else None,
            states=state,
            newcomers=game.newcomers(state),
            workings=Seen(public, private, mover, others),
        )
        return (after, still), trace

    start = game.reset(reset_key), jnp.asarray(True)
    (last, _), trace = jax.lax.scan(step, start, (step_keys, own_keys, script.actions), unroll=arena.unroll)
    return trace._replace(
        episode=trace.episode._replace(measures=measure_episode(game, last, trace.gains.sum(0))),
        states=jax.tree.map(lambda before, end: jnp.concatenate([before, end[None]]), trace.states, last),
        workings=trace.workings if arena.keeps_views else None,
    )


def _seated(mover: Bool[Array, " agents"], outputs: Array, value: Array) -> tuple[Array, Array]:
    """Those who wait have one action, and the same prospects as the mover."""
    waiting = jnp.where(jnp.arange(len(outputs)) == 0, 0.0, ILLEGAL)
    return jnp.where(mover[:, None], outputs[None], waiting[None]), jnp.full(len(mover), value)


def judge_again(actor: Actor, played: Trace) -> Trace:
    """A batch's trace under other weights, from what was seen. Neither the rules nor the beliefs run again."""

    def turn(seen: Seen) -> tuple[Array, Array, Array | None]:
        def judge(private: Private) -> tuple[Array, Array]:
            outputs, value = actor.judge(seen.public, private.view)
            return jnp.where(private.moves, outputs, ILLEGAL), value

        unplayed = None
        if others := seen.others:
            logs = jax.nn.log_softmax(jax.vmap(judge)(others.private)[0])
            chosen = jax.nn.one_hot(others.moves, logs.shape[1], dtype=bool) & others.counted[:, None]
            unplayed = seen.mover * logs.sum(where=chosen)
        return *_seated(seen.mover, *judge(seen.private)), unplayed

    grid = played.values.shape[:2]
    found = jax.vmap(turn)(jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), played.workings))
    outputs, values, unplayed = jax.tree.map(lambda array: array.reshape(*grid, *array.shape[1:]), found)
    return played._replace(outputs=outputs, values=values, unplayed=unplayed)
