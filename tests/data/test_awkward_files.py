"""Files that could be misread without a word, or that are small and describe something vast."""

import io
import json
import pickle
import zipfile
from dataclasses import replace
from unicodedata import normalize

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from emcom.data.arrays import load_arrays
from emcom.data.corpora.reading import read_corpus
from emcom.data.descriptions import with_descriptions
from emcom.data.egg.pickles import unpickle_values
from emcom.data.egg.signal import FEATURES_FILE
from emcom.data.hanab_live import read_record
from emcom.data.objects import save_objects
from emcom.data.sources import read_objects
from emcom.data.tables import read_table, write_csv
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

TABLE = "colour,legs,size,weight\nred,2,big,1.5\nblue,4,big,12.5\nred,6,small,3.5\n"
DUMP = "0 1;4 0;2;2\n1 0;3 4 0;1;1\n1 1;2 0;1;1\n"


def read(source, **settings):
    return read_objects(source, DataSettings(**settings), 0.0)


@pytest.fixture
def file(tmp_path):
    def write(content, name="a.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [TABLE.replace("12.5", "\uff11\uff12\uff0e\uff15"), TABLE.replace("\n", "\n,-,,-\n", 1), "Looks,,Build,\n" + TABLE],
    ids=["full-width digits", "no units", "group names"],
)
def test_a_table_reads_the_same(file, text):
    assert len({save_objects(replace(read(file(one)), notes=())) for one in (text, TABLE)}) == 1


def test_serial_dates_are_left_out_under_a_name_for_dates(file):
    path = file("legs,birth date,price\n2,45347,45347\n4,45012,45012\n6,44980,44980\n")
    assert read(path).attribute_names == ("legs", "price")
    assert read(path, features="*").attribute_names == ("legs", "birth date", "price")


@pytest.mark.parametrize("separator", "\t,")
def test_labelled_lines_need_their_semicolon(file, separator):
    text = "0 1 0.5;2\n1 1 0.5;0\n1 1 0.5;2\n".replace(";", separator)
    with pytest.raises(EmcomError, match="Put a semicolon there"):
        read(file(text))
    assert len(read(file(text), read_as="table")) == len(read(file(f"code{separator}legs\n{text}"))) == 3


def test_a_slip_in_the_first_line_does_not_make_it_a_title(file):
    with pytest.raises(EmcomError, match="line 1: '0 1;NaN'"):
        read(file("0 1;NaN\n1 1;0\n1 0;2\n"))


def test_a_dump_with_other_lines_is_not_taken_for_bare_messages(file):
    assert read_corpus(file(f"# seed 1\n{DUMP};;;\n")).lengths.tolist() == [1, 2, 1]
    assert read_corpus(file('"0 1";"4.0 0.0";"2";"2"')).spell(0) == "4"
    with pytest.raises(EmcomError, match="line 4: 'nan 1;2 0;1;1'"):
        read_corpus(file(DUMP + "nan 1;2 0;1;1"))


def test_descriptions_match_however_accents_are_stored(file):
    objects = read({"size": [1, 2, 3, 4], "label": ["café", "café", "tea", "tea"]})
    path = file(normalize("NFD", "café,très noir\ntea,green and hot\n"))
    assert with_descriptions(objects, path).captions[0] == "très noir"


def test_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    names = ["=cmd()", "+1", "@x", "-x", "'=x", "<b>"]
    write_csv(tmp_path / "a.csv", {"name": names, "size": range(6)})
    written = [line.split(",")[0] for line in (tmp_path / "a.csv").read_text().splitlines()[1:]]
    assert written == ["'=cmd()", "'+1", "'@x", "'-x", "''=x", "<b>"]
    assert read(tmp_path / "a.csv").names == tuple((name,) for name in names)


def test_labels_of_another_length_are_left_out():
    objects = read({"x": np.arange(12).reshape(4, 3), "y": np.array([0, 0, 1])})
    assert objects.labels is None
    assert "label (not one for each row)" in " ".join(objects.notes)


def test_infinite_meanings_among_codes_are_missing():
    corpus = read_corpus({"message": [1, 2, 3, 4], "meaning": np.array([0, 0, 1, np.inf])})
    assert corpus.value_names == [("0", "1", "missing")]


def test_messages_in_bytes_are_utf8(tmp_path):
    np.save(tmp_path / "a.npy", np.array(["é b".encode(), b"\xff"]))
    assert read_corpus(tmp_path / "a.npy").spell(0) == "é b"


def test_no_damaged_byte_of_a_parquet_footer_ends_the_process(file):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"a": [1, None]}), buffer, store_schema=False)
    data, outcomes = buffer.getvalue(), set()
    for at in range(len(data) - int.from_bytes(data[-8:-4], "little") - 8, len(data)):
        path = file(data[:at] + b"\0" + data[at + 1 :], f"{at}.parquet")
        try:
            outcomes.add(type(read_table(path)))
        except EmcomError:
            outcomes.add(EmcomError)
    assert outcomes == {pa.Table, EmcomError}


def test_another_variant_is_named_once(file):
    with pytest.raises(EmcomError, match=r"^\S+ is a game of the variant 'Rainbow'"):
        read_record(file('{"options": {"variant": "Rainbow"}}'))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "message," + ",".join(f"x{i}" for i in range(999)) + "\n" + "a,1\n" * 9000, "lack nearly all"),
        ("a.jsonl", "\n".join(json.dumps({"message": 1, str(i): 1}) for i in range(2000)), "lack nearly all"),
        ("a.json", f"[[{'9' * 5000}]]", "not valid JSON"),
        ("a.jsonl", r'["\ud800"]', "half of a character"),
        ("a.jsonl", '{"message": 1, "meaning": ' + '{"a": ' * 800 + "1" + "}" * 801, "nested too deeply"),
    ],
    ids=["short rows", "distinct keys", "long number", "surrogate", "deep record"],
)
def test_text_is_refused_with_its_cause(file, name, text, cause):
    with pytest.raises(EmcomError, match=cause):
        read_corpus(file(text, name))


def test_a_long_run_of_digits_is_soon_found_to_be_no_number(file):
    assert read_table(file(f"name,size\na,{'9' * 100_000}x\nb,2\n")).num_rows == 2


@pytest.mark.parametrize("array", [np.zeros((10**12, 0)), np.array([0xD800, 2**30], "u4").view("U1")])
def test_impossible_arrays_are_refused(tmp_path, array):
    np.savez(tmp_path / "a.npz", train=array)
    with pytest.raises(EmcomError, match="damaged"):
        load_arrays(tmp_path / "a.npz")


def test_only_deflate_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_BZIP2) as archive, archive.open("x.npy", "w") as member:
        np.save(member, np.eye(3))
    with pytest.raises(EmcomError, match="damaged"):
        load_arrays(tmp_path / "a.npz")


def test_a_matrix_that_was_never_written_is_refused(tmp_path):
    with h5py.File(tmp_path / FEATURES_FILE, "w") as features:
        features.create_dataset("x", (100_000, 4096), "f4", chunks=True)
    with pytest.raises(EmcomError, match="lacks most of the values"):
        read(tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        b"})" + b"\x85" * 500_000 + b"Ns.",
        b"})q\0" + b"h\0\x86q\0" * 80 + b"Ns.",
        pickle.dumps(["x" * 100_000] * 100_000),
    ],
    ids=["deep key", "doubling key", "repeated text"],
)
def test_pickles_that_grow_without_bound_are_refused(data):
    with pytest.raises(EmcomError, match="nests or repeats"):
        unpickle_values(data)


@pytest.mark.parametrize("protocol", range(6))
def test_many_repeats_of_a_name_are_no_fault(protocol):
    names = ["a rather long name for a concept"] * 2000 + list(np.array(["cat"] * 200))
    assert unpickle_values(pickle.dumps(names, protocol)).tolist() == names
