"""A world of coloured shapes, painted inside the compiled program."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from emcom.data.holdout import holdout_size, withhold
from emcom.games.pictures.world import Stock, Thing, World
from emcom.games.pool import Urn, below

COLOURS = {
    "red": (0.9, 0.1, 0.1),
    "orange": (1.0, 0.55, 0.1),
    "yellow": (1.0, 0.95, 0.1),
    "green": (0.1, 0.75, 0.15),
    "cyan": (0.1, 0.85, 0.9),
    "blue": (0.15, 0.3, 1.0),
    "magenta": (0.9, 0.15, 0.9),
    "white": (1.0, 1.0, 1.0),
}
SHAPES = ("disc", "square", "triangle", "cross", "ring")
CORNERS = ("top left", "top right", "bottom left", "bottom right")
_SQUARE = SHAPES.index("square")
_RADII, _SCENE_RADII = (0.18, 0.3), (0.15, 0.23)
"""As shares of the picture's side."""
_BRIGHTEST_BACKGROUND = 0.3
_CAPTIONS = 4096


class Layers(NamedTuple):
    """Shapes to paint, one over another. Lengths are shares of the picture's side."""

    shape: Int[Array, " layers"]
    colour: Float[Array, "layers 3"]
    centre: Float[Array, "layers 2"]
    radius: Float[Array, " layers"]


def paint(layers: Layers, background: Float[Array, " 3"], size: int) -> Float[Array, "size size 3"]:
    pixels = (jnp.arange(size) + 0.5) / size

    def add(picture: Array, layer: Layers) -> tuple[Array, None]:
        across, down = jnp.abs(pixels - layer.centre[0])[None], (pixels - layer.centre[1])[:, None]
        cover = jnp.clip(0.5 - size * _distance(layer.shape, across, down, layer.radius), 0, 1)
        return picture + cover[..., None] * (layer.colour[None, None] - picture), None

    # The background is a layer too. A loop keeps XLA from drawing the random numbers again for every pixel.
    ground = Layers(jnp.array([_SQUARE]), background[None], jnp.full((1, 2), 0.5), jnp.ones(1))
    layers = jax.tree.map(lambda *parts: jnp.concatenate(parts), ground, layers)
    return jax.lax.scan(add, jnp.zeros((size, size, 3)), layers)[0]


def _distance(shape: Array, across: Array, down: Array, radius: Array) -> Float[Array, "size size"]:
    """How far outside the shape each pixel lies."""
    direct = jnp.sqrt(across**2 + down**2)
    longer, shorter = jnp.maximum(across, jnp.abs(down)), jnp.minimum(across, jnp.abs(down))
    outlines = {
        "disc": direct - radius,
        "square": longer - 0.9 * radius,
        "triangle": jnp.maximum((2 * across - down - radius) / 5**0.5, down - 0.9 * radius),
        "cross": jnp.maximum(shorter - 0.3 * radius, longer - radius),
        "ring": jnp.abs(direct - 0.78 * radius) - 0.22 * radius,
    }
    return jax.lax.select_n(shape, *(outlines[name] for name in SHAPES))


class Shapes(World):
    """One shape a picture. A concept is a colour with a shape, and its category and label are the colour."""

    known: Bool[Array, " concepts"]
    size: int
    placed: bool
    """Whether a shape's position is part of what is meant."""

    @classmethod
    def of(cls, size: int, holdout: float, placed: bool = False) -> Self:
        traits: Any = np.array(list(np.ndindex(len(COLOURS), len(SHAPES))), np.int32)
        # RandomState's stream is frozen, so a resumed run withholds the same pairs.
        order = np.random.RandomState(0).permutation(len(traits))
        withheld: Any = withhold(traits, _spread(traits, order), holdout_size(len(traits), holdout))
        return cls(Urn.without(withheld), traits, ~withheld, size, placed)

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(COLOURS)

    def example(self, key: PRNGKeyArray, concept: Int[Array, ""], another: Bool[ArrayLike, ""] = False) -> Thing:
        draws = jax.random.uniform(key, (2, 6))[jnp.asarray(another, int)]
        layers = self._layers(concept[None], draws[None, :3], _RADII, jnp.zeros((1, 2)), 1.0)
        colour, shape = jnp.asarray(self.traits)[concept]
        corner = (layers.centre[0, 0] > 0.5) + 2 * (layers.centre[0, 1] > 0.5)
        picture = paint(layers, _BRIGHTEST_BACKGROUND * draws[3:], self.size)
        return Thing(picture, jnp.stack([colour, shape, corner][: 2 + self.placed]), concept, colour, colour)

    def _layers(
        self,
        concepts: Int[Array, " layers"],
        draws: Float[Array, "layers 3"],
        radii: tuple[float, float],
        origins: Float[Array, "layers 2"],
        room: float,
    ) -> Layers:
        """Each shape at a random size and place, wholly within a square of side `room`."""
        colours, shapes = jnp.asarray(self.traits)[concepts].T
        radius = radii[0] + (radii[1] - radii[0]) * draws[:, :1]
        centre = origins + radius + (room - 2 * radius) * draws[:, 1:]
        return Layers(shapes, jnp.array(list(COLOURS.values()))[colours], centre, radius[:, 0])

    def stock(self, key: PRNGKeyArray, count: int) -> Stock:
        return Stock(jax.vmap(self._any)(jax.random.split(key, count)), count)

    def _any(self, key: PRNGKeyArray) -> Thing:
        concept_key, look_key = jax.random.split(key)
        return self.example(look_key, self.concepts.at(self.concepts.place(jax.random.uniform(concept_key))))

    def rest(self) -> Self:
        known: Any = np.ones_like(self.known)
        return dataclasses.replace(self, concepts=self.concepts.rest(), known=known)

    def partners(self) -> Bool[Array, " concepts"]:
        return jnp.asarray(self.known)

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        return {"colour": tuple(COLOURS), "shape": SHAPES} | ({"position": CORNERS} if self.placed else {})

    def _names(self, urn: Urn) -> list[str]:
        pairs = np.asarray(self.traits)[np.sort(urn.order[: urn.size])]
        return [f"{self.label_names[colour]} {SHAPES[shape]}" for colour, shape in pairs]

    def notes(self) -> list[str]:
        notes = [f"Pictures of {self.size} pixels a side are drawn afresh, from 8 colours and 5 shapes."]
        withheld = self._names(self.concepts.rest())
        return [*notes, f"Withheld from training: {', '.join(withheld)}."] if withheld else notes

    def captions(self) -> list[str]:
        random, names = np.random.RandomState(0), self._names(self.concepts)

        def phrase() -> str:
            return f"a {('small ', 'large ', '', '')[random.randint(4)]}{names[random.randint(len(names))]}"

        return [self._template(random).format(phrase(), phrase(), phrase()) for _ in range(_CAPTIONS)]

    def _template(self, random: np.random.RandomState) -> str:
        return "{}"


class Scenes(Shapes):
    """Two or three shapes a picture, each in a corner of its own."""

    def _any(self, key: PRNGKeyArray) -> Thing:
        draws = jax.random.uniform(key, (6, 4))
        concepts = self.concepts.at(self.concepts.place(draws[0]))
        # The corners, in a random order, by counting the smaller draws.
        ranks = (draws[1][None] < draws[1][:, None]).sum(1)
        filled = ranks < 2 + below(draws[2, 0], 2)
        origins = 0.5 * jnp.array([[0, 0], [1, 0], [0, 1], [1, 1]])
        layers = self._layers(concepts, draws[3:].T, _SCENE_RADII, origins, 0.5)
        layers = layers._replace(centre=jnp.where(filled[:, None], layers.centre, -1.0))
        meaning = jnp.where(filled[:, None], jnp.asarray(self.traits)[concepts] + 1, 0).ravel()
        return Thing(paint(layers, _BRIGHTEST_BACKGROUND * draws[2, 1:], self.size), meaning)

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        traits = {"colour": ("none", *COLOURS), "shape": ("none", *SHAPES)}
        return {f"{corner} {trait}": values for corner in CORNERS for trait, values in traits.items()}

    def _template(self, random: np.random.RandomState) -> str:
        relation = ("above", "below", "beside")[random.randint(3)]
        return f"{{}} {relation} {{}}" + " and {}" * random.randint(2)


def _spread(traits: Int[np.ndarray, "concepts 2"], order: Int[np.ndarray, " concepts"]) -> Int[np.ndarray, " concepts"]:
    """The order, with pairs first that share no colour or shape, so that no value is withheld much more often."""
    uses, waiting, spread = np.zeros((2, len(COLOURS)), int), list(order), []
    while waiting:
        spread.append(min(waiting, key=lambda concept: uses[(0, 1), traits[concept]].sum()))
        waiting.remove(spread[-1])
        uses[(0, 1), traits[spread[-1]]] += 1
    return np.array(spread)
