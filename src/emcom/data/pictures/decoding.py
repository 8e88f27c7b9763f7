"""Decode an album's pictures to grey or RGB of one size, passing over the broken ones."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import SAMPLEFORMAT, TiffImageFile

from emcom.data.merging import RowFacts
from emcom.data.names import some
from emcom.data.pictures.albums import Album, Pictures, check_room
from emcom.data.pictures.levels import Levels
from emcom.errors import EmcomError
from emcom.machine import usable_cores
from emcom.plurals import counted

# Pillow decodes these itself. For some others, such as EPS, it would start a program.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
}
MAX_PIXELS = 150_000_000
SMALL_SIDE = 32
LARGEST_KEPT = 64
_BATCH = 1024
_SMALLER = "Use fewer pictures, or a smaller data.size."
_THREADS = min(8, usable_cores())


@dataclass
class Decoding:
    """One pass over an album, which keeps track of what could be read."""

    album: Album
    least_side: int | None = None
    """Lets a JPEG file be decoded at a fraction of its size, down to this."""
    read: list[int] = field(default_factory=list)
    broken: dict[int, str] = field(default_factory=dict)
    levels: dict[np.dtype, Levels] = field(default_factory=dict)
    """For each type of value that the files hold."""
    measuring: Lock = field(default_factory=Lock)

    def batches(self, convert: Callable[[Image.Image], Any], size: int) -> Iterator[list[Any]]:
        """`convert` of each readable picture. A thread holds only one picture at full size."""

        def attempt(rows: Sequence[int]) -> list[Any]:
            return [convert(image) for row in rows if (image := self._open(row))]

        everything = range(len(self.album.pictures))
        # Handing a thread one small picture takes longer than decoding it.
        share = max(1, size // (4 * _THREADS))
        with ThreadPoolExecutor(_THREADS) as threads:
            for start in everything[::size]:
                rows = everything[start : start + size]
                with warnings.catch_warnings(action="ignore"):  # of odd metadata, and of sizes below our limit
                    shares = list(threads.map(attempt, [rows[at : at + share] for at in range(0, len(rows), share)]))
                self.read += [row for row in rows if row not in self.broken]
                if batch := [converted for part in shares for converted in part]:
                    yield batch
        if not self.read:
            raise EmcomError(f"No picture can be read: {self._broken_names()}. Save them again as PNG or JPEG.")

    def facts(self) -> RowFacts:
        return self.album.facts.take(self.read)

    def notes(self) -> tuple[str, ...]:
        skipped = f"Skipped {counted(len(self.broken), 'broken picture')}: {self._broken_names()}."
        scaled = sorted(note for levels in self.levels.values() for note in levels.notes())
        return (*scaled, *self.album.notes, *[skipped] * bool(self.broken))

    def _broken_names(self) -> str:
        names = self.album.facts.names or ()
        return some([f"{names[row]} ({why})" for row, why in sorted(self.broken.items())], width=200)

    def _open(self, row: int) -> Image.Image | None:
        values = self.album.pictures[row]
        if isinstance(values, np.ndarray):
            return as_image(values)
        if (values := self._values(row)) is None:
            return None
        with self.measuring:
            levels = self.levels[values.dtype] = self.levels.get(values.dtype) or self._measure(values.dtype)
        return Image.fromarray(levels.scale(values))

    def _measure(self, dtype: np.dtype) -> Levels:
        low, high = np.inf, -np.inf
        for values in map(self._values, range(len(self.album.pictures))):
            if values is not None and values.dtype == dtype and (finite := values[np.isfinite(values)]).size:
                low, high = min(low, float(finite.min())), max(high, float(finite.max()))
            if dtype == np.uint8 and high - low > 64:
                break  # no other file can change the answer
        return Levels.of(low, high) if low <= high else Levels()

    def _values(self, row: int) -> np.ndarray | None:
        try:
            return _decode(path := self.album.pictures[row], self.least_side)
        except Image.DecompressionBombError:
            self.broken[row] = f"over {MAX_PIXELS // 10**6} million pixels"
        except UnidentifiedImageError:
            self.broken[row] = "a TIFF that Pillow cannot read" if path.suffix in FORMATS["TIFF"] else "not a picture"
        except Exception as error:  # Pillow's decoders raise errors of many kinds
            self.broken[row] = getattr(error, "strerror", None) or "damaged"
        return None


def fitted(album: Album, size: int | None) -> tuple[Pictures, RowFacts, tuple[str, ...]]:
    """The readable pictures at `size`, their facts, and notes. Without it, small ones of one size stay as they are."""
    side, source, colours = size or SMALL_SIDE, album.pictures, 3
    if isinstance(source, np.ndarray):
        _, height, width, colours = source.shape
        if colours in (1, 3) and (height == width == size if size else max(height, width) <= LARGEST_KEPT):
            check_room(len(source), source[0].size, _SMALLER)
            return source, album.facts, album.notes
    check_room(len(source), side * side * (1 if colours < 3 else 3), _SMALLER)
    # At twice the side, the last step of scaling still smooths out the JPEG decoder's rough one.
    decoding, sizes = Decoding(album, least_side=2 * (size or LARGEST_KEPT)), set()

    def convert(image: Image.Image) -> np.ndarray:
        sizes.add(image.size)
        return pixels_of(image, side if size or len(sizes) > 1 or max(image.size) > LARGEST_KEPT else None)

    pictures: list[np.ndarray] = []
    for batch in decoding.batches(convert, _BATCH):
        pictures += batch
        if len(sizes) == 1:
            check_room(len(source), max(picture.size for picture in batch), _SMALLER)
    notes = decoding.notes()
    if not size and (len(sizes) > 1 or max(map(max, sizes)) > LARGEST_KEPT):
        pictures = [one if one.shape[:2] == (side, side) else pixels_of(as_image(one), side) for one in pictures]
        notes = (f"Pictures are cropped square and scaled to {side} pixels; data.size changes that.", *notes)
    return stacked(pictures), decoding.facts(), notes


def _decode(path: Path, least_side: int | None) -> np.ndarray:
    # Given a path, Pillow maps an uncompressed TIFF into memory and scrambles it if it is rotated.
    with path.open("rb") as stream, Image.open(stream, formats=list(FORMATS)) as file:
        if file.width * file.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if least_side:
            file.draft(None, (least_side, least_side))
        file.load()
        image = ImageOps.exif_transpose(file)
        # Pillow ignores whether a TIFF's 8 or 32 bits are signed.
        kind = " uif"[file.tag_v2.get(SAMPLEFORMAT, (1,))[0]] if isinstance(file, TiffImageFile) else "u"
    values = np.asarray(image if image.mode.startswith(("I", "F")) else opaque(image))
    return values.view(f"{kind}{values.itemsize}") if image.mode in ("L", "I") else values


def opaque(image: Image.Image) -> Image.Image:
    """The picture in grey or RGB, laid on white."""
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def as_image(pixels: UInt8[np.ndarray, "height width colours"]) -> Image.Image:
    return opaque(Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels))


def pixels_of(image: Image.Image, side: int | None = None) -> UInt8[np.ndarray, "height width colours"]:
    """With a side, of the largest square in the middle, scaled to it."""
    return np.atleast_3d(np.asarray(ImageOps.fit(image, (side, side), Image.Resampling.BICUBIC) if side else image))


def stacked(pictures: Sequence[UInt8[np.ndarray, "height width _"]]) -> Pictures:
    """Pictures of one size as one array, which is grey unless one of them shows a colour."""
    colours = 3 if any(picture.shape[-1] > 1 and np.ptp(picture, axis=-1).any() for picture in pictures) else 1
    stack = np.empty((len(pictures), *pictures[0].shape[:2], colours), np.uint8)
    for place, picture in zip(stack, pictures, strict=True):
        place[:] = picture[..., :colours]
    return stack
