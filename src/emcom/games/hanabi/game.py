"""Hanabi as a game for emcom's agents."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import Field

from emcom.core.game import Discrete, Policy, Reference, derived
from emcom.core.samplers import any_legal
from emcom.core.trees import take
from emcom.core.turns import Private, TacitGame
from emcom.errors import EmcomError
from emcom.games.hanabi import words
from emcom.games.hanabi.beliefs import MOST_EXACT_HANDS, Bayesian, Belief, Exact, Factorised, v0, v1
from emcom.games.hanabi.players import by_rules, seeing_own_hand
from emcom.games.hanabi.rules import EMPTY, Rules, Table, deal, is_over, legal_moves, make_move, read_move
from emcom.games.hanabi.views import private_view, public_view

_CUT = 17
_BELIEFS = ("v0", "v1", "bayesian")


class State(NamedTuple):
    table: Table
    deck: Int[Array, " deck"]
    cut: Int[Array, ""]
    """Where in the deck this game's top card is."""
    last_move: Int[Array, ""]
    announced: Int[Array, ""]
    """The last move, or under a simplified decoder the one that was meant."""
    likelihood: Any
    """As the Bayesian belief keeps it, if there is one."""


class Hanabi(TacitGame):
    """Players see every hand but their own, and build fireworks with a few hints."""

    kind: ClassVar[str] = "hanabi"
    score_name: ClassVar[str] = "points"
    endless: ClassVar[bool] = True
    fixed_after_training: ClassVar[tuple[str, ...]] = ("warm_up",)
    charted_measures: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "Points": ("strict_score", "lenient_score"),
        "Cross-entropy of the belief about a card, in bits": tuple(f"cross_entropy_{name}" for name in _BELIEFS),
        "Entropy of the belief about a card, in bits": tuple(f"entropy_{name}" for name in _BELIEFS),
    }
    agents: Annotated[int, Field(ge=2, le=5)] = 2
    colours: Annotated[int, Field(ge=1, le=len(words.COLOURS))] = 5
    ranks: Annotated[int, Field(ge=2, le=5)] = 5
    hand: Annotated[int, Field(ge=0, le=6)] = 0
    tokens: Annotated[int, Field(ge=1, le=20)] = 8
    lives: Annotated[int, Field(ge=1, le=10)] = 3
    scoring: Literal["strict", "lenient"] = "strict"
    belief: Literal["v0", "v1", "v2", "exact"] = "v0"
    samples: Annotated[int, Field(ge=1, le=100_000)] = 64
    warm_up: Annotated[int, Field(ge=0, lt=2**31)] = 0
    steps: int = derived(0)
    forfeit: float = derived(1.0)
    """The share of the score that a strict game loses with its last life."""
    deals_again: bool = derived(False)
    literal: Bool[Array, ""] = derived()
    """Whether players lose all that a move says beyond its rules. An array, so that one program serves both."""

    def __post_init__(self) -> None:
        self.hand = self.hand or (5 if self.agents < 4 else 4)
        self.literal = np.asarray(False) if self.literal is None else self.literal
        rules = self.rules
        if len(rules.cards) <= self.agents * self.hand:
            raise EmcomError(
                f"Dealing would empty the deck of {len(rules.cards)} cards. Lower game.hand or game.agents."
            )
        if self.belief == "exact" and (self.agents > 2 or rules.kinds**self.hand > MOST_EXACT_HANDS):
            raise EmcomError(
                f"An exact belief is for two players with at most {MOST_EXACT_HANDS:,} possible hands. "
                "Use game.belief = v2."
            )
        self.steps = rules.longest_game

    @property
    def rules(self) -> Rules:
        return Rules(self.agents, self.colours, self.ranks, self.hand, self.tokens, self.lives)

    @property
    def bayesian(self) -> Bayesian | None:
        return {"v2": Factorised(self.rules, self.samples), "exact": Exact(self.rules)}.get(self.belief)

    @property
    def can_infer(self) -> bool:
        return self.bayesian is not None

    @property
    def actions(self) -> Discrete:
        return Discrete(self.rules.moves)

    def in_training(self, update: Int[Array, ""]) -> Self:
        """Games follow one another, so that short ones waste no steps."""
        forfeit: Any = jnp.minimum((update + 1) / max(self.warm_up, 1), 1)
        return dataclasses.replace(self, deals_again=True, forfeit=forfeit)

    def muted(self) -> Self:
        return eqx.tree_at(lambda game: game.literal, self, np.asarray(True))

    def reset(self, key: PRNGKeyArray) -> State:
        cards = self.rules.cards
        # Counting is ten times as fast as sorting so few, in a loop that keeps XLA from drawing anew for each pair.
        # The last bits break ties.
        draws = jax.random.bits(key, cards.shape, jnp.uint32) << 6 | np.arange(len(cards), dtype=np.uint32)
        ranks = jax.lax.fori_loop(
            0, len(cards), lambda at, ranks: ranks + (draws[at] < draws), jnp.zeros(len(cards), int)
        )
        return self.dealt_from(jnp.asarray(cards)[ranks])

    def dealt_from(self, deck: Int[Array, " deck"], cut: Any = 0) -> State:
        table = deal(self.rules, deck[(cut + jnp.arange(self.agents * self.hand)) % len(deck)])
        none = jnp.asarray(-1)
        return State(table, deck, jnp.asarray(cut), none, none, self.bayesian and self.bayesian.start())

    def turn(self, state: State) -> Int[Array, ""]:
        return state.table.time % self.agents

    def newcomers(self, state: State) -> Bool[Array, " agents"] | None:
        return jnp.full(self.agents, state.table.time == 0) if self.deals_again else None

    def moves(self, state: State) -> Bool[Array, " choices"]:
        return legal_moves(self.rules, state.table, state.table.hands.cards[1:])

    def step(
        self, state: State, actions: Int[Array, " agents"], key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " agents"], Any]:
        rules, action = self.rules, self.move_in(state, actions)
        move, before = read_move(rules, action), state.table
        table = make_move(rules, before, move, state.deck[(state.cut + before.drawn) % len(state.deck)])
        likelihood = self.bayesian and self.bayesian.after(before, state.likelihood, move)
        after, over = State(table, state.deck, state.cut, action, action, likelihood), is_over(rules, table)
        lost = (self.scoring == "strict") * self.forfeit * (table.lives == 0) * table.fireworks.sum()
        rewards = jnp.full(self.agents, table.fireworks.sum() - before.fireworks.sum() - lost, float)
        if not self.deals_again:
            return after, rewards, over
        # A shuffled deck is as well shuffled when cut elsewhere, and that costs nothing.
        fresh = self.dealt_from(state.deck, state.cut + _CUT)
        after = jax.tree.map(lambda new, old: old if new is old else jnp.where(over, new, old), fresh, after)
        return after, rewards, False

    def believed(self, state: State) -> Belief:
        if self.bayesian:
            return self.bayesian.belief(state.table, state.likelihood)
        return (v1 if self.belief == "v1" else v0)(state.table)

    def _weighed(self, state: State) -> Belief | None:
        """The belief as views take it."""
        return None if self.belief == "v0" else self.believed(state)

    def public(self, state: State) -> Float[Array, " features"]:
        belief, moves = self._weighed(state), jnp.where(self.literal, -1, jnp.stack([state.last_move, state.announced]))
        parts = [*public_view(self.rules, state.table, belief, self.literal), jax.nn.one_hot(moves, self.rules.moves)]
        # A belief over few kinds is short enough to be seen whole.
        return jnp.concatenate(
            [part.ravel() for part in parts + ([belief] if self.belief == "exact" and belief is not None else [])]
        )

    def private(self, state: State) -> Private:
        return private_view(self.rules, state.table, self._weighed(state), state.table.hands.cards[1:])

    def observe(self, state: State) -> tuple[Float[Array, "agents public"], Float[Array, "agents private"]]:
        def from_seat(seat: int) -> tuple[Array, Array]:
            order = (jnp.arange(self.agents) + seat - self.turn(state)) % self.agents
            hands, likelihood = take((state.table.hands, state.likelihood), order)
            turned = state._replace(table=state.table._replace(hands=hands), likelihood=likelihood)
            return self.public(turned), self.private(turned).view

        public, private = zip(*map(from_seat, range(self.agents)), strict=True)
        return jnp.stack(public), jnp.stack(private)

    def suppose(self, state: State, key: PRNGKeyArray) -> tuple[Private, Bool[Array, " suppositions"], Any]:
        assert self.bayesian
        (cards, possible), belief = self.bayesian.suppose(state.table, state.likelihood, key), self.believed(state)
        views = jax.vmap(lambda others: private_view(self.rules, state.table, belief, others))(cards)
        return views, possible, (cards, possible)

    def inferred(self, state: State, supposed: Any, agree: Bool[Array, " suppositions"]) -> State:
        assert self.bayesian
        cards, possible = supposed
        return state._replace(
            likelihood=self.bayesian.inferred(state.likelihood, cards, possible, agree | self.literal)
        )

    def announced(self, state: State, greedy: Int[Array, ""]) -> State:
        return state._replace(announced=jnp.where(state.table.time > 0, greedy, -1))

    def beliefs(self, state: State) -> tuple[dict[str, Belief], Int[Array, "players hand"]]:
        bayesian = {"bayesian": self.believed(state)} if self.bayesian else {}
        return {"v0": v0(state.table), "v1": v1(state.table), **bayesian}, state.table.hands.cards

    def measure(self, state: State, returns: Float[Array, " agents"]) -> dict[str, Array]:
        lenient, alive = state.table.fireworks.sum(), state.table.lives > 0
        scores = {"strict_score": lenient * alive, "lenient_score": lenient}
        ends = {"perfect_games": lenient == self.rules.kinds, "games_lost": ~alive, "turns": state.table.time}
        return {"score": scores[f"{self.scoring}_score"], **scores, **ends}

    def policies(self) -> Mapping[str, Policy]:
        def everyone(choose: Policy) -> Policy:
            return lambda state, key: (jnp.arange(self.agents) == self.turn(state)) * choose(state, key)

        return {
            "chance": everyone(lambda state, key: any_legal(key, self.moves(state))),
            "rules": everyone(lambda state, key: by_rules(self.rules, state.table)),
            "oracle": everyone(lambda state, key: seeing_own_hand(self.rules, state.table)),
        }

    def references(self) -> Mapping[str, Reference]:
        return {"silent": Reference(None, "Nobody knows the best play that takes every hint literally.")}

    def notes(self) -> list[str]:
        lost = "scores 0" if self.scoring == "strict" else "keeps its points"
        return [f"Scoring is {self.scoring}: a game that loses its last life {lost}. The most is {self.rules.kinds}."]

    def briefing(self, state: State, seat: int) -> list[str]:
        return words.briefing(self.rules, state.table)

    def commands(self, state: State) -> Mapping[str, Any]:
        return {words.move_names(self.rules)[action]: action for action in np.flatnonzero(self.moves(state))}

    def describe_move(self, state: State, action: Any, players: Sequence[str] = ()) -> str:
        return words.describe_move(self.rules, state.table, int(action), players or self.seat_names)

    def picture(self, state: State, said: list[str]) -> dict[str, Any] | None:
        ending = words.describe_end(self.rules, state.table, strict=self.scoring == "strict")
        belief = np.asarray(_believed(self, state)) * (state.table.hands.cards != EMPTY)[..., None]
        return words.picture(self.rules, state.table, belief, self.seat_names, ending)


_believed = eqx.filter_jit(Hanabi.believed)
