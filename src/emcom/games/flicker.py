"""A test of memory, after Hausknecht and Stone's flickering games (2015)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame, derived


class State(NamedTuple):
    bit: Int[Array, ""]
    shown: Bool[Array, " steps"]
    time: Int[Array, ""]


class Flicker(SteppedGame):
    """One agent glimpses a hidden bit through flickering frames, and must name it on the last step."""

    kind: ClassVar[str] = "flicker"
    score_name: ClassVar[str] = "accuracy"
    action_names: ClassVar[tuple[str, ...]] = ("say 0", "say 1")
    steps: Annotated[int, Field(ge=1, le=1000)] = 10
    frames: Annotated[int, Field(ge=1, le=1000)] = 1
    blank: Annotated[float, Field(ge=0, le=1)] = 0.5
    once: bool = False
    agents: int = derived(1)

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    def reset(self, key: PRNGKeyArray) -> State:
        draws = jax.random.uniform(key, (self.steps + 1,))
        shown = jnp.arange(self.steps) == 0 if self.once else draws[1:] >= self.blank
        return State((draws[0] < 0.5).astype(int), shown, jnp.asarray(0))

    def _in_view(self, state: State) -> Bool[Array, " frames"]:
        times = state.time - jnp.arange(self.frames)
        return state.shown[times.clip(0)] & (times >= 0)

    def observe(self, state: State) -> Float[Array, "1 features"]:
        return jnp.outer(self._in_view(state), jax.nn.one_hot(state.bit, 2)).reshape(1, -1)

    def legal(self, state: State) -> Bool[Array, "1 2"]:
        return jnp.array([[True, state.time == self.steps - 1]])

    def step(
        self, state: State, actions: Int[Array, " 1"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 1"], bool]:
        right = (actions == state.bit) & (state.time == self.steps - 1)
        return state._replace(time=state.time + 1), right.astype(float), False

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jnp.zeros(1, int),
            "silent": lambda state, key: (state.bit * self._in_view(state).any())[None],
            "oracle": lambda state, key: (state.bit * state.shown.any())[None],
        }

    def _ceiling(self, frames: int) -> float:
        if self.once:
            return 1.0 if frames >= self.steps else 0.5
        return 1 - self.blank ** min(frames, self.steps) / 2

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(0.5, "Guessing."),
            "silent": Reference(
                self._ceiling(self.frames), "Answering from the frames in view.", "best policy without memory"
            ),
            "oracle": Reference(self._ceiling(self.steps), "Remembering every frame."),
        }

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        time, shapes = int(state.time), []
        for step in range(min(time + 1, self.steps)):
            at, colour = ((step + 0.5) / self.steps, 0), "#0072b2" if step > time - self.frames else "#bbbbbb"
            shapes += [drawing.ring(at, 0.42 / self.steps, colour)]
            shapes += [drawing.text(at, str(state.bit), colour)] * bool(state.shown[step])
        return drawing.picture(
            shapes,
            f"The hidden bit is {state.bit}.",
            bounds=(0, -0.15, 1, 0.15),
            agents=["the agent"],
            legend="Each ring is a frame, and the blue ones are still in view.",
        )
