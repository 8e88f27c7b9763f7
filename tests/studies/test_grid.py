import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcom
from emcom.data import table_objects
from emcom.errors import EmcomError
from emcom.studies.arms import Family, describe_arms, plan_arms
from emcom.studies.grid import arm_name, combinations, parse_grid


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("channel.vocab=5, 10", [5, 10]),
        ("channel.estimator=gumbel,gumbel+reinforce", ["gumbel", "gumbel+reinforce"]),
        ("channel.noise=0.1,{start=0.2, end=0.0}", [0.1, {"start": 0.2, "end": 0.0}]),
        ('game.tasks=["go"],["go","look"]', [["go"], ["go", "look"]]),
        ("data.name='a,[b',1,it's,Ann's", ["a,[b", "1", "it's", "Ann's"]),
    ],
)
def test_values_are_split_at_outer_commas(axis, values):
    assert parse_grid([axis]) == {axis.partition("=")[0]: values}


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["channel.vocab"], "KEY=A,B,C"),
        (["channel.vocab=5,,6"], "KEY=A,B,C"),
        (["channel.noise={start=1,2"], "do not match"),
        (["channel.vocab=5", "channel.vocab=6"], "twice"),
    ],
)
def test_a_malformed_grid_is_refused(axes, message):
    with pytest.raises(EmcomError, match=message):
        parse_grid(axes)


def test_the_last_key_varies_fastest():
    found = combinations({"channel": {"vocab": np.array([2, 3])}, "channel.length": range(1, 3)})
    assert [tuple(values.values()) for values in found] == [(2, 1), (2, 2), (3, 1), (3, 2)]


@given(st.lists(st.text() | st.floats() | st.lists(st.text(max_size=3)) | st.sampled_from("aA"), max_size=8))
def test_names_are_safe_and_distinct(values):
    names = []
    for value in values:
        names.append(arm_name("", {"data.name": value}, names))
    assert len({name.lower() for name in names}) == len(values)
    assert all(re.fullmatch(r"name=[A-Za-z0-9_.,=+-]{0,80}(?<!\.)", name) for name in names)


def test_names_read_as_their_settings():
    values = {"channel.noise": {"start": 0.2, "end": 0}, "agent.kind": "pair", "learner.kind": "pg"}
    assert arm_name("big", values, []) == "big,noise=0.2-to-0,agent.kind=pair,learner.kind=pg"


def planned(grid, **options):
    return plan_arms([Family(recipe="referential", seeds=[0], grid=grid, **options)])


def test_a_setting_reaches_only_the_arms_that_use_it(tiny):
    fixed = {key: value for key, value in tiny.items() if key != "channel.estimator"}
    grid = {"channel.estimator": ["gumbel", "reinforce"], "channel.temperature": [1, 2, 1.0]}
    arms = planned(grid, set=fixed | {"channel.straight_through": True})
    channels = {arm.name: arm.plan.info["settings"]["channel"] for arm in arms}
    assert {name: (each.get("temperature"), each.get("straight_through")) for name, each in channels.items()} == {
        "estimator=gumbel,temperature=1": (1.0, True),
        "estimator=gumbel,temperature=2": (2.0, True),
        "estimator=reinforce": (None, None),
    }


def test_a_table_is_read_once_for_each_way_of_reading_it(monkeypatch):
    readings, read = [], table_objects.objects_from_table
    monkeypatch.setattr(table_objects, "objects_from_table", lambda *given: readings.append(1) or read(*given))
    table = np.random.default_rng(0).integers(5, size=(60, 3))
    arms = planned({"game.holdout": [0.0, 0.2], "channel.vocab": [4, 5, 6]}, data=table)
    assert (len(arms), len(readings)) == (6, 2)
    assert len({arm["table"] for arm in describe_arms(arms).values()}) == 2


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {}, "needs a grid"),
        ({"channel.vocab": []}, {}, "one or more values"),
        ({"channel.estimator": "gumbel"}, {}, "one or more values"),
        ({"channel.vocab": range(10**15)}, {}, "more than 1,000"),
        ({"channel.vocab": range(1, 99), "channel.length": range(1, 99)}, {}, "more than 1,000"),
        ({"channel.vocab": [5, 0]}, {}, "In arm vocab=0: channel.vocab cannot be 0"),
        ({"game.values": [4, 1]}, {}, "In arm values=1"),
        ({"channel.vocb": [5]}, {}, "Did you mean 'channel.vocab'"),
        ({"agent.memory": [4, 8]}, {}, "agent.memory would have no effect"),
        ({"channel.vocab": [5]}, {"set": {"agent.memory": 4}}, "agent.memory would have no effect"),
        ({"channel.vocab": [5]}, {"set": {"channel.vocab": 4}}, "both set and in the grid"),
        ({"channel.vocab": [5]}, {"on": "cloud"}, "is no place to run"),
        ({"channel.vocab": [5]}, {"on": "moon"}, "Choose from: local, ray, slurm"),
    ],
)
def test_a_mistake_in_any_arm_writes_nothing(tmp_path, grid, options, message):
    with pytest.raises(EmcomError, match=message):
        emcom.sweep("referential", grid, out=tmp_path / "sweep", **options)
    assert not any(tmp_path.iterdir())
