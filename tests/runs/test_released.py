"""Run folders of each released format still open, report, evaluate and fit their training state."""

import json
import shutil
from pathlib import Path

import equinox as eqx
import pytest

import emcom
from emcom.settings.resolve import flatten_changes, settings_from
from emcom.training.checkpoint import misfit, named_arrays, read_checkpoint
from emcom.training.compiling import as_inputs
from emcom.training.experiment import Experiment
from emcom.training.trainer import fresh_seeds

RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("released/*/*/run.json"))
CHECKPOINTS = json.loads(Path(__file__).with_name("released").joinpath("format-1", "checkpoints.json").read_text())


@pytest.mark.parametrize("folder", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_run_opens_whole(folder, tmp_path):
    run = emcom.load(shutil.copytree(folder, tmp_path / "run"))
    assert run.summary["recipe"] in run.report().read_text()
    assert run.curves["update"].max() == run.summary["updates"]
    assert all(analysis.rows for analysis in run.analyze().values())
    assert misfit(fresh_seeds(run.experiment, run.seeds), read_checkpoint(run.folder.checkpoint_path)[0]) is None
    for name, metric in run.evaluate()["metrics"].items():
        assert metric["per_seed"] == pytest.approx(run.summary["metrics"][name]["per_seed"], abs=0.03)


def checkpoint_shapes(settings):
    experiment = Experiment.build(settings_from(flatten_changes(settings)))
    state = eqx.filter_eval_shape(type(experiment.learner).start, as_inputs(experiment.learner), experiment.new_team(0))
    # The optimiser's moments mirror the weights.
    return {name: list(array.shape) for name, array in named_arrays(state).items() if not name.startswith("optimiser")}


@pytest.mark.parametrize("recorded", CHECKPOINTS.values(), ids=CHECKPOINTS)
def test_recorded_settings_still_give_the_arrays_that_their_checkpoints_hold(recorded):
    assert checkpoint_shapes(recorded["settings"]) == recorded["arrays"]
