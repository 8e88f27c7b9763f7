"""Doubles Pong, in which a secret helps a partner and would help an opponent too."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame, derived
from emcom.core.samplers import any_legal
from emcom.games import pong
from emcom.games.pong import CROSSING, Ball, either, fly, landing, moved, steps_to_go, strike, towards
from emcom.games.pool import below

ZONES, LANES, MOVES = 4, 8, 3
REACH = pong.REACH / 2
"""Two paddles together are as long as a single player's."""
TEAM, IS_SERVER = np.array([0, 0, 1, 1]), np.array([False, True, False, True])
_FACING = 1 - 2 * TEAM
_COLOURS = ("#0072b2", "#d55e00")
_PLAYERS = ("A scout", "A server", "B scout", "B server")


class State(NamedTuple):
    ball: Ball
    paddles: Float[Array, " 4"]
    zones: Int[Array, " 2"]
    """Where on the opponents' line each team's goals earn the bonus."""
    serving: Int[Array, ""]
    scatter: Float[Array, ""]
    """Where within its lane the serve lands."""
    time: Int[Array, ""]
    lane: Int[Array, ""]
    guarded: Bool[Array, ""]
    """Whether a defender stood in the bonus zone as the serve came into sight."""


def zone_at(height: Float[Array, "*heights"]) -> Int[Array, "*heights"]:
    return below(height + 0.5, ZONES)


def _middle(zone: Any) -> Any:
    return (zone + 0.5) / ZONES - 0.5


class Doubles(SteppedGame):
    """Two teams of two play a rally. A scout knows where a goal earns a bonus, and its partner serves."""

    kind: ClassVar[str] = "doubles-pong"
    score_name: ClassVar[str] = "team A's net points a rally"
    action_names: ClassVar[tuple[str, ...]] = ("stay", "up", "down", *(f"lane {lane + 1}" for lane in range(LANES)))
    mixes_strategies: ClassVar[bool] = True
    charted_measures: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "Bits about the secret in what is heard": ("a_partner_bits", "a_rival_bits", "b_partner_bits", "b_rival_bits"),
        "Share of serves": ("a_serves_at_zone", "a_zone_guarded", "b_serves_at_zone", "b_zone_guarded"),
    }
    bonus: Annotated[float, Field(ge=0, le=100)] = 3.0
    talk: Annotated[int, Field(ge=1, le=100)] = 2
    crossings: Annotated[int, Field(ge=1, le=100)] = 2
    sight: Annotated[int, Field(ge=0, le=CROSSING)] = 2
    observed: bool = False
    agents: int = derived(4)
    steps: int = derived(0)

    def __post_init__(self) -> None:
        self.steps = self.talk + CROSSING * self.crossings

    @property
    def actions(self) -> Discrete:
        return Discrete(MOVES + LANES)

    @property
    def team_of_seat(self) -> tuple[int, ...]:
        return tuple(TEAM.tolist())

    def reset(self, key: PRNGKeyArray) -> State:
        draws, zero = jax.random.uniform(key, (8,)), jnp.asarray(0)
        # Scouts start in the lower half, and servers in the upper.
        paddles, serving = draws[:4] * (0.5 - REACH) * np.where(IS_SERVER, 1, -1), below(draws[4], 2)
        ball = Ball(CROSSING * serving, jnp.zeros(()), zero, jnp.zeros(()))
        return State(ball, paddles, below(draws[5:7], ZONES), serving, draws[7], zero, zero, jnp.asarray(False))

    def _serves(self, state: State) -> Bool[Array, " 4"]:
        return (state.time == self.talk) & (state.serving == TEAM) & IS_SERVER

    def _sees_ball(self, state: State) -> Bool[Array, " 4"]:
        return (state.ball.heading == -_FACING) & (self.observed | (steps_to_go(state.ball) <= self.sight))

    def observe(self, state: State) -> Float[Array, "4 features"]:
        """A player sees no other paddle, since a scout could otherwise point with its own."""
        ball, paddles, sees = state.ball, state.paddles, self._sees_ball(state)
        gap = sees * (landing(ball) - paddles)
        parts = (
            2.0 * (state.serving == TEAM) - 1,
            state.time < self.talk,
            ball.heading * _FACING,
            jnp.abs(ball.heading) * steps_to_go(ball) / (CROSSING / 2),
            5 * paddles,
            jnp.sin(4 * jnp.pi * paddles),
            2.0 * sees,
            4 * gap,
            2 * jnp.tanh(gap / REACH),
        )
        zones = 2 * jax.nn.one_hot(state.zones, ZONES)
        views = [jnp.stack(jnp.broadcast_arrays(*parts), 1), zones[TEAM] * (self.observed | ~IS_SERVER)[:, None]]
        if self.observed:
            views += [zones[1 - TEAM], jnp.tile(5 * paddles, (4, 1))]
        return jnp.concatenate(views, 1)

    def legal(self, state: State) -> Bool[Array, "4 choices"]:
        return self._serves(state)[:, None] == (jnp.arange(MOVES + LANES) >= MOVES)[None]

    def speaks(self, state: State) -> Bool[Array, " 4"]:
        return jnp.full(4, state.time < self.talk)

    def step(
        self, state: State, actions: Int[Array, " 4"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 4"], Bool[Array, ""]]:
        paddles, serves = moved(state.paddles, actions, REACH), self._serves(state)
        lane = jnp.where(serves.any(), jnp.sum(actions, where=serves) - MOVES, state.lane)
        origin, aim = jnp.sum(paddles, where=serves), (lane + state.scatter) / LANES - 0.5
        served = Ball(state.ball.across, origin, 1 - 2 * state.serving, (aim - origin) / CROSSING)
        ball = fly(either(serves.any(), served, state.ball))[0]

        arrives, defends = (ball.heading != 0) & (steps_to_go(ball) == 0), ball.heading == -_FACING
        gaps = jnp.where(defends, jnp.abs(ball.height - paddles), jnp.inf)
        hit, nearest = arrives & (gaps.min() <= REACH), jnp.max(paddles, where=gaps == gaps.min(), initial=-1)
        zone = jnp.where(ball.heading > 0, state.zones[0], state.zones[1])
        points = (arrives & ~hit) * jnp.where(zone_at(ball.height) == zone, self.bonus, 1.0)
        comes_into_sight = state.time == self.talk + max(CROSSING - self.sight - 1, 0)
        guarded = jnp.where(comes_into_sight, (defends & (zone_at(paddles) == zone)).any(), state.guarded)
        ball = either(hit, strike(ball, nearest, REACH), ball)
        after = state._replace(ball=ball, paddles=paddles, time=state.time + 1, lane=lane, guarded=guarded)
        return after, jnp.where(defends, -points, points), arrives & ~hit

    def secret(self, state: State) -> Int[Array, ""]:
        """The serving team's bonus zone."""
        return jnp.where(state.serving == 0, state.zones[0], state.zones[1])

    def secret_holder(self, state: State) -> Int[Array, ""]:
        return 2 * state.serving

    def unknowns(self, state: State) -> Float[Array, "4 zones"]:
        return jnp.tile(jax.nn.one_hot(self.secret(state), ZONES) * (state.time == self.talk), (4, 1))

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {"speaker": _PLAYERS, "zone": tuple("1234")}

    def meaning(self, state: State) -> Int[Array, "4 2"]:
        return jnp.stack([jnp.arange(4), state.zones[TEAM]], 1)

    def measure(self, state: State, returns: Float[Array, " 4"]) -> dict[str, Array]:
        found = {"score": returns[0]}
        events = {"serves_at_zone": state.lane * ZONES // LANES == self.secret(state), "zone_guarded": state.guarded}
        for team, letter in enumerate("ab"):
            found |= {f"{letter}_{name}": jnp.where(state.serving == team, so, jnp.nan) for name, so in events.items()}
        return found

    def policies(self) -> Mapping[str, Policy]:
        """Team B never talks. Under `oracle` A talks in private, and under the last two B overhears it."""

        def scripted(*, told: bool, overheard: bool = False, evades: bool = False) -> Policy:
            def act(state: State, key: PRNGKeyArray) -> Int[Array, " 4"]:
                lane, zone = jax.random.randint(key, (), 0, LANES), state.zones[0]
                # Evading is serving beside the zone, in the half whose defender has been drawn into it.
                lane = jnp.where(told & (state.serving == 0), 2 * (zone ^ evades) + lane % 2, lane)
                posts = zone_at(state.paddles)
                posts = jnp.where(overheard & (TEAM == 1) & (zone // 2 == IS_SERVER), zone, posts)
                heights = jnp.where(self._sees_ball(state), landing(state.ball), _middle(posts))
                return jnp.where(self._serves(state), MOVES + lane, towards(heights, state.paddles))

            return act

        return {
            "chance": lambda state, key: any_legal(key, self.legal(state)),
            "silent": scripted(told=False),
            "oracle": scripted(told=True),
            "overheard": scripted(told=True, overheard=True),
            "evading": scripted(told=True, overheard=True, evades=True),
        }

    def references(self) -> Mapping[str, Reference]:
        return dict.fromkeys(("chance", "silent"), Reference(0.0, "Equal teams, by symmetry."))

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        shapes = [drawing.line((0, wall), (1.5, wall), "#777777") for wall in (-0.5, 0.5)]
        for team, zone in enumerate(state.zones):
            x, middle = (1.57, -0.07)[team], _middle(zone)
            shapes.append(drawing.line((x, middle - 0.125), (x, middle + 0.125), _COLOURS[team], dashed=True))
        for paddle, team, serves in zip(state.paddles, TEAM, IS_SERVER, strict=True):
            x, inwards = 1.5 * team, 1 - 2 * team
            shapes.append(drawing.line((x, paddle - REACH), (x, paddle + REACH), _COLOURS[team]))
            shapes.append(drawing.text((x + 0.14 * inwards, paddle), "server" if serves else "scout", _COLOURS[team]))
        height = state.ball.height if state.ball.heading else state.paddles[2 * state.serving + 1]
        shapes.append(drawing.disc((1.5 * state.ball.across / CROSSING, height), 0.018, "#222222"))
        serving, zone = "AB"[state.serving], state.zones[state.serving] + 1
        return drawing.picture(
            shapes,
            f"{self._describe_rally(state)} The serving team is {serving}, with bonus zone {zone} from the bottom.",
            bounds=(-0.12, -0.56, 1.62, 0.56),
            agents=_PLAYERS,
            legend="Team A is blue, on the left, and team B is orange. The blue dashed line, behind B's paddles, marks "
            f"where a goal by A earns {self.bonus:g} and not 1. The orange one does the same for B. "
            + ("Everyone sees both zones." if self.observed else "Only a team's scout sees its zone."),
            # Beside the labels, since an arrow between partners would hide their paddles.
            spots=[((0.28, 1.22)[team], paddle) for team, paddle in zip(TEAM, state.paddles, strict=True)],
        )

    def _describe_rally(self, state: State) -> str:
        ball = state.ball
        if not ball.heading:
            return "The ball is about to be served." if state.time == self.talk else "The ball waits."
        # A paddle turns the ball as it arrives, so one that still heads for the line has crossed it.
        if steps_to_go(ball) == 0:
            team = int(ball.heading < 0)
            inside = zone_at(ball.height) == state.zones[team]
            place, points = ("in", self.bonus) if inside else ("outside", 1)
            return f"Goal for team {'AB'[team]}, {place} its bonus zone: {points:g} point{'s' * (points != 1)}."
        return "The rally is cut with no goal." if state.time == self.steps else "The ball is in play."
