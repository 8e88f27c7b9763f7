"""The two games on handwritten digits (Foerster et al., 2016)."""

import dataclasses
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core import drawing
from emcom.core.game import Discrete, Policy, Reference, SteppedGame, derived
from emcom.data.holdout import holdout_size, withhold_by_class
from emcom.data.merging import Merging
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.games.data_game import DataGame
from emcom.games.pool import Pool, coded, on_the_rest
from emcom.settings.data import DataSettings

_INKS = {"red": (213, 94, 0), "green": (0, 158, 115)}
_MOST_DOTS = 14


class State(NamedTuple):
    rows: Int[Array, " 2"]
    colours: Int[Array, " 2"]
    time: Int[Array, ""]


class DigitGame(DataGame, SteppedGame):  # type: ignore[misc]
    """Each of two agents sees a digit of its own, talks until the last step, and acts only then."""

    lasting_meanings: ClassVar[bool] = True
    objects: dataclasses.InitVar[Objects]  # type: ignore[misc]
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    agents: int = derived(2)
    pool: Pool = derived()
    digits: Int[Array, " rows"] = derived()
    usual: Float[Array, "height width 1"] = derived()
    """The mean picture. What all pictures share would drown what a first message could say of one."""
    names: tuple[str, ...] = derived(static=True)

    def __post_init__(self, objects: Objects) -> None:
        self.pool, (self.names, digits) = Pool.of(objects), coded(objects.labels or ())
        self.digits = digits  # type: ignore[assignment]
        if objects.pictures is None or objects.features is not None or len(self.names) < 2:
            raise EmcomError("The digit games need pictures in at least two classes, such as MNIST's IDX files.")
        self.usual = objects.pictures[~objects.held_out].mean((0, 3), np.float32)[..., None] / 255

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects:
        from sklearn.datasets import load_digits

        from emcom.data.sources import read_objects

        digits = load_digits()
        objects = read_objects((digits.images / 16, digits.target), DataSettings(), 0)
        # Digits that look alike were still written apart. Runs do not store this split, so it must never change.
        order, count = Merging.of(np.asarray(objects.pictures)).order, holdout_size(len(objects), settings["holdout"])
        held_out = withhold_by_class(objects.attributes[:, 0], order, count)
        credit = "The digits are UCI's optical digits (Alpaydin and Kaynak), as scikit-learn ships them."
        notes = credit, f"Of {len(objects):,} pictures of 8x8, {held_out.sum():,} are withheld from training."
        return dataclasses.replace(objects, held_out=held_out, notes=notes)

    def held_out(self) -> Self | None:
        return on_the_rest(self)

    def reset(self, key: PRNGKeyArray) -> State:
        draws = jax.random.uniform(key, (2, 2))
        return State(self.pool.at(self.pool.place(draws[0])), (draws[1] < 0.5).astype(int), jnp.asarray(0))

    def observe(self, state: State) -> tuple[Float[Array, "2 *picture"], Float[Array, "2 steps"]]:
        return self._pictures(state), jnp.tile(3 * jax.nn.one_hot(state.time, self.steps), (2, 1))

    def _pictures(self, state: State) -> Float[Array, "2 *picture"]:
        return 3 * (jax.vmap(self.pool.view)(state.rows).mean(-1, keepdims=True) - self.usual[None])

    def speaks(self, state: State) -> Bool[Array, " 2"]:
        return jnp.full(2, state.time < self.steps - 1)

    def legal(self, state: State) -> Bool[Array, "2 choices"]:
        return jnp.tile((jnp.arange(self.actions.shape[0]) == 0) | (state.time == self.steps - 1), (2, 1))

    def step(
        self, state: State, actions: Int[Array, " 2"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " 2"], bool]:
        reward = self._earned(state, actions).sum() * (state.time == self.steps - 1)
        return state._replace(time=state.time + 1), jnp.full(2, reward, float), False

    @abstractmethod
    def _earned(self, state: State, actions: Int[Array, " 2"]) -> Array: ...

    def _digits(self, state: State) -> Int[Array, " 2"]:
        return jnp.asarray(self.digits)[state.rows]

    @property
    def _shares(self) -> Float[np.ndarray, " digits"]:
        drawable = np.asarray(self.digits)[self.pool.order[: self.pool.size]]
        return np.bincount(drawable, minlength=len(self.names)) / len(drawable)

    def _ink(self, state: State, agent: int) -> tuple[int, ...]:
        return 30, 30, 30

    @property
    def _answer_names(self) -> list[str]:
        return []

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        shapes = []
        for agent, row in enumerate(state.rows):
            pixels = np.asarray(self.pool.pictures)[row].mean(-1)
            stride = -(-max(pixels.shape) // _MOST_DOTS)
            pixels, dot = pixels[::stride, ::stride], stride / max(pixels.shape)
            for (down, across), level in np.ndenumerate(pixels):
                colour = "#{:02x}{:02x}{:02x}{:02x}".format(*self._ink(state, agent), int(level))
                shapes += [drawing.disc((1.2 * agent + across * dot, -down * dot), 0.6 * dot, colour)] * bool(level)
        first, second = (self.names[self.digits[row]] for row in state.rows)
        return drawing.picture(
            shapes,
            f"The left agent's digit is {first}, and the right one's is {second}.",
            bounds=(-0.1, -1.05, 2.25, 0.1),
            agents=["left agent", "right agent"],
            legend="Each agent sees only its own picture." + " These dots are a sample of its pixels." * (stride > 1),
            actions=self._answer_names,
        )


class ColourDigit(DigitGame):  # type: ignore[misc]
    """Two agents each see a red or green digit and send one bit. Its parity is worth more than its colour."""

    kind: ClassVar[str] = "colour-digit"

    steps: int = derived(2)

    @property
    def actions(self) -> Discrete:
        return Discrete(2)

    def _pictures(self, state: State) -> Float[Array, "2 *picture"]:
        return super()._pictures(state) * jax.nn.one_hot(state.colours, 2)[:, None, None]

    def _earned(self, state: State, actions: Int[Array, " 2"]) -> Array:
        digits, colours = self._digits(state), state.colours
        return 2 * _sign(actions + colours + digits[::-1]) + _sign(actions + digits + colours[::-1])

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {"parity": ("even", "odd"), "colour": tuple(_INKS)}

    def meaning(self, state: State) -> Int[Array, "2 2"]:
        return jnp.stack([self._digits(state) % 2, state.colours], 1)

    def policies(self) -> Mapping[str, Policy]:
        odd_is_commoner = self._shares[1::2].sum() > 0.5
        return {
            "chance": lambda state, key: jax.random.randint(key, (2,), 0, 2),
            "silent": lambda state, key: (state.colours + odd_is_commoner) % 2,
            "oracle": lambda state, key: (state.colours + self._digits(state)[::-1]) % 2,
        }

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(0.0, "Acting at random."),
            "silent": Reference(4 * abs(2 * self._shares[1::2].sum() - 1), "Counting on the commoner parity."),
            "oracle": Reference(4.0, "Sending the parity. Knowing everything earns no more."),
        }

    def _ink(self, state: State, agent: int) -> tuple[int, ...]:
        return list(_INKS.values())[state.colours[agent]]


class MultistepDigit(DigitGame):  # type: ignore[misc]
    """Two agents each see a digit, send a bit a step, and on the last step name each other's."""

    kind: ClassVar[str] = "multistep-digit"
    score_name: ClassVar[str] = "share of digits named rightly"
    steps: Annotated[int, Field(ge=2, le=100)] = 5

    @property
    def actions(self) -> Discrete:
        return Discrete(len(self.names))

    @property
    def _answer_names(self) -> list[str]:
        return [f"guess {name}" for name in self.names]

    def _earned(self, state: State, actions: Int[Array, " 2"]) -> Array:
        return (actions == self._digits(state)[::-1]) / 2

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {"digit": self.names}

    def meaning(self, state: State) -> Int[Array, "2 1"]:
        return self._digits(state)[:, None]

    def policies(self) -> Mapping[str, Policy]:
        return {
            "chance": lambda state, key: jax.random.randint(key, (2,), 0, len(self.names)),
            "silent": lambda state, key: jnp.full(2, self._shares.argmax()),
            "oracle": lambda state, key: self._digits(state)[::-1],
        }

    def references(self) -> Mapping[str, Reference]:
        return {
            "chance": Reference(1 / len(self.names), "Guessing."),
            "silent": Reference(self._shares.max(), "Always naming the commonest digit."),
            "oracle": Reference(1.0, "Being told the other's digit."),
        }


def _sign(exponent: Int[Array, " 2"]) -> Int[Array, " 2"]:
    return 1 - 2 * (exponent % 2)
