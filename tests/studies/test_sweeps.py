import csv
import json
import shutil
import signal
import subprocess
import sys
import threading
import time

import jax
import pytest

import emcom
from emcom.errors import EmcomError
from emcom.studies.places import on_local
from emcom.training.loop import stop_requests
from emcom.training.trainer import Trainer

RATES = {"learner.learning_rate": [0.01, 0.02]}
FIRST, SECOND = "learning_rate=0.01", "learning_rate=0.02"


@pytest.fixture(scope="module")
def options(tiny):
    return {"set": tiny, "seeds": 2, "updates": 20, "quiet": True}


@pytest.fixture(scope="module")
def words(tiny):
    return ["sweep", "referential", "--seeds=2", *(f"--set={key}={value}" for key, value in tiny.items())]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, options):
    return emcom.sweep("referential", RATES, out=tmp_path_factory.mktemp("sweep"), **options)


@pytest.fixture
def lacking_both(finished, tmp_path):
    """A copy of that sweep without its runs."""
    return shutil.copytree(finished.path, tmp_path / "sweep", ignore=shutil.ignore_patterns("learning_*"))


def rows_of(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def test_the_table_and_the_report_show_every_seed(finished):
    assert [(row["arm"], row["learner.learning_rate"], float(row["score"])) for row in rows_of(finished.path)] == [
        (name, str(run.settings["learner"]["learning_rate"]), score)
        for name, run in finished.runs.items()
        for score in run.summary["metrics"]["score"]["per_seed"]
    ]
    assert (finished.table["seed"], finished.failures) == ([0, 1, 0, 1], {})
    assert 'href="learning_rate%3D0.02/report.html"' in (finished.path / "report.html").read_text()


def test_real_numbers_and_schedules_compile_nothing_new(finished, options, tmp_path):
    compiled = []

    def listen(event, _, **about):
        # It also fires for a program that comes from the cache on disk.
        if event.endswith("backend_compile_duration"):
            compiled.append(about)

    grid = {"channel.temperature": [{"start": 2.0, "end": 0.5}], "learner.learning_rate": [1e30, 0.004]}
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        swept = emcom.sweep("referential", grid, out=tmp_path, **options)
        assert compiled == []
        jax.jit(lambda number: number + 1)(1)
        assert len(compiled) == 1
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert swept.table["status"] == ["diverged", "diverged", "finished", "finished"]
    page = (tmp_path / "report.html").read_text()
    assert "<code>learner.learning_rate</code>" in page


def test_the_same_sweep_finds_its_folder_and_redoes_nothing(finished, options, snapshot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "referential-sweep").mkdir(parents=True)
    folder = shutil.copytree(finished.path, tmp_path / "runs" / "referential-sweep-2")
    before = snapshot(folder / FIRST) | snapshot(folder / SECOND)
    assert emcom.sweep("referential", RATES, **options).path.resolve() == folder
    assert snapshot(folder / FIRST) | snapshot(folder / SECOND) == before


@pytest.mark.parametrize(
    ("grid", "changed", "message"),
    [
        (RATES, {"updates": 21}, "train.updates is 20, not 21"),
        (RATES, {"seeds": 3}, r"seeds is \[0, 1\], not \[0, 1, 2\]"),
        ({"learner.learning_rate": [0.01]}, {}, f"only one of the two has the arm {SECOND}"),
    ],
)
def test_a_different_sweep_is_refused_and_untouched(finished, options, snapshot, grid, changed, message):
    before = snapshot(finished.path)
    with pytest.raises(EmcomError, match=message):
        emcom.sweep("referential", grid, out=finished.path, **options | changed)
    assert snapshot(finished.path) == before


def test_anything_else_is_refused_and_untouched(finished, options, snapshot, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = snapshot(tmp_path) | snapshot(finished.path)
    places = {
        tmp_path: "not empty",
        tmp_path / "notes.txt": "is a file",
        finished.path / FIRST: "holds a run",
    }
    for out, message in places.items():
        with pytest.raises(EmcomError, match=message):
            emcom.sweep("referential", RATES, out=out, **options)
    assert snapshot(tmp_path) | snapshot(finished.path) == before


def test_a_plan_cannot_name_a_run_outside_its_folder(lacking_both, command):
    plan = lacking_both / "sweep.json"
    plan.write_text(plan.read_text().replace(FIRST, "../elsewhere"))
    status, _, error = command("resume", lacking_both)
    assert (status, "is damaged" in error) == (2, True)
    assert not (lacking_both.parent / "elsewhere").exists()


def test_a_failed_run_spares_the_rest_and_is_retried(finished, lacking_both, command, monkeypatch):
    resume = emcom.Run.resume

    def short_of_memory(run, **options):
        if run.path.name == FIRST:
            raise MemoryError("[red]<i>no room")
        return resume(run, **options)

    with monkeypatch.context() as patched:
        patched.setattr(emcom.Run, "resume", short_of_memory)
        status, printed, _ = command("resume", lacking_both)
    assert (status, f"{FIRST} failed: MemoryError: [red]<i>no room" in printed) == (1, True)
    assert [row["status"] for row in rows_of(lacking_both)] == ["failed", "failed", "finished", "finished"]
    assert command("report", lacking_both)[0] == 0
    assert "MemoryError: [red]&lt;i&gt;no room" in (lacking_both / "report.html").read_text()

    status, printed, _ = command("resume", lacking_both, "--json")
    assert (status, json.loads(printed)["failures"]) == (0, {})
    assert rows_of(lacking_both) == rows_of(finished.path)


@pytest.mark.parametrize(("cores", "begun"), [(2, [FIRST]), (4, [FIRST, SECOND])])
def test_arms_fill_the_cores_and_ctrl_c_loses_nothing(
    finished, lacking_both, words, command, monkeypatch, cores, begun
):
    advance = Trainer.advance
    # It opens, and presses Ctrl-C, only once that many arms are training at the same time.
    together = threading.Barrier(len(begun), lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))

    def interrupted(*given):
        advance(*given)
        together.wait(60)
        with stop_requests() as stop:
            stop.wait(60)

    monkeypatch.setattr(on_local, "usable_cores", lambda: cores)
    arguments = [*words, "--updates=20", "--grid=learner.learning_rate=0.01,0.02", "--out", lacking_both]
    with monkeypatch.context() as patched:
        patched.setattr(Trainer, "advance", interrupted)
        status, _, error = command(*arguments)
    assert (status, f"`emcom resume {lacking_both}`" in error) == (130, True)
    assert sorted(path.parent.name for path in lacking_both.glob("*/checkpoint.safetensors")) == begun
    assert set(emcom.load_sweep(lacking_both).table["status"]) == {"unfinished"}
    assert command("resume", lacking_both, "--updates=30")[0] == 2
    assert command(*arguments)[0] == 0
    assert rows_of(lacking_both) == rows_of(finished.path)


def test_a_running_sweep_is_locked_and_a_killed_one_resumes(finished, words, command, snapshot, tmp_path):
    folder, second = tmp_path / "sweep", tmp_path / "sweep" / "updates=600"
    arguments = [*words, "--grid=train.updates=20,600", "--set=train.checkpoint_every=20", f"--out={folder}"]
    one_by_one = (
        "import emcom.cli, emcom.studies.places.on_local as place; place.usable_cores = lambda: 1; emcom.cli.main()"
    )
    process = subprocess.Popen([sys.executable, "-c", one_by_one, *arguments, "--quiet"])
    try:
        while not (second / "checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGSTOP)
        status, _, error = command(*arguments)
        assert (status, "Another process is writing" in error) == (2, True)
        assert command("report", folder, "--out", tmp_path / "peek.html")[0] == 0
    finally:
        process.kill()
        process.wait()
    assert "Not finished yet" in (tmp_path / "peek.html").read_text()
    before = snapshot(folder / "updates=20")
    assert command("resume", folder)[0] == 0
    assert [row["updates"] for row in rows_of(folder)] == ["20", "20", "600", "600"]
    assert snapshot(folder / "updates=20") == before
