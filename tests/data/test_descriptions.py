import dataclasses

import pytest

import emcom
from emcom.data.descriptions import class_descriptions, with_descriptions, word_codes
from emcom.games.dialogues.faces import generated_faces

ANIMALS = dataclasses.replace(generated_faces(2, 2, 16, []), labels=("Snow_leopard", "yak") * 2, captions=None)
TEXTS = ("a pale, spotted cat", "an ox with long hair")


@pytest.mark.parametrize(
    "text",
    [
        'snow leopard,"{0}"\nyak,{1}\n',
        "\ufeffClass;Description\r\n\r\nYAK;{1}\r\nSnow Leopard;{0}\r\nzebra;a striped horse\r\n",
        'Animals of the world\n\nid,description,name\n0,"{0}",snow_leopard\n1,{1},yak\n,,\n',
        "yak\t{1}\nsnow-leopard\t{0}\nyak\t{1}\n",
    ],
)
def test_a_table_as_people_save_it_gives_each_class_its_text(text, tmp_path):
    (tmp_path / "about.csv").write_bytes(text.format(*TEXTS).encode())
    assert class_descriptions(with_descriptions(ANIMALS, tmp_path / "about.csv")) == TEXTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yak,an ox\nzebra,a horse\n", "does not describe 1 of the 2 classes: Snow_leopard"),
        ("yak,an ox\nsnow leopard,a cat\nyak,a cow\n", "'yak' twice"),
        ("yak\nsnow leopard\n", "one column"),
    ],
)
def test_a_faulty_table_is_explained(text, message, tmp_path):
    (tmp_path / "about.csv").write_text(text)
    with pytest.raises(emcom.EmcomError, match=message):
        with_descriptions(ANIMALS, tmp_path / "about.csv")


def test_the_papers_own_file_is_read(shared_data):
    path = shared_data / "descriptions_mammals.csv"
    rows = [line.split(",", 2) for line in path.read_text().splitlines()[:2]]
    objects = dataclasses.replace(ANIMALS, labels=tuple(row[1] for row in rows) * 2)
    assert list(with_descriptions(objects, path).captions[:2]) == [row[2].strip('" ') for row in rows]


def test_words_are_counted_from_one_whatever_their_case():
    assert word_codes(("A cat.", "a big, big CAT")).tolist() == [[1, 3, 0, 0], [1, 2, 2, 3]]
