import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from emcom.data.objects import load_objects, save_objects
from emcom.data.pictures import albums, decoding
from emcom.data.sources import read_objects
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings


def read(source, holdout=0.0, **settings):
    return read_objects(source, DataSettings(**settings), holdout)


def paint(root, *names, size=(8, 8)):
    """A picture of its own for each name."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(zlib.crc32(os.fsencode(name))).integers(256, size=(*size[::-1], 3), dtype="u1")
        Image.fromarray(noise).save(root / name)
    return root


def test_a_folder_in_full(tmp_path):
    root = paint(tmp_path / "in", "pets/cat/1.png", "pets/cat/2.PNG", "pets/dog/1.bmp", "tools/saw/1.png")
    (root / "pets/dog/copy.bmp").write_bytes((root / "pets/dog/1.bmp").read_bytes())
    (root / "pets/cat/2.TXT").write_bytes("\ufeffA cat,\r\nasleep.\r\n".encode())
    (root / "pets/dog/copy.txt").write_text("A café dog.", "cp1252")
    (root / "pets/cat/1.txt").write_text("")
    objects = read(root)
    assert objects.names[2:] == (("pets/dog/1.bmp", "pets/dog/copy.bmp"), ("tools/saw/1.png",))
    assert (objects.labels, objects.categories) == (("cat", "cat", "dog", "saw"), ("pets", "pets", "pets", "tools"))
    assert objects.captions == ("", "A cat, asleep.", "A café dog.", "")
    assert objects.notes[-1].startswith("Captions read as Windows-1252: pets/dog/copy.txt.")
    assert objects.attribute_names == ("class", "category")
    assert objects.value_names == (("cat", "dog", "saw"), ("pets", "tools"))
    assert objects.attributes.tolist() == [[0, 0], [0, 0], [1, 0], [2, 1]]
    assert objects.features is None
    assert np.array_equal(objects.pictures[3], Image.open(root / "tools/saw/1.png"))
    (tmp_path / "saved").write_bytes(save_objects(objects))
    assert save_objects(load_objects(tmp_path / "saved")) == save_objects(objects)


@pytest.mark.parametrize(
    ("names", "labels", "categories", "withheld"),
    [
        ("1 2", None, None, 0),
        ("1 2 thumbs/1", None, None, 0),
        ("a/1 b/1 cover", "a b", None, 0),
        ("zip/data/a/images/1 zip/data/b/images/1", "a b", None, 0),
        ("10/1 2/1", "2 10", None, 0),
        ("x/bat/1 y/bat/1 y/owl/1 ant/1", "ant x/bat y/bat owl", "ant x y y", 0),
        ("train/a/1 train/b/1 Test/a/1 val/b/1", "a b a b", None, 2),
        ("train/1 train/2 test/1", None, None, 1),
        ("a/train/1 a/test/1 b/train/1", "a b a", None, 1),
        ("seg_train/seg_train/a/1 seg_train/seg_train/b/1 seg_test/seg_test/a/1 seg_pred/1", "a b a", None, 1),
        ("train2017/train/1 train2017/bus/1 val2017/train/1", "bus train train", None, 1),
        ("train/a/1 train/b/1 test/1 test/2 test/3", "a b", None, 0),
        ("bus/1 car/1 ship/1 test_tube/1 train/1", "bus car ship test_tube train", None, 0),
    ],
)
def test_layouts(tmp_path, names, labels, categories, withheld):
    objects = read(paint(tmp_path, *(f"{name}.png" for name in names.split())))
    assert objects.labels == (labels and tuple(labels.split()))
    assert objects.categories == (categories and tuple(categories.split()))
    assert objects.attributes.shape == (len(objects), bool(labels) + bool(categories))
    assert (objects.held_out.sum(), objects.own_split) == (withheld, withheld > 0)
    assert any(note.startswith("Left out") for note in objects.notes) == (len(objects) < len(names.split()))


def test_an_own_split_can_be_set_aside(tmp_path):
    paint(tmp_path, "train/a/1.png", "train/b/1.png", "test/c/1.png")
    assert "Withheld 1 distinct picture by your split. Training never sees c." in read(tmp_path).notes
    assert not read(tmp_path, split="").held_out.any()


def test_litter_is_ignored_and_broken_pictures_are_named(tmp_path):
    paint(tmp_path, "a/1.png", "b/1.png", "b/.hidden.png", "__MACOSX/a/1.png", ".git/1.png", "b/cut.png")
    (tmp_path / "a/Thumbs.db").write_text("x")
    (tmp_path / "a/1.heic").write_text("x")
    (tmp_path / "a/script.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n")
    (tmp_path / "b/cut.png").write_bytes((tmp_path / "b/cut.png").read_bytes()[:100])
    (tmp_path / "a/up").symlink_to(tmp_path)
    objects = read(tmp_path)
    assert objects.names == (("a/1.png",), ("b/1.png",))
    assert objects.notes[-2:] == (
        "Left out 1 file of other kinds: a/1.heic.",
        "Skipped 2 broken pictures: a/script.png (not a picture), b/cut.png (damaged).",
    )


def test_a_folder_that_cannot_be_opened_is_named(tmp_path, monkeypatch):
    def scandir(folder, allowed=os.scandir):
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(folder))
        return allowed(folder)

    paint(tmp_path, "open/1.png", "locked/1.png")
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(EmcomError, match="locked: Permission denied"):
        read(tmp_path)


def test_a_picture_that_claims_to_be_huge_is_not_decoded(tmp_path):
    data = bytearray((paint(tmp_path, "1.png", "2.png") / "1.png").read_bytes())
    for side in (13_000, 60_000):
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        (tmp_path / f"{side}.png").write_bytes(data)
    assert read(tmp_path).notes[-1].count("over 150 million pixels") == 2


def palette(transparent):
    image = Image.new("P", (8, 8), 1)
    image.putpalette([0, 0, 0, 200, 100, 0])
    image.info |= {"transparency": 1} if transparent else {}
    return image


@pytest.mark.parametrize(
    ("name", "image", "pixel"),
    [
        ("x.png", palette(False), [200, 100, 0]),
        ("x.gif", palette(True), [255]),
        ("x.png", Image.new("RGBA", (8, 8), (255, 0, 0, 128)), [255, 127, 127]),
        ("x.png", Image.new("LA", (8, 8), (0, 0)), [255]),
        ("x.png", Image.new("1", (8, 8), 1), [255]),
        ("x.png", Image.new("I;16", (8, 8), 257 * 100), [100]),
        ("x.pgm", Image.new("I;16", (8, 8), 257 * 100), [100]),
        ("x.tiff", Image.new("F", (8, 8), 0.2), [51]),
        ("x.jpg", Image.new("CMYK", (8, 8), (255, 0, 0, 0)), [0, 255, 255]),
        ("x.webp", Image.new("RGB", (8, 8), "white"), [255]),
    ],
)
def test_every_mode_gives_its_colour(tmp_path, name, image, pixel):
    image.save(tmp_path / name)
    Image.new("L", (8, 8), 7).save(tmp_path / "z.png")
    pictures = read(tmp_path).pictures
    assert pictures[:, 4, 4].tolist() == [pixel, [7] * len(pixel)]


@pytest.mark.parametrize(
    ("suffix", "black", "white", "dtype"),
    [
        ("tif", 0, 255, "i4"),
        ("tif", -1000, 2**31 - 1, "i4"),
        ("tif", 0, 4095, "u2"),
        ("tif", 0, 4095, ">u2"),
        ("tif", 0, 5000, "f4"),
        ("tif", -1e-3, 1e-3, "f4"),
        ("png", 0, 1023, "u2"),
        ("png", 0, 15, "u1"),
    ],
)
def test_files_are_scaled_by_one_range_for_all(tmp_path, suffix, black, white, dtype):
    shades = np.arange(192).reshape(3, 8, 8) // 12
    for name, picture in enumerate(shades):
        Image.fromarray((black + picture * (white - black) / 15).astype(dtype)).save(tmp_path / f"{name}.{suffix}")
    objects = read(tmp_path)
    assert np.array_equal(objects.pictures[..., 0], 17 * shades)
    assert (f"Pixel values: {black:g} is taken as black, {white:g} as white." in objects.notes) == (white != 255)


@pytest.mark.parametrize("name", ["x.jpg", "x.png", "x.tiff"])
def test_a_photo_is_turned_upright_and_cropped_to_its_middle(tmp_path, name):
    pixels = np.zeros((300, 600), np.uint8)
    pixels[:, 150:300] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # the left side is the top
    Image.fromarray(pixels).save(paint(tmp_path, "z.png") / name, exif=exif)
    picture = read(tmp_path).pictures[0]
    assert picture[1:14].min() > 240
    assert picture[18:].max() < 15


@pytest.mark.parametrize(
    ("first", "second", "size", "shape"),
    [
        ((64, 20), (64, 20), None, (20, 64)),
        ((65, 20), (65, 20), None, (32, 32)),
        ((8, 8), (9, 8), None, (32, 32)),
        ((8, 8), (8, 8), 12, (12, 12)),
    ],
)
@pytest.mark.parametrize("batch", [1, 8])
def test_sizes(tmp_path, monkeypatch, first, second, size, shape, batch):
    monkeypatch.setattr("emcom.data.pictures.decoding._BATCH", batch)
    paint(paint(tmp_path, "1.png", size=first), "2.png", size=second)
    assert read(tmp_path, size=size).pictures.shape == (2, *shape, 3)


def test_too_many_pixels_are_refused_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(albums, "MAX_ARRAY_BYTES", 10**6)
    monkeypatch.delattr(decoding.Decoding, "_open")
    with pytest.raises(EmcomError, match=r"smaller data\.size"):
        read(paint(tmp_path, "1.png", "2.png"), size=1024)


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({}, {}, "holds no pictures .* but nothing"),
        ({"a.csv": b"1"}, {}, "only a.csv"),
        ({"a.png": b""}, {}, r"No picture can be read: a.png \(not a picture\)"),
        ({"a.png": b"", "a.txt": b"\x81\x00\x00"}, {}, "a.txt is not text"),
        ({"a.pgm": b"P2 1 1 9 1\n", "b.pgm": b"P2 1 1 9 1\n"}, {}, "All pictures look the same"),
        ({}, {"label": "kind"}, "data.label would have no effect on a folder"),
        ({}, {"split": "part"}, "data.split names a column"),
    ],
)
def test_mistakes_are_named(tmp_path, files, settings, message):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(EmcomError, match=message):
        read(tmp_path, **settings)
