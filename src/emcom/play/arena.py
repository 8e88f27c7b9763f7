"""Everything about play except the weights, and what play gives back."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree, Shaped

from emcom.agents.stepped.agent import Shake
from emcom.channels.channel import Channel, Speech, Tampering
from emcom.core.episode import Episode
from emcom.core.game import Discrete, Game
from emcom.core.samplers import ILLEGAL, Greedy, Sampler, Softmax


class Script(NamedTuple):
    """What is imposed on play. With the same key and recorded choices, an episode repeats under other weights."""

    actions: Shaped[Array, "steps agents ..."] | None = None
    """In evaluation, a negative discrete action leaves the choice to the agent."""
    choices: Int[Array, "steps agents length"] | None = None
    tampering: Tampering | None = None
    place: Int[Array, "1 1"] | None = None
    """Which target a one-shot round is about, as `draw_at` takes it."""


class Trace(NamedTuple):
    """An episode with what the networks made of it, for learners and probes."""

    episode: Episode
    outputs: Float[Array, "... choices"]
    """The agents' outputs for actions, with illegal ones masked."""
    speech: Speech
    emitted: Bool[Array, "*batch steps agents length"]
    values: Float[Array, "*batch steps agents"]
    gains: Float[Array, "*batch steps agents"]
    """What backpropagation raises: the game's reward, or a one-shot answer's log probability."""
    prices: Float[Array, "*batch steps agents"]
    guess_error: Float[Array, "*batch"] | None = None
    states: PyTree = None
    """The state before each step, and the last one; or the round."""
    surprise: Float[Array, "*batch steps agents"] | None = None
    """The log loss of each agent's guess at the game's `unknowns`."""
    heard: Float[Array, "*batch steps agents wire"] | None = None
    """In a game with clues, the mean of what each agent had heard when it acted."""
    advice: Int[Array, "..."] | None = None
    """What the oracle would have done, where a learner asks for that."""
    newcomers: Bool[Array, "*batch steps agents"] | None = None
    workings: PyTree = None
    waits: Bool[Array, "*batch steps agents"] | None = None
    """In a dialogue, who does not think on that step."""
    thoughts: Float[Array, "*batch steps hidden"] | None = None
    """In a dialogue, the last hidden layer of the agent whose turn it is."""
    beliefs: Float[Array, "*batch steps values"] | None = None
    """And its logits for the game's `unknowns`."""
    unplayed: Float[Array, "*batch steps agents"] | None = None
    """For the counterfactual gradient: the log probability of a partial policy's moves that were not needed."""


class Arena(eqx.Module):
    game: Game
    channel: Channel
    explorer: Sampler
    shake: Shake
    unroll: bool = False
    advises: bool = False
    keeps_views: bool = False

    def strict(self) -> "Arena":
        """The arena of evaluation: hard messages, no exploration and no training noise."""
        if getattr(self.game, "mixes_strategies", False) and isinstance(self.explorer, Softmax):
            return Arena(self.game, self.channel.hard(sampled=True), self.explorer, Shake())
        return Arena(self.game, self.channel.hard(), Greedy(), Shake())

    def act(
        self,
        outputs: Float[Array, "... choices"],
        legal: Bool[Array, "... choices"],
        draws: Any,
        forced: Array | None,
    ) -> tuple[Float[Array, "... choices"], Array]:
        """The outputs with illegal actions masked, and the actions taken."""
        discrete = isinstance(self.game.actions, Discrete)
        if discrete:
            outputs = jnp.where(legal, outputs, ILLEGAL)
        if forced is not None and not (discrete and isinstance(self.explorer, Greedy)):
            return outputs, forced
        perturbed = self.explorer.perturb(outputs, draws)
        chosen = perturbed.argmax(-1) if discrete else perturbed
        return outputs, chosen if forced is None else jnp.where(forced < 0, chosen, forced)
