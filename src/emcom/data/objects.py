"""The things that agents talk about in the one-shot games."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float32, Int32, UInt8
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from emcom.data.holdout import holdout_size, withhold
from emcom.errors import EmcomError
from emcom.plurals import counted

MAX_GENERATED = 200_000
MAX_ATTRIBUTES = 100
MAX_VALUES = 10_000
_ARRAYS = ("features", "attributes", "held_out", "pictures", "rounds", "rounds_held_out", "words", "word_vectors")
_LEFT_OUT_IF_NONE = ("categories", "captions")
"""So that a table without them has the fingerprint that sweeps have recorded for it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Objects:
    """One row for each object that can be told apart from all the others."""

    features: Float32[np.ndarray, "rows dims"] | None
    """What a network sees. Without them it sees `pictures`, or else the one-hot of `attributes`."""
    attributes: Int32[np.ndarray, "rows attributes"]
    """Indices into `value_names`. Rows that differ only within a bin or in an embedding share them."""
    attribute_names: tuple[str, ...]
    value_names: tuple[tuple[str, ...], ...]
    binned: tuple[bool, ...]
    """For each attribute, whether its values are ranges of a number."""
    held_out: Bool[np.ndarray, " rows"]
    names: tuple[tuple[str, ...], ...] | None = None
    """The names of all the table's rows that were merged into each row."""
    labels: tuple[str, ...] | None = None
    """Each row's class."""
    categories: tuple[str, ...] | None = None
    """The wider group that each row's class belongs to."""
    captions: tuple[str, ...] | None = None
    """What people say of each row; "" where they say nothing."""
    pictures: UInt8[np.ndarray, "rows height width colours"] | None = None
    """Beside `features`, these are only thumbnails for the report."""
    rounds: Int32[np.ndarray, "rounds candidates"] | None = None
    """The rows of each ready-made round, with the target first."""
    rounds_held_out: Bool[np.ndarray, " rounds"] | None = None
    words: Int32[np.ndarray, "classes words"] | None = None
    """Under a pretrained text encoder: each class's description, as rows of `word_vectors` counting from 1."""
    word_vectors: Float32[np.ndarray, "words width"] | None = None
    own_split: bool = False
    """Whether `held_out` is the user's own split."""
    notes: tuple[str, ...] = ()
    """Sentences that tell the user how the objects were made."""

    @classmethod
    def of(cls, values: dict[str, tuple[str, ...]], codes: np.ndarray, held_out: np.ndarray, **rest: Any) -> "Objects":
        """Unless `rest` says otherwise, no attribute is binned and there are no features."""
        named = {"attribute_names": tuple(values), "value_names": tuple(values.values())}
        rest = {"features": None, "binned": (False,) * len(values), **named, **rest}
        return cls(attributes=codes, held_out=held_out, **rest)

    def __len__(self) -> int:
        return len(self.held_out)


def save_objects(objects: Objects) -> bytes:
    """The contents of a safetensors file that `load_objects` reads."""
    parts = {field.name: getattr(objects, field.name) for field in fields(objects)}
    arrays = {name: np.ascontiguousarray(array) for name in _ARRAYS if (array := parts.pop(name)) is not None}
    parts = {name: part for name, part in parts.items() if part is not None or name not in _LEFT_OUT_IF_NONE}
    # A tensor, because safetensors caps the size of its metadata.
    return save(arrays | {"text": np.frombuffer(json.dumps(parts).encode(), np.uint8)})


def load_objects(path: str | Path) -> Objects:
    """Read the objects that `save_objects` wrote."""
    try:
        arrays: dict[str, Any] = {"features": None, **load_file(path)}
        text = json.loads(arrays.pop("text").tobytes())
        return Objects(**arrays, **{name: _as_tuples(value) for name, value in text.items()})
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise EmcomError(
            f"Cannot read the objects in {path} ({error}). Restore the file, or train again from the table."
        ) from None


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def generated_objects(attributes: int, values: int, holdout: float) -> Objects:
    """Every combination of values, or a fixed sample of them, with a share `holdout` withheld."""
    if not (1 <= attributes <= MAX_ATTRIBUTES and 2 <= values <= MAX_VALUES):
        raise EmcomError(
            f"Cannot generate objects with {attributes} attributes of {values} values. Set game.attributes "
            f"from 1 to {MAX_ATTRIBUTES} and game.values from 2 to {MAX_VALUES:,}."
        )
    # RandomState's stream is frozen, so a run resumed under another NumPy gets the same objects.
    random = np.random.RandomState(0)
    codes = _combinations(attributes, values, random)
    wanted = holdout_size(len(codes), holdout)
    held_out = withhold(codes, random.permutation(len(codes)), wanted)

    shape = f"{counted(attributes, 'attribute')} with {values:,} values"
    notes = [f"{len(codes):,} objects: every combination of {shape}."]
    if len(codes) < values**attributes:
        notes = [f"{len(codes):,} objects: a fixed sample of the {values}^{attributes} combinations of {shape}."]
    if held_out.sum() < wanted:
        notes.append(f"Withheld {held_out.sum():,}, not {wanted:,}, so that training sees every value.")
    elif wanted:
        notes.append(f"Withheld {wanted:,} of them; training sees every value.")
    names = dict.fromkeys((f"a{index + 1}" for index in range(attributes)), tuple(map(str, range(values))))
    return Objects.of(names, codes, held_out, notes=tuple(notes))


def withhold_combinations(table: Objects, holdout: float) -> Objects:
    """Withholds whole combinations of attributes, where rows that differ only within bins share one."""
    combinations, of_row = np.unique(table.attributes, axis=0, return_inverse=True)
    seen = np.isin(of_row, of_row[~table.held_out]) & table.held_out
    if not seen.any() or not table.attribute_names:
        return table
    if table.own_split:
        note = f"{counted(seen.sum(), 'withheld row')} have the attributes of a training row, so are not zero-shot."
        return replace(table, notes=(*table.notes, note))
    order = np.random.RandomState(0).permutation(len(combinations))
    hidden = withhold(combinations, order, holdout_size(len(combinations), holdout))
    note = (
        f"Withheld {counted(hidden.sum(), 'combination')} of attributes from training, which is "
        f"{counted(hidden[of_row].sum(), 'distinct row')} (game.holdout = {holdout:g})."
    )
    notes = tuple(note if old.startswith("Withheld") else old for old in table.notes)
    return replace(table, held_out=hidden[of_row], notes=notes)


def _combinations(attributes: int, values: int, random: np.random.RandomState) -> Int32[np.ndarray, "rows attributes"]:
    total = values**attributes
    if total <= 4 * MAX_GENERATED:
        chosen = np.arange(total) if total <= MAX_GENERATED else random.permutation(total)[:MAX_GENERATED]
        return np.stack(np.unravel_index(chosen, (values,) * attributes), axis=1).astype(np.int32)
    # With this many to draw from, under a fifth of the draws are repeats.
    drawn = random.randint(values, size=(MAX_GENERATED * 3 // 2, attributes), dtype=np.int32)
    _, first = np.unique(drawn.view(f"V{drawn.itemsize * attributes}"), return_index=True)
    return drawn[np.sort(first)[:MAX_GENERATED]]
