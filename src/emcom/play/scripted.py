"""Plays a game's scripted policies on the very episodes that agents get from the same keys."""

from collections.abc import Mapping

import jax
from jaxtyping import Array, PRNGKeyArray

from emcom.agents.stepped.actor import Actor
from emcom.core.game import Game, OneShotGame, Policy, Round, SteppedGame
from emcom.core.rollout import play_policy
from emcom.play.one_shot import round_luck
from emcom.play.stepped import episode_luck
from emcom.play.tacit import moves_luck


def play_policies(
    game: Game, policies: Mapping[str, Policy], keys: PRNGKeyArray, team_type: type
) -> dict[str, dict[str, Array]]:
    """Each policy's measures of a batch. The kind of team decides how an episode's key is shared out."""
    if isinstance(game, OneShotGame):
        keys = round_luck(keys)
        rounds, stock = game.deal(keys[:, 0])

        def answer(round: Round, key: PRNGKeyArray) -> dict[str, dict[str, Array]]:
            if stock is not None:
                round = round._replace(candidates=stock[round.lineup], lineup=None)
            return {name: game.measure(round, policy(round, key)) for name, policy in policies.items()}

        return jax.vmap(answer)(rounds, keys[:, -1])
    assert isinstance(game, SteppedGame)

    def episode(key: PRNGKeyArray) -> dict[str, dict[str, Array]]:
        reset_key, step_keys, spare = (moves_luck if issubclass(team_type, Actor) else episode_luck)(key, game.steps)
        own = jax.random.split(spare.ravel()[0], game.steps)
        return {name: play_policy(game, policy, reset_key, step_keys, own) for name, policy in policies.items()}

    return jax.vmap(episode)(keys)
