"""PettingZoo's parallel API over a `Table`. `docs/libraries.md` describes the spaces."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import jax
import numpy as np
from gymnasium import spaces
from jaxtyping import Bool, PRNGKeyArray, Shaped
from pettingzoo import ParallelEnv

from emcom.errors import EmcomError
from emcom.play.outsiders import Outlook, Position, Table
from emcom.runs.files import plain
from emcom.training.compiling import KEY_KIND

ByAgent = dict[str, Any]
Mask = Bool[np.ndarray, "*slots choices"]


class GameEnv(ParallelEnv):
    """An agent is a seat, which lasts all episode even where its holders come and go."""

    render_mode = None
    _position: Position
    _time: int
    _round: int

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.metadata = table, {"name": name, "render_modes": [], "is_parallelizable": True}
        self.possible_agents = [f"agent_{seat}" for seat in range(table.game.agents)]
        self.agents: list[str] = []
        self._rng = np.random.default_rng()
        actions, signal = table.game.actions.shape, table.channel.signal
        self._parts = {"action": _choices(actions) if table.acts_discretely else _reals(actions)}
        if table.channel.connected:
            slots = (signal.length, signal.choices)
            self._parts["message"] = _choices(slots) if signal.discrete else _reals((signal.length,), 1)
        self._is_discrete = not any(isinstance(part, spaces.Box) for part in self._parts.values())
        self._begin()
        acting = spaces.Dict(self._parts) if table.channel.connected else self._parts["action"]
        observing = _space_of(self._observations()[0]["agent_0"])
        if table.hops:
            observing["round"] = spaces.Discrete(table.hops + 1)
        # A space holds its own generator, which is seeded agent by agent.
        self.action_spaces = {agent: deepcopy(acting) for agent in self.possible_agents}
        self.observation_spaces = {agent: deepcopy(observing) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._begin()
        self.agents = list(self.possible_agents)
        return self._observations()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise EmcomError("No episode is under way. Call reset() first.")
        table, names = self.table, self.agents
        chosen: dict[str, Any] = {part: self._gathered(actions, part) for part in self._parts}
        rewards, running = np.zeros(len(names)), True
        if self._talks:
            self._position, prices = table.talk(self._position, chosen["message"], self._key())
            rewards -= np.asarray(prices)
        if self._acts:
            self._position, earned, goes_on = table.act(self._position, chosen["action"], self._key())
            rewards, running = rewards + np.asarray(earned), bool(goes_on)
        self._time, self._round = (self._time + 1, 0) if self._acts else (self._time, self._round + 1)
        self._look()
        observations, infos = self._observations()
        ended = not running or self._time == table.game.steps
        truncated = ended and running and table.game.endless
        if ended:
            self.agents, measures = [], plain(jax.device_get(table.measure(self._position)))
            infos = {agent: info | {"measures": measures} for agent, info in infos.items()}
        return (
            observations,
            dict(zip(names, rewards.tolist(), strict=True)),
            dict.fromkeys(names, ended and not truncated),
            dict.fromkeys(names, truncated),
            infos,
        )

    def render(self) -> None:
        """There is no mode of rendering."""

    @property
    def _acts(self) -> bool:
        return self._round == self.table.hops

    @property
    def _talks(self) -> bool:
        return self.table.channel.connected and self._round < self.table.channel.rounds

    def _key(self) -> PRNGKeyArray:
        return jax.random.wrap_key_data(
            jax.device_put(self._rng.integers(2**32, size=2, dtype=np.uint32)), impl=KEY_KIND
        )

    def _begin(self) -> None:
        self._position, self._time, self._round = self.table.reset(self._key()), 0, 0
        self._look()

    def _look(self) -> None:
        self._outlook: Outlook = jax.device_get(self.table.look(self._position))
        outlook, self._masks = self._outlook, {}
        if self.table.acts_discretely:
            self._masks["action"] = _narrowed(outlook.legal, outlook.present & self._acts)
        if self.table.channel.connected and self.table.channel.signal.discrete:
            self._masks["message"] = _narrowed(self.table.symbols, outlook.speaks & self._talks)

    def _observations(self) -> tuple[ByAgent, ByAgent]:
        outlook, connected = self._outlook, self.table.channel.connected
        flags = {"present": outlook.present, "new": outlook.new, "speaks": outlook.speaks & self._talks}
        observations, infos = {}, {}
        for seat, agent in enumerate(self.possible_agents):
            seen: dict[str, Any] = {"observation": np.array(outlook.view[seat]), "heard": np.array(outlook.heard[seat])}
            seen |= {name: np.int64(each[seat]) for name, each in flags.items() if each is not None}
            if not connected:
                del seen["heard"], seen["speaks"]
            if self.table.hops:
                seen["round"] = np.int64(self._round)
            masks = {part: _spelt(self._masks[part][seat]) if part in self._masks else None for part in self._parts}
            infos[agent] = {"action_mask": masks if connected else masks["action"]}
            # Gymnasium wants None as the mask of real numbers, and no observation space holds that.
            observations[agent] = seen | infos[agent] if self._is_discrete else seen
        return observations, infos

    def _gathered(self, actions: Mapping[str, Any], part: str) -> Shaped[np.ndarray, "agents ..."]:
        """One part of everyone's action. A masked choice becomes the first that is allowed."""
        space, mask, rows = self._parts[part], self._masks.get(part), []
        for agent in self.agents:
            try:
                row = np.asarray(actions[agent][part] if self.table.channel.connected else actions[agent])
                fits = np.isfinite(row).all() if mask is None else space.contains(row)
            except (LookupError, TypeError, ValueError):
                fits = False
            if not fits or row.shape != space.shape:
                raise EmcomError(f"The {part} of {agent} is missing or does not fit. Give {self.action_space(agent)}.")
            rows.append(row)
        if mask is None:
            return np.array(rows, np.float32)
        choices = np.array(rows, np.int32)
        allowed = np.take_along_axis(mask, choices[..., None], -1)[..., 0]
        return np.where(allowed, choices, mask.argmax(-1)).astype(np.int32)


def _choices(shape: tuple[int, ...]) -> spaces.Space:
    return spaces.Discrete(shape[0]) if len(shape) == 1 else spaces.MultiDiscrete([shape[1]] * shape[0])


def _reals(shape: tuple[int, ...], bound: float = np.inf) -> spaces.Space:
    return spaces.Box(-bound, bound, shape, np.float32)


def _narrowed(masks: Mask, counts: Bool[np.ndarray, " agents"]) -> Mask:
    """With one choice left to an agent whose choice does not count now."""
    first = np.arange(masks.shape[-1]) == masks.argmax(-1)[..., None]
    return np.where(counts.reshape(-1, *[1] * (masks.ndim - 1)), masks, first)


def _spelt(mask: Mask) -> Any:
    """As Gymnasium's `sample` takes it."""
    return mask.astype(np.int8) if mask.ndim == 1 else tuple(mask.astype(np.int8))


def _space_of(value: Any) -> Any:
    if isinstance(value, dict):
        return spaces.Dict({name: _space_of(inner) for name, inner in value.items()})
    if isinstance(value, tuple):
        return spaces.Tuple(map(_space_of, value))
    if value.dtype == np.float32:
        return _reals(value.shape)
    return spaces.MultiBinary(len(value)) if value.ndim else spaces.Discrete(2)
