import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file

import emcom
from emcom.runs.folder import RunFolder
from emcom.settings.resolve import resolve
from emcom.training import tracing
from emcom.training.checkpoint import read_checkpoint, write_arrays
from emcom.training.compiling import as_inputs, at_update
from emcom.training.experiment import Experiment
from emcom.training.trainer import Trainer, fresh_seeds

QUICK = {
    "game.attributes": 3,
    "game.values": 4,
    "train.eval_episodes": 1024,
    "train.eval_every": 20,
    "train.checkpoint_every": 40,
}


def train(out, updates=100, changes=None, **options):
    return emcom.train("referential", updates=updates, set=QUICK | (changes or {}), out=out, quiet=True, **options)


def start(out, *more, **options):
    settings = [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]
    arguments = [sys.executable, "-m", "emcom", "train", "referential", "--out", out, *settings, *more]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.02)


def assert_same(run, other):
    for name in ("checkpoint.safetensors", "curves.csv", "episodes.safetensors", "language.json"):
        assert (run.path / name).read_bytes() == (other.path / name).read_bytes(), name
    assert run.summary | {"timing": None} == other.summary | {"timing": None}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"), seeds=3)


@pytest.fixture
def copied(unbroken, tmp_path):
    return emcom.load(shutil.copytree(unbroken.path, tmp_path / "copy"))


def test_a_run_stopped_at_50_and_resumed_to_100_equals_an_unbroken_one(unbroken, tmp_path):
    stopped = train(tmp_path, 50, seeds=3)
    assert stopped.curves["update"].max() == 50
    assert_same(emcom.resume(tmp_path, 100, quiet=True), unbroken)
    assert emcom.load(tmp_path).settings == unbroken.settings


def test_each_seed_keeps_its_own_curve_and_the_interval_uses_their_number(unbroken):
    curves, score = unbroken.curves, unbroken.summary["metrics"]["score"]
    assert all(curves["update"][curves["seed"] == seed].tolist() == [*range(0, 101, 20)] for seed in range(3))
    assert len(set(score["per_seed"])) == score["n"] == 3
    half_width = 4.3027 * np.std(score["per_seed"], ddof=1) / 3**0.5
    assert score["ci95"] == pytest.approx([score["mean"] - half_width, min(1, score["mean"] + half_width)], abs=1e-5)
    assert "Student t" in unbroken.summary["interval"]


def test_a_seed_alone_equals_that_seed_in_company(unbroken, tmp_path):
    alone = train(tmp_path, seed=2)
    assert alone.summary["metrics"]["score"]["per_seed"] == unbroken.summary["metrics"]["score"]["per_seed"][2:]


def test_vectorised_seeds_equal_separate_ones():
    experiment = Experiment.build(resolve("referential", changes=QUICK).settings)
    outcomes = []
    for vectorise in (False, True):
        trainer = Trainer(experiment, fresh_seeds(experiment, [3, 8]), vectorise=vectorise)
        trainer.compile()
        with ThreadPoolExecutor(1) as worker:
            trainer.advance(0, 3, worker)
        outcomes.append(jax.tree.leaves(trainer.on_host().learned.team))
    assert all(np.allclose(apart, together, atol=1e-4) for apart, together in zip(*outcomes, strict=True))


def test_new_seeds_rates_and_update_counts_compile_nothing(unbroken, tmp_path, caplog):
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        train(
            tmp_path,
            7,
            {"learner.learning_rate": 0.02, "channel.temperature": {"start": 2, "end": 1}},
            seed=9,
        )
        jax.jit(lambda value: value + 1)(np.zeros(77))
    assert [record.message.split()[1] for record in caplog.records if "Compiling" in record.message] == [
        "jit(<lambda>)"
    ]


def test_a_schedule_moves_in_a_line_and_then_holds():
    changes = {"channel.temperature": {"start": 2.0, "end": 0.5, "over": 100}}
    schedule = as_inputs(resolve("referential", changes=changes).settings.channel.temperature)
    assert [at_update(schedule, update) for update in (0, 50, 100, 500)] == [2.0, 1.25, 0.5, 0.5]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs control of cores")
def test_one_core_trains_the_same_budget_as_all(unbroken, tmp_path):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    code = f"import emcom; emcom.train('referential', updates=100, set={QUICK!r}, out={str(tmp_path)!r})"
    subprocess.run([*one_core, sys.executable, "-c", code], check=True, capture_output=True)
    run = emcom.load(tmp_path)
    assert run.settings == unbroken.settings
    assert run.summary["timing"]["episodes"] * 3 == unbroken.summary["timing"]["episodes"]
    assert run.curves["score"] == pytest.approx(unbroken.curves["score"][::3], abs=0.05)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_process_resumes_to_the_unbroken_result(tmp_path, blow):
    out = tmp_path / "run"
    process = start(out, "--updates", "1000000")
    wait_for(out / "checkpoint.safetensors", process)
    with pytest.raises(emcom.EmcomError, match="Another process"):
        emcom.resume(out)
    process.send_signal(blow)
    errors = process.communicate()[1]
    if blow == signal.SIGINT:
        assert process.returncode == 130
        assert f"emcom resume {out}" in errors
        assert "Traceback" not in errors
    total = read_checkpoint(out / "checkpoint.safetensors")[1].update + 30
    assert_same(emcom.resume(out, total, quiet=True), train(tmp_path / "whole", total))


def test_a_full_disk_leaves_the_last_checkpoint_whole(copied, monkeypatch):
    before = copied.folder.checkpoint_path.read_bytes()
    real = os.fsync

    def full_beyond_small_files(descriptor):
        if os.fstat(descriptor).st_size > 50_000:
            raise OSError(28, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", full_beyond_small_files)
    with pytest.raises(emcom.EmcomError, match="No space left"):
        copied.resume(130, quiet=True)
    monkeypatch.undo()
    assert copied.folder.checkpoint_path.read_bytes() == before
    assert emcom.resume(copied.path, quiet=True).summary["updates"] == 130


def test_a_run_is_never_overwritten_or_wound_back(copied):
    before = {path: path.read_bytes() for path in copied.path.iterdir() if path.name != ".lock"}
    with pytest.raises(emcom.EmcomError, match="already holds a run"):
        train(copied.path)
    with pytest.raises(emcom.EmcomError, match="100 updates already"):
        copied.resume(60)
    assert all(path.read_bytes() == contents for path, contents in before.items())


def test_a_truncated_checkpoint_is_named_and_left_alone(copied):
    path = copied.folder.checkpoint_path
    path.write_bytes(path.read_bytes()[:5000])
    for attempt in (copied.evaluate, copied.resume):
        with pytest.raises(emcom.EmcomError, match=r"checkpoint\.safetensors is damaged"):
            attempt()
    assert path.stat().st_size == 5000


def test_a_seed_that_turns_nan_is_reported_and_the_others_go_on(copied, unbroken, tmp_path):
    arrays, history = read_checkpoint(copied.folder.checkpoint_path)
    arrays["learned.team.speaker.head.bias"][1] = np.nan
    write_arrays(copied.folder.checkpoint_path, arrays, history)
    summary = copied.resume(140, quiet=True).summary
    healthy = emcom.resume(shutil.copytree(unbroken.path, tmp_path / "healthy"), 140, quiet=True).summary
    first, _, last = healthy["metrics"]["score"]["per_seed"]
    assert summary["metrics"]["score"]["per_seed"] == [first, None, last]
    assert summary["diverged"] == [None, 120, None]
    assert summary["communicates"]["per_seed"][1] is False
    assert "diverged" in copied.folder.report_path.read_text()


def test_a_speaker_with_one_message_is_flagged_as_not_communicating(tmp_path):
    run = train(tmp_path, changes={"channel.signal": "symbol", "channel.vocab": 1, "channel.length": 1})
    assert run.summary["communicates"]["per_seed"] == [False]
    assert run.summary["controls"]["shuffle"]["mean"] == run.summary["metrics"]["score"]["mean"]


def test_without_a_channel_the_controls_say_why_they_are_empty(tmp_path):
    summary = train(tmp_path, changes={"channel.signal": "none"}).summary
    assert summary["metrics"]["score"]["mean"] == pytest.approx(0.2, abs=0.05)
    assert summary["controls"]["shuffle"]["mean"] is None
    assert "no messages" in summary["controls"]["shuffle"]["reason"]


def test_embeddings_and_custom_sizes_train_and_reload_with_nothing_retyped(tmp_path):
    embeddings = np.random.default_rng(0).normal(size=(300, 48)) * 1000
    changes = {"agent.hidden": 24, "agent.cell": "lstm", "channel.length": 3, "train.eval_episodes": 1024}
    run = emcom.train("referential", data=embeddings, updates=800, set=changes, out=tmp_path, quiet=True)
    assert run.summary["metrics"]["score"]["mean"] > 0.7
    assert emcom.evaluate(tmp_path)["metrics"] == run.summary["metrics"]


def test_saved_episodes_do_not_grow_with_training_or_evaluation(unbroken, referential_run):
    for run in (unbroken, referential_run):
        assert load_file(run.folder.episodes_path)["messages"].shape[:2] == (len(run.seeds), 256)


def test_a_replay_has_a_frame_for_every_step_asked_for(grounded_run):
    replays = RunFolder.open(grounded_run.path).replays
    assert {len(replay["frames"]) for replay in replays} == {grounded_run.settings["game"]["steps"] + 1}
    assert any(any(frame["said"]) for frame in replays[0]["frames"])
    assert json.dumps(replays, allow_nan=False)


def test_a_report_never_replaces_a_file_that_is_no_page(copied, tmp_path):
    with pytest.raises(emcom.EmcomError, match="no place for a web page"):
        copied.report(copied.folder.checkpoint_path)
    assert copied.report(tmp_path / "pages") == tmp_path / "pages" / "report.html"


def test_results_without_their_checkpoint_are_not_trained_over(copied):
    copied.folder.checkpoint_path.unlink()
    with pytest.raises(emcom.EmcomError, match="no checkpoint"):
        copied.resume(np.int64(20))
    assert copied.summary["updates"] == 100


def test_a_run_is_found_from_home_and_from_any_working_folder(copied, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    runs = emcom.load("~/copy"), emcom.load("copy")
    monkeypatch.chdir(tmp_path.parent)
    assert [run.summary for run in runs] == [copied.summary] * 2


def test_a_kept_trace_is_reused_only_for_the_same_program_and_survives_damage(tmp_path):
    traced = []

    def scale(factor, values):
        traced.append(factor)
        return factor * values

    def run(factor):
        tracing._lowered.cache_clear()
        return tracing.lower(scale, (factor, np.ones(2, np.float32)), keep=True).compile()(np.ones(2, np.float32))[0][0]

    usual = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    try:
        assert [run(2), run(2), run(3)] == [2, 2, 3]
        for path in (tmp_path / "traced").iterdir():
            path.write_bytes(path.read_bytes()[:-9])
        assert run(2) == 2
    finally:
        jax.config.update("jax_compilation_cache_dir", usual)
    assert traced == [2, 3, 2]
