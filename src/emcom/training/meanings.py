"""The meanings that a game trains on and those that it holds out, as hashes that can be compared between runs."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Bool, Int, UInt8, UInt64

from emcom.core.game import Game, OneShotGame
from emcom.data.objects import Objects
from emcom.games.dialogues.guess_who import GuessWho
from emcom.games.dialogues.multimodal import Multimodal
from emcom.games.dialogues.questions import QuestionGame
from emcom.games.grounded.rules import Grounded
from emcom.games.pictures.rules import PictureGame
from emcom.games.pool import Urn

Keys = UInt64[np.ndarray, " keys"]

BUILT_IN_WORLDS = ("goals", "shapes")
"""These share no meaning with any other built-in world."""
_SAMPLED_EPISODES = 2**16


@dataclass(frozen=True, eq=False)
class Meanings:
    world: str
    """Keys can show that two sets are disjoint only within one world."""
    keys: dict[str, Keys] = field(default_factory=dict)
    """Under a plural noun for each way in which two meanings can be the same."""
    table: str = ""
    """A hash of all the rows. Features are scaled by their table, so a row looks different in another."""
    values: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Each row's categorical values, which are the same in any table."""
    pictures: UInt8[np.ndarray, "rows height width colours"] | None = None


UNKNOWN = Meanings("unknown")


def split_meanings(game: Game, objects: Objects | None, *, is_generated: bool) -> tuple[Meanings, Meanings] | None:
    """The trained and the held-out meanings. None for a built-in game that could hold nothing out."""
    if not type(game).held_out.__module__.startswith("emcom."):
        return _sampled(game)
    if objects is not None:
        return _of_objects(game, objects, is_generated)
    if isinstance(game, Grounded):
        return _of_goals(game)
    if isinstance(game, PictureGame):
        drawn = _drawable(game.world.concepts)
        trained, withheld = (Meanings("shapes", {"shapes": _hashes(np.flatnonzero(rows))}) for rows in (drawn, ~drawn))
        return trained, withheld
    return None if type(game).__module__.startswith("emcom.") else _sampled(game)


def _of_objects(game: Game, objects: Objects, is_generated: bool) -> tuple[Meanings, Meanings]:
    trained, withheld = ~objects.held_out, objects.held_out
    if isinstance(game, Multimodal):
        unseen = ~_drawable(game.pool)[game.labels]
        trained, withheld = trained & ~unseen, withheld | unseen
    elif isinstance(game, GuessWho):
        trained = np.isin(np.arange(len(objects)), game.rows[: game.trained])

    views = next(each for each in (objects.features, objects.pictures, objects.attributes) if each is not None)
    rows, are_pictures = _hashes(views), views is objects.pictures
    names = dict(zip(objects.attribute_names, objects.value_names, strict=True))
    categorical = {name: names[name] for name, binned in zip(names, objects.binned, strict=True) if not binned}
    values = _value_hashes(objects.attributes[:, ~np.array(objects.binned, bool)], categorical)
    noun = "pictures" if are_pictures else "rows"
    seen, novel = {noun: rows[trained]}, {noun: rows[withheld]}
    if objects.labels:
        classes = _hashes(objects.labels)
        seen["classes"], novel["classes"] = classes[trained], np.setdiff1d(classes[withheld], classes[trained])
    if objects.rounds is not None and objects.rounds_held_out is not None:
        rounds = _hashes(np.column_stack([rows[objects.rounds[:, 0]], np.sort(rows[objects.rounds[:, 1:]])]))
        seen["rounds"], novel["rounds"] = rounds[~objects.rounds_held_out], rounds[objects.rounds_held_out]
        # In another table, a round is known only by its target.
        withheld = withheld | np.isin(np.arange(len(rows)), objects.rounds[objects.rounds_held_out, 0])

    # Drawn faces are known by their traits, at any size. Other pictures have no attribute but their class.
    is_photographs = are_pictures and not (is_generated and isinstance(game, QuestionGame))
    world = "pictures" if is_photographs else "generated" if is_generated else f"table of {sorted(categorical)}"
    whole = Meanings(world, table=hashlib.sha256(np.sort(rows).data).hexdigest())

    def part(keys: dict[str, Keys], chosen: Bool[np.ndarray, " rows"]) -> Meanings:
        more: Any = {"pictures": views[chosen]} if is_photographs else {"values": values[chosen]}
        return replace(whole, keys=keys, **more)

    return part(seen, trained), part(novel, withheld)


def _of_goals(game: Grounded) -> tuple[Meanings, Meanings]:
    """Two agents need no names, and then a goal is the same whoever it is for."""
    drawn, hidden = (np.argwhere(goals) for goals in (game.table.drawn, game.table.hidden))
    withheld = _hashes(hidden if len(game.table.hidden) > 1 else hidden[:, 1:])
    trained = np.concatenate([_hashes(drawn), _hashes(drawn[:, 1:])])
    return Meanings("goals", {"goals": trained}), Meanings("goals", {"goals": withheld})


def _sampled(game: Game) -> tuple[Meanings, Meanings]:
    """The user's game does not list its meanings, so they are drawn."""
    names = game.meaning_names()

    def drawn(variant: Any) -> Keys:
        def meaning(key: Any) -> Any:
            return variant.draw(key).meaning if isinstance(game, OneShotGame) else variant.meaning(variant.reset(key))

        codes = eqx.filter_jit(jax.vmap(meaning))(jax.random.split(jax.random.key(0), _SAMPLED_EPISODES))
        return np.unique(_value_hashes(np.asarray(codes).reshape(-1, len(names)), names))

    world, rest, nothing = f"own game of {sorted(names)}", game.held_out(), UNKNOWN.values
    if not names:
        return UNKNOWN, Meanings(world) if rest is None else UNKNOWN
    trained = drawn(game)
    withheld = nothing if rest is None else np.setdiff1d(drawn(rest), trained)
    # Where the meanings are the same on both sides, the game holds out something that they do not describe.
    is_described = rest is None or len(withheld)
    return Meanings(world, {"meanings": trained}), Meanings(world, {"meanings": withheld}) if is_described else UNKNOWN


def _drawable(urn: Urn) -> Bool[np.ndarray, " things"]:
    return np.isin(np.arange(len(urn.order)), urn.order[: urn.size])


def _hashes(things: Iterable[Any]) -> Keys:
    contents = (thing.encode() if isinstance(thing, str) else thing.tobytes() for thing in things)
    return np.frombuffer(b"".join(hashlib.sha256(each).digest()[:8] for each in contents), "<u8")


def _value_hashes(codes: Int[np.ndarray, "rows attributes"], names: Mapping[str, Sequence[str]]) -> Keys:
    """By the names of attributes and values, so that their order does not matter."""
    total = np.zeros(len(codes), np.uint64)
    for column, (name, values) in zip(codes.T, names.items(), strict=True):
        total += _hashes(f"{name}={value}" for value in values).take(column, mode="clip")
    return total
