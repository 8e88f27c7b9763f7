"""What inherited weights were trained on, so that none of it counts as held out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import UInt8

from emcom.core.game import Game
from emcom.data.objects import Objects
from emcom.data.pictures.decoding import as_image, pixels_of, stacked
from emcom.data.pictures.near_copies import copy_groups
from emcom.errors import EmcomError
from emcom.plugins.code import Code
from emcom.plugins.names import is_plugin
from emcom.runs.code import code_entry
from emcom.runs.fingerprints import data_sha256, fingerprint
from emcom.training.meanings import BUILT_IN_WORLDS, UNKNOWN, Meanings, split_meanings

_RECORD = "exposure"
_HOLD_NOTHING_OUT = "hold nothing out: set game.holdout=0, and data.split= or game.unseen=0 where those apply"


@dataclass(frozen=True)
class Exposure:
    """What one run trained on."""

    run: str
    meanings: Meanings = UNKNOWN
    cleared: tuple[str, ...] = ()
    """The splits that are known to hold out none of it."""
    doubt: str = "the meanings of a game of your own do not show it"
    """Why it cannot be compared, if it cannot."""


@dataclass(frozen=True)
class Split:
    """One game's division of its meanings."""

    name: str
    """Equal for two games only if they are the same in every way."""
    trained: Meanings
    withheld: Meanings

    @staticmethod
    def of(
        game: Game, settings: Mapping[str, Any], objects: Objects | None, has_data: bool, code: Code
    ) -> "Split | None":
        """`settings` are the game's, with its kind as the user named it."""
        if not (meanings := split_meanings(game, objects, is_generated=not has_data)):
            return None
        data = objects and (data_sha256(objects), objects.held_out)
        source = code_entry(code)["code"]["sha256"] if is_plugin(settings["kind"]) else None
        kind = settings["kind"].rpartition(":")[2]
        return Split(fingerprint([{**settings, "kind": kind}, data, source]), *meanings)

    def exposure(self, run: str) -> Exposure:
        return Exposure(run, self.trained, (self.name,))

    @property
    def holds_out(self) -> bool:
        return self.withheld is UNKNOWN or any(map(len, self.withheld.keys.values()))

    def clear(self, exposures: Sequence[Exposure]) -> list[Exposure]:
        """Refuses weights that were, or may have been, trained on what is held out here."""
        for exposure in exposures:
            if self.holds_out and self.name not in exposure.cleared:
                _refuse_overlap(self.withheld, exposure)
        return [replace(each, cleared=tuple(sorted({*each.cleared, self.name}))) for each in exposures]


def _refuse_overlap(withheld: Meanings, exposure: Exposure) -> None:
    seen, source = exposure.meanings, f"The weights that agent.start inherits were trained in {exposure.run}"
    shared = {noun: np.isin(keys, seen.keys[noun]) for noun, keys in withheld.keys.items() if noun in seen.keys}
    worlds, doubt = {withheld.world, seen.world}, None
    if UNKNOWN.world in worlds:
        doubt = exposure.doubt
    elif len(worlds) > 1:
        is_apart = worlds & {*BUILT_IN_WORLDS} and not any(world.startswith("own") for world in worlds)
        doubt = None if is_apart else "its meanings are of another kind, or have other columns"
    elif withheld.table != seen.table and withheld.pictures is None:
        if np.isin(withheld.values, seen.values).any():
            doubt = "its data differ, and have rows that match held-out ones in every categorical column"
    elif withheld.table != seen.table and withheld.pictures is not None:
        if seen.pictures is None:
            doubt = "its pictures are not at hand"
        else:
            shared["pictures"] |= _have_copies(withheld.pictures, seen.pictures)

    for noun, leaked in shared.items():
        if leaked.any():
            raise EmcomError(
                f"{source}, on {leaked.sum():,} of the {len(leaked):,} {noun} that this run holds out. That would "
                f"leak into the held-out score. Use the data and game.holdout of {exposure.run}, or "
                f"{_HOLD_NOTHING_OUT}."
            )
    if doubt:
        raise EmcomError(
            f"{source}, perhaps on what this run holds out, which would leak into the held-out score. emcom cannot "
            f"rule that out, because {doubt}. Train both runs on the same game, data and game.holdout, or "
            f"{_HOLD_NOTHING_OUT}."
        )


def _have_copies(
    pictures: UInt8[np.ndarray, "rows height width colours"], others: UInt8[np.ndarray, "others _ _ _"]
) -> np.ndarray:
    side = min(*pictures.shape[1:3], *others.shape[1:3])
    groups = copy_groups(stacked([pixels_of(as_image(each), side) for both in (pictures, others) for each in both]))
    return np.isin(groups[: len(pictures)], groups[len(pictures) :])


def as_arrays(exposures: Sequence[Exposure]) -> dict[str, np.ndarray]:
    """To be saved beside the weights. They hold hashes only, and no row or picture."""
    arrays: dict[str, np.ndarray] = {}
    entries = []
    for number, exposure in enumerate(exposures):
        meanings = exposure.meanings
        keys = {"values": meanings.values, **meanings.keys}
        arrays |= {f"{_RECORD}.{number}.{noun}": np.unique(each) for noun, each in keys.items()}
        entries.append(vars(exposure) | {"meanings": [meanings.world, meanings.table, list(meanings.keys)]})
    return arrays | {_RECORD: np.frombuffer(json.dumps(entries).encode(), np.uint8)}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[Exposure] | None:
    """None for weights that were inherited before 0.4, without this record."""
    if _RECORD not in arrays:
        return None
    exposures = []
    for number, entry in enumerate(json.loads(arrays[_RECORD].tobytes())):
        world, table, nouns = entry["meanings"]
        keys = {noun: arrays[f"{_RECORD}.{number}.{noun}"] for noun in nouns}
        meanings = Meanings(world, keys, table, arrays[f"{_RECORD}.{number}.values"])
        exposures.append(Exposure(**entry | {"meanings": meanings}))
    return exposures
