"""Two-player Pong, with the scorer's reward as a setting (Tampuu et al., 2015)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, SteppedGame, derived

STAY, UP, DOWN, SERVE = range(4)
CROSSING = 8
"""Steps from one paddle to the other. The court is one unit high, and heights count from its middle."""
REACH, PADDLE_SPEED, STEEPEST = 0.11, 0.035, 0.12
_SERVE_HEIGHT, _SERVE_SLOPE = 0.2, 0.02
"""A player who waits in the middle can reach every serve."""


class Ball(NamedTuple):
    across: Int[Array, ""]
    """From 0 at the left paddle to `CROSSING` at the right one."""
    height: Float[Array, ""]
    heading: Int[Array, ""]
    """1 is rightwards, -1 leftwards, and 0 waiting to be served."""
    slope: Float[Array, ""]


def fly(ball: Ball) -> tuple[Ball, Bool[Array, ""]]:
    """The ball a step later, and whether it bounced off a wall."""
    height = ball.height + ball.slope
    bounces = jnp.abs(height) > 0.5
    height, slope = jnp.where(bounces, jnp.sign(height) - height, height), jnp.where(bounces, -ball.slope, ball.slope)
    return Ball(ball.across + ball.heading, height, ball.heading, slope), bounces


def strike(ball: Ball, paddle: Float[Array, ""], reach: float = REACH) -> Ball:
    """Sends the ball back, the steeper the farther from the paddle's middle it is."""
    return ball._replace(heading=-ball.heading, slope=STEEPEST * (ball.height - paddle) / reach)


def steps_to_go(ball: Ball) -> Int[Array, ""]:
    return jnp.where(ball.heading > 0, CROSSING - ball.across, ball.across)


def landing(ball: Ball) -> Float[Array, ""]:
    """The height at which the ball will reach the paddles."""
    return 0.5 - jnp.abs((ball.height + steps_to_go(ball) * ball.slope + 0.5) % 2 - 1)


def moved(paddles: Float[Array, " agents"], actions: Int[Array, " agents"], reach: float = REACH) -> Array:
    moves = (actions == UP).astype(float) - (actions == DOWN)
    return (paddles + PADDLE_SPEED * moves).clip(reach - 0.5, 0.5 - reach)


def towards(heights: Float[Array, " agents"], paddles: Float[Array, " agents"]) -> Int[Array, " agents"]:
    gaps = heights - paddles
    return jnp.where(jnp.abs(gaps) < PADDLE_SPEED / 2, STAY, jnp.where(gaps > 0, UP, DOWN))


class Tally(NamedTuple):
    paddle_bounces: Int[Array, ""]
    wall_bounces: Int[Array, ""]
    misses: Int[Array, ""]
    serves: Int[Array, ""]
    steps_before_serving: Int[Array, ""]


class State(NamedTuple):
    ball: Ball
    paddles: Float[Array, " 2"]
    waited: Int[Array, ""]
    tally: Tally


class Pong(SteppedGame):
    """Whoever misses the ball loses 1, and the scorer gets rho: from rivals at 1 to partners at -1."""

    kind: ClassVar[str] = "pong"
    score_name: ClassVar[str] = "share of balls returned"
    action_names: ClassVar[tuple[str, ...]] = ("stay", "up", "down", "serve")
    endless: ClassVar[bool] = True
    measure_ratios: ClassVar[Mapping[str, tuple[str, str]]] = {
        "bounces_per_point": ("paddle_bounces", "serves"),
        "wall_bounces_per_paddle_bounce": ("wall_bounces", "paddle_bounces"),
        "serving_time": ("steps_before_serving", "serves"),
    }
    rho: Annotated[float, Field(ge=-1, le=1)] = 1.0
    steps: Annotated[int, Field(ge=1, le=10_000)] = 64
    patience: Annotated[int, Field(ge=0, le=1000)] = 12
    agents: int = derived(2)

    @property
    def actions(self) -> Discrete:
        return Discrete(4)

    def reset(self, key: PRNGKeyArray) -> State:
        draws, none = jax.random.uniform(key, (3,), minval=-1), jnp.asarray(0)
        ball = Ball(CROSSING * (draws[0] > 0).astype(int), jnp.zeros(()), none, jnp.zeros(()))
        return State(ball, draws[1:] * (0.5 - REACH), none, Tally(*[none] * 5))

    def _serving(self, state: State) -> Bool[Array, " 2"]:
        return (state.ball.heading == 0) & (state.ball.across == jnp.array([0, CROSSING]))

    def observe(self, state: State) -> Float[Array, "2 9"]:
        """Each player sees the whole court, as if from the left."""
        ball, paddles, facing = state.ball, state.paddles, jnp.array([1, -1])
        parts = (
            facing * (2 * ball.across / CROSSING - 1),
            facing * ball.heading,
            2 * ball.height,
            ball.slope / STEEPEST,
            2 * paddles,
            2 * paddles[::-1],
            4 * (ball.height - paddles),
            self._serving(state),
            state.waited / max(self.patience, 1),
        )
        return jnp.stack(jnp.broadcast_arrays(*parts), 1)

    def legal(self, state: State) -> Bool[Array, "2 4"]:
        return jnp.pad(self._serving(state)[:, None], [(0, 0), (SERVE, 0)], constant_values=True)

    def step(
        self, state: State, actions: Int[Array, " 2"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], bool]:
        paddles = moved(state.paddles, actions)
        waiting, draws = state.ball.heading == 0, jax.random.uniform(key, (2,), minval=-1)
        serves = waiting & ((self._serving(state) & (actions == SERVE)).any() | (state.waited >= self.patience))
        across = state.ball.across
        served = Ball(across, _SERVE_HEIGHT * draws[0], jnp.where(across == 0, 1, -1), _SERVE_SLOPE * draws[1])
        ball, off_wall = fly(either(serves, served, state.ball))

        receives = (ball.heading != 0) & (ball.across == jnp.array([0, CROSSING]))
        paddle = (paddles * receives).sum()
        hit = receives.any() & (jnp.abs(ball.height - paddle) <= REACH)
        missed = receives.any() & ~hit
        # The scorer serves.
        dead = Ball(CROSSING - ball.across, jnp.zeros(()), jnp.asarray(0), jnp.zeros(()))
        ball = either(hit, strike(ball, paddle), either(missed, dead, ball))
        events = hit, off_wall, missed, serves, serves * state.waited
        tally = Tally(*(count + event for count, event in zip(state.tally, events, strict=True)))
        after = State(ball, paddles, jnp.where(waiting & ~serves, state.waited + 1, 0), tally)
        return after, missed * jnp.where(receives, -1.0, self.rho), False

    def measure(self, state: State, returns: Float[Array, " 2"]) -> dict[str, Array]:
        tally = state.tally
        return {"score": tally.paddle_bounces / (tally.paddle_bounces + tally.misses), **tally._asdict()}

    def notes(self) -> list[str]:
        return [
            f"A serve is forced after {self.patience} steps. A rally that the episode's end cuts off counts as a "
            f"point, so none has more than {self.steps // CROSSING} bounces."
        ]

    def policies(self) -> Mapping[str, Policy]:
        def meet(state: State, key: PRNGKeyArray) -> Int[Array, " 2"]:
            """Each waits in the middle, and then goes to where the ball will arrive."""
            ball = state.ball
            return towards(jnp.where(ball.heading == jnp.array([-1, 1]), landing(ball), 0.0), state.paddles)

        return {"chance": lambda state, key: jax.random.randint(key, (2,), 0, SERVE), "oracle": meet}

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        shapes = [drawing.line((0, wall), (1.5, wall), "#777777") for wall in (-0.5, 0.5)]
        for x, paddle, colour in zip((0, 1.5), state.paddles, ("#0072b2", "#d55e00"), strict=True):
            shapes.append(drawing.line((x, paddle - REACH), (x, paddle + REACH), colour))
        shapes.append(drawing.disc((1.5 * state.ball.across / CROSSING, state.ball.height), 0.022, "#222222"))
        return drawing.picture(
            shapes,
            f"Balls returned: {state.tally.paddle_bounces}. Balls missed: {state.tally.misses}.",
            bounds=(-0.08, -0.56, 1.58, 0.56),
            agents=["left player", "right player"],
            legend="The left player's paddle is blue, and the right one's orange. After a miss the ball goes straight "
            "to the scorer's side, and waits there to be served.",
        )


def either(first: Bool[Array, ""], one: Ball, other: Ball) -> Ball:
    return jax.tree.map(lambda chosen, otherwise: jnp.where(first, chosen, otherwise), one, other)
