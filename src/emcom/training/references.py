"""Scores a game's scripted policies on the episodes that score a seed's agents."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, UInt32

from emcom.core.game import Game, Policy, Reference
from emcom.play.scripted import play_policies
from emcom.training.compiling import SCORING, at_update, episode_keys, seed_key
from emcom.training.evaluator import BATCH, Agents, Evaluator

NAMES = ("chance", "silent", "oracle")
_SCRIPTED_NAMES = {"silent": "scripted silent policy"}
"""Nobody has shown such a policy to be the best."""
_latest: deque[tuple[Game, Callable[..., Any]]] = deque(maxlen=1)


def _program(game: Game, policies: Mapping[str, Policy]) -> Callable[..., Any]:
    """Policies may hold the game's own numbers, so only runs of an equal game can share the compiled program."""
    for other, program in list(_latest):
        if eqx.tree_equal(game, other):
            return program

    @eqx.filter_jit
    def play(inputs: Game, key: UInt32[ArrayLike, " 2"], number: Int[Array, ""], team_type: type) -> Any:
        keys = episode_keys(jnp.asarray(key), SCORING, number, BATCH)
        return play_policies(at_update(inputs, jnp.zeros((), int)), policies, keys, team_type)

    _latest.append((game, play))
    return play


class References:
    def __init__(self, evaluator: Evaluator) -> None:
        self.game, game = evaluator.usual.game, evaluator.experiment.game
        self.stated = dict(game.references())
        self.policies = {name: policy for name, policy in game.policies().items() if self._is_played(name)}
        self.program = _program(game, self.policies)

    def _is_played(self, name: str) -> bool:
        """A stated value that is no more than chance owes nothing to the episodes, so playing would only blur it."""
        if name not in self.stated:
            return True
        chance = self.stated.get("chance")
        return self.stated[name].value not in (None, chance and chance.value)

    def play(self, agents: Agents, number: int) -> dict[str, dict[str, np.ndarray]]:
        """Each policy's measures of that batch of scoring."""
        if not self.policies:
            return {}
        played = self.program(self.game, seed_key(agents.seed), np.array(number, np.int32), type(agents.team))
        return jax.tree.map(np.asarray, played)

    def describe(self, played: Mapping[str, float]) -> dict[str, Reference]:
        """The three references, given the mean scores of those that come from the agents' own episodes."""
        found = {name: self.stated.get(name, Reference(None, "The game gives no such policy.")) for name in NAMES}
        for name in played.keys() & found.keys():
            if (stated := self.stated.get(name)) is None:
                note = "A scripted policy, on the episodes that scored the agents."
                found[name] = Reference(played[name], note, _SCRIPTED_NAMES.get(name))
            elif played[name] != stated.value:
                note = f"{stated.note} Scored on the agents' own episodes; in the long run it is {stated.value:.4g}."
                found[name] = stated._replace(value=played[name], note=note)
        return found
