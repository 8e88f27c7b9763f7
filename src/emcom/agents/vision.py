"""Encoders of what a speaker or a listener sees: a vector, a picture, or several side by side."""

from functools import reduce

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import Linear, normalised
from emcom.settings.sections import AgentSettings

_WIDEST_MAP = 8
_COMPARISONS = 20


def patches(picture: Float[Array, "height width depth"], side: int, stride: int) -> Float[Array, "rows columns patch"]:
    """Every window of a convolution as a row. Inside a loop on a CPU, XLA's own convolution is many times slower."""
    height, width, depth = picture.shape
    if stride == 1:
        picture = jnp.pad(picture, [(0, max(side - height, 0)), (0, max(side - width, 0)), (0, 0)])
        rows, columns = (length - side + 1 for length in picture.shape[:2])
        return jnp.concatenate([picture[y : y + rows, x : x + columns] for y, x in np.ndindex(side, side)], -1)
    picture = jnp.pad(picture, [(0, -height % side), (0, -width % side), (0, 0)])
    rows, columns = (length // side for length in picture.shape[:2])
    return picture.reshape(rows, side, columns, side * depth).swapaxes(1, 2).reshape(rows, columns, -1)


def windows(height: int, width: int, convolutions: int) -> tuple[tuple[int, int], ...]:
    """Each layer's side and stride: coarse steps down to a small map, then overlapping ones."""
    first = int(np.clip(max(height, width) // 6, 1, 4))
    halvings = max(int(np.ceil(np.log2(max(height, width) / first / _WIDEST_MAP))), 0)
    return ((first, first), *[(2, 2)] * halvings, *[(2, 1)] * convolutions)


class ConvNet(eqx.Module):
    """Convolutions find form in a picture's brightness, and one layer finds colour in its coarse patches.

    Where the two share filters, colour drowns form, and agents take many times longer to speak of shapes.
    """

    layers: tuple[Linear, ...]
    colour: Linear | None
    head: Linear
    windows: tuple[tuple[int, int], ...] = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, shape: tuple[int, ...], outputs: int) -> None:
        self.windows = windows(shape[0], shape[1], settings.convolutions)
        depths = [1, settings.filters, *[2 * settings.filters] * (len(self.windows) - 1)]
        sizes = zip(self.windows, depths, depths[1:], strict=False)
        self.layers = tuple(Linear(rng, side**2 * inputs, depth, 2**0.5) for (side, _), inputs, depth in sizes)
        for layer in self.layers:
            # Filters that sum to zero start by answering to edges.
            layer.weight[:] -= layer.weight.mean(0) * (len(layer.weight) > 1)
        self.colour = Linear(rng, shape[2], settings.filters, 2**0.5) if shape[2] > 1 else None
        self.head = Linear(rng, 5 * (depths[-1] + settings.filters * (shape[2] > 1)), outputs)

    def __call__(self, picture: Float[Array, "height width colours"]) -> Float[Array, " outputs"]:
        form = 3 * reduce(jnp.maximum, jnp.split(picture, picture.shape[2], 2)) - 0.6
        for layer, window in zip(self.layers, self.windows, strict=True):
            form = _filtered(patches(form, *window), layer)
        if self.colour is None:
            return self.head(_pooled(form))
        coarse, depth = patches(picture, *self.windows[0]), picture.shape[2]
        pixels = coarse.shape[2] // depth
        averaging = np.tile(np.eye(depth, dtype=np.float32), (pixels, 1)) * np.float32(3 / pixels)
        return self.head(jnp.concatenate([_pooled(form), _pooled(_filtered(coarse @ averaging - 0.6, self.colour))]))


def _filtered(rows: Float[Array, "rows columns patch"], layer: Linear) -> Float[Array, "rows columns filters"]:
    return jax.nn.relu(rows @ layer.weight + layer.bias[None, None])


def _pooled(maps: Float[Array, "rows columns filters"]) -> Float[Array, " features"]:
    """Each filter's peak, wherever it is, and its mean towards each corner."""
    down, across = (np.linspace((1, 0), (0, 1), length, axis=1) for length in maps.shape[:2])
    corners = np.kron(down, across).astype(np.float32)
    maps = maps.reshape(-1, maps.shape[-1])
    means = (corners / corners.sum(1, keepdims=True).clip(1)) @ maps
    return jnp.concatenate([normalised(part - part.mean()) for part in (maps.max(0), means.ravel())])


Eye = Linear | ConvNet


def eye_for(rng: np.random.Generator, settings: AgentSettings, shape: tuple[int, ...], outputs: int) -> Eye:
    return ConvNet(rng, settings, shape, outputs) if is_picture(shape) else Linear(rng, shape[0], outputs)


def is_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 3


def are_several(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 4)


class Comparer(eqx.Module):
    """Looks at several things, of which the first is the target (Lazaridou et al., 2017)."""

    eye: Eye
    filters: Linear | None
    """The informed sender's, which compare the things dimension by dimension."""
    merge: Linear | None

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, shape: tuple[int, ...], outputs: int) -> None:
        self.eye, self.filters, self.merge = eye_for(rng, settings, shape[1:], outputs), None, None
        if settings.sender == "informed":
            self.filters, self.merge = Linear(rng, shape[0], _COMPARISONS, 2.0), Linear(rng, _COMPARISONS, 1)
            self.filters.bias[:] = rng.standard_normal(_COMPARISONS)
        elif settings.sender == "agnostic":
            self.merge = Linear(rng, shape[0] * outputs, outputs)

    def __call__(self, views: Float[Array, "things *view"]) -> Float[Array, " outputs"]:
        if self.merge is None:
            return self.eye(views[0])
        # tanh is the paper's sigmoid, centred.
        embedded = jax.vmap(lambda view: jnp.tanh(normalised(self.eye(view))))(views)
        if self.filters is None:
            return self.merge(embedded.ravel())
        maps = jnp.tanh((embedded[..., None] * self.filters.weight[:, None]).sum(0) + self.filters.bias[None])
        return jnp.tanh((maps * self.merge.weight.T).sum(1) + self.merge.bias)
