"""MAXQ (Dietterich, 2000): each level of a task graph learns what remains once its chosen subtask ends."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from emcom.agents.stepped.hierarchy import ASK, ROOT
from emcom.channels.channel import Channel
from emcom.core.game import Continuous, Discrete
from emcom.core.samplers import Greedy, Sampler
from emcom.core.types import Number
from emcom.learners.learner import Learned, Learner, Play
from emcom.learners.terms import PerTurn
from emcom.play.arena import Script
from emcom.play.batch import Team

Turns = Bool[Array, "batch steps agents"]


class MaxQ(Learner):
    learning_rate: Number
    discount: Number

    def start(self, team: Team) -> Learned:
        return Learned(team, None, tuple(map(jnp.zeros_like, jax.tree.leaves(team))))

    def explorer(self, actions: Discrete | Continuous) -> Sampler:
        # The agents explore for themselves, at each level.
        return Greedy()

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        team: Any = learned.team
        trace = play(team, Script())
        choices, cut_short = trace.workings
        moved, above = [], jnp.zeros_like(trace.episode.active)
        for level, (table, uses, choice) in enumerate(zip(team.tables, learned.extra, choices, strict=True)):
            if level <= ROOT:
                # The root never ends. A state's worth to it is known before any answer is.
                ends, later = choice.made, choices[ASK].best
            else:
                # A journey that is given up says nothing about the way.
                ends, later = above | choice.made, jnp.where(cut_short, jnp.nan, jnp.where(above, 0.0, choice.best))
            returns = returns_until(trace.gains, ends, later, self.discount)
            if level == ASK:
                # An entry's last index is whether it asks. The asker answers for both symbols of an exchange.
                returns -= 2 * channel.cost * (choice.entry % 2)
            # Less the subtask's own estimate, which cannot know that another taxi may cut it short.
            moved.append(
                self._moved(table, uses, choice.entry, jnp.where(choice.made, returns - choice.child, jnp.nan))
            )
            above |= choice.made
        tables, uses = zip(*moved, strict=True)
        return Learned(eqx.tree_at(lambda team: team.tables, team, tables), None, uses)

    def _moved(self, table: Array, uses: Array, entries: Int[Array, "batch steps agents"], targets: PerTurn) -> Any:
        """Each entry is the mean of its targets, whose weight fades at the learning rate. A NaN is no target."""
        counted = ~jnp.isnan(targets)
        errors = jnp.stack([jnp.where(counted, targets - table.ravel()[entries], 0.0), counted], -1).reshape(-1, 2)
        totals, counts = jax.ops.segment_sum(errors, entries.ravel(), table.size).T.reshape(2, *table.shape)
        uses = (1 - self.learning_rate) * uses + counts
        return table + totals / jnp.maximum(uses, 1), uses


def returns_until(rewards: PerTurn, ends: Turns, later: PerTurn, discount: Number) -> PerTurn:
    """Rewards from each step to the next that `ends` marks, plus its worth `later`. NaN where none comes."""

    def back(rest: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, end, worth = step
        returns = reward + discount * rest
        return jnp.where(end, worth, returns), returns

    by_step = tuple(array.swapaxes(0, 1) for array in (rewards, ends, later))
    return jax.lax.scan(back, jnp.full_like(rewards[:, 0], jnp.nan), by_step, reverse=True)[1].swapaxes(0, 1)
