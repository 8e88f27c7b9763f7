"""A damaged file of any format gives a result or an EmcomError, and nothing else."""

import gzip
import io
import json
import pickle
import random
import re
import struct
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from emcom.data.corpora.reading import read_corpus
from emcom.data.descriptions import with_descriptions
from emcom.data.egg.signal import CONCEPTS_FILE, FEATURES_FILE
from emcom.data.hanab_live import read_record
from emcom.data.sources import read_objects
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(256, size=(6, 8, 8), dtype=np.uint8)
CODES = RANDOM.integers(4, size=(6, 3))
VECTORS = RANDOM.random((6, 20), np.float32)
CLASSES = np.array(["cat", "dog"] * 3)
RECORDS = [{"message": row, "meaning": {"size": row[0], "tags": ["a", "b"]}, "acc": 1} for row in CODES.tolist()]
GAME = {
    "players": ["A", "B"],
    "deck": [{"suitIndex": 0, "rank": 1}],
    "actions": [
        {"type": 2, "target": 1, "value": 0},
        {"type": "clue", "target": 0, "clue": {"type": "rank", "value": 1}},
    ],
    "options": {"variant": "No Variant"},
}
TOKENS = [
    *"\"',;|.#[](){}-\n\r\t\0 \ufeff\u00a0\u0663\uff11\u00b2",
    *("", "nan", "inf", "1e999", "1e308", "-1e308", "1e-320", "9" * 30, "9" * 5000, "1,234", "[]", "sep=", "train"),
]
VALUES = [None, True, -1, 2**70, 0.5, 1e308, float("nan"), "", "x", "\ud800", [], [[]], [None], [1, "a"], {}, {"": {}}]
DTYPES = [
    "?",
    "i1",
    "u8",
    "f2",
    ">f4",
    ">i4",
    "g",
    "c8",
    "S3",
    "U3",
    "V4",
    "M8[s]",
    "m8[s]",
    [("a", "i4"), ("b", "f4")],
]


def objects(path):
    return read_objects(path, DataSettings(), 0.2)


def objects_in_folder(path):
    return objects(path.parent)


def descriptions(path):
    return with_descriptions(objects((PIXELS, CLASSES)), path)


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(members, compression=zipfile.ZIP_STORED):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", compression) as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, compression)

    return written(write)


def hdf5(buffer):
    with h5py.File(buffer, "w") as file:
        file["features"] = VECTORS


def picture(row, kind):
    return written(lambda buffer: Image.fromarray(PIXELS[row]).save(buffer, kind))


def interaction():
    def opcodes(*values):
        return b"".join(pickle.dumps(value, 2)[2:-1] for value in values)

    storage = b"(" + opcodes("storage") + b"ctorch\nLongStorage\n" + opcodes("0", "cpu", 18) + b"tQ"
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + opcodes(0, (6, 3), (3, 1), False) + b"tR"
    fields = b"".join(opcodes(name) + tensor for name in ("message", "labels"))
    index = b"\x80\x02cegg.core.interaction\nInteraction\n)\x81}(" + fields + b"ub."
    return {"archive/data.pkl": index, "archive/data/0": CODES.tobytes()}


def damaged_bytes(data, rng):
    at = rng.randrange(len(data) + 1)
    end = at + rng.choice([1, 1, 2, 4, 16])
    other = [rng.randbytes(end - at), b"\xff" * (end - at), bytes(end - at), b"", data[at:end] * 3]
    return data[:at] if rng.random() < 0.1 else data[:at] + rng.choice(other) + data[end:]


def damaged_text(text, rng):
    parts = re.findall(r"\w+|\W", text) or [""]
    old, new = rng.choice(parts), rng.choice(TOKENS)
    if rng.random() < 0.3:
        return text.replace(old, new[:30])
    parts[rng.randrange(len(parts))] = rng.choice([new, old, old + new])
    return "".join(parts)


def damaged_json(value, rng):
    if not value or not isinstance(value, list | dict) or rng.random() < 0.2:
        return rng.choice(VALUES)
    changed = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del changed[key]
    else:
        changed[key] = damaged_json(value[key], rng)
    return changed


def damaged_array(array, rng):
    axis = rng.randrange(array.ndim) if array.ndim else None
    match rng.randrange(5):
        case 0:
            dtype = rng.choice(DTYPES)
            return (array if array.dtype.kind in "iuf" else np.zeros(array.shape)).clip(0, 100).astype(dtype)
        case 1 if array.ndim:
            return array.take(range(min(array.shape[axis], rng.randrange(3))), axis)
        case 2 if array.size and array.dtype.kind in "iuf":
            changed = array.astype(float)
            changed.flat[:: rng.choice([1, 2, 7, 1000])] = rng.choice([np.nan, np.inf, 1e308, -1e308, 1e-320, -1])
            return changed
        case 3:
            return np.expand_dims(array, rng.randrange(array.ndim + 1))
    return array[0] if array.ndim and len(array) else array.ravel()


def damaged(content, rng):
    """Content of the same kind with one fault, as deep in its structure as it goes."""
    if isinstance(content, dict):
        name = rng.choice(list(content))
        return content | {name: damaged(content[name], rng)}
    if isinstance(content, tuple):
        return (damaged_json(content[0], rng),)
    damage = {bytes: damaged_bytes, str: damaged_text}.get(type(content), damaged_array)
    return np.asarray(damage(content, rng)) if damage is damaged_array else damage(content, rng)


def encoded(name, content):
    """A dict is an archive, and a tuple holds a JSON value."""
    if isinstance(content, dict):
        return zipped({key: encoded(key, part) for key, part in content.items()}, zipfile.ZIP_DEFLATED)
    if isinstance(content, tuple):
        by_line = name.endswith(".jsonl") and isinstance(content[0], list)
        return "\n".join(map(json.dumps, content[0] if by_line else content)).encode()
    if isinstance(content, np.ndarray):
        return written(lambda buffer: np.save(buffer, content))
    return content.encode() if isinstance(content, str) else content


def lines(form):
    return "".join(form.format(*row, n=n, kind=CLASSES[n]) + "\n" for n, row in enumerate(CODES))


def npz(**arrays):
    return {f"{name}.npy": np.asarray(array) for name, array in arrays.items()}


IDX = struct.pack(">HBB3I", 0, 8, 3, *PIXELS.shape) + PIXELS.tobytes()
PARQUET = written(lambda buffer: pq.write_table(pa.table({"message": CODES.tolist(), "kind": CLASSES}), buffer))
ROUNDS = CODES.reshape(3, 2, 3)
# For each format: its reader, and its files, of which the first is given to the reader.
FORMATS = {
    "table": (objects, {"a.csv": "name,size,price,class,list\n" + lines('n{n},{0},"${1},5",{kind},"[{1}, {2}]"')}),
    "spaced table": (objects, {"a.txt": "# items\n" + lines("{0} {1} {2} # {n}")}),
    "parquet table": (objects, {"a.parquet": PARQUET}),
    "npy": (objects, {"a.npy": VECTORS}),
    "npz": (objects, {"a.npz": npz(x_train=VECTORS, y_train=CLASSES, x_test=VECTORS + 1, y_test=CLASSES)}),
    "npz of columns": (objects, {"a.npz": npz(codes=CODES, size=VECTORS[:, 0], name=CLASSES)}),
    "egg rounds": (objects, {"a.txt": lines("{0} {1} . {2} {n} . 1")}),
    "egg labels": (objects, {"a.txt": lines("{0} {1} 0.{n};{2}")}),
    "egg archive": (objects, {"a.npz": npz(train=ROUNDS, train_labels=[0, 1, 0], n_distractors=1)}),
    "egg folder": (objects, {FEATURES_FILE: written(hdf5), CONCEPTS_FILE: pickle.dumps(CLASSES, 2)}),
    "idx": (objects, {"images-idx3-ubyte": IDX, "labels-idx1-ubyte": struct.pack(">HBBI", 0, 8, 1, 6) + bytes(6)}),
    "packed idx": (objects, {"images-idx3-ubyte.gz": gzip.compress(IDX, mtime=0)}),
    "picture arrays": (objects, {"a.npz": npz(x=PIXELS, y=CODES[:, 0], caption=CLASSES)}),
    "picture folder": (
        objects_in_folder,
        {f"{row}.{kind}": picture(row, kind) for row, kind in enumerate(["png", "jpeg", "gif", "tiff", "bmp", "ppm"])}
        | {"0.txt": "a cat"},
    ),
    "embedded": (
        objects,
        {"a.npz": npz(embedded_by="m", features=VECTORS, thumbnails=PIXELS[..., None], names=CLASSES, labels=CLASSES)},
    ),
    "descriptions": (descriptions, {"a.csv": 'class,text\ncat,"small, and soft"\ndog,it barks a lot\n'}),
    "hanabi": (read_record, {"a.json": (GAME,)}),
    "corpus table": (read_corpus, {"a.csv": "message,meaning,size,acc\n" + lines("{0} {1} 0,{1} {2},0.{n},1")}),
    "corpus lists": (read_corpus, {"a.tsv": "message\tmeaning\n" + lines("[{0}, {1}]\t('{kind}', '{2}')")}),
    "corpus lines": (read_corpus, {"a.txt": lines("{0} {1} {2}")}),
    "corpus of egg": (read_corpus, {"a.txt": lines("{0},{1};{1},{2},0;{2};{2}")}),
    "corpus records": (read_corpus, {"a.jsonl": (RECORDS,)}),
    "corpus pairs": (read_corpus, {"a.json": ([[row, row] for row in CODES.tolist()],)}),
    "corpus columns": (read_corpus, {"a.json": ({"message": CODES.tolist(), "label": CLASSES.tolist()},)}),
    "corpus parquet": (read_corpus, {"a.parquet": PARQUET}),
    "corpus npy": (read_corpus, {"a.npy": np.eye(4)[CODES]}),
    "corpus npz": (read_corpus, {"a.npz": npz(message=CODES, meaning=VECTORS, label=CLASSES, acc=np.ones(6))}),
    "interaction": (read_corpus, {"interaction_gpu0": interaction()}),
}


def write_damaged(folder, files, seed):
    rng = random.Random(seed)
    for _ in range(rng.choice([1, 1, 2, 3])):
        files = damaged(files, rng)
    files = {name: encoded(name, content) for name, content in files.items()}
    for name, data in (damaged(files, rng) if rng.random() < 0.25 else files).items():
        (folder / name).unlink()  # some file systems wait for the disk when a file is overwritten
        (folder / name).write_bytes(data)


@pytest.mark.parametrize(("read", "files"), FORMATS.values(), ids=FORMATS)
def test_damaged_files_are_read_or_refused(tmp_path, read, files):
    path = tmp_path / next(iter(files))
    for name, content in files.items():
        (tmp_path / name).write_bytes(encoded(name, content))
    assert read(path) is not None
    refusals = []
    for seed in range(25):
        write_damaged(tmp_path, files, seed)
        try:
            read(path)
        except EmcomError as error:
            refusals.append(str(error))
    assert all(0 < len(refusal) < 1000 for refusal in refusals)
