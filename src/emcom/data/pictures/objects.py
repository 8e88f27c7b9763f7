"""Make objects from an album, with its pictures brought to one size."""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from emcom.data.class_objects import objects_from_pixels
from emcom.data.objects import Objects
from emcom.data.pictures.albums import Album, check_room
from emcom.data.pictures.decoding import SMALL_SIDE, Decoding, as_image, pixels_of, stacked

LARGEST_KEPT = 64
_BATCH = 1024
_SMALLER = "Use fewer pictures, or a smaller data.size."


def objects_from_album(album: Album, size: int | None, holdout: float) -> Objects:
    """Pictures are fitted to `size`. Without it, small ones of one size stay as they are."""
    pictures, facts, notes = album.pictures, album.facts, album.notes
    if isinstance(pictures, np.ndarray) and _fit_already(pictures, size):
        check_room(len(pictures), math.prod(pictures.shape[1:]), _SMALLER)
    else:
        # At twice the side, the last step of scaling still smooths out the JPEG decoder's rough one.
        decoding = Decoding(album, least_side=2 * (size or LARGEST_KEPT))
        pictures, fitted = _decode(decoding, size)
        facts, notes = decoding.facts(), decoding.notes()
        if fitted and not size:
            notes = (f"Pictures are cropped square and scaled to {SMALL_SIDE} pixels; data.size changes that.", *notes)
    objects = objects_from_pixels(pictures, facts, holdout)
    return replace(objects, notes=(*objects.notes, *notes))


def _fit_already(pictures: UInt8[np.ndarray, "rows height width colours"], size: int | None) -> bool:
    _, height, width, colours = pictures.shape
    return colours in (1, 3) and (height == width == size if size else max(height, width) <= LARGEST_KEPT)


def _decode(decoding: Decoding, size: int | None) -> tuple[UInt8[np.ndarray, "rows height width colours"], bool]:
    """The readable pictures, and whether they had to be fitted."""
    side, source = size or SMALL_SIDE, decoding.album.pictures
    is_grey = isinstance(source, np.ndarray) and source.shape[-1] < 3
    check_room(len(source), side * side * (1 if is_grey else 3), _SMALLER)
    fitting = bool(size)

    def convert(image: Image.Image) -> tuple[np.ndarray, bool]:
        fit = fitting or max(image.size) > LARGEST_KEPT
        return pixels_of(image, side if fit else None), fit

    pictures: list[np.ndarray] = []
    for batch in decoding.batches(convert, _BATCH):
        pictures += [picture for picture, _ in batch]
        if fitting:
            continue
        fitting = any(fit or picture.shape[:2] != pictures[0].shape[:2] for picture, fit in batch)
        if fitting:
            pictures = [pixels_of(as_image(picture), side) for picture in pictures]
        else:
            check_room(len(source), max(picture.size for picture, _ in batch), _SMALLER)
    return stacked(pictures), fitting
