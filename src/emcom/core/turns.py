"""Stepped games in which agents take turns."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree, Shaped

from emcom.core.game import SteppedGame


class TurnGame(SteppedGame):
    """One agent moves on each step, and the others may only take action 0. A person can take a seat.

    The methods that give words get a state of NumPy arrays.
    """

    @abstractmethod
    def turn(self, state: PyTree) -> Int[Array, ""]: ...

    @abstractmethod
    def moves(self, state: PyTree) -> Bool[Array, "*parts choices"]:
        """The legal actions of the agent whose turn it is."""

    def legal(self, state: PyTree) -> Bool[Array, "agents *parts choices"]:
        moves = self.moves(state)
        waiting = jnp.broadcast_to(jnp.arange(moves.shape[-1]) == 0, moves.shape)
        return jnp.stack([jnp.where(self.turn(state) == seat, moves, waiting) for seat in range(self.agents)])

    def move_in(self, state: PyTree, actions: Int[Array, "agents *parts"]) -> Int[Array, "*parts"]:
        return sum(jnp.where(self.turn(state) == seat, actions[seat], 0) for seat in range(self.agents))  # type: ignore[return-value]

    @property
    def seat_names(self) -> tuple[str, ...]:
        return tuple(f"player {seat + 1}" for seat in range(self.agents))

    @abstractmethod
    def briefing(self, state: PyTree, seat: int) -> list[str]:
        """What that agent sees, and nothing else, for a person who takes its seat."""

    @abstractmethod
    def commands(self, state: PyTree) -> Mapping[str, Any]:
        """What a person may type on this turn, each with its action. The empty command only passes the turn on."""

    @abstractmethod
    def describe_move(self, state: PyTree, action: Any) -> str:
        """As one who sees everything would tell it; empty for a turn in which nothing is done."""

    def shows_move(self, state: PyTree, action: Any) -> bool:
        """Whether the other agents see that move."""
        return True


class Texts(NamedTuple):
    words: Int[Array, "texts words"]
    """Rows of `vectors`, counting from 1. Zeros pad."""
    vectors: Float[Array, "kinds width"]
    """A pretrained encoder's. With a width of 0, agents learn their own."""


class Shown(NamedTuple):
    """Some things out of a stock that all episodes share, which an agent therefore encodes once for a batch."""

    stock: Shaped[Array, "stock *view"] | Texts
    picked: Int[Array, " things"] | None = None
    """Without it, the whole stock."""
    visible: Bool[Array, " things"] | None = None
    typical: int = 0
    """So many at the front of the stock show what things have in common, which an agent may take off each."""


class Dialogue(TurnGame):
    """Two agents take turns, starting with seat 0. Only the one whose turn it is thinks and speaks."""

    vocabularies: ClassVar[tuple[int | None, int | None]] = (None, None)
    """For each seat, how many of the channel's symbols it may use. None is all."""

    def turn(self, state: Any) -> Int[Array, ""]:
        return state.time % 2

    def speaks(self, state: PyTree) -> Bool[Array, " 2"]:
        return jnp.arange(2) == self.turn(state)


class Questioning(Dialogue):
    """Seat 0 looks for one among several things, and seat 1 sees it. Action 0 asks on, and action k picks thing k."""

    @abstractmethod
    def shown(self, state: PyTree, seat: int) -> Shown:
        """What that agent sees for the whole episode."""

    def observe(self, state: Any) -> tuple[Float[Array, "2 features"], Float[Array, "2 steps"]]:
        views = [_flat(self.shown(state, seat)) for seat in range(2)]
        widest = max(map(len, views))
        clock = jnp.tile(jax.nn.one_hot(state.time, self.steps), (2, 1))
        return jnp.stack([jnp.pad(view, (0, widest - len(view))) for view in views]), clock

    @abstractmethod
    def option_names(self, state: PyTree) -> list[str]:
        """What to call the things among which seat 0 picks."""

    @abstractmethod
    def sought(self, state: PyTree) -> Int[Array, ""]:
        """The place among them of the right one."""


def as_real(things: Shaped[Array, "..."]) -> Float[Array, "..."]:
    """Pictures are kept in bytes."""
    return things / 255 if things.dtype == np.uint8 else things


def _flat(shown: Shown) -> Float[Array, " features"]:
    if isinstance(shown.stock, Texts) or shown.picked is None:
        return jnp.asarray(shown.visible, float)
    return as_real(jnp.asarray(shown.stock)[shown.picked]).ravel()


class Private(NamedTuple):
    """What only the agent whose turn it is sees; or, with a leading axis, what it might be seeing."""

    view: Float[Array, "*suppositions features"]
    moves: Bool[Array, "*suppositions choices"]
    code: Int[Array, "*suppositions"]
    """Equal for equal views. A partial policy draws each view's action with it."""


class TacitGame(TurnGame):
    """Partners without a channel, who share a reward and speak through their moves.

    The state holds a public belief about what is hidden, which a Bayesian Action Decoder keeps up to date.
    """

    @abstractmethod
    def public(self, state: PyTree) -> Float[Array, " features"]:
        """What everyone knows, arranged for the agent whose turn it is."""

    @abstractmethod
    def private(self, state: PyTree) -> Private: ...

    @abstractmethod
    def suppose(self, state: PyTree, key: PRNGKeyArray) -> tuple[Private, Bool[Array, " suppositions"], PyTree]:
        """From public facts alone: what the mover might see, whether each is possible, and what `inferred` needs."""

    @abstractmethod
    def inferred(self, state: PyTree, supposed: PyTree, agree: Bool[Array, " suppositions"]) -> PyTree:
        """Bayes' rule, given which suppositions would have led to the move that is about to be made."""

    @abstractmethod
    def announced(self, state: PyTree, greedy: Int[Array, ""]) -> PyTree:
        """After a move: the state in which partners know what the mover would have done without exploring."""

    @abstractmethod
    def beliefs(self, state: PyTree) -> tuple[dict[str, Float[Array, "*slots kinds"]], Int[Array, "*slots"]]:
        """Public beliefs to compare, by name, and the truth. A slot that holds nothing is negative."""

    @property
    def can_infer(self) -> bool:
        """Whether these settings keep a belief that Bayes' rule can update."""
        return True

    def moves(self, state: PyTree) -> Bool[Array, " choices"]:
        return self.private(state).moves
