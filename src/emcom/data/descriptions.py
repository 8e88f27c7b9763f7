"""A text for each class: from a file of its own, or from the rows' captions."""

import re
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
from jaxtyping import Int32

from emcom.data.names import some
from emcom.data.objects import Objects
from emcom.data.tables import read_table
from emcom.errors import EmcomError

MOST_WORDS = 64
"""Of a description. Later ones are left out."""
_WORD = re.compile(r"[^\W_]+")


def class_descriptions(objects: Objects) -> tuple[str, ...]:
    """Each class's first caption, in the order of the classes' names."""
    rows = zip(objects.labels or (), objects.captions or (), strict=False)
    found = dict(reversed([(label, caption) for label, caption in rows if _WORD.search(caption)]))
    names = sorted(set(objects.labels or ()))
    if lacking := [name for name in names if name not in found]:
        raise EmcomError(
            f"{len(lacking)} of {len(names)} classes have no description, such as '{lacking[0]}'. Give a table of "
            "classes and descriptions with --set data.descriptions=FILE."
        )
    return tuple(found[name] for name in names)


def word_codes(texts: tuple[str, ...]) -> Int32[np.ndarray, "texts words"]:
    """Counting from 1, and padded with 0."""
    words = [_WORD.findall(text.casefold())[:MOST_WORDS] for text in texts]
    codes = {word: code for code, word in enumerate(sorted({word for each in words for word in each}), 1)}
    longest = max(map(len, words))
    return np.array([[*map(codes.get, each), *[0] * (longest - len(each))] for each in words], np.int32)


def with_descriptions(objects: Objects, path: str | Path) -> Objects:
    """The names are the column that names most of the classes, and the texts the wordiest other.

    A header names no class, so it is passed over like any row about a class that the data lack.
    """
    if not objects.labels:
        raise EmcomError("Descriptions belong to classes, and the data have none. Put the pictures in folders.")
    keys = {label: _plain(label) for label in objects.labels}
    table = read_table(path, header=False, notes=(notes := list[str]()))
    columns = [[normalize("NFC", str(cell or "")) for cell in column.to_pylist()] for column in table.columns]
    if len(columns) < 2:
        raise EmcomError(f"{path} has one column. It needs one of classes and one of descriptions.")
    names = max(columns, key=lambda column: len({*map(_plain, column)} & {*keys.values()}))
    texts = max((column for column in columns if column is not names), key=lambda column: len(" ".join(column).split()))
    found: dict[str, str] = {}
    for name, text in zip(map(_plain, names), texts, strict=True):
        if name in keys.values() and text and found.setdefault(name, text) != text:
            raise EmcomError(f"{path} describes '{name}' twice, and differently. Keep one of the rows.")
    if lacking := [label for label, key in keys.items() if key not in found]:
        raise EmcomError(
            f"{path} does not describe {len(lacking)} of the {len(keys)} classes: {some(lacking)}. Add a row for each."
        )
    captions = tuple(found[keys[label]] for label in objects.labels)
    return replace(objects, captions=captions, notes=(*objects.notes, *(f"Descriptions: {note}" for note in notes)))


def _plain(name: str) -> str:
    """`Snow_leopard` in a folder's name is `snow leopard` in a table."""
    return " ".join(_WORD.findall(normalize("NFC", name).casefold())) or name
