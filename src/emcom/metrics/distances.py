"""Distances between rows, a block at a time."""

from abc import ABC, abstractmethod

import numpy as np
from jaxtyping import Float, Int, Real
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import UndefinedMetric, recode

MAX_EDIT_LENGTH = 2000
MESSAGE_DISTANCES = {
    "edit": "edit distance, not normalised",
    "edit-mean": "edit distance divided by the mean of the two lengths",
    "edit-max": "edit distance divided by the longer length",
    "hamming": "Hamming distance",
}
MEANING_DISTANCES = {
    "hamming": "Hamming distance",
    "cosine": "cosine distance",
    "euclidean": "Euclidean distance",
}


class Distance(ABC):
    """The distances between some fixed rows.

    `levels` bounds whole-number distances from above, and is None for real ones. `cost` is the work for one
    pair, roughly in nanoseconds, and decides when pairs have to be sampled.
    """

    levels: int | None
    cost: float

    @abstractmethod
    def between(self, rows: slice, columns: slice) -> Real[np.ndarray, "rows columns"]: ...


class Hamming(Distance):
    """Counts unequal columns, up to 64 at once: each bit of the codes is packed into words of its own."""

    def __init__(self, codes: Int[np.ndarray, "rows columns"]) -> None:
        columns = codes.shape[1]
        word_bytes = next((size for size in (1, 2, 4) if columns <= 8 * size), 8)
        planes = []
        for bit in range(max(int(codes.max(initial=0)).bit_length(), 1)):
            packed = np.packbits((codes >> bit & 1).astype(bool), axis=1)
            packed = np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % word_bytes))))
            planes.append(packed.view(f"u{word_bytes}").T)
        self.words = np.ascontiguousarray(np.stack(planes, axis=1))  # [words, planes, rows]
        self.levels = columns + 1
        self.cost = 0.25 * word_bytes * len(planes) * len(self.words)

    def between(self, rows: slice, columns: slice) -> Int[np.ndarray, "rows columns"]:
        first, second = self.words[:, :, rows, None], self.words[:, :, None, columns]
        total = np.zeros((first.shape[2], second.shape[3]), np.min_scalar_type(self.levels or 0))
        for planes, other_planes in zip(first, second, strict=True):
            unequal = planes[0] ^ other_planes[0]
            for plane, other in zip(planes[1:], other_planes[1:], strict=True):
                unequal |= plane ^ other
            total += np.bitwise_count(unequal)
        return total


class Edit(Distance):
    """Levenshtein distance between messages without their padding."""

    def __init__(self, corpus: Corpus, name: str = "edit") -> None:
        if corpus.lengths.max() > MAX_EDIT_LENGTH:
            raise UndefinedMetric(f"Edit distance is limited to {MAX_EDIT_LENGTH:,} symbols. Use hamming.")
        symbols, vocabulary = recode(corpus.messages + 1)
        self.name, self.lengths = name, corpus.lengths
        # rapidfuzz compares many bytes at once, and other sequences more slowly.
        small = len(vocabulary) <= 256
        rows = zip(symbols.astype(np.uint8) if small else symbols, self.lengths.tolist(), strict=True)
        self.texts = [row[:length].tobytes() if small else row[:length].tolist() for row, length in rows]
        longest, mean = int(self.lengths.max()), float(self.lengths.mean())
        self.dtype = np.uint8 if longest < 256 else np.uint32
        self.levels = longest + 1 if name == "edit" else None
        self.cost = mean * (0.04 * max(mean, 8) if small and longest <= 64 else 5 + mean / 16)

    def between(self, rows: slice, columns: slice) -> Real[np.ndarray, "rows columns"]:
        edits = cdist(self.texts[rows], self.texts[columns], scorer=Levenshtein.distance, dtype=self.dtype)
        if self.name == "edit":
            return edits
        first, second = self.lengths[rows, None], self.lengths[None, columns]
        divisor = (first + second) / 2 if self.name == "edit-mean" else np.maximum(first, second)
        return edits / np.maximum(divisor, 0.5)


class Squared(Distance):
    """Squared Euclidean distance, which ranks pairs as Euclidean does, and as cosine does on unit vectors."""

    levels = None

    def __init__(self, features: Float[np.ndarray, "rows dims"], cosine: bool) -> None:
        points = features.astype(float)
        points /= np.abs(points).max() or 1
        if cosine:
            norms = np.linalg.norm(points, axis=1, keepdims=True)
            if not norms.all():
                raise UndefinedMetric("A meaning is all zeros, so it has no cosine distance. Use euclidean.")
            points /= norms
        self.points = points - np.median(points[:101], axis=0, keepdims=True)
        self.squares = (self.points**2).sum(axis=1)
        self.cost = 5 + points.shape[1] / 20

    def between(self, rows: slice, columns: slice) -> Float[np.ndarray, "rows columns"]:
        sums = self.squares[rows, None] + self.squares[None, columns]
        squared = sums - 2 * self.points[rows] @ self.points[columns].T
        # Rounding must not break the tie between equal meanings.
        squared[squared < 1e-13 * sums + 1e-28] = 0
        return squared


def check_distances(message_distance: str, meaning_distance: str | None) -> None:
    for side, name, known in (
        ("message", message_distance, MESSAGE_DISTANCES),
        ("meaning", meaning_distance or "hamming", MEANING_DISTANCES),
    ):
        if name not in known:
            raise EmcomError(f"There is no {side} distance '{name}'. {suggest(name, known)}")


def chosen_meaning_distance(corpus: Corpus, name: str | None) -> str:
    """Hamming for categories, Euclidean for real values. On one-hot categories all three rank pairs alike."""
    if corpus.features is None:
        return "hamming"
    return name or ("euclidean" if corpus.meanings is None else "hamming")


def message_distances(corpus: Corpus, name: str) -> Distance:
    return Hamming(corpus.messages + 1) if name == "hamming" else Edit(corpus, name)


def meaning_distances(corpus: Corpus, name: str) -> Distance:
    if name == "hamming" or corpus.features is None:
        return Hamming(corpus.codes)
    return Squared(corpus.features, cosine=name == "cosine")
