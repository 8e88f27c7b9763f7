"""Makes objects of whatever is given as `--data`."""

from os import PathLike
from pathlib import Path
from typing import Any

from emcom.data import table_objects
from emcom.data.arrays import ARRAY_SUFFIXES, load_arrays
from emcom.data.egg.lines import objects_from_lines
from emcom.data.egg.rounds import is_rounds_archive, objects_from_archive
from emcom.data.egg.signal import objects_from_signal_folder, signal_folder
from emcom.data.files import existing_file, reading
from emcom.data.objects import Objects
from emcom.data.pictures.albums import Album
from emcom.data.pictures.arrays import array_album
from emcom.data.pictures.embedded import is_embedded, objects_from_embedded
from emcom.data.pictures.folders import PICTURE_SUFFIXES, folder_album
from emcom.data.pictures.idx import idx_arrays, is_idx
from emcom.data.pictures.objects import objects_from_album
from emcom.data.tables import parquet_files
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings


@reading()
def read_objects(source: Any, settings: DataSettings, holdout: float) -> Objects:
    """Objects from a table, pictures, the output of `emcom embed`, or one of EGG's input files.

    The source's own split is honoured. Without one, a share `holdout` is withheld.
    """
    source = _opened(source)
    if settings.read_as is None and (objects := _from_known_format(source, settings, holdout)):
        return objects
    if settings.read_as != "table" and (album := _album(source, settings)):
        return objects_from_album(album, settings.size, holdout)
    if settings.size:
        raise EmcomError("data.size would have no effect on a table. Remove it, or add --set data.read_as=pictures.")
    return table_objects.objects_from_table(source, settings, holdout)


@reading()
def read_album(source: Any) -> Album:
    """The pictures in a folder, a file or arrays, at their full size."""
    album = _album(_opened(source), DataSettings(read_as="pictures"))
    assert album
    return album


def _opened(source: Any) -> Any:
    """The arrays in an npy, npz or HDF5 file, so that it is unpacked only once; any other path as a Path."""
    if not isinstance(source, str | PathLike):
        return source
    if source == "":
        raise EmcomError("The path is empty. Give that of a file or a folder.")
    path = Path(source).expanduser()
    if path.is_dir() or signal_folder(path):
        return path
    if existing_file(path).suffix.lower() in PICTURE_SUFFIXES:
        raise EmcomError(f"{path} is a single picture. Give the folder that holds the pictures.")
    return load_arrays(path) if path.suffix.lower() in ARRAY_SUFFIXES else path


def _from_known_format(source: Any, settings: DataSettings, holdout: float) -> Objects | None:
    if isinstance(source, Path):
        if folder := signal_folder(source):
            return objects_from_signal_folder(folder, settings, holdout)
        return objects_from_lines(source, settings, holdout)
    if is_embedded(source):
        return objects_from_embedded(source, settings, holdout)
    return objects_from_archive(source, settings, holdout) if is_rounds_archive(source) else None


def _album(source: Any, settings: DataSettings) -> Album | None:
    if isinstance(source, Path) and is_idx(source):
        source, settings = idx_arrays(source), settings.model_copy(update={"read_as": "pictures"})
    elif isinstance(source, Path) and source.is_dir():
        has_pictures = settings.read_as or any(file.suffix.lower() in PICTURE_SUFFIXES for file in source.rglob("*"))
        if not has_pictures and parquet_files(source):
            return None
        settings.refuse_all_but("size", "split", "read_as", source="a folder of pictures")
        return folder_album(source, settings.wants_own_split("a folder of pictures"))
    album = array_album(source, settings)
    if album is None and settings.read_as == "pictures":
        raise EmcomError(
            "The data holds no pictures. Give a folder of them, an IDX file, or an array of shape (N, H, W), "
            "(N, H, W, C) or (N, C, H, W)."
        )
    return album
