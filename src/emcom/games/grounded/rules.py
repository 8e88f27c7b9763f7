"""The rules of the grounded world."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import BeforeValidator, Field

from emcom.core.game import Continuous, Policy, Scene, SteppedGame, derived
from emcom.errors import EmcomError
from emcom.games.grounded import drawing, policies, world
from emcom.games.grounded.tasks import Tasks
from emcom.games.grounded.world import COLOURS, GO, GOALS, NOTHING, State

Count = Annotated[int, Field(ge=0, le=len(COLOURS))]
Amount = Annotated[float, Field(ge=0, le=1000)]
_AS_LIST = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


class Grounded(SteppedGame):
    """Agents move on a plane, each in its own frame. Each knows what another must do, and has to tell it."""

    kind: ClassVar[str] = "grounded"
    score_name: ClassVar[str] = "share of goals met"
    differentiable: ClassVar[bool] = True
    lasting_meanings: ClassVar[bool] = True
    fixed_after_training: ClassVar[tuple[str, ...]] = ()

    agents: Annotated[int, Field(ge=2, le=len(COLOURS))] = 2
    landmarks: Annotated[int, Field(ge=1, le=len(COLOURS))] = 3
    fewest_agents: Count = 0
    fewest_landmarks: Count = 0
    steps: Annotated[int, Field(ge=3, le=2000)] = 20
    tasks: Annotated[tuple[Literal["go", "look", "nothing"], ...], _AS_LIST] = ("go",)
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    effort: Annotated[float, Field(gt=0, le=1000)] = 0.0002
    radius: Annotated[float, Field(gt=0, le=1)] = 0.05
    stiffness: Amount = 10.0
    one_sender: bool = False
    see_agents: Literal["nobody", "sender", "everyone"] = "nobody"
    see_gaze: bool = False
    twin_agents: Count = 0
    twin_landmarks: Count = 0
    new_landmarks: Count = 0
    table: Tasks = derived()
    exposure: float = derived(1.0)
    """0 takes away the means of signalling without speech. A number, so that one program serves both."""

    def __post_init__(self) -> None:
        for problem, message in self._impossibilities():
            if problem:
                raise EmcomError(message)
        self.table = Tasks.split(self.tasks, self._colours, self.landmarks, self.holdout)

    def _impossibilities(self) -> list[tuple[Any, str]]:
        return [
            (not {"go", "look"} & set(self.tasks), "game.tasks needs go or look, or nothing can be scored."),
            (
                self._originals < max(2, self.twin_agents),
                "game.twin_agents counts among game.agents and needs at least two others, one for each twin. "
                "Raise game.agents.",
            ),
            (
                self.fewest_agents == 1 or self.fewest_agents > self._originals,
                f"game.fewest_agents must be from 2 to {self._originals}, or 0 for no variation.",
            ),
            (
                max(self.fewest_landmarks, self.twin_landmarks) > self.landmarks,
                "game.fewest_landmarks and game.twin_landmarks cannot exceed game.landmarks. Lower them.",
            ),
            (
                self.landmarks + self.new_landmarks > len(COLOURS),
                f"There are only {len(COLOURS)} colours. Lower game.landmarks or game.new_landmarks.",
            ),
            (
                self.holdout and self.fewest_landmarks not in (0, self.landmarks),
                "With game.fewest_landmarks an episode might have only withheld goals. Set it or game.holdout to 0.",
            ),
            (
                self.see_agents == "sender" and not self.one_sender,
                "game.see_agents = sender needs game.one_sender.",
            ),
        ]

    @property
    def actions(self) -> Continuous:
        return Continuous(4)

    @property
    def _originals(self) -> int:
        return self.agents - self.twin_agents

    @property
    def _colours(self) -> int:
        # Two agents need no names: a goal can only be for the other.
        return self._originals if self._originals > 2 else 1

    @property
    def _original(self) -> Int[np.ndarray, " agents"]:
        """Each agent's index, or for a twin that of the agent it copies."""
        return np.arange(self.agents) % self._originals

    @property
    def agent_colours(self) -> Int[np.ndarray, " agents"]:
        return self._original % self._colours

    @property
    def landmark_colours(self) -> Int[np.ndarray, " landmarks"]:
        return np.concatenate([np.arange(self.landmarks + self.new_landmarks), np.arange(self.twin_landmarks)])

    def reset(self, key: PRNGKeyArray) -> State:
        agents, landmarks, originals = self.agents, len(self.landmark_colours), self._originals
        sizes = [2 * agents, 2 * landmarks, agents, originals, self.landmarks, originals, 2]
        draws = jnp.split(jax.random.uniform(key, (sum(sizes),)), np.cumsum(sizes)[:-1])
        position, places = (2 * draw.reshape(-1, 2) - 1 for draw in draws[:2])
        angle = 2 * jnp.pi * draws[2]
        rank, count = _some(draws[3], draws[6][0], self.fewest_agents)
        landmark_rank, landmark_count = _some(draws[4], draws[6][1], self.fewest_landmarks)
        standing = landmark_rank < landmark_count

        # The agents present form a random ring, so each is told one thing by one other.
        recipient = jnp.argmax(rank[None] == ((rank + 1) % count)[:, None], 1)
        task, target = jax.vmap(self.table.draw, (0, 0, None))(draws[5], self.agent_colours[:originals], standing)
        task = jnp.where((rank == 1) if self.one_sender else (rank < count), task, NOTHING)

        original, extras = self._original, self.landmark_colours[self.landmarks :]
        extra_standing = standing[np.minimum(extras, self.landmarks - 1)] | (extras >= self.landmarks)
        return State(
            position=position,
            velocity=jnp.zeros_like(position),
            gaze=position,
            heading=jnp.stack([jnp.cos(angle), jnp.sin(angle)], 1),
            present=(rank < count)[original],
            landmarks=places,
            standing=jnp.concatenate([standing, extra_standing]),
            recipient=recipient[original],
            task=task[original],
            target=target[original],
            place=places[target[original]],
            time=jnp.asarray(0),
        )

    def present(self, state: State) -> Bool[Array, " agents"]:
        return state.present

    def speaks(self, state: State) -> Bool[Array, " agents"]:
        return state.present & (np.arange(self.agents) < self._originals)

    def known_task(self, state: State) -> Int[Array, " agents"]:
        """The task that each agent knows of. A twin knows none."""
        return jnp.where(self.speaks(state), state.task[state.recipient], NOTHING)

    def goals(self, state: State) -> Float[Array, "agents goal"]:
        task = self.known_task(state)
        landmark = jnp.where(task == NOTHING, -1, state.target[state.recipient])
        named = jnp.where(self._colours > 1, jnp.asarray(self.agent_colours)[state.recipient], -1)
        return jnp.concatenate([jax.nn.one_hot(task, len(GOALS)), _colour(named), _colour(landmark)], 1)

    def observe(self, state: State) -> Scene:
        goal = self.goals(state)[:, : -len(COLOURS)]
        sends = goal[:, NOTHING] == 0
        # The goal gives a place, not the colour of the landmark there.
        place = jnp.where(sends[:, None], state.place[state.recipient] - state.position, 0.0)
        vectors = world.to_own(jnp.stack([place, state.gaze - state.position, state.velocity * 0.2], 1), state.heading)
        own = jnp.concatenate([vectors.reshape(self.agents, -1), _colour(self.agent_colours), goal], 1)

        everyone = np.ones((self.agents, 1), bool)
        groups = [self._entities(state, state.landmarks, self.landmark_colours, 0, everyone & state.standing[None])]
        another = state.present[None] & ~np.eye(self.agents, dtype=bool)
        if self.see_agents != "nobody":
            seen = another & (sends[:, None] if self.see_agents == "sender" else self.exposure > 0)
            groups.append(self._entities(state, state.position, self.agent_colours, 1, seen))
        if self.see_gaze:
            groups.append(self._entities(state, state.gaze, self.agent_colours, 2, another & (self.exposure > 0)))
        return Scene(own, *(jnp.concatenate(parts, 1) for parts in zip(*groups, strict=True)))

    def _entities(
        self,
        state: State,
        places: Float[Array, "things 2"],
        colours: Int[np.ndarray, " things"],
        kind: int,
        visible: Bool[Array, "agents things"] | Bool[np.ndarray, "agents things"],
    ) -> tuple[Float[Array, "agents things traits"], Any]:
        """Landmarks (kind 0), agents (1) or their gazes (2), as each agent sees them."""
        offsets = world.to_own(places[None] - state.position[:, None], state.heading)
        traits = np.concatenate([np.eye(len(COLOURS))[colours], np.eye(3)[[kind] * len(colours), 1:]], 1)
        entities = jnp.concatenate([offsets, jnp.broadcast_to(traits, (self.agents, *traits.shape))], -1)
        return jnp.where(visible[..., None], entities, 0.0), visible

    def step(
        self, state: State, actions: Float[Array, "agents 4"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], bool]:
        turned = world.to_world(actions.reshape(self.agents, 2, 2), state.heading)
        force, glance = world.THRUST * turned[:, 0], turned[:, 1]
        stiffness = self.stiffness * (self.exposure if self.see_agents == "sender" else 1.0)
        push = stiffness * world.contact(state.position, state.present, self.radius)
        after = world.move(state, force + push, state.position + glance)
        costs = jnp.square(world.miss(after)) + self.effort * (jnp.square(force) + jnp.square(glance))
        return after, jnp.full(self.agents, -jnp.mean(costs.sum(1), where=state.present)), False

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        counted = (state.task != NOTHING) & self.table.counts(self.agent_colours, state.task, state.target)
        distance, walks = world.length(world.miss(state)), counted & (state.task == GO)
        figures = {"score": (distance < world.REACH, counted), "distance": (distance, counted)}
        if "go" in self.tasks:
            figures["distance_to_centroid"] = (
                world.length(state.position - world.centroid(state)[None]),
                walks,
            )
        if self.twin_agents:
            figures["twins_score"] = distance < world.REACH, counted & (self._original < self.twin_agents)
        if self.twin_landmarks and "go" in self.tasks:
            torn = walks & (state.target < self.twin_landmarks)
            twin = state.landmarks[-self.twin_landmarks :][jnp.minimum(state.target, self.twin_landmarks - 1)]
            figures["distance_to_midpoint"] = world.length(state.position - (state.place + twin) / 2), torn
            figures["distance_to_nearer_twin"] = (
                jnp.minimum(distance, world.length(state.position - twin)),
                torn,
            )
        return {name: jnp.where(counts, value, jnp.nan) for name, (value, counts) in figures.items()}

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        colours, idle = tuple(COLOURS), self.one_sender or "nothing" in self.tasks
        names: dict[str, tuple[str, ...]] = {"action": GOALS} if len(set(self.tasks)) > 1 or idle else {}
        names |= {"agent": colours[: self._colours]} if self._colours > 1 else {}
        return names | {"landmark": (*colours[: self.landmarks], *["none"] * idle)}

    def meaning(self, state: State) -> Int[Array, "agents attributes"]:
        task = self.known_task(state)
        codes = {
            "action": task,
            "agent": jnp.asarray(self.agent_colours)[state.recipient],
            "landmark": jnp.where(task == NOTHING, self.landmarks, state.target[state.recipient]),
        }
        return jnp.stack([codes[name] for name in self.meaning_names()], 1)

    def held_out(self) -> Self | None:
        return eqx.tree_at(lambda game: game.table, self, self.table.withheld()) if self.holdout else None

    def check_after(self, trained: Self) -> None:
        if self.holdout and not np.array_equal(self.table.hidden, trained.table.hidden):
            raise EmcomError(
                "This change would withhold other goals than training did. Add game.holdout=0 to score all goals."
            )

    def muted(self) -> Self | None:
        signals = self.see_gaze or self.see_agents != "nobody"
        return eqx.tree_at(lambda game: game.exposure, self, 0.0) if signals else None

    def notes(self) -> list[str]:
        withheld = self.table.describe_withheld()
        return [f"A goal is met within {world.REACH} of its place on the last step.", *withheld]

    def policies(self) -> Mapping[str, Policy]:
        return policies.scripted(self.steps, self.effort, self.table.drawn[self.agent_colours, :NOTHING])

    def picture(self, state: State, said: list[str]) -> dict[str, Any]:
        gazes = self.see_gaze or "look" in self.tasks
        return drawing.picture(state, said, self.agent_colours, self.landmark_colours, self.radius, gazes=gazes)


def _colour(indices: Any) -> Float[Array, "things colours"]:
    return jax.nn.one_hot(indices, len(COLOURS))


def _some(
    draws: Float[Array, " things"], draw: Float[Array, ""], fewest: int
) -> tuple[Int[Array, " things"], Int[Array, ""]]:
    """A random rank for each thing, and how many of them this episode has."""
    most, index = len(draws), jnp.arange(len(draws))
    before = (draws[None] < draws[:, None]) | ((draws[None] == draws[:, None]) & (index[None] < index[:, None]))
    fewest = fewest or most
    return before.sum(1), jnp.minimum(fewest + (draw * (most - fewest + 1)).astype(int), most)
