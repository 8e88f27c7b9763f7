"""The compiled programs: a chunk of updates, and a batch of evaluation."""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, UInt32

from emcom.channels.channel import Tampering
from emcom.core.game import OneShotGame
from emcom.core.trees import take
from emcom.learners.learner import Learned, Learner, Play
from emcom.play.arena import Arena, Script, Trace
from emcom.play.batch import Team, play
from emcom.training.compiling import TRAINING, at_update, episode_keys

EVALUATED_AT_ONCE = 128
"""Episodes of a stepped game on a CPU, so that evaluation needs little more working memory than training."""


class Seeds(NamedTuple):
    """The whole state of training for some seeds, which lead every array."""

    learned: Learned
    key: UInt32[Array, "seeds 2"]


class Picks(NamedTuple):
    """Which of a batch's episodes each row plays. Repeats let one batch try many tamperings on an episode."""

    episodes: Int[ArrayLike, " batch"]
    places: Int[ArrayLike, " batch"]
    """The target of each of the batch's one-shot rounds, as `draw_at` takes it."""


def _over_seeds(function: Any, state: Any) -> Any:
    if len(jax.tree.leaves(state)[0]) > 1:
        return jax.vmap(function)(state)
    # A batch of one would turn every matrix product into a slower batched one.
    return jax.tree.map(lambda array: array[None], function(take(state, 0)))


def train_chunk(
    arena: Arena, learner: Learner, batch: int, seeds: Seeds, first: Int[Array, ""], last: Int[Array, ""]
) -> Seeds:
    """Runs updates `first` to `last` - 1. The bounds are inputs, so one program serves chunks of any length."""

    def update(number: Int[Array, ""], seeds: Seeds) -> Seeds:
        arena_now, learner_now = at_update((arena, learner), number)
        arena_now = dataclasses.replace(arena_now, game=arena_now.game.in_training(number))

        def update_one(seed: Seeds) -> Seeds:
            play_batch = Play(arena_now, episode_keys(seed.key, TRAINING, number, batch))
            return seed._replace(learned=learner_now.update(seed.learned, play_batch, arena_now.channel, number))

        return _over_seeds(update_one, seeds)

    return jax.lax.fori_loop(first, last, update, seeds)


@eqx.filter_jit
def start_learning(learner: Learner, team: Team) -> Learned:
    return learner.start(team)


@eqx.filter_jit
def play_strictly(
    arena: Arena,
    team: Team,
    key: UInt32[Array, " 2"],
    when: Int[Array, " 3"],
    tampering: Tampering,
    picks: Picks,
) -> Trace:
    """One seed's batch of evaluation. `when` is the update, the stream of randomness and the batch's number."""
    keys = episode_keys(key, when[1], when[2], len(tampering.replaces))
    place = jnp.reshape(picks.places, (-1, 1, 1)) if isinstance(arena.game, OneShotGame) else None
    at_once = EVALUATED_AT_ONCE if jax.default_backend() == "cpu" else None
    script = Script(tampering=tampering, place=place)
    return play(at_update(arena, when[0]), team, script, keys, jnp.asarray(picks.episodes), at_once)
