import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.data import tables
from emcom.data.tables import read_table, write_csv
from emcom.errors import EmcomError

CLEAN = "word,code,size\nant,007,1.10\nbee,12,\ncow,3,40\n"
COLUMNS = {"word": ["ant", "bee", "cow"], "code": ["007", "12", "3"], "size": ["1.10", None, "40"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", header=None):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, header).to_pydict()

    return read


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Animals of 2020\n\n" + CLEAN,
    "padded title": "Animals,,\n,,\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padded cells": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("ant,007", '"ant", "007"'),
    "short row": CLEAN.replace("12,", "12"),
    "repeated header": CLEAN.replace("cow", "word,code,size\ncow"),
    "units": CLEAN.replace("ant", ",-,cm\nant"),
    "totals": CLEAN + "Total,22,41.1\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, text):
    assert read(text, "TABLE.CSV") == COLUMNS


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("1  0\n 0 1 \n", "a.txt", {"column_1": ["1", "0"], "column_2": ["0", "1"]}),
        ("0 1 2 3\n1 0 2 2\n", "a.txt", {f"column_{i + 1}": [str(i), "1022"[i]] for i in range(4)}),
        ("# x y\n1 2\n3 4\n", "a.txt", {"x": ["1", "3"], "y": ["2", "4"]}),
        ("message\n1 2\n3 4\n5 6\n", "a.csv", {"message": ["1 2", "3 4", "5 6"]}),
        ("1,5;2\n3,5;4\n", "a.csv", {"column_1": ["1,5", "3,5"], "column_2": ["2", "4"]}),
        ("ant,1\nbee,2\n", "a.csv", {"column_1": ["ant", "bee"], "column_2": ["1", "2"]}),
        ("red,box\nred,cup\n", "a.csv", {"column_1": ["red", "red"], "column_2": ["box", "cup"]}),
        ("colour,shape\nred,cup\n", "a.csv", {"colour": ["red"], "shape": ["cup"]}),
        ("a,b\n*,+\n%,&\n", "a.csv", {"a": ["*", "%"], "b": ["+", "&"]}),
        ("name,2020\nant,4\n", "a.csv", {"name": ["ant"], "2020": ["4"]}),
        ("0,1\n.5,.7\n", "a.csv", {"0": [".5"], "1": [".7"]}),
        ("0,1\n1,0\n", "a.csv", {"column_1": ["0", "1"], "column_2": ["1", "0"]}),
        ("a,a,,a\n1,2,3,4\n", "a.csv", {"a": ["1"], "a_2": ["2"], "column_3": ["3"], "a_3": ["4"]}),
        (",x\n0,5\n1,6\n", "a.csv", {"column_1": ["0", "1"], "x": ["5", "6"]}),
        ("x\ty\nr\t1\t2\ns\t3\t4\n", "a.tsv", {"column_1": ["r", "s"], "x": ["1", "3"], "y": ["2", "4"]}),
        ('a,b\n"x,\ny",1\n', "a.csv", {"a": ["x,\ny"], "b": ["1"]}),
    ],
)
def test_separator_and_header_are_found(read, text, name, expected):
    assert read(text, name) == expected


def test_header_can_be_stated(read):
    assert read("7,8\n1,2\n", header=True) == {"7": ["1"], "8": ["2"]}
    assert read("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


def test_rows_keep_their_order_across_batches(read):
    cells = np.arange(1100 * 1000).reshape(1100, 1000) % 97 + 1
    table = read("\n".join(",".join(map(str, row)) for row in cells.tolist()))
    assert table["column_1000"] == list(map(str, cells[:, -1]))


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table({"count": [1, None], "vector": [[0.5], [1.5]]})
    pq.write_table(table, tmp_path / "a.PARQUET")
    assert read_table(tmp_path / "a.PARQUET").to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "no rows"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "a.csv", "line 4: 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "a.csv", "line 3: a quote is not closed"),
        (b"a,b\n\x81,1\n", "a.csv", "data.encoding"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "a.csv", "line 4: the last row is cut short, with 2 of 3"),
        ("", "a.h5", "HDF5"),
        ("a,b\n1,2\n".encode("utf-16-le"), "a.csv", "UTF-8"),
        ("text", "a.parquet", "Cannot read"),
        ("PK", "a.xlsx", "Cannot read"),
        ("", "a.pkl", "can run code"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(EmcomError, match=message):
        read(content, name)


def test_a_wrong_path_is_refused(tmp_path):
    with pytest.raises(EmcomError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(EmcomError, match="no file"):
        read_table(tmp_path / "absent.csv")


def test_tables_past_the_limit_are_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 8)
    with pytest.raises(EmcomError, match="too large"):
        read(CLEAN)
    pq.write_table(pa.table({"vector": [[0.0] * 9]}), tmp_path / "a.parquet")
    with pytest.raises(EmcomError, match="too large"):
        read_table(tmp_path / "a.parquet")


def test_text_cannot_become_a_formula_but_numbers_stay_numbers():
    file = io.StringIO(newline="")
    write_csv(file, {"=a": ["=1+1", "@x", "-1+2", "-1.5"], "b": [-2, np.float32(0.5), None, float("nan")]})
    rows = list(csv.reader(file.getvalue().splitlines()))
    assert rows == [["'=a", "b"], ["'=1+1", "-2"], ["'@x", "0.5"], ["'-1+2", ""], ["-1.5", ""]]


@given(st.lists(st.text("ab1 ,;|\t\"'=-\né", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_written_text_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("written") / "a.csv"
    write_csv(path, {"row": range(len(texts)), "text": texts})
    assert read_table(path)["text"].to_pylist() == texts
