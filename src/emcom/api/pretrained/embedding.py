"""Turns pictures into features once, with a pretrained encoder."""

import hashlib
import io
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32, UInt8
from PIL import Image
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from emcom.api.pretrained.models import DEFAULT_MODEL, Encoder, load_encoder
from emcom.data.merging import RowFacts
from emcom.data.pictures.albums import check_room
from emcom.data.pictures.decoding import SMALL_SIDE, Decoding, pixels_of, stacked
from emcom.data.pictures.embedded import MARK
from emcom.data.sources import read_album
from emcom.data.tables import check_size
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.runs.files import user_path, write_atomic, writing

_BATCH = 16


class Embedded(NamedTuple):
    path: Path
    notes: tuple[str, ...]


def embed(source: Any, out: str | Path, *, model: str | Path = DEFAULT_MODEL, quiet: bool = False) -> Embedded:
    """Writes the features of pictures to a file that `train` takes as its data.

    Args:
        source: A folder of pictures, an IDX, npy, npz or HDF5 file, or arrays.
        out: The npz file to write, which must not exist yet.
        model: An image model: its name on the Hugging Face hub, or a folder.
        quiet: Show no progress.
    """
    path = user_path(out)
    _check_free(path)
    decoding = Decoding(read_album(source))
    encoder = load_encoder(str(model))
    features, thumbnails = _encode(decoding, encoder, quiet)
    # A record names a folder, but never by its whole path.
    name = user_path(model).name if user_path(model).is_dir() else str(model)
    archive = io.BytesIO()
    arrays: dict[str, Any] = {MARK: np.array(name), "features": features, "thumbnails": thumbnails}
    np.savez_compressed(archive, **arrays, **_fact_arrays(decoding.facts()))
    _check_free(path)
    write_atomic(path, archive.getvalue())
    summary = f"{counted(len(features), 'picture')}, each as {features.shape[1]:,} features from {name}."
    return Embedded(path, (summary, *decoding.notes()))


def _fact_arrays(facts: RowFacts) -> dict[str, Any]:
    texts = {"names": facts.names, "labels": facts.labels, "categories": facts.categories, "captions": facts.captions}
    if facts.is_test and any(facts.is_test):
        texts["split"] = ["test" if is_test else "train" for is_test in facts.is_test]
    return {name: np.array(values, str) for name, values in texts.items() if values}


def _check_free(path: Path) -> None:
    if path.suffix.lower() != ".npz":
        raise EmcomError(f"{path.name} would not be read as features. Choose an --out that ends in .npz.")
    if os.path.lexists(path):
        raise EmcomError(f"{path} already exists. Choose another --out, or delete it.")
    with writing(path):
        tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()


def _encode(
    decoding: Decoding, encoder: Encoder, quiet: bool
) -> tuple[Float32[np.ndarray, "rows dims"], UInt8[np.ndarray, "rows height width colours"]]:
    def prepare(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        return encoder.prepare(image.convert("RGB")), pixels_of(image, SMALL_SIDE)

    total = len(decoding.album.pictures)
    text_bytes = sum(array.itemsize for array in _fact_arrays(decoding.album.facts).values())
    # Rounding differs from batch to batch, so copies of a picture merge only if they are encoded once.
    known: dict[bytes, np.ndarray] = {}
    features, thumbnails = [], []
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=quiet), disable=quiet) as bar:
        task = bar.add_task("Embedding", total=total)
        for batch in decoding.batches(prepare, _BATCH):
            digests = [hashlib.sha256(pixels.tobytes()).digest() for pixels, _ in batch]
            if new := {digest: one[0] for digest, one in zip(digests, batch, strict=True) if digest not in known}:
                known.update(zip(new, encoder.encode(list(new.values())), strict=True))
            features += [known[digest] for digest in digests]
            thumbnails += [thumbnail for _, thumbnail in batch]
            # The width is known only now. A file past the limits could not be read back.
            check_size("The table of features", total, len(features[0]))
            check_room(total, features[0].nbytes + 3 * SMALL_SIDE**2 + text_bytes)
            bar.update(task, completed=len(decoding.read) + len(decoding.broken))
        bar.update(task, completed=total)
    return np.stack(features), stacked(thumbnails)
