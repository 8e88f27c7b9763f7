"""Times the switch riddle's rules under random legal actions: emcom's or JaxMARL's, in the same loop."""

import argparse
import contextlib
import json
import sys

import jax
import jax.numpy as jnp
from measuring import calls_per_second

AGENTS, DAYS, BATCH, STEPS = 3, 6, 1024, 96


def emcom_rules():
    from emcom.games.switch import Switch

    game = Switch(agents=AGENTS, bulb=True)

    def step(state, draws, key):
        counts = game.legal(state).cumsum(1)
        actions = (counts <= draws[:, None] * counts[:, -1:]).sum(1)
        state, rewards, told = game.step(state, actions, key)
        return state, rewards, told | (state.day == DAYS)

    return game.reset, step, game.observe


def jaxmarl_rules():
    # It prints as it is imported.
    with contextlib.redirect_stdout(sys.stderr):
        import jaxmarl

    game = jaxmarl.make("switch_riddle", num_agents=AGENTS)

    def step(state, draws, key):
        # Every action is always legal there.
        actions = (draws * len(game.game_actions)).astype(int)
        _, state, rewards, dones, _ = game.step_env(key, state, dict(zip(game.agents, actions, strict=True)))
        return state, rewards, dones["__all__"]

    return lambda key: game.reset(key)[1], step, game.get_obs


def steps_per_second(reset, step, observe, seconds, *, restart):
    """emcom trains on episodes padded to one length, and JaxMARL restarts each as it ends, so both ways are timed."""
    length = STEPS if restart else DAYS

    def turn(state, inputs):
        draws, keys = inputs
        state, rewards, done = step(state, draws, keys[0])
        if restart:
            state = jax.tree.map(lambda new, old: jnp.where(done, new, old), reset(keys[1]), state)
        # Returned, so that the compiler cannot drop them.
        return state, (observe(state), rewards, done)

    def stretch(key):
        start, draws, keys = jax.random.split(key, 3)
        inputs = jax.random.uniform(draws, (length, BATCH, AGENTS)), jax.random.split(keys, (length, BATCH, 2))
        return jax.lax.scan(jax.vmap(turn), jax.vmap(reset)(jax.random.split(start, BATCH)), inputs)[1]

    play, keys = jax.jit(lambda keys: jax.lax.map(stretch, keys)), jax.random.split(jax.random.key(0), STEPS // length)
    return STEPS * BATCH * calls_per_second(lambda: jax.block_until_ready(play(keys)), seconds)


def main():
    sides = {"emcom": emcom_rules, "jaxmarl": jaxmarl_rules}
    parser = argparse.ArgumentParser()
    parser.add_argument("side", choices=sides)
    parser.add_argument("--seconds", type=float, default=3, help="shared by the two ways")
    options = parser.parse_args()
    arguments = *sides[options.side](), options.seconds / 2
    ways = {"padded": False, "restarted": True}
    print(json.dumps({way: steps_per_second(*arguments, restart=restart) for way, restart in ways.items()}))


if __name__ == "__main__":
    main()
