"""A run keeps a copy of the user's code, notices changes to it, and runs it only where it is trusted."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import emcom
from emcom.plugins.gathering import current_code
from emcom.runs.code import KeptCode, code_entry, vouch_for, write_copy

# Training compiles nothing for a metric, so the runs here share the built-in game's programs.
PARTS = """
import os, pathlib

def prize(episodes):
    from rules import PRIZE

    pathlib.Path(os.environ["WITNESS"]).touch()
    return PRIZE
"""
SETTINGS = {"train.metrics": "parts.py:prize", "train.eval_episodes": 128}
TINY = {"game.attributes": 2, "game.values": 4, "agent.cell": "none", "agent.hidden": 8, **SETTINGS}
STUDY = """
description = "An arm, and an evaluation with a metric of its own"
recipe = "matrix-bad"
seeds = 1
set.train = { updates = 2, eval_episodes = 128 }
arms.plain = {}
evaluations.judged = { arm = "plain", set.train.metrics = "parts.py:prize" }
"""


def write_parts(folder):
    folder.mkdir(exist_ok=True)
    (folder / "parts.py").write_text(PARTS)
    (folder / "rules.py").write_text("PRIZE = 1.0")


def edit_json(path, change):
    change(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))


def prize(summary):
    return summary["metrics"]["prize"]["mean"]


@pytest.fixture(autouse=True)
def witness(tmp_path, monkeypatch):
    """A file that exists once the user's code has run."""
    monkeypatch.setenv("WITNESS", str(tmp_path / "witness"))
    return tmp_path / "witness"


@pytest.fixture
def project(tmp_path, monkeypatch):
    write_parts(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def become_a_stranger(tmp_path, monkeypatch, witness):
    def become():
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
        witness.unlink(missing_ok=True)

    return become


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    write_parts(home := tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patched:
        patched.chdir(home)
        patched.setenv("WITNESS", str(home / "witness"))
        return emcom.train("referential", updates=2, set=TINY, out=home / "run", quiet=True)


@pytest.fixture
def moved(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(trained.path, tmp_path / "moved")


def as_released(folder):
    """As 0.3.0 wrote it: with neither a copy nor a hash."""
    for path in [*folder.glob("**/code"), *folder.glob("evaluations.code")]:
        shutil.rmtree(path)
    for path in [*folder.glob("**/run.json"), *folder.glob("sweep.json")]:
        without = json.loads(path.read_text(), object_hook=lambda table: {k: table[k] for k in table if k != "code"})
        path.write_text(json.dumps(without))


def test_a_run_holds_a_copy_and_a_hash_of_its_parts_and_of_what_they_import(trained):
    sources = {"parts.py": PARTS, "rules.py": "PRIZE = 1.0"}
    assert {path.name: path.read_text() for path in trained.folder.code_path.iterdir()} == sources
    hashes = {name: hashlib.sha256(source.encode()).hexdigest() for name, source in sources.items()}
    assert trained.folder.info["code"]["files"] == hashes
    assert str(trained.path.parent) not in trained.folder.info_path.read_text()


@pytest.mark.parametrize("words", [["eval"], ["resume", "--updates=3", "--quiet"]])
def test_an_edit_is_reported_from_any_folder_and_changes_no_result(words, trained, moved, command):
    status, printed, error = command(*words, moved, "--json")
    assert (status, prize(json.loads(printed)), "changed" in error) == (0, 1, False)
    (rules := trained.path.with_name("rules.py")).write_text("PRIZE = 2.0")
    try:
        status, printed, error = command(*words, moved, "--json")
    finally:
        rules.write_text("PRIZE = 1.0")
    assert (status, prize(json.loads(printed)), f"{rules} has changed" in error) == (0, 1, True)


def test_a_part_that_an_evaluation_adds_is_read_as_it_is_now(moved, project):
    (project / "parts.py").write_text("def extra(episodes): return 5.0")
    found = emcom.evaluate(moved, {"train.metrics": ["parts.py:prize", "parts.py:extra"]})
    assert (prize(found), found["metrics"]["extra"]["mean"]) == (1, 5)


@pytest.mark.parametrize(
    "words",
    [["eval"], ["resume"], ["talk"], ["teach", "--updates=1"], ["export", "--out=said.csv"]],
    ids=lambda words: words[0],
)
def test_a_strangers_code_runs_only_on_trust(words, moved, become_a_stranger, witness, command, monkeypatch):
    become_a_stranger()
    monkeypatch.setattr(sys, "stdin", open(os.devnull))  # noqa: SIM115
    before = {path: path.read_bytes() for path in moved.rglob("*.*")}
    status, _, error = command(*words, moved)
    assert (status, witness.exists(), "--trust" in error) == (2, False, True)
    assert all(str(moved / "code" / name) in error for name in ("parts.py", "rules.py"))
    assert {path: path.read_bytes() for path in moved.rglob("*.*")} == before
    assert command(*words, moved, "--trust")[0] == 0
    assert command("eval", moved)[0] == 2


def test_what_needs_no_code_needs_no_trust(moved, become_a_stranger, witness):
    become_a_stranger()
    run = emcom.load(moved)
    assert (prize(run.summary), run.curves["prize"][-1], run.analyze()[0].rows) == (1, 1, 16)
    assert run.report().exists()
    assert any(run.export("logs", "tensorboard").path.iterdir())
    heir = TINY | {"train.metrics": [], "agent.start": str(moved)}
    assert emcom.train("referential", updates=1, set=heir, out="heir", quiet=True).summary["updates"] == 1
    for ask in (run.probe, lambda: run.speak(rows=[0]), lambda: run.listen(["1"]), lambda: run.analyze(permutations=9)):
        with pytest.raises(emcom.EmcomError, match="trust=True"):
            ask()
    assert not witness.exists()


@pytest.mark.parametrize(
    "added",
    [
        {"train": {"metrics": ["os:getcwd"]}},
        {"train": {"metrics": "parts.py:pathlib"}},
        {"channel": {"medium": "os:getcwd"}},
        {"learner": {"losses": {"os:getcwd": 1.0}}},
        {"channel.estimator": "os:getcwd"},
        {"agent": {"options": {"weights": "elsewhere"}}},
        {"game": {"kind": "../parts.py:Game"}},
    ],
)
def test_trust_does_not_stretch_to_other_names_or_settings(added, moved):
    def add(info):
        for key, value in added.items():
            info["settings"][key] = info["settings"][key] | value if isinstance(value, dict) else value

    edit_json(moved / "run.json", add)
    with pytest.raises(emcom.EmcomError, match="not trained on this machine"):
        emcom.evaluate(moved)


def test_options_that_hand_a_file_to_a_library_need_trust(tmp_path):
    def kept(options):
        return KeptCode(tmp_path, tmp_path / "code", None, {"game.kind": "jaxmarl", "game.options": options})

    assert not kept({"layout": "cramped_room"}).open(trust=False)[0].names
    with pytest.raises(emcom.EmcomError, match=r"dir_path.*--trust"):
        kept({"map_params": {"dir_path": "maps"}}).check(trust=False)


def test_an_edited_copy_is_refused_and_cannot_vouch_for_itself(moved):
    (moved / "code" / "rules.py").write_text(source := "PRIZE = 3.0")
    for trust in (False, True):
        with pytest.raises(emcom.EmcomError, match=r"rules\.py has changed since training"):
            emcom.evaluate(moved, trust=trust)
    digest = hashlib.sha256(source.encode()).hexdigest()
    edit_json(moved / "run.json", lambda info: info["code"]["files"].update({"rules.py": digest}))
    with pytest.raises(emcom.EmcomError, match="not trained on this machine"):
        emcom.evaluate(moved)


@pytest.mark.parametrize("way", ["link", "path", "record"])
def test_a_copy_is_read_only_from_its_own_folder(way, moved, tmp_path):
    outside = shutil.copy(moved / "code" / "rules.py", tmp_path)
    if way == "link":
        (moved / "code" / "rules.py").unlink()
        (moved / "code" / "rules.py").symlink_to(outside)
    else:
        change = {"files": {"../../rules.py": ""}, "modules": {}} if way == "path" else {"files": 3}
        edit_json(moved / "run.json", lambda info: info["code"].update(change))
    with pytest.raises(emcom.EmcomError, match="is damaged"):
        emcom.evaluate(moved, trust=True)


def test_a_released_run_opens_on_trust_and_gets_a_copy_when_resumed(moved, project, witness, command):
    as_released(moved)
    assert (command("report", moved)[0], command("eval", moved)[0], witness.exists()) == (0, 2, False)
    status, printed, error = command("eval", moved, "--trust", "--json")
    assert (status, prize(json.loads(printed)), "No copy of parts.py" in error) == (0, 1, True)
    emcom.resume(moved, 3, trust=True, quiet=True)
    (project / "rules.py").write_text("PRIZE = 2.0")
    assert prize(emcom.evaluate(moved)) == 1
    assert "copied only when it was resumed" in (moved / "report.html").read_text()


def test_a_sweep_never_mixes_two_versions_of_the_code(project, become_a_stranger, witness, command):
    def sweep(**options):
        return emcom.sweep("referential", {"learner.learning_rate": [0.01]}, updates=2, set=TINY, quiet=True, **options)

    def prizes(swept):
        return swept.table["prize"]

    first = sweep()
    assert sweep().path == first.path
    (project / "rules.py").write_text("PRIZE = 2.0")
    with pytest.raises(emcom.EmcomError, match=r"different sweep: rules\.py has changed"):
        sweep(out=first.path)
    assert (prizes(sweep()), prizes(first)) == ([2], [1])
    assert "rules.py has changed" in command("resume", first.path)[2]

    become_a_stranger()
    assert command("resume", first.path)[0] == 0
    next(first.path.glob("*/summary.json")).unlink()
    assert (command("resume", first.path)[0], witness.exists()) == (2, False)
    assert (command("resume", first.path, "--trust")[0], prizes(first)) == (0, [1])

    as_released(first.path)
    with pytest.raises(emcom.EmcomError, match="kept no copy of your code"):
        sweep(out=first.path)
    next(first.path.glob("*/summary.json")).unlink()
    assert command("resume", first.path)[0] == 2
    assert (command("resume", first.path, "--trust")[0], prizes(first)) == (0, [2])


def test_a_studys_evaluation_keeps_its_code_and_is_redone_when_that_changes(
    project, become_a_stranger, witness, tmp_path, monkeypatch
):
    def resumed(**options):
        edit_json(out / "progress.json", lambda progress: progress.update(evaluations={}))
        return prize(emcom.load_sweep(out, **options).resume(quiet=True).evaluations["judged"])

    (project / "study.toml").write_text(STUDY)
    out = tmp_path / "study"
    for value in (1, 2):
        (project / "rules.py").write_text(f"PRIZE = {value}")
        assert prize(emcom.reproduce("study.toml", out=out, quiet=True).evaluations["judged"]) == value
    (project / "rules.py").write_text("PRIZE = 3")
    monkeypatch.chdir(tmp_path)
    assert resumed() == 2

    become_a_stranger()
    with pytest.raises(emcom.EmcomError, match=r"evaluations\.code.judged.parts\.py"):
        resumed()
    as_released(out)
    monkeypatch.chdir(project)
    with pytest.raises(emcom.EmcomError, match=r"parts\.py:prize.*--trust"):
        resumed()
    assert not witness.exists()
    assert resumed(trust=True) == 3


def kept_copy(name, folder):
    """What a run keeps of one part, without the training."""
    code, values = current_code({name: "metric"}), {"train.metrics": [name]}
    write_copy(folder / "code", code)
    vouch_for(values, code)
    return KeptCode(folder, folder / "code", code_entry(code)["code"], values)


def test_a_package_is_kept_as_far_as_it_is_imported_and_two_versions_coexist(tmp_path, monkeypatch):
    sources = {
        "lab/__init__.py": "",
        "lab/scores/total.py": "import lab.base\nfrom . import bonus\ndef total(): return lab.base.ONE + bonus.TWO",
        "lab/scores/bonus.py": "from ..base import ONE\nTWO = 2 * ONE",
        "lab/base.py": "import json, numpy\nONE = 1",
        "lab/plots.py": "",
    }
    for name, source in sources.items():
        (path := tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    monkeypatch.syspath_prepend(tmp_path / "src")
    first = kept_copy(name := "lab.scores.total:total", tmp_path / "first")
    (tmp_path / "src" / "lab" / "base.py").write_text("ONE = 10")
    second = kept_copy(name, tmp_path / "second")
    shutil.rmtree(tmp_path / "src")
    assert set(first.record["files"]) == set(sources) - {"lab/plots.py"}
    assert [kept.open(trust=False)[0].load(name, "metric")() for kept in (first, second)] == [3, 30]
    assert "lab" not in sys.modules


def test_a_module_that_a_file_puts_on_the_path_is_kept_and_its_data_are_found(project, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "far_rules.py").write_text("FACTOR = 2")
    (project / "size.txt").write_text("7")
    (project / "near.py").write_text(
        "import pathlib, sys\nHERE = pathlib.Path(__file__).parent\nsys.path.append(str(HERE.parent))\n"
        "import far_rules\ndef size(): return far_rules.FACTOR * int((HERE / 'size.txt').read_text())"
    )
    kept = kept_copy("near.py:size", tmp_path / "run")
    del sys.modules["far_rules"]
    (tmp_path / "far_rules.py").unlink()
    monkeypatch.chdir(tmp_path)
    assert kept.open(trust=False)[0].load("near.py:size", "metric")() == 14


def test_a_constant_set_on_an_imported_module_is_not_ignored_in_silence(project, monkeypatch):
    module = ModuleType("rules")
    module.__file__, module.PRIZE = str(project / "rules.py"), 1.0
    monkeypatch.setitem(sys.modules, "rules", module)
    assert "rules.py" in current_code({"parts.py:prize": "metric"}).files
    module.PRIZE = 4.0
    with pytest.raises(emcom.EmcomError, match=r"rules\.PRIZE is 4\.0 in this program, but 1\.0"):
        current_code({"parts.py:prize": "metric"})


def test_an_installed_package_is_hashed_and_never_trained_on_once_it_has_changed(tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    (site / "bought.py").write_text("def price(): return 1")
    monkeypatch.syspath_prepend(site)
    kept = kept_copy("bought:price", tmp_path / "run")
    del sys.modules["bought"]
    assert (kept.record["files"], kept.open(trust=False)[1]) == ({}, [])
    (site / "bought.py").write_text("def price(): return 2")
    for options in ({"trust": False}, {"trust": True, "to_train": True}):
        with pytest.raises(emcom.EmcomError, match="bought:price has changed"):
            kept.open(**options)
    assert "come from the changed code" in kept.open(trust=True)[1][0]


SCRIPT = """
import emcom
from emcom.games.matrix import Matrix
BONUS, unrelated = 1.0, "a"
def bonus(): return BONUS * 2
class Mine(Matrix):
    size: int = 3
    def notes(self): return [bonus() for _ in range(self.size)]
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [("1.0", "1.5", True), ("* 2", "* 3", True), ("= 3", "= 4", True), ('"a"', '"b"\n\n', False)],
)
def test_a_part_in_a_script_or_a_notebook_is_hashed_with_what_it_uses(old, new, changes, monkeypatch):
    def hashed(source):
        monkeypatch.setitem(sys.modules, "__main__", script := ModuleType("__main__"))
        exec(source, vars(script))
        return current_code({"__main__:Mine": "game"}).uncopied["__main__:Mine"]

    assert (hashed(SCRIPT) != hashed(SCRIPT.replace(old, new))) == changes


def test_a_home_that_cannot_be_written_does_not_stop_training(project, tmp_path, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(project / "file"))
    assert (
        kept_copy("parts.py:prize", tmp_path / "run").open(trust=False)[0].load("parts.py:prize", "metric")(None) == 1
    )
