"""How well each public belief knows what is hidden, turn by turn."""

from functools import cached_property
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.core.check import key_shape
from emcom.core.trees import take
from emcom.core.turns import TacitGame
from emcom.probes.inquiries.inquiry import Finding, Inquiry
from emcom.probes.sample import in_chunks
from emcom.training.experiment import Experiment

_TURNS, _CHUNK = 8192, 512
_FEWEST_GAMES = 10
_LEAST_BELIEF = 1e-6
_MEASURES = ("cross_entropy", "entropy")


def doubts(game: TacitGame, state: Any) -> dict[str, Float[Array, ""]]:
    """In bits, as a mean over the slots that hold something."""
    beliefs, truth = game.beliefs(state)
    found = {}
    for name, belief in beliefs.items():
        surprise = -jnp.log2(jnp.maximum(belief, _LEAST_BELIEF))
        for measure, weights in zip(_MEASURES, (jax.nn.one_hot(truth, belief.shape[-1]), belief), strict=True):
            found[f"{measure}_{name}"] = jnp.mean((weights * surprise).sum(-1), where=truth >= 0)
    return found


@eqx.filter_jit
def _doubts_of(game: TacitGame, states: Any) -> Float[Array, "turns measures"]:
    return jnp.stack(jax.tree.leaves(jax.vmap(doubts, (None, 0))(game, states)), 1)


class PublicBelief(Inquiry):
    about = TacitGame

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return sorted(
            eqx.filter_eval_shape(lambda game, key: doubts(game, game.reset(key)), experiment.game, key_shape())
        )

    @cached_property
    def _by_turn(self) -> tuple[np.ndarray, dict[str, Float[np.ndarray, " turns"]]]:
        """Over the whole of the first games."""
        active = self.sample.trace.episode.active[..., 0]
        episodes, steps = np.nonzero(active[: max(np.searchsorted(active.sum(1).cumsum(), _TURNS), 1)])
        found = in_chunks(
            lambda states: _doubts_of(self.game, states), take(self.sample.trace.states, (episodes, steps)), _CHUNK
        )
        return steps, dict(zip(self.names(self.sample.experiment), found.T, strict=True))

    def figures(self) -> dict[str, float]:
        return {name: float(values.mean()) for name, values in self._by_turn[1].items()}

    def tracked(self) -> dict[str, float]:
        return self.figures()

    def findings(self) -> list[Finding]:
        steps, values = self._by_turn
        games = np.bincount(steps)
        shown = games >= (fewest := min(_FEWEST_GAMES, games[0]))
        means = {name: (np.bincount(steps, each) / games)[shown] for name, each in values.items()}
        caveats = " A turn's mean is over the games that reach it." * int(games[-1] < games[0])
        caveats += f" Turns that fewer than {fewest} reach are left out." * (not shown.all())
        return [
            {
                "section": "The public belief",
                "text": f"Its mean {measure.replace('_', '-')} for a hidden card, in {games[0]:,} games.{caveats}",
                "lines": {
                    name.removeprefix(f"{measure}_"): line for name, line in means.items() if name.startswith(measure)
                },
                "axes": ["turns played", "bits"],
            }
            for measure in _MEASURES
        ]
