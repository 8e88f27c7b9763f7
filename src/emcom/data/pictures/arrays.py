"""Tell arrays of pictures from tables, and find their labels among the other arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Real

from emcom.data.arrays import as_array, join_splits
from emcom.data.columns import FEW_VALUES, as_categories, finite_numbers
from emcom.data.merging import RowFacts
from emcom.data.names import listed
from emcom.data.pictures.albums import Album, check_room
from emcom.data.pictures.levels import Levels
from emcom.data.roles import resolve_names
from emcom.data.table_objects import row_facts
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

MIN_SIDE = 8
MAX_ASPECT = 4
USUAL_NAMES = {
    "label": ("label", "labels", "y", "class", "classes", "target", "targets", "arr_1"),
    "category": ("category", "categories"),
    "caption": ("caption", "captions"),
    "split": ("split",),
}
"""For each setting that chooses an array, the names that are taken without it."""


def array_album(source: Any, settings: DataSettings) -> Album | None:
    """The pictures in an array, a pair of pictures and labels, or a dict of arrays; None for a table."""
    insist = settings.read_as == "pictures"
    arrays = _named(source)
    if not any(_has_picture_shape(array, insist) for array in arrays.values()):
        return None
    arrays = join_splits(arrays)
    shaped = [name for name, array in arrays.items() if _has_picture_shape(array, insist)]
    name = max(shaped, key=lambda name: arrays[name].size)
    pictures = _colours_last(arrays.pop(name))
    low, high = float(pictures.min()), float(pictures.max())
    if insist and not np.isfinite(high - low):
        raise EmcomError("The pictures hold values that are missing or infinite. Replace them with numbers.")
    if not insist and (not np.isfinite(high - low) or _is_table(pictures, low, high)):
        return None
    fix = "Remove it, or add --set data.read_as=table."
    settings.refuse_all_but(*USUAL_NAMES, "size", "read_as", source="an array of pictures", fix=fix)
    facts, notes = array_facts(arrays, len(pictures), settings)
    levels = Levels.of(low, high)
    if pictures.dtype != np.uint8:
        check_room(len(pictures), pictures[0].size)
    return Album(levels.scale(pictures), facts, (*levels.notes(), *notes))


def _named(source: Any) -> dict[str, np.ndarray]:
    """The arrays in a source, provided that one of them has enough axes for pictures."""
    if isinstance(source, tuple) and len(source) == 2 and _axes(source[0]) > max(2, _axes(source[1])):
        source = {"x": source[0], "y": source[1]}
    named = source if isinstance(source, Mapping) else {"x": source}
    if all(_axes(array) < 3 for array in named.values()):
        return {}
    return {str(name): as_array(array) for name, array in named.items()}


def _axes(array: Any) -> int:
    return 1 + _axes(array[0]) if isinstance(array, list) and array else getattr(array, "ndim", 0)


def _colours_last(array: np.ndarray) -> Real[np.ndarray, "rows height width colours"]:
    if array.ndim == 3:
        return array[..., None]
    return np.moveaxis(array, 1, -1) if array.shape[1] <= 4 < array.shape[3] else array


def _has_picture_shape(array: np.ndarray, insist: bool) -> bool:
    if array.ndim not in (3, 4) or array.dtype.kind not in "biuf" or not array.size:
        return False
    *sides, colours = _colours_last(array).shape[1:]
    is_usual = min(sides) >= max(MIN_SIDE, max(sides) / MAX_ASPECT) and colours != 2
    return colours <= 4 and (insist or is_usual)


def _is_table(pictures: Real[np.ndarray, "rows height width colours"], low: float, high: float) -> bool:
    """Whether these are grids of categories, one-hot rows or shares, or sequences of signed vectors."""
    if low < -0.001 * high:
        return pictures.shape[1] != pictures.shape[2] and pictures.shape[3] == 1
    return 1.001 < high < FEW_VALUES or np.allclose(pictures[:100].sum(axis=2), 1, atol=0.01)


def array_facts(arrays: Mapping[str, np.ndarray], rows: int, settings: DataSettings) -> tuple[RowFacts, list[str]]:
    """What the arrays beside the pictures say of each, and notes on which are used."""
    settings = resolve_names(settings, arrays)
    chosen = {}
    for key, usual in USUAL_NAMES.items():
        # `classes` may also list the classes' names, once each.
        found = [name for one in usual for name in arrays if name.lower() == one]
        found = [name for name in found if name.lower() != "classes" or arrays[name].shape[:1] == (rows,)]
        given = getattr(settings, key)
        if name := next(iter(found), None) if given is None else given:
            chosen[key] = name
    texts = {key: _texts(key, name, arrays[name], rows) for key, name in chosen.items()}
    notes = [f"The {key} is in '{name}'." for key, name in chosen.items()]
    if unused := [name for name in arrays if name not in chosen.values()]:
        notes.append(f"Left out: {listed(unused)}. To choose the classes, --set data.label.")
    return row_facts(texts, chosen), notes


def _texts(key: str, name: str, array: np.ndarray, rows: int) -> list[str]:
    is_matrix = array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "biuf"
    is_one_hot = is_matrix and ((array != 0).sum(axis=1) == 1).all()
    values = array.argmax(axis=1) if is_one_hot else array
    if values.shape[:1] != (rows,) or values.size != rows:
        raise EmcomError(
            f"The array '{name}' has the shape {array.shape}, so it is not one {key} for each of {rows:,} "
            f"pictures. Save one for each, or add --set data.{key}= to do without."
        )
    return as_texts(values.ravel())


def as_texts(values: np.ndarray) -> list[str]:
    """Text as it is written, and numbers as a table shows them."""
    if values.dtype.kind == "b":
        return np.where(values, "yes", "no").tolist()
    if values.dtype.kind == "f":
        return as_categories(finite_numbers(values)).texts()
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.tolist()]
