import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import emcom

ROOT = Path(__file__).parents[1]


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
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert (emcom.__version__, command("--version")[:2]) == (version, (0, f"emcom {version}\n"))
