"""An HDF5 file is read as an npz file with the same arrays is."""

import h5py
import numpy as np
import pytest

from emcom.data.corpora.reading import read_corpus
from emcom.data.objects import save_objects
from emcom.data.sources import read_objects
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

PICTURES = np.random.default_rng(0).integers(256, size=(12, 8, 8), dtype=np.uint8)
KINDS = np.array(["chouette", "bœuf"] * 6)


def read(source):
    return read_objects(source, DataSettings(), 0.2)


def saved(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array.astype(object) if array.dtype.kind == "U" else array
    return path


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": PICTURES, "labels": KINDS},
        {"test/x": PICTURES[8:], "test/y": KINDS[8:], "train/x": PICTURES[:8], "train/y": KINDS[:8]},
        {"embedding": PICTURES.reshape(12, -1) / 7, "label": KINDS},
    ],
    ids=["pictures", "split", "table"],
)
def test_datasets_are_arrays(tmp_path, arrays):
    objects = read(saved(tmp_path / "a.h5", arrays))
    assert (len(objects), set(objects.labels)) == (12, set(KINDS))
    assert save_objects(objects) == save_objects(read(arrays))


def test_a_corpus(tmp_path):
    corpus = read_corpus(saved(tmp_path / "a.hdf5", {"message": np.array([[1, 2], [2, 3]]), "meaning": KINDS[:2]}))
    assert ([corpus.spell(row) for row in range(2)], corpus.meanings.shape) == (["1 2", "2 3"], (2, 1))


def test_other_files_are_not_reached(tmp_path):
    other = saved(tmp_path / "other.h5", {"labels": KINDS})
    with h5py.File(saved(tmp_path / "a.h5", {"images": PICTURES}), "a") as file:
        file["labels"] = h5py.ExternalLink(other, "labels")
    assert read(tmp_path / "a.h5").labels is None
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.create_dataset("y", (12,), "u1", external=[(other, 0, 12)])
    with pytest.raises(EmcomError, match="lacks most of the values of 'y'"):
        read(tmp_path / "a.h5")


def test_the_true_cause_is_named(tmp_path):
    with h5py.File(saved(tmp_path / "a.h5", {"frame/block0_values": PICTURES[0]}), "a") as file:
        file["frame"].attrs["pandas_type"] = "frame"
    (tmp_path / "b.h5").write_text("a,b\n1,2\n")
    for name, cause in (("a.h5", "pandas' own layout"), ("b.h5", "as HDF5: .*signature")):
        with pytest.raises(EmcomError, match=cause):
            read(tmp_path / name)
    with pytest.raises(EmcomError, match="holds no datasets"):
        read(saved(tmp_path / "c.h5", {}))
