"""Public beliefs about the cards in every hand (Foerster et al., 2019). Each gives a slot a chance for each kind."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from emcom.games.hanabi.rules import EMPTY, Move, Rules, Table, holds, moved_card, passed_on

Belief = Float[Array, "players hand kinds"]
Supposed = Int[Array, "suppositions partners hand"]

MOST_EXACT_HANDS = 1000
_ROUNDS, _V1_SHARE = 8, 0.01
_UNLIKELY = 1e-6
"""In place of impossible, so that a belief survives a partner that plays by other conventions."""


def normalised(weights: Float[Array, "*slots kinds"]) -> Float[Array, "*slots kinds"]:
    return weights / jnp.maximum(weights.sum(-1, keepdims=True), 1e-30)


def _allowed(table: Table) -> Bool[Array, "players hand kinds"]:
    return holds(table.hands.could_be[..., None], jnp.arange(len(table.left))[None, None])


def v0(table: Table) -> Belief:
    """The copies left of each kind that the hints allow."""
    return normalised(jnp.where(_allowed(table), table.left[None, None], 0.0))


def v1(table: Table, likelihood: Belief | float = 1.0) -> Belief:
    """Less those that the other slots are believed to hold."""
    fits, left = _allowed(table) * likelihood, table.left[None, None]
    belief = normalised(fits * left)
    for _ in range(_ROUNDS):
        spare = jnp.maximum(left - belief.sum((0, 1), keepdims=True) + belief, 1e-3 * left)
        # Halfway steps, because slots that want the same card would swing back and forth.
        belief = (belief + normalised(fits * spare)) / 2
    return belief


@dataclass(frozen=True)
class Bayesian(ABC):
    """Keeps a likelihood: how well cards explain the moves that were made by those who saw them."""

    rules: Rules

    @abstractmethod
    def start(self) -> Array: ...

    @abstractmethod
    def belief(self, table: Table, likelihood: Array) -> Belief: ...

    @abstractmethod
    def suppose(
        self, table: Table, likelihood: Array, key: PRNGKeyArray
    ) -> tuple[Supposed, Bool[Array, " suppositions"]]:
        """Cards that the mover might be seeing, and whether each deal is possible."""

    @abstractmethod
    def inferred(self, likelihood: Array, supposed: Supposed, possible: Array, agree: Array) -> Array: ...

    @abstractmethod
    def after(self, table: Table, likelihood: Array, move: Move) -> Array:
        """Once the move is made on that table."""


@dataclass(frozen=True)
class Factorised(Bayesian):
    """V2: a likelihood for each slot by itself, estimated from sampled hands."""

    samples: int

    def start(self) -> Belief:
        return jnp.ones((self.rules.players, self.rules.hand, self.rules.kinds))

    def belief(self, table: Table, likelihood: Belief) -> Belief:
        return (1 - _V1_SHARE) * v1(table, likelihood) + _V1_SHARE * v1(table)

    def suppose(
        self, table: Table, likelihood: Belief, key: PRNGKeyArray
    ) -> tuple[Supposed, Bool[Array, " suppositions"]]:
        totals = self.belief(table, likelihood)[1:].cumsum(-1)
        draws = jax.random.uniform(key, (self.samples, *totals.shape[:2], 1))
        cards = (totals[None] <= draws * totals[None, ..., -1:]).sum(-1)
        cards = jnp.where(table.hands.cards[None, 1:] == EMPTY, EMPTY, cards)
        return cards, (jax.nn.one_hot(cards, self.rules.kinds).sum((1, 2)) <= table.left[None]).all(1)

    def inferred(self, likelihood: Belief, supposed: Supposed, possible: Array, agree: Array) -> Belief:
        counted = jnp.stack([possible & agree, possible]).astype(float)
        agreeing, seen = jnp.tensordot(counted, jax.nn.one_hot(supposed, self.rules.kinds), 1)
        return _rescaled(jnp.concatenate([likelihood[:1], likelihood[1:] * _shares(agreeing, seen)]))

    def after(self, table: Table, likelihood: Belief, move: Move) -> Belief:
        return passed_on(likelihood, move, 1.0)


@dataclass(frozen=True)
class Exact(Bayesian):
    """For two players with small hands. A move depends only on the other's hand, so each hand has a likelihood."""

    @cached_property
    def hands(self) -> Int[np.ndarray, "hands hand"]:
        return np.array(list(itertools.product(range(self.rules.kinds), repeat=self.rules.hand)), np.int32)

    def start(self) -> Float[Array, "2 hands"]:
        return jnp.ones((2, len(self.hands)))

    def _joint(self, table: Table, likelihood: Float[Array, "2 hands"]) -> Float[Array, "hands hands"]:
        """The weight of each pair of hands. An empty slot counts as holding kind 0, and uses no copy."""
        hands, held = self.hands.T, table.hands.cards != EMPTY
        earlier = np.stack([(hands[:slot] == hands[slot]).sum(0) for slot in range(len(hands))])
        overlaps = (hands[:, None, None, :] == hands[None, :, :, None]).sum(1).astype(np.float32)
        fits = holds(jnp.where(held, table.hands.could_be, 1)[..., None], hands[None]).all(1) * likelihood
        spare = jnp.maximum(table.left[hands] - earlier, 0).astype(float)
        joint = (fits[0] * spare.prod(0))[:, None] * fits[1][None]
        for slot, overlap in enumerate(overlaps):
            joint *= jnp.where(held[1, slot], jnp.maximum(spare[slot][None] - overlap, 0), 1)
        return joint

    def belief(self, table: Table, likelihood: Float[Array, "2 hands"]) -> Belief:
        joint = self._joint(table, likelihood)
        weights = jnp.tensordot(
            jnp.stack([joint.sum(1), joint.sum(0)]), jax.nn.one_hot(self.hands, self.rules.kinds), 1
        )
        return normalised(weights * (table.hands.cards != EMPTY)[..., None])

    def suppose(self, table: Table, likelihood: Array, key: PRNGKeyArray) -> tuple[Supposed, Bool[Array, " hands"]]:
        weights = self._joint(table, likelihood).sum(0)
        return jnp.where(
            table.hands.cards[None, 1:] == EMPTY, EMPTY, self.hands[:, None]
        ), weights > 1e-4 * weights.max()

    def inferred(self, likelihood: Array, supposed: Supposed, possible: Array, agree: Array) -> Array:
        return _rescaled(jnp.stack([likelihood[0], likelihood[1] * jnp.where(agree, 1, _UNLIKELY)]))

    def after(self, table: Table, likelihood: Float[Array, "2 hands"], move: Move) -> Float[Array, "2 hands"]:
        slots, hands = jnp.arange(self.rules.hand)[None], self.hands
        before = jnp.where(slots == move.slot, moved_card(table, move), np.roll(hands, 1, 1))
        before = jnp.where(slots < move.slot, hands, before)
        return jnp.stack([likelihood[1], likelihood[0][(before * self.rules.kinds ** slots[:, ::-1]).sum(1)]])


def _rescaled(likelihood: Array) -> Array:
    return jnp.maximum(likelihood / likelihood.max(-1, keepdims=True), _UNLIKELY**2)


def _shares(agreeing: Float[Array, "*slots kinds"], seen: Float[Array, "*slots kinds"]) -> Float[Array, "*slots kinds"]:
    """Each kind's share of agreeing samples, drawn towards its slot's by as much as their spread could be luck.

    A kind gets few samples, and plain shares would pile up their noise from turn to turn. This is the moment
    estimate of a beta-binomial prior, less two standard deviations, and it fades as the samples grow.
    """
    samples, spare = seen.sum(-1, keepdims=True), (seen > 0).sum(-1, keepdims=True) - 1
    overall = (agreeing.sum(-1, keepdims=True) + 0.5) / (samples + 1)
    scatter = (jnp.square(agreeing - seen * overall) / jnp.maximum(seen, 1)).sum(-1, keepdims=True)
    luck = spare + 2 * jnp.sqrt(2.0 * jnp.maximum(spare, 0))
    real = ((scatter / (overall * (1 - overall)) - luck) / jnp.maximum(samples - spare, 1)).clip(1e-4, 0.5)
    weight = 1 / real - 1
    return (agreeing + weight * overall) / (seen + weight)
