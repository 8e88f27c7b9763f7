import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.errors import EmcomError
from emcom.runs.files import plain, read_json, write_atomic, write_json
from emcom.runs.folder import RunFolder

INFO = {"recipe": "switch-dial", "seeds": [0, 1], "settings": {"game": {"kind": "no_such_package:Game"}}}
SCORE = {"per_seed": [0.5, 0.5], "mean": 0.5, "ci95": [0.5, 0.5], "n": 2}
SUMMARY = {"format": 1, "updates": 10, "seeds": [0, 1], "metrics": {"score": SCORE}}


@pytest.fixture
def folder(tmp_path):
    return RunFolder.create(tmp_path / "runs" / "first", INFO)


def fail_to_sync(monkeypatch, error):
    def fsync(_):
        raise error

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), EmcomError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, error, raised):
    path = tmp_path / "checkpoint"
    write_atomic(path, b"old")
    fail_to_sync(monkeypatch, error)
    with pytest.raises(raised):
        write_atomic(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_full_disk_is_explained_and_leaves_the_folder_free(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fail_to_sync(patch, OSError(errno.ENOSPC, "No space left"))
        with pytest.raises(EmcomError, match=r"run\.json: No space left\. Free some space"):
            RunFolder.create(tmp_path, INFO)
    assert RunFolder.create(tmp_path, INFO).info["recipe"] == "switch-dial"


def test_a_place_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EmcomError, match="Cannot write"):
        RunFolder.create(tmp_path / "file" / "run", INFO)


def test_json_is_strict_and_takes_numpy_values(tmp_path):
    path = tmp_path / "values.json"
    write_json(path, {"é": (np.float32("nan"), -np.inf, np.int64(2), np.True_), "row": np.array([0.5, np.nan])})
    assert read_json(path) == {"é": [None, None, 2, True], "row": [0.5, None]}


@given(st.recursive(st.floats() | st.text() | st.none(), lambda inner: st.dictionaries(st.text(), inner)))
def test_any_plain_value_survives_strict_json(value):
    assert json.loads(json.dumps(plain(value), allow_nan=False)) == plain(value)


def test_a_moved_run_opens_without_importing_the_game_it_names(folder, tmp_path):
    write_json(folder.summary_path, SUMMARY)
    moved = RunFolder.open(folder.path.rename(tmp_path / "moved"))
    assert moved.info == {"format": 1, **INFO}
    assert moved.summary == SUMMARY
    assert (moved.curves, moved.language, moved.replays) == ({}, [], [])


@pytest.mark.parametrize(
    ("place", "message"),
    [("absent", "does not exist"), ("runs", "such as .*first"), ("runs/first/run.json", "not a run folder")],
)
def test_opening_what_is_no_run(folder, tmp_path, place, message):
    with pytest.raises(EmcomError, match=message):
        RunFolder.open(tmp_path / place)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b'{"format": 1, "rec', "not valid JSON"),
        (b"\xff\xfe", "not UTF-8"),
        (b"[]", "no format version"),
        (b'{"format": 1}', "'recipe' is missing"),
        (b'{"format": 2}', "format 2.*Upgrade emcom"),
    ],
)
def test_opening_a_damaged_or_newer_run(folder, contents, message):
    folder.info_path.write_bytes(contents)
    with pytest.raises(EmcomError, match=message):
        RunFolder.open(folder.path)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("summary", json.dumps(SUMMARY | {"metrics": {}})),
        ("summary", json.dumps(SUMMARY | {"seeds": [0]})),
        ("summary", json.dumps(SUMMARY | {"controls": {"mute": 0.5}})),
        ("curves", ""),
        ("curves", "seed,update\n0,ten\n"),
        ("curves", "seed,update,score\n0,1,0.5\n0,2\n"),
        ("curves", "score\n0.5\n"),
        ("language", "{}"),
        ("replays", "[1]"),
    ],
)
def test_damaged_results_name_their_file(folder, name, contents):
    getattr(folder, f"{name}_path").write_text(contents)
    with pytest.raises(EmcomError, match=rf"{name}\.\w+ is damaged"):
        getattr(folder, name)


def test_an_unfinished_run_says_how_to_resume(tmp_path):
    folder = RunFolder.create(tmp_path / "my run", INFO)
    with pytest.raises(EmcomError, match=r"emcom resume '.*my run'"):
        _ = folder.summary


def test_curves_are_columns_with_nan_for_empty_cells(folder):
    folder.curves_path.write_text('"seed","update","score"\r\n0,10,0.5\r\n1,10,\r\n')
    np.testing.assert_equal(folder.curves, {"seed": [0, 1], "update": [10, 10], "score": [0.5, np.nan]})


@pytest.mark.parametrize(
    ("place", "message"),
    [("runs/first", "already holds a run"), ("runs", "not empty"), ("runs/first/run.json", "is a file")],
)
def test_nothing_is_overwritten(folder, tmp_path, place, message):
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(EmcomError, match=message):
        RunFolder.create(tmp_path / place, INFO | {"recipe": "other"})
    assert sorted(tmp_path.rglob("*")) == before
    assert RunFolder.open(folder.path).info["recipe"] == "switch-dial"


def test_checking_a_free_place_writes_nothing(tmp_path):
    RunFolder.check_free(tmp_path)
    RunFolder.check_free(tmp_path / "new" / "run")
    assert list(tmp_path.iterdir()) == []


def test_of_rivals_that_all_found_the_folder_free_one_wins(tmp_path, monkeypatch):
    all_checked = Barrier(4)
    monkeypatch.setattr(RunFolder, "check_free", lambda path: all_checked.wait())
    with ThreadPoolExecutor(4) as pool:
        tries = {name: pool.submit(RunFolder.create, tmp_path, INFO | {"recipe": name}) for name in "abcd"}
    refused = {name for name, attempt in tries.items() if isinstance(attempt.exception(), EmcomError)}
    assert set(tries) - refused == {RunFolder.open(tmp_path).info["recipe"]}


def test_a_second_writer_is_refused_until_the_first_is_killed(folder):
    script = (
        "import sys; from emcom.runs.folder import RunFolder\n"
        "with RunFolder.open(sys.argv[1]).lock(): print('locked', flush=True); input()"
    )
    command = [sys.executable, "-c", script, folder.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "locked\n"
        with pytest.raises(EmcomError, match="Another process"), folder.lock():
            pass
        writer.kill()
    for _ in range(2):
        with folder.lock():
            pass
