"""Any of JaxMARL's environments, so that its agents can be given a channel."""

import json
import math
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree, Shaped
from pydantic import Field, JsonValue

from emcom.core.game import Continuous, Discrete, SteppedGame, derived
from emcom.errors import EmcomError, suggest
from emcom.games.jaxmarl_environment import Environment, broadcasting, choice_counts, flat_views, make_environment


class State(NamedTuple):
    world: PyTree
    views: Float[Array, "agents features"]
    finished: Bool[Array, " agents"]


class JaxMarl(SteppedGame):
    """One of JaxMARL's environments, with a channel added."""

    kind: ClassVar[str] = "jaxmarl"
    score_name: ClassVar[str] = "mean return"
    fixed_after_training: ClassVar[tuple[str, ...]] = ("environment",)
    environment: str = "MPE_simple_speaker_listener_v4"
    options: dict[str, JsonValue] | None = None
    steps: Annotated[int, Field(ge=1, le=10_000)] = 25
    hidden: dict[str, list[int]] | None = None
    agents: int = derived(0)
    made: Environment = derived(static=True)

    def __post_init__(self) -> None:
        self.made = make_environment(self.environment, json.dumps(self.options or {}, sort_keys=True))
        self.agents, features = len(self.names), dict(zip(self.names, self.made.features, strict=True))
        for name, places in (self.hidden or {}).items():
            if name not in features:
                raise EmcomError(
                    f"game.hidden names '{name}', no agent of {self.environment}. {suggest(name, features)}"
                )
            if not all(0 <= place < features[name] for place in places):
                raise EmcomError(
                    f"{name} observes {features[name]} numbers. Give game.hidden places from 0 to {features[name] - 1}."
                )

    @property
    def names(self) -> list[str]:
        return [str(agent) for agent in self.made.rules.agents]

    @property
    def actions(self) -> Discrete | Continuous:
        return self.made.actions

    @broadcasting()
    def reset(self, key: PRNGKeyArray) -> State:
        views, world = self.made.rules.reset(key)
        return State(jax.tree.map(jnp.asarray, world), self._padded(views), jnp.zeros(self.agents, bool))

    def _padded(self, views: PyTree) -> Float[Array, "agents features"]:
        shown = np.ones((self.agents, max(self.made.features)), bool)
        for seat, name in enumerate(self.names):
            shown[seat, (self.hidden or {}).get(name, [])] = False
        rows = [jnp.pad(row, (0, shown.shape[1] - len(row))) for row in flat_views(views, self.made.rules.agents)]
        return jnp.where(shown, jnp.stack(rows), 0.0)

    def observe(self, state: State) -> Float[Array, "agents features"]:
        return state.views

    @broadcasting()
    def legal(self, state: State) -> Bool[Array, "agents *parts choices"]:
        if isinstance(self.actions, Continuous):
            return super().legal(state)
        rules, (choices, parts), masks = self.made.rules, self.actions, []
        available = self.made.available and self.made.available(state.world)
        for agent in rules.agents:
            counts = choice_counts(rules.action_space(agent))
            # A part that this agent lacks has a single choice.
            mask = np.arange(choices)[None] < np.array(counts + [1] * ((parts or 1) - len(counts)))[:, None]
            masks.append(jnp.asarray(mask))
            if available:
                own = jnp.asarray(available[agent], bool).reshape(len(counts), -1)
                masks[-1] = masks[-1].at[: len(counts), : own.shape[1]].min(own)
        return jnp.stack(masks).reshape(self.agents, *self.actions.shape)

    def hears(self, state: State) -> Bool[Array, "listeners speakers"]:
        """A finished agent stays present, since it may still share in rewards, but nobody hears it."""
        return super().hears(state) & ~state.finished[None]

    @broadcasting()
    def step(
        self, state: State, actions: Shaped[Array, "agents ..."], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], Bool[Array, ""]]:
        rules = self.made.rules
        taken = {
            agent: self._fitted(actions[seat], rules.action_space(agent)) for seat, agent in enumerate(rules.agents)
        }
        # Unlike `step`, this does not begin another episode at the end.
        views, world, rewards, dones, _ = rules.step_env(key, state.world, taken)
        paid = jnp.stack([jnp.reshape(rewards[agent], ()) for agent in rules.agents]).astype(float)
        finished = jnp.stack([jnp.reshape(dones.get(agent, False), ()) for agent in rules.agents]).astype(bool)
        return State(world, self._padded(views), finished), paid, jnp.asarray(dones["__all__"], bool).reshape(())

    def _fitted(self, action: Shaped[Array, "..."], space: Any) -> Shaped[Array, "..."]:
        """Without its padding, and with -1 to 1 stretched over a continuous action's bounds."""
        action = action.ravel()[: math.prod(space.shape)].reshape(space.shape)
        if isinstance(self.actions, Discrete):
            return action
        low, high = (np.broadcast_to(np.asarray(bound, float), space.shape) for bound in (space.low, space.high))
        if np.isfinite([low, high]).all():
            action = (low + high) / 2 + action * (high - low) / 2
        return jnp.clip(action, low, high)

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        """Each agent's own return too, since rivals' cancel in the mean."""
        return {"score": returns.mean()} | {f"return_of_{name}": returns[seat] for seat, name in enumerate(self.names)}

    def notes(self) -> list[str]:
        hidden = [f"{name} sees zeros in places {places}." for name, places in (self.hidden or {}).items() if places]
        return [" ".join([f"The environment is {self.environment}, of {', '.join(self.names)}.", *hidden])]
