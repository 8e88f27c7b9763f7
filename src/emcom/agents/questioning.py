"""The two agents of Guess Who and of the multimodal game: one asks and picks, and the other sees the target."""

import math
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from emcom.agents.agent import Decision, Percept, Role, Roles, Shake, Sizes
from emcom.agents.layers import CELLS, Cell, CellState, Linear, normalised, weights, zeros
from emcom.agents.vision import is_picture, patches
from emcom.core.samplers import ILLEGAL
from emcom.core.turns import Shown, Texts, as_real
from emcom.settings.sections import AgentSettings

_REGIONS_A_SIDE = 4
_MOST_ENCODED_AT_ONCE = 256


class Looks(NamedTuple):
    """Things, each encoded in parts: a picture's regions, or a text's words."""

    parts: Float[Array, "things parts hidden"]
    counted: Bool[Array, "things parts"]
    whole: Float[Array, "things hidden"]
    visible: Bool[Array, " things"] | None = None

    def attention(self, query: Float[Array, " hidden"]) -> Float[Array, "things parts"]:
        return jax.nn.softmax(jnp.where(self.counted, self.parts @ query / len(query) ** 0.5, ILLEGAL))


class Encoder(eqx.Module):
    weight: Float[Array, "..."]
    """For each region of a picture, for a vector, or for words."""
    bias: Float[Array, "parts hidden"]

    def __init__(self, rng: np.random.Generator, stock: Any, hidden: int) -> None:
        if isinstance(stock, Texts):
            kinds, width = stock.vectors.shape
            self.weight = weights(rng, width, hidden) if width else weights(rng, kinds, hidden, kinds**0.5)
            self.bias = zeros(hidden)[None]
            return
        regions, width = jax.eval_shape(_regions, jax.ShapeDtypeStruct(stock.shape[1:], stock.dtype)).shape
        self.weight = np.stack([weights(rng, width, hidden) for _ in range(regions)])  # type: ignore[assignment]
        self.bias = np.zeros((regions, hidden), np.float32)  # type: ignore[assignment]

    def __call__(self, shown: Shown) -> Looks:
        stock, picked = shown.stock, shown.picked
        if not isinstance(stock, Texts) and picked is not None and len(stock) > _MOST_ENCODED_AT_ONCE:
            stock, picked = jnp.asarray(stock)[picked], None
        if isinstance(stock, Texts):
            table = stock.vectors @ self.weight if stock.vectors.size else jnp.asarray(self.weight)
            parts, counted = table[jnp.maximum(stock.words - 1, 0)] + self.bias[None], stock.words > 0
        else:
            seen = jnp.einsum("trp,rph->trh", jax.vmap(_regions)(stock), self.weight) + self.bias[None]
            parts, counted = jax.nn.leaky_relu(seen, 0.3), jnp.ones(seen.shape[:2], bool)
        total = parts.sum(1, where=counted[..., None])
        if picked is not None:
            # In place of the paper's batch normalisation: what all faces share would drown what tells them apart.
            total -= total.mean(0, keepdims=True)
        looks = Looks(parts, counted, jax.vmap(lambda look: normalised(look - look.mean()))(total))
        if picked is not None:
            # A product, since the gradient of a gather is a scatter, which is slow.
            chosen = jax.nn.one_hot(picked, len(parts))
            looks = Looks(jnp.tensordot(chosen, parts, 1), counted[picked], chosen @ looks.whole)
        return looks._replace(visible=shown.visible)


def _regions(thing: Array) -> Float[Array, "regions features"]:
    if not is_picture(thing.shape):
        return normalised(thing)[None]
    side = math.ceil(max(thing.shape[:2]) / _REGIONS_A_SIDE)
    # `patches` takes a stride of 1 for overlapping windows, which at a side of 1 are the same.
    regions = patches(3 * (as_real(thing) - 0.5), side, side)
    return regions.reshape(-1, regions.shape[-1])


class _Party(Role):
    encoder: Encoder
    hearing: Linear
    cell: Cell | None
    query: Linear | None
    message: tuple[int, int] = eqx.field(static=True)
    steps: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes, seat: int) -> None:
        hidden, remembers = settings.hidden, settings.cell in CELLS and (seat == 0 or settings.both_remember)
        self.encoder = Encoder(rng, sizes.shown[seat].stock, hidden)
        self.hearing = Linear(rng, 2 * sizes.wire + sizes.steps, hidden, 2.0)
        self.cell = CELLS[settings.cell](rng, hidden, hidden) if remembers else None
        attends = settings.attention and settings.attention_on in ("both", ("words", "regions")[seat])
        self.query = Linear(rng, hidden, hidden) if attends else None
        self.message, self.steps = sizes.message, sizes.steps

    def see(self, shown: Shown) -> Looks:
        return self.encoder(shown)

    def _hear(self, memory: CellState, percept: Percept, own: Array) -> tuple[CellState, Float[Array, " hidden"]]:
        """The next memory, and the latest exchange by itself."""
        inputs = jnp.concatenate([percept.mean_heard, own, jax.nn.one_hot(percept.time, self.steps)])
        latest = jax.nn.relu(self.hearing(inputs))
        return self.cell(memory, self.cell.input(latest)) if self.cell else (latest,), latest

    def _blank(self) -> CellState:
        return self.cell.blank() if self.cell else (jnp.zeros(self.hearing.bias.size),)


class Asker(_Party):
    """Scores each candidate against what it has heard, and asks about those that it still believes in."""

    evidence: Linear
    hidden: Linear
    head: Linear
    as_values: bool = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        super().__init__(rng, settings, sizes, 0)
        self.evidence = Linear(rng, 2 * settings.hidden, settings.hidden)
        self.hidden = Linear(rng, 3 * settings.hidden + 1, settings.hidden, 2**0.5)
        self.head = Linear(rng, settings.hidden, math.prod(sizes.message) + 2)
        self.as_values = sizes.q_values

    def start(self, agents: int) -> tuple[CellState, Float[Array, " hidden"]]:
        return self._blank(), jnp.zeros(self.evidence.bias.size)

    def __call__(self, memory: Any, percept: Percept, shake: Shake) -> tuple[Any, Decision]:
        looks: Any = percept.view
        state, latest = self._hear(memory[0], percept, percept.last_wire)
        sought = memory[1] + (percept.time > 0) * self.evidence(jnp.concatenate([state[0], latest]))
        if self.query:
            attention = looks.attention(self.query(state[0]))
            scores = (attention * (looks.parts @ sought)).sum(1) * looks.counted.sum(1) ** 0.5
        else:
            scores = _products(looks.whole, sought)
        scores /= len(sought) ** 0.5
        beliefs = jax.nn.log_softmax(scores if looks.visible is None else jnp.where(looks.visible, scores, ILLEGAL))
        chances = jnp.exp(beliefs)
        mean = _weighted(chances, looks.whole)
        spread = _weighted(chances, jnp.square(looks.whole)) - jnp.square(mean)
        top = jax.nn.relu(self.hidden(jnp.concatenate([state[0], mean, spread, 4 * chances.max(keepdims=True)])))
        going_on, value, message = jnp.split(self.head(top), [1, 2])
        # The reward for a pick is 0 or 1, so its Q-value is its chance of being right.
        action = jnp.concatenate([going_on, chances] if self.as_values else [going_on + 2, beliefs])
        return (state, sought), Decision(action, message.reshape(self.message), value[0], beliefs=beliefs, thought=top)


def _products(rows: Float[Array, "things hidden"], vector: Float[Array, " hidden"]) -> Float[Array, " things"]:
    # A few candidates are each episode's own, and a batch of tiny matrix products is slow.
    return rows @ vector if len(rows) > 16 else (rows * vector[None]).sum(1)


def _weighted(shares: Float[Array, " things"], rows: Float[Array, "things hidden"]) -> Float[Array, " hidden"]:
    return shares @ rows if len(rows) > 16 else (rows * shares[:, None]).sum(0)


class Answerer(_Party):
    """What it has heard decides which features of the target its answer is about."""

    gate: Linear
    head: Linear
    choices: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        super().__init__(rng, settings, sizes, 1)
        self.gate = Linear(rng, 2 * settings.hidden, settings.hidden, 3.0)
        self.head = Linear(rng, settings.hidden, math.prod(sizes.message) + 1)
        self.choices = sizes.action[0]

    def start(self, agents: int) -> CellState:
        return self._blank()

    def __call__(self, memory: CellState, percept: Percept, shake: Shake) -> tuple[CellState, Decision]:
        looks: Any = percept.view
        state, latest = self._hear(memory, percept, percept.last_wire * (self.cell is not None))
        look = looks.whole[0]
        if self.query:
            look = _weighted(looks.attention(self.query(state[0]))[0], looks.parts[0])
            look = normalised(look - look.mean())
        top = look * self.gate(jnp.concatenate([state[0], latest]))
        value, message = jnp.split(self.head(top), [1])
        nothing = jnp.zeros(self.choices)
        return state, Decision(nothing, message.reshape(self.message), value[0], beliefs=nothing[1:], thought=top)


def questioners(rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> Roles:
    return Roles((Asker(rng, settings, sizes), Answerer(rng, settings, sizes)))
