import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray
import submitit
from ray.cluster_utils import Cluster

import emcom
from emcom.studies.places import on_local, on_ray
from emcom.studies.places.on_slurm import SlurmPlace
from emcom.studies.places.ray_connection import keeping_to_this_machine
from emcom.training.checkpoint import read_checkpoint

# A user's own game. In a worker or a job, a `held` one tells its process id and waits to be let go.
GAME = """
import os, pathlib, time
from emcom.games.matrix import Matrix

class Gated(Matrix):
    held: float = 0.0

    def __check_init__(self):
        if self.held and {{"RAY_RAYLET_PID", "SUBMITIT_EXECUTOR"}} & set(os.environ):
            gate = pathlib.Path({gate!r})
            (gate / f"{{os.getpid()}}.pid").touch()
            while not (gate / "open").exists():
                time.sleep(0.05)
"""
STUDY = """
description = "Five small arms"
recipe = "matrix-bad"
seeds = 1
set = { game.kind = "gated_game:Gated", train.updates = 5 }
arms.first = {}
arms.second.set.learner.learning_rate = 0.01
arms.third.set = { game.held = 1.0, learner.learning_rate = 0.02 }
arms.fourth.set = { game.held = 1.0, learner.learning_rate = 0.03 }
arms.heir.start = "third"
claims = [{ claim = "The heir scores", measure = "heir", at_least = 0 }]
"""
RATES = ("sweep", "matrix-bad", "--updates=5", "--grid=learner.learning_rate=0.01,0.02")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds the game and the study. Only this process has it on its path."""
    home = tmp_path_factory.mktemp("home")
    (home / "gated_game.py").write_text(GAME.format(gate=str(home)))
    (home / "study.toml").write_text(STUDY)
    with pytest.MonkeyPatch.context() as patched:
        patched.syspath_prepend(home)
        yield home


@pytest.fixture(scope="module")
def one_by_one(home):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(on_local, "usable_cores", lambda: 1)
        return emcom.reproduce(home / "study.toml", out=home / "local", quiet=True)


@pytest.fixture
def own_ray(monkeypatch):
    """Keeps a test away from any other Ray on this machine. The folder's path is short enough for sockets."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        yield


def wait_until(holds, has_ended):
    deadline = time.monotonic() + 300
    while not holds():
        assert not has_ended()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def held(home):
    return [int(path.stem) for path in home.glob("*.pid")]


def forget_held(home):
    for path in home.glob("*.pid"):
        path.unlink()


def contents(sweep):
    """Every result, and every bit of every weight and of the optimiser's state."""
    arrays = {name: read_checkpoint(run.folder.checkpoint_path)[0] for name, run in sweep.runs.items()}
    bits = {(name, key): array.tobytes() for name, each in arrays.items() for key, array in each.items()}
    curves = {name: run.folder.curves_path.read_text() for name, run in sweep.runs.items()}
    return sweep.failures, sweep.table, curves, bits


def test_arms_at_once_equal_arms_one_by_one(home, one_by_one, tmp_path, monkeypatch):
    monkeypatch.setattr(on_local, "usable_cores", lambda: 4)
    assert one_by_one.failures == {}
    assert contents(emcom.reproduce(home / "study.toml", out=tmp_path, quiet=True)) == contents(one_by_one)


def test_a_ray_sweep_outlives_its_driver_and_a_node(home, one_by_one, own_ray, snapshot, tmp_path):
    with keeping_to_this_machine(), ThreadPoolExecutor(1) as background:
        cluster = Cluster(shutdown_at_exit=False, enable_token_auth=False)
        try:
            cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True, resources={"TPU": 0})
            nodes = [cluster.add_node(num_cpus=1, resources={"TPU": 0}) for _ in range(2)]
            assert cluster.address.startswith("127.0.0.1:")

            words = ["reproduce", home / "study.toml", "--on=ray", f"--address={cluster.address}", "--out", tmp_path]
            path = os.pathsep.join([str(home), str(Path(emcom.__file__).parents[1])])
            driver = subprocess.Popen([sys.executable, "-m", "emcom", *words], env=os.environ | {"PYTHONPATH": path})
            try:
                done = [tmp_path / name / "summary.json" for name in ("first", "second")]
                wait_until(lambda: len(held(home)) == 2 and all(map(os.path.exists, done)), driver.poll)
            finally:
                driver.kill()
                driver.wait()
            before = snapshot(tmp_path / "first") | snapshot(tmp_path / "second")
            forget_held(home)

            def kill_a_busy_node():
                try:
                    wait_until(lambda: len(held(home)) == 2, lambda: (tmp_path / "results.csv").exists())
                    cluster.remove_node(nodes[0], allow_graceful=False)
                finally:
                    (home / "open").touch()

            killing = background.submit(kill_a_busy_node)
            swept = emcom.reproduce(home / "study.toml", on="ray", address=cluster.address, out=tmp_path, quiet=True)
            killing.result()
        finally:
            cluster.shutdown()
    assert contents(swept) == contents(one_by_one)
    assert swept.table["arm"] == ["first", "second", "third", "fourth", "heir"]
    assert snapshot(tmp_path / "first") | snapshot(tmp_path / "second") == before
    # A kill may leave a hidden, half-written file.
    assert {path.name for path in tmp_path.rglob("[!.]*")} == {path.name for path in one_by_one.path.rglob("[!.]*")}


def test_without_an_address_ray_starts_on_loopback_gets_the_users_files_and_stops(
    own_ray, command, tmp_path, monkeypatch
):
    seen, resources = [], on_ray._resources
    (own := tmp_path / "own.py").write_text("def turns(episodes): return episodes.active.shape[1]")

    def watched(seeds):
        node = ray._private.worker._global_node
        seen.append((node.node_ip_address, "dashboard" in node.all_processes))
        # From here on, a worker has the user's file only if it was sent.
        own.unlink()
        return resources(seeds)

    monkeypatch.setattr(on_ray, "_resources", watched)
    options = f"--set=train.metrics={own}:turns", "--json", "--out", tmp_path / "out"
    status, printed, _ = command(*RATES[:-1], "--grid=train.batch=32", "--on=ray", *options)
    assert (status, json.loads(printed)["arms"]["batch=32"]["metrics"]["turns"]["mean"]) == (0, 2)
    assert (seen, ray.is_initialized()) == ([("127.0.0.1", False)], False)


@pytest.mark.parametrize(
    ("nodes", "asked"),
    [
        ([{}, {"CPU": 8}, {"CPU": 2}], {"num_cpus": 2}),
        ([{"CPU": 8}], {"num_cpus": 3}),
        ([{"CPU": 8}, {"CPU": 8, "GPU": 4}], {"num_cpus": 1, "num_gpus": 1}),
    ],
)
def test_a_task_asks_for_a_gpu_or_for_cores_that_any_node_has(nodes, asked, monkeypatch):
    monkeypatch.setattr(ray, "nodes", lambda: [{"Alive": True, "Resources": each} for each in nodes])
    assert on_ray._resources(seeds=3) == asked


def test_an_unreachable_cluster_is_named_and_nothing_is_written(command, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", address := f"127.0.0.1:{closed.getsockname()[1]}")
        status, _, error = command(*RATES, "--on=ray", "--out", tmp_path / "out")
    assert (status, f"Cannot reach a Ray cluster at {address}" in error) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("on", "library"), [("ray", "ray"), ("slurm", "submitit")])
def test_a_missing_extra_gives_its_command(on, library, command, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    status, _, error = command(*RATES, "--on", on)
    assert (status, f"pip install {library}" in error) == (2, True)


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Stands in for Slurm's commands. Jobs never start, and their states are the lines of the file that it gives."""
    queue, programs = tmp_path / "queue", tmp_path / "bin"
    queue.write_text("JobID|State|NodeList\n")
    scripts = {
        "srun": "",
        "sacct": f"cat {queue}",
        "sbatch": f"""grep -q partition=none "$1" && echo "invalid partition" >&2 && exit 1
            id=$(($(wc -l < {queue}))); echo "$id|PENDING|" >> {queue}; echo "Submitted batch job $id" """,
    }
    programs.mkdir()
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    return queue


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--on=rey"], "Did you mean 'ray'"),
        (["--address=127.0.0.1:1"], "Add --on ray"),
        (["--on=ray", "--address=head"], "Give HOST:PORT"),
        (["--slurm=time=5"], "Add --on slurm"),
        (["--on=slurm", "--slurm=time=2h"], "number of minutes"),
        (["--on=slurm", "--slurm=partiton=gpu"], "partition (default"),
        (["--on=slurm", "--slurm=partition=none"], "invalid partition"),
    ],
)
def test_mistakes_are_explained(words, message, slurm, command, tmp_path):
    status, _, error = command(*RATES, *words, "--out", tmp_path / "out")
    assert (status, message in error.partition("Error: ")[2]) == (2, True)


def test_only_a_run_without_a_live_job_gets_another(slurm, command, tmp_path, monkeypatch):
    monkeypatch.setattr(SlurmPlace, "collect", lambda _: signal.raise_signal(signal.SIGINT) or ())
    out = tmp_path / "out"

    def states_after(*words):
        submitit.SlurmJob.watcher.clear()
        status, _, error = command(*words, "--on=slurm", "--slurm=partition=small")
        assert (status, "`scancel` ends them" in error) == (130, True)
        return [line.split("|")[1] for line in slurm.read_text().splitlines()[1:]]

    assert states_after(*RATES, "--out", out) == ["PENDING", "PENDING"]
    assert "--partition=small" in (out / "slurm.jobs" / "1_submission.sh").read_text()
    slurm.write_text(slurm.read_text().replace("1|PENDING", "1|RUNNING"))
    assert states_after(*RATES, "--out", out) == ["RUNNING", "PENDING"]
    slurm.write_text(slurm.read_text().replace("1|RUNNING", "1|CANCELLED"))
    assert states_after("resume", out) == ["CANCELLED", "PENDING", "PENDING"]


def test_no_new_job_can_find_a_strangers_pickle(slurm, command, tmp_path, monkeypatch):
    monkeypatch.setattr(SlurmPlace, "collect", lambda _: signal.raise_signal(signal.SIGINT) or ())
    jobs = tmp_path / "out" / "slurm.jobs"
    command(*RATES, "--on=slurm", "--out", jobs.parent)
    # The folder claims a job that Slurm has yet to number, and has its pickle and its log ready.
    (jobs / "learning_rate=0.01.job.json").write_text('"4"')
    (jobs / "4_submitted.pkl").write_bytes(b"not emcom's")
    (jobs / "4_0_log.out").symlink_to(slurm)
    submitit.SlurmJob.watcher.clear()
    assert command("resume", jobs.parent, "--on=slurm")[0] == 130
    assert sorted(path.name for path in jobs.glob("*.pkl")) == ["2_submitted.pkl", "3_submitted.pkl"]
    assert not (jobs / "4_0_log.out").is_symlink()


def test_a_job_that_times_out_is_saved_requeued_and_resumed(home, tmp_path):
    forget_held(home)
    (home / "open").touch()
    changes = {"game.kind": "gated_game:Gated", "train.keep_every": 100, "train.checkpoint_every": 10**6}
    given = {"recipe": "matrix-bad", "grid": {"game.held": [1.0]}, "updates": 3000, "set": changes, "quiet": True}
    out = tmp_path / "jobs"
    kept = out / "held=1.0" / "checkpoints" / "100.safetensors"
    with ThreadPoolExecutor(1) as background:
        sweeping = background.submit(emcom.sweep, on="slurm", slurm={"executor": "local", "time": 10}, out=out, **given)
        wait_until(kept.exists, sweeping.done)
        # Slurm's warning that time is nearly up, sent by hand so that it comes during training on any machine.
        os.kill(*held(home), signal.SIGUSR2)
        written = kept.stat().st_mtime_ns
    assert "this job is timed-out" in "".join(path.read_text() for path in out.glob("slurm.jobs/*_log.*"))
    assert (len(held(home)), kept.stat().st_mtime_ns) == (2, written)
    assert contents(sweeping.result()) == contents(emcom.sweep(out=tmp_path / "local", **given))


TWO_DEVICES = """
from concurrent.futures import ThreadPoolExecutor
import jax, numpy as np
from emcom.settings.resolve import resolve
from emcom.training.compiling import use_compile_cache
from emcom.training.experiment import Experiment
from emcom.training.trainer import Trainer, fresh_seeds

use_compile_cache()
experiment, weights = Experiment.build(resolve("matrix-bad").settings), []
for vectorise in (False, True):
    trainer = Trainer(experiment, fresh_seeds(experiment, [3, 8, 9]), vectorise=vectorise)
    trainer.compile()
    with ThreadPoolExecutor(1) as worker:
        trainer.advance(0, 2, worker)
        trainer.advance(2, 3, worker)
    weights.append(jax.tree.leaves(trainer.on_host().learned.team))
print([(len(group.key), {leaf.device.id for leaf in jax.tree.leaves(group)}) for group in trainer.groups])
print(all(np.allclose(apart, spread, atol=1e-4) for apart, spread in zip(*weights, strict=True)))
"""


def test_each_device_trains_its_own_seeds():
    two = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, "-c", TWO_DEVICES], env=os.environ | two, text=True)
    assert printed.splitlines() == ["[(2, {0}), (1, {1})]", "True"]
