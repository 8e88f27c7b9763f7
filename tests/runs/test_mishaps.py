"""Kills, damaged files and folders that moved: nothing is lost, and a message says what happened."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

import emcom
from emcom.runs import files

SMALL = {
    "game.attributes": 3,
    "game.values": 4,
    "train.eval_episodes": 1024,
    "train.eval_every": 20,
    "train.checkpoint_every": 20,
    "train.keep_every": 40,
}
RELEASED = Path(__file__).with_name("released") / "format-1" / "switch"


class Killed(BaseException):
    pass


def train(out):
    return emcom.train("referential", updates=60, set=SMALL, out=out, quiet=True)


def contents(folder):
    """Without what records time."""
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    found["summary.json"] = json.loads(found["summary.json"]) | {"timing": None}
    return found | dict.fromkeys(("timing.json", "report.html", ".lock"))


def test_a_run_killed_in_the_middle_of_a_write_and_moved_ends_as_the_unbroken_one(tmp_path, monkeypatch):
    def watch_writes(out, fatal=None):
        written = []

        def sync(_):
            written.extend(out.rglob(files.TEMPORARY))
            if len(written) == fatal:
                # What a real kill leaves, since it runs no clean-up.
                shutil.copytree(out, tmp_path / "remains")
                raise Killed

        monkeypatch.setattr(os, "fsync", sync)
        return written

    writes = watch_writes(tmp_path / "unbroken")
    unbroken = contents(train(tmp_path / "unbroken").path)
    for fatal in (1, *random.Random(0).sample(range(2, len(writes)), 4), len(writes)):
        watch_writes(out := tmp_path / str(fatal), fatal)
        with pytest.raises(Killed):
            train(out)
        monkeypatch.undo()
        moved = (tmp_path / "remains").rename(tmp_path / f"moved-{fatal}")
        assert list(moved.rglob(files.TEMPORARY))
        run = emcom.resume(moved, quiet=True) if (moved / "run.json").exists() else train(moved)
        assert contents(run.path) == unbroken
        assert run.folder.report_path.exists()


def damages(data):
    yield from (b"", data[: len(data) // 2], b"\0" * len(data), b"[]", b"{}", b"[{}]", b"null")


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
def test_a_damaged_file_is_named_or_does_not_matter_and_stays_as_it_is(name, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    uses = [lambda run: run.report(tmp_path / "page.html"), emcom.Run.analyze, lambda run: (run.episodes, run.curves)]
    uses += [lambda run: run.probe()] * (name in ("run.json", "checkpoint.safetensors"))
    uses += [lambda run: run.folder.timing]
    complaints = []
    for damage in damages((RELEASED / name).read_bytes()):
        (folder / name).write_bytes(damage)
        for use in uses:
            try:
                use(emcom.load(folder))
            except emcom.EmcomError as error:
                complaints.append(str(error))
        assert (folder / name).read_bytes() == damage
    assert complaints
    assert all(name in complaint for complaint in complaints)


def test_a_newer_format_is_refused_by_every_command_and_left_alone(tmp_path, command):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    (folder / "run.json").write_text(json.dumps({"format": 2, "all else": "has changed"}))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for words in (["resume"], ["eval"], ["report"], ["analyze"], ["export", "--out", tmp_path / "out.csv"], ["talk"]):
        status, _, error = command(*words, folder)
        assert (status, "Upgrade emcom" in error) == (2, True)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_a_read_only_run_can_be_read_and_says_why_it_cannot_go_on(referential_run, tmp_path):
    folder = shutil.copytree(referential_run.path, tmp_path / "run")
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
    refusing = [folder]

    # Permissions would not stop a test that runs as root.
    def refuse_writes(event, arguments):
        writes = refusing and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes and str(arguments[0]).startswith(str(folder)):
            raise OSError(30, "Read-only file system")

    sys.addaudithook(refuse_writes)
    try:
        run = emcom.load(folder)
        assert run.evaluate()["metrics"]["score"] == run.summary["metrics"]["score"]
        assert run.export(tmp_path / "messages.csv").path.exists()
        assert run.report(tmp_path / "page.html").exists()
        for writes in (run.report, lambda: run.resume(700)):
            with pytest.raises(emcom.EmcomError, match="Read-only file system"):
                writes()
    finally:
        refusing.clear()
    assert before == {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
