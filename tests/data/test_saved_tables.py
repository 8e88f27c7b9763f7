"""Tables as Excel and other programs save them, and what the reader says of its guesses."""

import zipfile
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.data.corpora.reading import Layout, read_corpus
from emcom.data.files import open_text
from emcom.data.sources import read_objects
from emcom.data.tables import read_table
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

WESTERN = ["Größe", "crème brûlée", "niño", "São Paulo", "smørrebrød", "“a” \N{EN DASH} 5 €", "Œuf à 20 °C"]


def read(path, **options):
    notes = []
    return read_table(path, notes=notes, **options).to_pydict(), " ".join(notes)


def saved(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def workbook(path, **sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    with zipfile.ZipFile(path, "w") as archive:
        listed = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = "".join(f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        main = f'<Relationship Id="a" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return path


@pytest.mark.parametrize("word", WESTERN)
@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8-sig", ",")])
def test_what_excel_saves_as_text(tmp_path, word, encoding, separator):
    text = "name|legs\r\n" + "cat|4\r\n" * 900 + f"{word}|2\r\n"
    table, notes = read(saved(tmp_path / "a.csv", text.replace("|", separator), encoding))
    assert table["name"] == ["cat"] * 900 + [word]
    assert ("read as Windows-1252" in notes) == (encoding == "cp1252")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=12))
def test_utf8_is_never_taken_for_anything_else(tmp_path_factory, text):
    with open_text(saved(tmp_path_factory.mktemp("text") / "a.txt", text), newline="") as file:
        assert file.read() == text


@pytest.mark.parametrize(("word", "encoding"), [("собака", "windows-1251"), ("うさぎ", "shift-jis"), ("Ã©", "latin-1")])
def test_a_named_encoding_wins(tmp_path, word, encoding):
    path = saved(tmp_path / "a.csv", f"message,legs\n{word},4\nhen,2\n", encoding)
    assert read_objects(path, DataSettings(encoding=encoding), 0).value_names[0] == ("hen", word)
    assert read_corpus(path, Layout(encoding=encoding)).spell(0) == word


def test_a_workbook_keeps_its_numbers_and_its_text(tmp_path):
    rows = [["Weights"], ["name", "weight", "code"], ["ant", 1.125, "007"], ["bee", 2, "é"], ["cow", 950, "x"]]
    path = workbook(tmp_path / "a.xlsx", cover=[["Read me"]], empty=[], animals=rows, more=[["a", "b"], [1, 2]])
    objects = read_objects(path, DataSettings(), 0)
    assert objects.value_names == (("up to 1.125", "1.125 to 2", "over 2"), ("007", "x", "é"))
    assert "animals was read" in objects.notes[0]
    assert read(path, sheet="more") == ({"a": ["1"], "b": ["2"]}, "")
    for sheet, cause in (("animal", "Did you mean 'animals'"), ("empty", "is empty")):
        with pytest.raises(EmcomError, match=cause):
            read(path, sheet=sheet)
    with pytest.raises(EmcomError, match="no workbook"):
        read(saved(tmp_path / "a.csv", "a,b\n1,2\n"), sheet="more")


def test_a_corpus_in_a_workbook(tmp_path):
    corpus = read_corpus(workbook(tmp_path / "a.xlsx", one=[["message", "size"], ["1 2", 3], [7, 4]]))
    assert ([corpus.spell(0), corpus.spell(1)], corpus.value_names) == (["1 2", "7"], [("3", "4")])


@pytest.mark.parametrize("files", [("split=train/0", "split=test/0"), ("data/train-00-of-01", "data/validation-00")])
def test_a_folder_of_parquet_files_is_one_table_with_its_split(tmp_path, command, files):
    for name, legs in zip(files, ([0, 2, 4], [6]), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"legs": legs, "message": legs}), tmp_path / f"{name}.parquet")
    (tmp_path / "_SUCCESS").touch()
    objects = read_objects(tmp_path, DataSettings(ignore="message"), 0.5)
    assert (len(objects), objects.attributes[objects.held_out].tolist()) == (4, [[3]])
    assert '"rows": 4' in command("analyze", tmp_path, "--json")[1]
    pq.write_table(pa.table({"legs": [8]}), tmp_path / "train.parquet")
    with pytest.raises(EmcomError, match=r"Only one of .* has 'message'"):
        read_table(tmp_path)


def test_a_very_long_cell(tmp_path):
    assert read(saved(tmp_path / "a.csv", f'name,about\nant,"{"word " * 40_000}end"\n'))[0]["about"][0][-3:] == "end"


@pytest.mark.parametrize("names", ["town,1990,2000,2010", "town,2021-01,2021-02,2021-03"])
def test_years_above_other_numbers_are_column_names(tmp_path, names):
    path = saved(tmp_path / "a.csv", f"{names}\nAyr,3,40,7\nEly,5,41,2\n")
    table, notes = read(path)
    assert list(table) == names.split(",")
    assert "Line 1 was read as column names" in notes
    assert len(read(path, header=False)[0]["column_1"]) == 3


def test_years_above_years_are_data(tmp_path):
    table, notes = read(saved(tmp_path / "a.csv", "Ayr,1990\nEly,2004\nRye,1975\n"))
    assert len(table["column_2"]) == 3
    assert "Line 1 was read as data" in notes


def test_lines_that_are_skipped_or_filled_up_are_named(tmp_path):
    table, notes = read(saved(tmp_path / "a.csv", "name,size,mass\n,cm,g\nant,1\nbee,2,3\ncow,4,5\nTotal,7,8\n"))
    assert table["mass"] == [None, "3", "5"]
    assert notes == "Skipped as titles, units or totals: line 2, 6. Filled up with missing cells: line 3."
