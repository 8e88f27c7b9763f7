"""Run folders of each released format still open, report, evaluate and fit their training state."""

import shutil
from pathlib import Path

import pytest

import emcom
from emcom.training.checkpoint import misfit, read_checkpoint
from emcom.training.trainer import fresh_seeds

RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("released/*/*/run.json"))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_run_opens_whole(folder, tmp_path):
    run = emcom.load(shutil.copytree(folder, tmp_path / "run"))
    assert run.summary["recipe"] in run.report().read_text()
    assert run.curves["update"].max() == run.summary["updates"]
    assert all(analysis.rows for analysis in run.analyze().values())
    assert misfit(fresh_seeds(run.experiment, run.seeds), read_checkpoint(run.folder.checkpoint_path)[0]) is None
    for name, metric in run.evaluate()["metrics"].items():
        assert metric["per_seed"] == pytest.approx(run.summary["metrics"][name]["per_seed"], abs=0.03)
