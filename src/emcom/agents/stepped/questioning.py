"""The two agents of Guess Who and of the multimodal game: one asks and picks, and the other sees the target."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emcom.agents.layers import CELLS, Cell, CellState, Linear, normalised
from emcom.agents.stepped.agent import Decision, Percept, Role, Roles, Shake, Sizes
from emcom.agents.stepped.looks import Encoder, Looks
from emcom.core.samplers import ILLEGAL
from emcom.core.turns import Shown
from emcom.settings.sections import AgentSettings

_KEENNESS, _CURIOSITY = 3.0, 8.0
"""The most that one answer moves a candidate's logit, and that the prospect of one moves a question's."""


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
    hidden: Linear
    head: Linear
    as_values: bool = eqx.field(static=True)

    def __init__(
        self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes, more: int, outputs: int
    ) -> None:
        super().__init__(rng, settings, sizes, 0)
        self.hidden = Linear(rng, settings.hidden + 1 + more, settings.hidden, 2**0.5)
        self.head, self.as_values = Linear(rng, settings.hidden, 2 + outputs), sizes.q_values

    def _decide(self, state: CellState, beliefs: Float[Array, " things"], *more: Array) -> Decision:
        """With the head's further outputs as the message."""
        chances = jnp.exp(beliefs)
        top = jax.nn.relu(self.hidden(jnp.concatenate([state[0], *more, 4 * chances.max(keepdims=True)])))
        going_on, value, rest = jnp.split(self.head(top), [1, 2])
        # The reward for a pick is 0 or 1, so its Q-value is its chance of being right.
        action = jnp.concatenate([going_on, chances] if self.as_values else [going_on + 2, beliefs])
        return Decision(action, rest, value[0], beliefs=beliefs, thought=top)


class Matcher(Asker):
    """Scores each candidate against all that it has heard, and asks about those that it still believes in."""

    evidence: Linear

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        super().__init__(rng, settings, sizes, 2 * settings.hidden, math.prod(sizes.message))
        self.evidence = Linear(rng, 2 * settings.hidden, settings.hidden)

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
        beliefs = _beliefs(scores / len(sought) ** 0.5, looks)
        decision = self._decide(state, beliefs, *_mean_and_spread(beliefs, looks.whole))
        return (state, sought), decision._replace(message=decision.message.reshape(self.message))


class Foreseer(Asker):
    """For questions of one symbol. It guesses each candidate's answer to each, and asks where they would differ most.

    A network that only learns which question to ask settles on a few, since the others never come to mean anything.
    """

    foresight: Linear
    candidates: int = eqx.field(static=True)

    def __init__(self, rng: np.random.Generator, settings: AgentSettings, sizes: Sizes) -> None:
        super().__init__(rng, settings, sizes, 0, 0)
        self.foresight = Linear(rng, settings.hidden, sizes.wire * settings.hidden, 2.0)
        self.candidates = sizes.action[0] - 1

    def start(self, agents: int) -> tuple[CellState, Float[Array, " things"], Float[Array, "things questions"]]:
        return self._blank(), jnp.zeros(self.candidates), jnp.zeros((self.candidates, self.message[1]))

    def __call__(self, memory: Any, percept: Percept, shake: Shake) -> tuple[Any, Decision]:
        looks: Any = percept.view
        state, yes = self._hear(memory[0], percept, percept.last_wire)[0], percept.mean_heard[0] - percept.mean_heard[1]
        scores = memory[1] + _KEENNESS * yes * (memory[2] * percept.last_wire[None]).sum(1)
        beliefs, directions = _beliefs(scores, looks), self.foresight(state[0]).reshape(self.message[1], -1)
        expected = jnp.tanh((looks.whole[:, None] * directions[None]).sum(-1) / len(state[0]) ** 0.5)
        questions = _CURIOSITY * _mean_and_spread(beliefs, expected)[1]
        return (state, scores, expected), self._decide(state, beliefs)._replace(message=questions[None])


def _beliefs(scores: Float[Array, " things"], looks: Looks) -> Float[Array, " things"]:
    return jax.nn.log_softmax(scores if looks.visible is None else jnp.where(looks.visible, scores, ILLEGAL))


def _mean_and_spread(beliefs: Float[Array, " things"], rows: Float[Array, "things width"]) -> tuple[Array, Array]:
    mean, squares = (_weighted(jnp.exp(beliefs), each) for each in (rows, jnp.square(rows)))
    return mean, squares - jnp.square(mean)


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
    attends = settings.attention and settings.attention_on != "regions"
    asker = Foreseer if sizes.yes_or_no and sizes.message == (1, sizes.wire) != (1, 1) and not attends else Matcher
    return Roles((asker(rng, settings, sizes), Answerer(rng, settings, sizes)))
