"""Find the pictures in a folder, and read their split, category and class from the folders that they lie in."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.files import open_text, unreadable
from emcom.data.merging import RowFacts
from emcom.data.names import natural_order, words
from emcom.data.pictures.albums import MAX_PICTURES, Album, check_room
from emcom.data.pictures.decoding import FORMATS
from emcom.data.table_notes import some
from emcom.errors import EmcomError
from emcom.plurals import counted

MAX_CAPTION = 1000
PICTURE_SUFFIXES = {suffix for suffixes in FORMATS.values() for suffix in suffixes}
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


@dataclass(frozen=True)
class _Found:
    name: str
    """The path within the user's folder."""
    folders: tuple[str, ...]
    """Those of its folders that are not explained yet."""
    caption: str | None
    """The path of its caption file."""
    is_test: bool | None = None


def folder_album(root: Path, own_split: bool) -> Album:
    found, others = _search(root)
    if not found:
        holds = f"only {_legible(some(others, 3))}" if others else "nothing"
        raise EmcomError(
            f"{root} holds no pictures ({', '.join(FORMATS)}), but {holds}. "
            "Give a folder of pictures, or the path of a table."
        )
    placed = _with_split(_without_shared(found, 0))
    classed = _in_classes(_without_shared(_without_shared(placed, 0), -1))
    labels, categories = _classes(classed)
    captions = [_caption(root / one.caption) if one.caption else "" for one in classed]
    facts = RowFacts(
        names=[_legible(one.name) for one in classed],
        labels=labels,
        categories=categories,
        captions=captions if any(captions) else None,
        is_test=[bool(one.is_test) for one in classed] if own_split else None,
    )
    left_out = (
        (others, "file", "of other kinds"),
        (_dropped(found, placed), "picture", "outside the split's folders"),
        (_dropped(placed, classed), "picture", "outside the classes' folders" if labels else "in subfolders"),
    )
    notes = (f"Left out {counted(len(names), noun)} {why}: {some(names, 3)}." for names, noun, why in left_out if names)
    return Album([root / one.name for one in classed], facts, tuple(map(_legible, notes)))


def _legible(name: str) -> str:
    """A file's name may be no valid text, and macOS spells accents differently from other systems."""
    return normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _walk(folder: Path, inside: tuple[str, ...], above: set[Path]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The visible files of each folder. Links are followed, unless they lead back up."""
    try:
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if entry.name[0] != "." and entry.name.lower() not in _LITTER]
        entries.sort(key=lambda entry: natural_order(entry.name))
        # A link to nothing is kept, to be named as broken.
        yield inside, [entry.name for entry in entries if entry.is_file() or not os.path.exists(entry)]
        subfolders = [Path(entry) for entry in entries if entry.is_dir()]
    except OSError as error:
        raise unreadable(folder, error) from None
    above = {*above, folder.resolve()}
    for subfolder in subfolders:
        if subfolder.resolve() not in above:
            yield from _walk(subfolder, (*inside, subfolder.name), above)


def _search(root: Path) -> tuple[list[_Found], list[str]]:
    """The pictures, and the names of the files that are neither pictures nor their captions."""
    found: list[_Found] = []
    others: list[str] = []
    for inside, files in _walk(root, (), set()):
        folders = tuple(map(_legible, inside))
        parts = {"/".join((*inside, file)): os.path.splitext(file) for file in files}
        texts = {stem: name for name, (stem, suffix) in parts.items() if suffix.lower() == ".txt"}
        pictures = {
            name: texts.get(stem) for name, (stem, suffix) in parts.items() if suffix.lower() in PICTURE_SUFFIXES
        }
        found += [_Found(name, folders, caption) for name, caption in pictures.items()]
        used = {*pictures, *pictures.values()}
        others += [name for name in parts if name not in used]
        if len(found) > MAX_PICTURES:
            check_room(len(found), 0)
    return found, others


def _without(found: list[_Found], end: int) -> list[_Found]:
    """Takes off each picture's outermost (0) or innermost (-1) folder."""
    return [replace(one, folders=one.folders[:-1] if end else one.folders[1:]) for one in found]


def _without_shared(found: list[_Found], end: int) -> list[_Found]:
    """A folder that every picture has, such as an unpacked archive's or `images`, says nothing."""
    while all(one.folders for one in found) and len({one.folders[end] for one in found}) == 1:
        found = _without(found, end)
    return found


def _names_test(folder: str) -> bool | None:
    """Whether a name such as `val2017` or `training_set` stands for a test split; None if for no split."""
    spelt = {word.removesuffix("set") for word in words(re.sub(r"\d", " ", folder))}
    return False if spelt.intersection(TRAIN_WORDS) else True if spelt.intersection(TEST_WORDS) else None


def _with_split(found: list[_Found]) -> list[_Found]:
    """The pictures in the folders of a split, or all of them if there is none."""
    for end in (0, -1):
        names = {one.folders[end] for one in found if one.folders}
        splits = {name: is_test for name in names if (is_test := _names_test(name)) is not None}
        # Among many classes, there may well be a train and a test tube.
        if set(splits.values()) != {False, True} or 2 * len(splits) < len(names):
            continue
        placed = []
        for name in sorted(splits, key=lambda name: (splits[name], name)):
            part = [replace(one, is_test=splits[name]) for one in found if one.folders and one.folders[end] == name]
            # Unpacking train.zip often gives train/train.
            while all(one.folders and one.folders[end] == name for one in part):
                part = _without(part, end)
            placed += part
        return placed
    return found


def _in_classes(found: list[_Found]) -> list[_Found]:
    """Either the pictures in class folders or the loose ones, whichever most training pictures are."""
    votes = Counter(bool(one.folders) for one in found if not one.is_test)
    has_classes = votes[True] >= votes[False]
    return [one for one in found if bool(one.folders) == has_classes]


def _classes(found: list[_Found]) -> tuple[list[str] | None, list[str] | None]:
    """The innermost folder is the class, and the one around it the category."""
    paths = [one.folders for one in found]
    if not paths[0]:
        return None, None
    namesakes = defaultdict(set)
    for path in paths:
        namesakes[path[-1]].add(path)
    labels = [path[-1] if len(namesakes[path[-1]]) == 1 else "/".join(path) for path in paths]
    # A class that lies in no category is one of its own.
    return labels, [path[-2:][0] for path in paths] if max(map(len, paths)) > 1 else None


def _dropped(before: list[_Found], after: list[_Found]) -> list[str]:
    kept = {one.name for one in after}
    return [one.name for one in before if one.name not in kept]


def _caption(path: Path) -> str:
    with open_text(path) as file:
        return " ".join(file.read(MAX_CAPTION).split())
