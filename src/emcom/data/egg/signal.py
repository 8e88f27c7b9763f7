"""Read the folder of EGG's `signal_game`: features in an HDF5 file, and concepts and paths in pickles."""

from pathlib import Path

import numpy as np

from emcom.data.arrays import load_arrays
from emcom.data.egg.pickles import MAX_PICKLE_BYTES, unpickle_values
from emcom.data.files import existing_file
from emcom.data.merging import RowFacts
from emcom.data.objects import Objects
from emcom.data.pictures.arrays import as_texts
from emcom.data.pictures.objects import objects_from_features
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

FEATURES_FILE = "ours_images_single_sm0.h5"
CONCEPTS_FILE = "ours_images_single_sm0.objects"
PATHS_FILE = "ours_images_paths_sm0.objects"


def signal_folder(path: Path) -> Path | None:
    """The game's folder, given itself, its file of features, or the folder around it that EGG calls the root."""
    folders = [path.parent] if path.name == FEATURES_FILE else [path, path / "train"]
    return next((folder for folder in folders if (folder / FEATURES_FILE).is_file()), None)


def objects_from_signal_folder(folder: Path, settings: DataSettings, holdout: float) -> Objects:
    settings.refuse_all_but(source="the folder of EGG's signal_game")
    features = next(iter(dict(load_arrays(path := folder / FEATURES_FILE)).values()))
    if features.ndim != 2 or features.dtype.kind not in "iuf" or not features.size:
        raise EmcomError(f"{path} starts with no matrix of numbers. Save one with a row for each picture.")
    features = features.astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))[:, None]
    with np.errstate(invalid="ignore"):
        np.divide(features, lengths, out=features, where=lengths > 0)
    facts = RowFacts(
        labels=_values(existing_file(folder / CONCEPTS_FILE), len(features)),
        names=_values(folder / PATHS_FILE, len(features)) if (folder / PATHS_FILE).is_file() else None,
    )
    return objects_from_features(features, facts, holdout, FEATURES_FILE, thumbnails=None)


def _values(path: Path, rows: int) -> list[str]:
    if path.stat().st_size > MAX_PICKLE_BYTES:
        raise EmcomError(f"{path} is over the limit of {MAX_PICKLE_BYTES >> 20} MiB. Use fewer pictures.")
    try:
        values = as_texts(unpickle_values(path.read_bytes()))
    except Exception as error:  # a damaged pickle raises errors of many kinds
        raise EmcomError(f"Cannot read {path}: {error}. Save it as a pickled array of numbers or text.") from None
    if len(values) != rows:
        raise EmcomError(f"{path} has {len(values):,} values for {rows:,} rows of features. Give one for each row.")
    return values
