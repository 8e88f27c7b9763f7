import dataclasses
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

import emcom
from emcom.api.pretrained import embedding
from emcom.api.pretrained.models import Encoder
from emcom.api.pretrained.texts import with_word_vectors
from emcom.data.sources import read_objects
from emcom.games.dialogues.faces import generated_faces
from emcom.settings.data import DataSettings

NAMES = ["train/warm/red/1.png", "train/warm/red/2.png", "train/cold/blue/1.png", "test/cold/blue/1.png"]
COLOURS = [(250, 0, 0), (230, 20, 0), (0, 0, 250), (0, 20, 230)]


@pytest.fixture
def folder(tmp_path):
    for name, colour in zip(NAMES, COLOURS, strict=True):
        (path := tmp_path / "pictures" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (300, 200), colour).save(path)
    return tmp_path / "pictures"


@pytest.fixture
def batches(monkeypatch):
    """Stands in for a model with a picture's first pixel and size, and lists the batches that it is given."""
    seen = []

    def encode(batch):
        seen.append(len(batch))
        return np.stack(batch)

    encoder = Encoder(lambda image: np.array([*image.getpixel((0, 0)), *image.size], np.float32), encode)
    monkeypatch.setattr(embedding, "load_encoder", lambda name: encoder)
    return seen


def test_the_output_works_as_data(folder, batches, command, tmp_path):
    (folder / "train/warm/red/1.txt").write_text("All red.")
    (folder / "train/warm/red/0.jpg").write_text("not found")
    status, said, progress = command("embed", folder, "--out", out := tmp_path / "new" / "f.npz", "--model", "tiny")
    assert (status, batches) == (0, [4])
    assert "4 pictures, each as 5 features from tiny." in said
    assert "train/warm/red/0.jpg (not a picture)" in said
    assert "5/5" in progress
    assert np.load(out)["features"][0].tolist() == [0, 0, 250, 300, 200]

    objects, pixels = (read_objects(source, DataSettings(), 0.0) for source in (out, folder))
    for field in ("names", "labels", "categories", "captions", "attributes", "held_out", "own_split", "pictures"):
        assert np.array_equal(getattr(objects, field), getattr(pixels, field)), field
    assert (objects.labels, objects.held_out.tolist()) == (("blue", "red", "red", "blue"), [0, 0, 0, 1])
    assert np.ptp(pdist(objects.features) / pdist(objects.pictures[:, 0, 0])) < 1e-6
    with pytest.raises(emcom.EmcomError, match=r"data\.size would have no effect"):
        read_objects(out, DataSettings(size=8), 0.0)


def test_arrays_are_streamed_and_copies_are_encoded_once(batches, tmp_path, capsys):
    shades = np.arange(50) % 40
    pictures = np.broadcast_to(shades[:, None, None], (50, 8, 8))
    written = emcom.embed((pictures, shades % 2), tmp_path / "f.npz", quiet=True)
    objects = read_objects(written.path, DataSettings(), 0.1)
    assert (batches, capsys.readouterr()) == ([16, 16, 8], ("", ""))
    assert (objects.pictures.shape, objects.names, objects.held_out.sum()) == ((40, 32, 32, 1), None, 4)


@pytest.mark.parametrize(
    ("out", "message"), [("old.npz", "already exists"), ("f.csv", "ends in .npz"), ("old.npz/f.npz", "Cannot write")]
)
def test_the_output_is_checked_before_the_work(folder, batches, tmp_path, out, message):
    (tmp_path / "old.npz").write_text("mine")
    with pytest.raises(emcom.EmcomError, match=message):
        emcom.embed(folder, tmp_path / out)
    assert (batches, (tmp_path / "old.npz").read_text()) == ([], "mine")


def test_a_file_that_appears_meanwhile_is_kept(folder, tmp_path, monkeypatch):
    def encode(batch):
        (tmp_path / "f.npz").write_text("mine")
        return np.stack(batch)

    monkeypatch.setattr(embedding, "load_encoder", lambda name: Encoder(lambda image: np.ones(2), encode))
    with pytest.raises(emcom.EmcomError, match="already exists"):
        emcom.embed(folder, tmp_path / "f.npz", quiet=True)
    assert (tmp_path / "f.npz").read_text() == "mine"


def test_the_missing_extra_is_named(folder, command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, error = command("embed", folder, "--out", tmp_path / "f.npz")
    assert (status, list(tmp_path.iterdir())) == (2, [folder])
    assert "pip install torch transformers" in error


def test_the_default_model_sets_like_pictures_close(folder, tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    objects = read_objects(emcom.embed(folder, tmp_path / "f.npz", quiet=True).path, DataSettings(), 0.0)
    distances, same_class = pdist(objects.features), pdist(objects.attributes) == 0
    assert objects.features.shape == (4, 384)
    assert distances[same_class].max() < distances[~same_class].min()
    with pytest.raises(emcom.EmcomError, match="Cannot load the image model"):
        emcom.embed(folder, tmp_path / "g.npz", model=folder)


def test_a_text_model_sets_like_words_close():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    texts = ("a large grey elephant", "a huge gray pachyderm", "the small red lorry by the road")
    objects = dataclasses.replace(generated_faces(3, 1, 16, []), captions=texts)
    encoded = with_word_vectors(objects, "sentence-transformers/all-MiniLM-L6-v2")
    means = [encoded.word_vectors[words[words > 0] - 1].mean(0) for words in encoded.words]
    assert pdist(means, "cosine").argmin() == 0
    assert (encoded.words[0] > 0).sum() == 6, "four words, and the marks at the start and the end"
    with pytest.raises(emcom.EmcomError, match="Cannot load the text model"):
        with_word_vectors(objects, __file__)
