"""Find the pictures in a folder, and read their split, category and class from the folders that they lie in."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from emcom.data.arrays import TEST_WORDS, TRAIN_WORDS
from emcom.data.files import open_text
from emcom.data.merging import RowFacts
from emcom.data.names import natural_order, some, words
from emcom.data.pictures.albums import Album, check_room
from emcom.data.pictures.decoding import FORMATS
from emcom.errors import EmcomError
from emcom.plurals import counted

MAX_CAPTION = 1000
PICTURE_SUFFIXES = {suffix for suffixes in FORMATS.values() for suffix in suffixes}
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}

Places = dict[str, tuple[str, ...]]
"""For each picture's path within the user's folder, those of its folders that are not explained yet."""


def folder_album(root: Path, own_split: bool) -> Album:
    found, caption_files, others = _search(root)
    if not found:
        holds = f"only {_legible(some(others, 3))}" if others else "nothing"
        raise EmcomError(
            f"{root} holds no pictures ({', '.join(FORMATS)}), but {holds}. "
            "Give a folder of pictures, or the path of a table."
        )
    placed, tested = _with_split(_without_shared(found, 0))
    classed = _in_classes(_without_shared(_without_shared(placed, 0), -1), tested)
    labels, categories = _classes(list(classed.values()))
    guesses = {file: list[str]() for file in caption_files.values()}
    captions = [_caption(root / file, guesses[file]) if (file := caption_files.get(name)) else "" for name in classed]
    is_test = [name in tested for name in classed] if own_split else None
    facts = RowFacts(list(map(_legible, classed)), labels, categories, captions if any(captions) else None, is_test)
    loose = "outside the classes' folders" if labels else "in subfolders"
    left_out = (
        (others, "file", "of other kinds"),
        ([name for name in found if name not in placed], "picture", "outside the split's folders"),
        ([name for name in placed if name not in classed], "picture", loose),
    )
    notes = [f"Left out {counted(len(names), noun)} {why}: {some(names, 3)}." for names, noun, why in left_out if names]
    if guessed := [name for name, guess in guesses.items() if guess]:
        notes.append(f"Captions read as Windows-1252: {some(guessed, 3)}. If letters look wrong, save them as UTF-8.")
    return Album([root / name for name in classed], facts, tuple(map(_legible, notes)))


def _legible(name: str) -> str:
    """A file's name may be no valid text, and macOS spells accents differently from other systems."""
    return normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _walk(folder: Path, inside: tuple[str, ...], above: set[Path]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The visible files of each folder. Links are followed, unless they lead back up."""
    entries = [entry for entry in os.scandir(folder) if entry.name[0] != "." and entry.name.lower() not in _LITTER]
    entries.sort(key=lambda entry: natural_order(entry.name))
    # A link to nothing is kept, to be named as broken.
    yield inside, [entry.name for entry in entries if entry.is_file() or not os.path.exists(entry)]
    above = {*above, folder.resolve()}
    for entry in entries:
        if entry.is_dir() and Path(entry).resolve() not in above:
            yield from _walk(Path(entry), (*inside, entry.name), above)


def _search(root: Path) -> tuple[Places, dict[str, str], list[str]]:
    """The pictures, the caption file of each that has one, and all other files."""
    found: Places = {}
    captions: dict[str, str] = {}
    others: list[str] = []
    for inside, files in _walk(root, (), set()):
        parts = {"/".join((*inside, file)): os.path.splitext(file) for file in files}
        texts = {stem: name for name, (stem, suffix) in parts.items() if suffix.lower() == ".txt"}
        pictures = {name: stem for name, (stem, suffix) in parts.items() if suffix.lower() in PICTURE_SUFFIXES}
        found |= dict.fromkeys(pictures, tuple(map(_legible, inside)))
        captions |= {name: texts[stem] for name, stem in pictures.items() if stem in texts}
        others += parts
        check_room(len(found), 0)
    used = {*found, *captions.values()}
    return found, captions, [name for name in others if name not in used]


def _without_shared(places: Places, end: int, only: str | None = None) -> Places:
    """Takes off outermost (0) or innermost (-1) folders that every picture has, or those of them called `only`."""
    while (
        all(places.values()) and len(names := {path[end] for path in places.values()}) == 1 and only in (None, *names)
    ):
        places = {name: path[:-1] if end else path[1:] for name, path in places.items()}
    return places


def _names_test(folder: str) -> bool | None:
    """Whether a name such as `val2017` or `training_set` stands for a test split; None if for no split."""
    spelt = {word.removesuffix("set") for word in words(re.sub(r"\d", " ", folder))}
    return False if spelt.intersection(TRAIN_WORDS) else True if spelt.intersection(TEST_WORDS) else None


def _with_split(found: Places) -> tuple[Places, set[str]]:
    """The pictures in the folders of a split, or all of them if there is none; and the test pictures."""
    for end in (0, -1):
        folders = {path[end] for path in found.values() if path}
        splits = {folder: is_test for folder in folders if (is_test := _names_test(folder)) is not None}
        # Among many classes, there may well be a train and a test tube.
        if set(splits.values()) != {False, True} or 2 * len(splits) < len(folders):
            continue
        placed: Places = {}
        for folder in sorted(splits, key=lambda folder: (splits[folder], folder)):
            part = {name: path for name, path in found.items() if path and path[end] == folder}
            placed |= _without_shared(part, end, only=folder)  # unpacking train.zip often gives train/train
        return placed, {name for name in placed if splits[found[name][end]]}
    return found, set()


def _in_classes(places: Places, tested: set[str]) -> Places:
    """Either the pictures in class folders or the loose ones, whichever most training pictures are."""
    votes = Counter(bool(path) for name, path in places.items() if name not in tested)
    has_classes = votes[True] >= votes[False]
    return {name: path for name, path in places.items() if bool(path) == has_classes}


def _classes(paths: list[tuple[str, ...]]) -> tuple[list[str] | None, list[str] | None]:
    """The innermost folder is the class, and the one around it the category."""
    if not paths[0]:
        return None, None
    namesakes = Counter(path[-1] for path in set(paths))
    labels = [path[-1] if namesakes[path[-1]] == 1 else "/".join(path) for path in paths]
    # A class that lies in no category is one of its own.
    return labels, [path[-2:][0] for path in paths] if max(map(len, paths)) > 1 else None


def _caption(path: Path, notes: list[str]) -> str:
    with open_text(path, notes=notes) as file:
        return " ".join(file.read(MAX_CAPTION).split())
