import os
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

import emcom
from emcom.cli import main

os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
if version("jaxlib").startswith("0.10"):
    # Most tests' time is compiling, and this takes a third off it. XLA aborts on a flag that it does not know.
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

LATE_TO_NEW_PYTHONS = ("h5py", "pyspiel", "ray")


def pytest_addoption(parser):
    parser.addoption("--all-libraries", action="store_true", help="fail a test that lacks a library, and not skip it")


class Module(pytest.Module):
    """Skips a file that imports a library which cannot be had for every Python."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            missing = error.__cause__.name if isinstance(error.__cause__, ModuleNotFoundError) else None
            if missing in LATE_TO_NEW_PYTHONS:
                pytest.skip(f"could not import {missing!r}")
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)


def refuse_missing_library(report, config):
    if report.skipped and config.getoption("--all-libraries") and "could not import" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_missing_library((yield), collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_missing_library((yield), item.config)


@pytest.fixture(scope="session", autouse=True)
def own_record_of_trust(tmp_path_factory):
    """Keeps the tests, and the commands that they start, out of the user's record of trained code."""
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user-data")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Outside data sets, kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def referential_run(tmp_path_factory):
    """Two seeds that have learned a small game. Tests must not change this folder, nor the next two."""
    changes = {"game.attributes": 3, "game.values": 4, "train.keep_every": 200, "train.eval_episodes": 2048}
    out = tmp_path_factory.mktemp("referential")
    return emcom.train("referential", seeds=2, updates=600, set=changes, out=out, quiet=True)


@pytest.fixture(scope="session")
def switch_run(tmp_path_factory):
    return emcom.train("switch-dial", seeds=2, out=tmp_path_factory.mktemp("switch"), quiet=True)


@pytest.fixture(scope="session")
def grounded_run(tmp_path_factory):
    changes = {"game.steps": 8, "train.eval_episodes": 1024}
    return emcom.train("grounded", updates=300, set=changes, out=tmp_path_factory.mktemp("grounded"), quiet=True)


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its exit status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capsys.readouterr())

    return run
