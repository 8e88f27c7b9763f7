"""Which goals are handed out, and which are withheld."""

from collections.abc import Sequence
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from emcom.data.holdout import holdout_size, withhold
from emcom.errors import EmcomError
from emcom.games.grounded.world import COLOURS, GOALS, NOTHING


class Tasks(eqx.Module):
    drawn: Bool[np.ndarray, "colours tasks landmarks"]
    scored: Bool[np.ndarray, "colours tasks landmarks"]
    hidden: Bool[np.ndarray, "colours tasks landmarks"]

    @classmethod
    def split(cls, tasks: Sequence[str], colours: int, landmarks: int, holdout: float) -> Self:
        """Withholds a share of the go and look goals, while training still sees each of their parts."""
        possible = np.zeros((colours, len(GOALS), landmarks), bool)
        possible[:, [GOALS.index(task) for task in tasks]] = True
        goals = np.argwhere(possible[:, :NOTHING]).astype(np.int32)
        # Diagonal by diagonal, so that no agent and action is left with a landmark that needs no naming.
        colour, task, landmark = goals.T
        order = np.lexsort((colour, (colour + task) % 2, (landmark - colour - task) % landmarks))
        hidden = np.zeros_like(possible)
        hidden[tuple(goals[withhold(goals, order, holdout_size(len(goals), holdout))].T)] = True
        if holdout and not hidden.any():
            raise EmcomError(
                "No goal can be withheld here without hiding a whole landmark or action from training. "
                "Set game.holdout to 0, or add tasks or agents."
            )
        return cls(possible & ~hidden, possible & ~hidden, hidden)

    def withheld(self) -> Self:
        """The withheld goals. An agent for whom there is none gets a usual goal, which is not scored."""
        has_some = self.hidden.any((1, 2), keepdims=True)
        return type(self)(np.where(has_some, self.hidden, self.drawn), self.hidden, self.hidden)

    def draw(
        self, uniform: Float[Array, ""], colour: Any, standing: Bool[Array, " landmarks"]
    ) -> tuple[Int[Array, ""], Int[Array, ""]]:
        """A task and a landmark for an agent of this colour."""
        allowed = (jnp.asarray(self.drawn)[colour] & standing[None]).ravel()
        rank = jnp.minimum((uniform * allowed.sum()).astype(int), allowed.sum() - 1)
        return divmod(jnp.sum(jnp.cumsum(allowed) <= rank), len(standing))

    def counts(self, colours: Any, tasks: Int[Array, " agents"], targets: Int[Array, " agents"]) -> Array:
        return jnp.asarray(self.scored)[colours, tasks, targets]

    def describe_withheld(self) -> list[str]:
        names, named = list(COLOURS), len(self.hidden) > 1
        goals = [
            f"{f'{names[colour]} agent, ' if named else ''}{phrase(task, landmark)}"
            for colour, task, landmark in np.argwhere(self.hidden)
        ]
        return [f"Withheld goals: {'; '.join(goals)}."] if goals else []


def phrase(task: int, landmark: int) -> str:
    colour = list(COLOURS)[landmark]
    return (f"go to {colour}", f"look at {colour}", "do nothing")[task]
