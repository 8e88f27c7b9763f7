"""Iterated learning: now and then an agent is replaced, and a new speaker may first imitate the old."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from emcom.agents.parts import mixed
from emcom.channels.channel import Channel
from emcom.learners.learner import Learned, Play, Wrapping
from emcom.learners.terms import message_policy
from emcom.play.arena import Script
from emcom.play.batch import Team

_IMITATION = optax.adam(0.01)


class Generations(Wrapping):
    reset_every: int
    resets: tuple[str, ...] = eqx.field(static=True)
    imitation: int
    bottleneck: int
    pattern: Team
    """An untrained pair, like which newcomers are drawn."""

    def update(self, learned: Learned, play: Play, channel: Channel, number: Int[Array, ""]) -> Learned:
        def replaced() -> Team:
            team = mixed(self.resets, _drawn_like(self.pattern, play.key(1)), learned.team, jnp.where)
            return self._taught(team, learned.team, play) if self.imitation and "speaker" in self.resets else team

        team = jax.lax.cond((number > 0) & (number % self.reset_every == 0), replaced, lambda: learned.team)
        return self.learner.update(learned._replace(team=team), play, channel, number)

    def _taught(self, pupils: Any, teachers: Team, play: Play) -> Team:
        """The new speaker copies what the old says in a few rounds, and has to make up the rest."""
        lessons = Play(play.arena.strict(), jax.random.split(play.key(2), self.bottleneck))
        script = Script(choices=lessons(teachers, Script()).speech.choices)

        def loss(speaker: Any) -> Float[Array, ""]:
            return -message_policy(lessons(eqx.tree_at(lambda team: team.speaker, pupils, speaker), script))[0].mean()

        def lesson(_: Array, carry: tuple[Any, Any]) -> tuple[Any, Any]:
            steps, state = _IMITATION.update(jax.grad(loss)(carry[0]), carry[1])
            return optax.apply_updates(carry[0], steps), state

        speaker, _ = jax.lax.fori_loop(0, self.imitation, lesson, (pupils.speaker, _IMITATION.init(pupils.speaker)))
        return eqx.tree_at(lambda team: team.speaker, pupils, speaker)


def _drawn_like(pattern: Team, key: PRNGKeyArray) -> Team:
    """Matrices are drawn anew at the same size of entry. Biases start as they did."""
    leaves, structure = jax.tree.flatten(pattern)
    noise = jax.random.normal(key, (sum(leaf.size for leaf in leaves),))
    drawn, used = [], 0
    for leaf in leaves:
        fresh = noise[used : (used := used + leaf.size)].reshape(leaf.shape) * jnp.sqrt(jnp.square(leaf).mean())
        drawn.append(fresh if leaf.ndim > 1 else leaf)
    return jax.tree.unflatten(structure, drawn)
