"""Times a game's rules under random legal actions: emcom's or JaxMARL's, in the same loop."""

import argparse
import contextlib
import json
import sys

import jax
import jax.numpy as jnp
from pace import calls_per_second

BATCH, PRISONERS = 1024, 3
# Steps to which an episode is padded, and steps in a call. Random play loses Hanabi in about twelve.
LENGTHS = {"switch": (6, 96), "hanabi": (12, 24)}


def any_of(legal, draws):
    # A product, since a cumulative sum would cost more than the switch riddle's whole step.
    counts = legal @ jnp.triu(jnp.ones(legal.shape[1:] * 2))
    return (counts <= draws[:, None] * counts[:, -1:]).sum(1)


def emcom_rules(name):
    from emcom.games.hanabi.game import Hanabi
    from emcom.games.switch import Switch
    from emcom.training.compiling import KEY_KIND

    game = Hanabi() if name == "hanabi" else Switch(agents=PRISONERS, bulb=True)

    def step(state, draws, key):
        state, rewards, done = game.step(state, any_of(game.legal(state), draws[: game.agents]), key)
        return state, rewards, done if name == "hanabi" else done | (state.day == game.steps)

    return game.reset, step, game.observe, KEY_KIND


def jaxmarl_rules(name):
    # It prints as it is imported.
    with contextlib.redirect_stdout(sys.stderr):
        import jaxmarl

    game = jaxmarl.make("hanabi") if name == "hanabi" else jaxmarl.make("switch_riddle", num_agents=PRISONERS)

    def step(carry, draws, key):
        if name == "hanabi":
            actions = any_of(jnp.stack([*map(game.get_legal_moves(carry[1]).get, game.agents)]), draws[:2])
        else:
            # Every action is always legal there.
            actions = (draws * len(game.game_actions)).astype(int)
        seen, state, rewards, dones, _ = game.step_env(key, carry[1], dict(zip(game.agents, actions, strict=True)))
        return (seen, state), rewards, dones["__all__"]

    return game.reset, step, lambda carry: carry[0], None


def steps_per_second(reset, step, observe, key_kind, lengths, seconds, *, restart):
    """emcom trains on episodes padded to one length, and JaxMARL restarts each as it ends, so both ways are timed."""
    length = lengths[restart]

    def turn(state, inputs):
        draws, keys = inputs
        state, rewards, done = step(state, draws, keys[0])
        if restart:
            state = jax.tree.map(lambda new, old: jnp.where(done, new, old), reset(keys[1]), state)
        return state, (observe(state), rewards, done)

    def stretch(inputs):
        start = jax.vmap(reset)(inputs[0])
        shapes = jax.eval_shape(jax.vmap(turn), start, (inputs[1][0], inputs[2][0]))[1]
        blank = jax.tree.map(lambda shape: jnp.zeros(shape.shape, shape.dtype), shapes)
        # Each step's observations replace the last, so they are all computed. Keeping all would time the memory.
        return jax.lax.scan(lambda last, each: (jax.vmap(turn)(last[0], each), None), (start, blank), inputs[1:])[0]

    # Drawn beforehand, so that only the rules' own random numbers are timed.
    (first, draws, keys), stretches = jax.random.split(jax.random.key(0, impl=key_kind), 3), lengths[1] // length
    inputs = (
        jax.random.split(first, (stretches, BATCH)),
        jax.random.uniform(draws, (stretches, length, BATCH, PRISONERS)),
        jax.random.split(keys, (stretches, length, BATCH, 2)),
    )
    play = jax.jit(lambda inputs: jax.lax.map(stretch, inputs))
    return lengths[1] * BATCH * calls_per_second(lambda: jax.block_until_ready(play(inputs)), seconds)


def main():
    sides = {"emcom": emcom_rules, "jaxmarl": jaxmarl_rules}
    parser = argparse.ArgumentParser()
    parser.add_argument("side", choices=sides)
    parser.add_argument("game", choices=LENGTHS)
    parser.add_argument("--seconds", type=float, default=3, help="shared by the two ways")
    options = parser.parse_args()
    arguments = *sides[options.side](options.game), LENGTHS[options.game], options.seconds / 2
    ways = {"padded": False, "restarted": True}
    print(json.dumps({way: steps_per_second(*arguments, restart=restart) for way, restart in ways.items()}))


if __name__ == "__main__":
    main()
