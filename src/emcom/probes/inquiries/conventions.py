"""What Hanabi's hints have come to mean."""

from functools import cached_property
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from emcom.core.trees import take
from emcom.games.hanabi.beliefs import v1
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.rules import JUST_TOLD, Rules, Table, holds, mask_of, worth
from emcom.games.hanabi.views import prospects
from emcom.games.hanabi.words import move_names
from emcom.metrics.intervals import FAILS, HOLDS, INCONCLUSIVE, decide, ratio
from emcom.probes.inquiries.inquiry import Finding, Inquiry, table
from emcom.probes.sample import in_chunks
from emcom.training.experiment import Experiment

_CHUNK, _FEWEST = 1024, 50
_LEAST_GAP = 0.05
"""The literal belief is approximate, so a smaller gap does not count."""


class Hints(NamedTuple):
    """Hints to the next player, as that player then finds them."""

    episodes: Int[np.ndarray, " hints"]
    moves: Int[np.ndarray, " hints"]
    replies: Int[np.ndarray, " hints"]
    newest: Int[np.ndarray, " hints"]
    """The newest card that it touched."""
    playable: Float[np.ndarray, "hints cards"]
    """For each slot, and last for that newest card."""
    literal: Float[np.ndarray, "hints cards"]
    """The chance of that for a player that counts cards and takes all hints at their word."""


@eqx.filter_jit
def _playability(rules: Rules, tables: Table) -> Float[Array, "turns 2 hand"]:
    def one(table: Table) -> Array:
        playable = holds(mask_of(worth(rules, table).playable), table.hands.cards[0])
        return jnp.stack([playable, prospects(rules, table, v1(table), 0, table.hands.cards[1:])[0]])

    return jax.vmap(one)(tables)


def judge_gap(gaps: Float[np.ndarray, " hints"], episodes: Int[np.ndarray, " hints"]) -> tuple[str, str]:
    """The 95% interval of the mean gap, and whether it counts. Games are independent, and hints are not."""
    games = np.unique(episodes, return_inverse=True)[1]
    totals, counts = np.bincount(games, gaps).tolist(), np.bincount(games).astype(float).tolist()
    if len(counts) < 2 or not (interval := ratio(totals, counts, paired=True)["ci95"]):
        return "n/a", INCONCLUSIVE
    low, high = np.clip(interval, -1, 1)
    verdict = {HOLDS: "yes", FAILS: "no"}.get(decide(interval, above=_LEAST_GAP), INCONCLUSIVE)
    return f"{100 * low:z.1f} to {100 * high:z.1f}", verdict


class Conventions(Inquiry):
    about = Hanabi

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return ["hint_surplus"]

    @cached_property
    def _hints(self) -> Hints | None:
        trace = self.sample.trace
        states: Any = take(trace.states, np.s_[:, :-1])
        touched = states.table.hands.marks[:, :, 0] & JUST_TOLD > 0
        turns = np.nonzero(touched.any(-1) & trace.episode.active[..., 0])
        if not len(turns[0]):
            return None
        newest = (touched[turns] * np.arange(self.game.hand)[None]).max(1)
        chances = in_chunks(lambda tables: _playability(self.game.rules, tables), take(states.table, turns), _CHUNK)
        chances = np.concatenate([chances, np.take_along_axis(chances, newest[:, None, None], 2)], 2)
        return Hints(
            turns[0], states.last_move[turns], trace.episode.actions[turns].sum(1), newest, *chances.swapaxes(0, 1)
        )

    def _strongest(self, among: Bool[np.ndarray, " hints"]) -> tuple[float, int, Bool[np.ndarray, " hints"]]:
        """The card whose playability such hints most understate is chosen in half of the games, for the others."""
        hints: Any = self._hints
        chooses = among & (hints.episodes % 2 == 0)
        surplus = (hints.playable - hints.literal)[chooses].sum(0) / max(chooses.sum(), 1)
        return surplus.max(), surplus.argmax(), among & ~chooses

    def _common_moves(self) -> list[int]:
        return [] if self._hints is None else np.flatnonzero(np.bincount(self._hints.moves) >= 2 * _FEWEST).tolist()

    def figures(self) -> dict[str, float]:
        hints: Any = self._hints
        if not (found := [self._strongest(hints.moves == move) for move in self._common_moves()]):
            return {"hint_surplus": np.nan}
        _, card, tested = max(found, key=lambda each: each[0])
        return {"hint_surplus": float((hints.playable - hints.literal)[tested, card].mean())}

    def findings(self) -> list[Finding]:
        if not (common := self._common_moves()):
            text = f"No hint was given to the next player {2 * _FEWEST} times, which is the least that is measured."
            return [{"section": "Conventions", "text": text}]
        header = ["hint", "uses", "commonest reply", "plays the newest touched", "card", "playable", "by its word"]
        header += ["gap in points", "says more than its word"]
        text = (
            "What the next player does after each hint that it gets. Half of the games choose the card whose chance "
            "of being playable the hint most understates. The others give how often that card is playable, how often "
            "it would be if hints meant only what they say, and the 95% interval of the gap. The last column "
            f"is yes if the whole interval is above {100 * _LEAST_GAP:g} points, and no if none of it is."
        )
        some_are_rare = len(common) < self.game.colours + self.game.ranks
        notes = [
            f"The other hints have under {2 * _FEWEST} uses each, and are left out." * some_are_rare,
            "Hints to later players are not counted." * (self.game.agents > 2),
        ]
        rows = [self._row(move) for move in common]
        return [table("Conventions", text, header, rows) | {"note": " ".join(filter(None, notes))}]

    def _row(self, move: int) -> list[Any]:
        hints: Any = self._hints
        names, hand, given = move_names(self.game.rules), self.game.hand, hints.moves == move
        replies, (_, card, tested) = np.bincount(hints.replies[given]) / given.sum(), self._strongest(given)
        playable, literal = hints.playable[tested, card], hints.literal[tested, card]
        return [
            names[move],
            int(given.sum()),
            f"{names[replies.argmax()]} ({replies.max():.0%})",
            f"{(hints.replies == hand + hints.newest)[given].mean():.0%}",
            f"card {card + 1}" if card < hand else "newest touched",
            f"{playable.mean():.0%}",
            f"{literal.mean():.0%}",
            *judge_gap(playable - literal, hints.episodes[tested]),
        ]
