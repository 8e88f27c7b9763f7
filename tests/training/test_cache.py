"""The caches of compiled and traced programs, in folders that are damaged, locked or read-only."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from emcom.training import tracing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder and permissions as Linux does")

# Multiplies by each factor in a program of its own, and prints which programs were traced and which were loaded.
SCRIPT = """
import json, sys, warnings
import jax, numpy as np
from emcom.training import compiling, tracing

traced, loaded, events = [], [], []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))

def scale(factor, values):
    traced.append(factor)
    return factor * values

def run(*factors):
    for factor in factors:
        compiling.use_compile_cache()
        events.clear()
        ones = np.ones(2, np.float32)
        assert tracing.lower(scale, (factor, ones), keep=True).compile()(ones)[0].tolist() == [factor] * 2
        loaded.extend(factor for event in events if event.endswith("cache_hits"))

exec(sys.argv[1])
print(json.dumps([traced, loaded]))
"""


def start(home, code, errors="", **environment):
    """JAX opens its cache once in a process. Root gives up its power to ignore permissions."""
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    usual = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment = usual | {"XDG_CACHE_HOME": home, "JAX_PLATFORMS": "cpu"} | environment
    command = [*unprivileged, sys.executable, "-W", "error::UserWarning", "-c", SCRIPT, code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, errors)
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    home = tmp_path_factory.mktemp("filled")
    assert start(home, "run(2, 3, 4, 5)") == [[2, 3, 4, 5], []]
    return home


@pytest.fixture
def folder(filled, tmp_path):
    return shutil.copytree(filled, tmp_path, dirs_exist_ok=True) / "emcom" / "compiled"


def entries(folder):
    """In the order of their writing."""
    return sorted(folder.glob("*-cache"), key=lambda path: path.stat().st_mtime_ns)


def stamp(entry):
    return Path(str(entry).removesuffix("cache") + "atime")


def test_damaged_entries_are_replaced_and_caching_goes_on(folder, tmp_path):
    unstamped, cut_short, unreadable, _ = entries(folder)
    stamp(unstamped).unlink()
    cut_short.write_bytes(cut_short.read_bytes()[:50])
    unreadable.chmod(0)
    # Another process is killed while this one runs, which costs the one program that meets its entry.
    killed = f"open({str(folder / 'jit_other-0-cache')!r}, 'w').close()"
    assert start(tmp_path, f"run(6, 2, 3, 4, 5); {killed}; run(7, 8)") == [[6, 7, 8], [2, 5]]
    assert start(tmp_path, "run(2, 3, 4, 5, 6, 8)") == [[], [2, 3, 4, 5, 6, 8]]


def test_the_bound_holds_and_an_unstamped_entry_goes_first(folder, tmp_path):
    sound = entries(folder)
    (unstamped := folder / "jit_other-0-cache").write_bytes(bytes(10**6))
    start(tmp_path, "compiling._CACHE_BYTES = 10**6; run(6)")
    assert (unstamped.exists(), stamp(unstamped).exists()) == (False, False)
    assert entries(folder)[:-1] == sound


@pytest.mark.parametrize("named", [False, True], ids=["default", "named"])
def test_a_read_only_cache_is_read_in_silence(folder, tmp_path, named):
    for path in (paths := [folder, *folder.rglob("*")]):
        path.chmod(0o500)
    environment = {"JAX_COMPILATION_CACHE_DIR": folder} if named else {}
    assert start(tmp_path, "run(2, 6, 3)", **environment) == [[6], [2, 3]]
    assert {folder, *folder.rglob("*")} == set(paths)


def test_a_cache_that_cannot_be_locked_is_still_read(folder, tmp_path):
    (folder / ".lockfile").touch()
    (folder / ".lockfile").chmod(0)
    assert start(tmp_path, "run(6, 2)") == [[6], [2]]


def test_a_folder_out_of_reach_is_passed_over_and_other_warnings_are_shown(tmp_path):
    (closed := tmp_path / "closed").mkdir(mode=0)
    code = "run(2); warnings.warn_explicit('mine', FutureWarning, 'own.py', 1)"
    shown = "own.py:1: FutureWarning: mine\n"
    assert start(tmp_path, code, shown, JAX_COMPILATION_CACHE_DIR=closed / "cache") == [[2], []]


def test_turning_the_cache_off_turns_off_both(folder, tmp_path):
    assert start(tmp_path, "run(2)", JAX_ENABLE_COMPILATION_CACHE="false") == [[2], []]


def test_stray_files_do_not_lift_the_bound_on_traced_programs(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(tracing, "_MOST_KEPT", 2)
    (traced := tmp_path / "traced").mkdir()
    (traced / "folder").mkdir()
    (traced / "link").symlink_to("nowhere")
    for name in ("older", "old"):
        (traced / name).touch()
    for time, name in enumerate(("folder", "older", "old")):
        os.utime(traced / name, (time, time))
    tracing.lower(jax.lax.neg, (np.ones(2, np.float32),), keep=True)
    (new,) = traced.glob("?" * 64)
    assert set(os.listdir(traced)) == {"folder", "link", "old", new.name}
