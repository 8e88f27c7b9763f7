import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import emcom
from emcom.cli import app

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_a_wheel_holds_every_file_and_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts}

    assert files(site / "emcom") == files(ROOT / "src" / "emcom")
    code = "import emcom; print(emcom.__file__, emcom.show('grounded'))"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": site})
    assert str(site) in shown.decode()
    assert "[learner]" in shown.decode()


def test_every_public_name_loads():
    assert all(callable(getattr(emcom, name)) for name in emcom.__all__)


def test_the_version_is_the_projects(command):
    version = PROJECT["version"]
    assert (emcom.__version__, command("--version")[:2]) == (version, (0, f"emcom {version}\n"))


@pytest.mark.parametrize("name", [each.name or each.callback.__name__ for each in app.registered_commands])
def test_every_command_has_help_without_markup(command, name):
    status, out, _ = command(name, "--help")
    assert (status, out.startswith(f"Usage: emcom {name}"), "\\[" in out) == (0, True, False)


def test_a_missing_argument_is_not_taken_for_none(command):
    status, _, errors = command("show")
    assert (status, "Missing argument" in errors) == (2, True)


@pytest.mark.parametrize(("extra", "plugin"), [("cuda", "jax-cuda13-plugin"), ("cuda12", "jax-cuda12-plugin")])
def test_a_gpu_extra_brings_jaxs_plugin_with_its_cuda_libraries(extra, plugin):
    """pip only warns of an extra that does not exist, and JAX would then train on the CPU."""
    (ours,) = map(Requirement, PROJECT["optional-dependencies"][extra])
    (jaxs_extra,) = ours.extras
    theirs = map(Requirement, requires(ours.name))
    brought = {each.name: each.extras for each in theirs if each.marker and each.marker.evaluate({"extra": jaxs_extra})}
    assert brought[plugin] == {"with-cuda"}


def test_the_check_for_all_libraries_fails_what_would_be_skipped_for_want_of_one(tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_file.py").write_text("import sys; sys.modules['ray'] = None; import ray")
    (tmp_path / "test_each.py").write_text(
        "import pytest\n"
        "def test_library(): pytest.importorskip('no_such_library')\n"
        "def test_other(): pytest.skip('for another reason')\n"
    )

    def outcome(*options):
        run = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", *options]
        result = subprocess.run(run, cwd=tmp_path, env=os.environ | {"PYTEST_ADDOPTS": ""}, capture_output=True)
        return result.returncode, result.stdout.decode().splitlines()[-1].partition(" in ")[0]

    assert outcome() == (0, "3 skipped")
    assert outcome("--all-libraries") == (1, "1 failed, 1 skipped, 1 error")
