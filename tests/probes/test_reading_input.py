"""Messages and meanings as users write them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.channels.signals import Bits, Sequence, Vector
from emcom.data.objects import Objects
from emcom.errors import EmcomError
from emcom.probes.messages import as_lists, read_messages, spell
from emcom.probes.talking.meanings import Catalogue, read_codes

SIGNAL = Sequence(4, 9)
FEATURES = np.float32([[0.5, 0, 1], [0.25, 0, 1], [0.75, 1, 0]])
PETS = Catalogue(
    Objects(
        features=FEATURES,
        attributes=np.int32([[0, 0], [0, 0], [1, 1]]),
        attribute_names=("size", "coat"),
        value_names=(("small", "large"), ("fur", "scales")),
        binned=(True, False),
        held_out=np.zeros(3, bool),
        names=(("cat", "kitten"), ("mouse",), ("python",)),
    )
)


@given(st.lists(st.lists(st.integers(1, 9), max_size=4)), st.integers(-5, 99))
def test_lists_text_and_padded_rows_are_the_same_messages(messages, junk):
    ended = [[*message, 0, junk] for message in messages]
    padded = read_messages(messages, SIGNAL)
    for form in (messages, ended, list(map(spell, ended)), padded):
        assert as_lists(read_messages(form, SIGNAL)) == messages


@pytest.mark.parametrize(
    ("meaning", "codes"),
    [
        ({"legs": 2, "weight": 2, "coat": 1}, [1, 1, 1]),
        ({"legs": "4", "weight": "0.9", "coat": "FUR"}, [2, 0, 0]),
        ([4.0, 61, "fur"], [2, 2, 0]),
        ([2, 2, 1], [2, 2, 1]),
    ],
)
def test_a_number_beside_names_is_a_value_and_in_a_plain_list_a_code(meaning, codes):
    names = {"legs": ("0", "2", "4"), "weight": ("up to 0.9", "0.9 to 60", "over 60"), "coat": ("fur", "scales")}
    assert read_codes(meaning, names).tolist() == codes
    with pytest.raises(EmcomError, match="'legs' has no value 1"):
        read_codes({"legs": 1}, names)


def test_zero_is_a_value_among_bits_and_real_numbers():
    assert read_messages(["0 1 0"], Bits(3)).tolist() == [[0, 1, 0]]
    assert read_messages([[0, -0.5]], Vector(2)).tolist() == [[0, -0.5]]


@pytest.mark.parametrize(
    ("message", "signal", "cause"),
    [
        ("10", SIGNAL, "10 is not a symbol from 1 to 9"),
        ([1.5], SIGNAL, "1.5 is not a symbol"),
        ("four", SIGNAL, "'four' is not a number"),
        ([[1, 2]], SIGNAL, "not a number"),
        ("1x999999999", SIGNAL, "too long"),
        ("1", Bits(2), "too short"),
        ([], Bits(2), "too short"),
        ([float("nan")], Vector(1), "out of range"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(message, signal, cause):
    with pytest.raises(EmcomError, match=cause):
        read_messages([message], signal)


@pytest.mark.parametrize(
    "meaning", ["python", (1, 1), ["large", "scales"], {"coat": "scales"}, FEATURES[2], pd.Series([1, 1])]
)
def test_every_way_to_name_an_object(meaning):
    assert PETS.view(meaning).tolist() == FEATURES[2].tolist()


@pytest.mark.parametrize(
    ("meaning", "cause"),
    [
        ("kiten", "Did you mean 'kitten'"),
        (("small", "fur"), "2 objects have size=small, coat=fur"),
        (("small", "scales"), "give its features"),
        ((0, 2), "a code from 0 to 1"),
        ({"cot": 0}, "Did you mean 'coat'"),
        (2, "one value for each of the 2 attributes"),
    ],
)
def test_a_bad_meaning_is_refused_with_its_cause(meaning, cause):
    with pytest.raises(EmcomError, match=cause):
        PETS.view(meaning)
