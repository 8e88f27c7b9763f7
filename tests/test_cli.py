import json
import shutil
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train referental", "Did you mean 'referential'"),
        ("show swich-dial", "Did you mean 'switch-dial'"),
        ("train missing.toml", "Cannot read"),
        ("train referential --set channel.vocb=3", "Did you mean 'channel.vocab'"),
        ("train referential --set vocab=3", "Did you mean 'channel.vocab'"),
        ("train referential --set agent.batch=3", "Did you mean 'train.batch'"),
        ("train referential --set game.distractor=3", "Did you mean 'game.distractors'"),
        ("train referential --set channel.vocab", "KEY=VALUE"),
        ("train referential --preset papr", "Did you mean 'paper'"),
        ("train referential --set channel.vocab=0", "channel.vocab cannot be 0"),
        ("train referential --set channel.vocab=2.5", "channel.vocab cannot be 2.5"),
        ("train referential --set channel.temperature=0", "above 0"),
        ("train referential --set channel.noise=1.5", "between 0 and 1"),
        ("train referential --set learner.learning_rate=nan", "finite"),
        ("train referential --set learner.learning_rate={start=1}", "schedule"),
        ("train referential --set game.holdout=1", "game.holdout cannot be 1"),
        ("train referential --set agent.cell=elman", "'gru', 'lstm'"),
        ("train referential --updates -1", "train.updates cannot be -1"),
        ("train referential --seeds 0", "--seeds"),
        ("train referential --seed -1", "at least 0"),
        ("train referential --set channel.estimator=reinforce --set channel.temperature=2", "no effect"),
        ("train referential --set learner.epsilon=0.1", "needs learner.kind = td"),
        ("train referential --set learner.action_noise=0.1", "discrete actions"),
        ("train referential --set data.label=kind", "without a table"),
        ("train switch-dial --set channel.vocab=4", "no effect"),
        ("train grounded --set agent.cell=lstm", "no effect"),
        ("train referential --set game.attributes=1 --set game.values=3", "Lower game.distractors"),
        ("train switch-dial --set game.agents=1", "game.agents cannot be 1"),
        ("train switch-dial --set game.steps=2", "cannot all visit"),
        ("train switch-dial --set agent.kind=modular", "Use agent.kind = recurrent"),
        ("train switch-dial --set game.kind=nowhere:Maze", "Cannot load the game"),
        ("train switch-dial --data table.csv", "takes no --data"),
        ("train referential --data missing.csv", "missing.csv"),
        ("train referential --data table.csv --set game.values=3", "the data give the objects"),
        ("train referential --out table.csv", "is a file"),
        ("train referential --out .", "not empty"),
        ("train referential --set train.batch=1000000 --set agent.hidden=4096", "GB"),
        ("show referential --set game.distracters=3", "Did you mean 'game.distractors'"),
        ("sweep referential --grid seed=1,2", "--seeds"),
        ("train grounded --set learner.kind=pg --set learner.action_entropy=0.5", "discrete actions"),
        ("train switch-dial --set game.kind=emcom:SteppedGame", "still needs: actions"),
        ("resume .", "not a run folder"),
        ("eval nowhere", "does not exist"),
        ("report .", "not a run folder"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,4\n")
    status, out, errors = command(*arguments.split())
    assert (status, out) == (2, "")
    assert message in errors
    assert len(errors.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_help_list_show_and_report_never_import_jax(switch_run, tmp_path):
    copy = shutil.copytree(switch_run.path, tmp_path / "run")
    for arguments in (["--help"], ["list"], ["show", "grounded"], ["report", copy]):
        started = [sys.executable, "-X", "importtime", "-m", "emcom", *arguments]
        result = subprocess.run(started, capture_output=True, text=True, check=True)
        assert "emcom.cli" in result.stderr
        assert "jaxlib" not in result.stderr


def test_eval_repeats_the_summary_as_pure_json(command, switch_run):
    status, out, _ = command("eval", switch_run.path, "--json")
    assert status == 0
    assert json.loads(out) == switch_run.summary | {"changes": {}}


def test_eval_prints_every_seed_the_controls_and_the_references(command, switch_run):
    out = command("eval", switch_run.path)[1]
    for score in (
        *switch_run.summary["metrics"]["score"]["per_seed"],
        switch_run.summary["controls"]["shuffle"]["mean"],
    ):
        assert f"{score:.3f}" in out
    assert f"best silent policy {switch_run.summary['reference']['silent']:.3f}" in out


def test_eval_takes_a_changed_game(command, referential_run, grounded_run):
    def evaluated(run, change):
        return json.loads(command("eval", run.path, "--json", "--set", change)[1])

    assert evaluated(referential_run, "channel.noise=1")["metrics"]["score"]["mean"] < 0.5
    assert evaluated(referential_run, "game.distractors=9")["reference"]["chance"] == 0.1
    assert (
        evaluated(grounded_run, "game.landmarks=5")["reference"]["silent"] < grounded_run.summary["reference"]["silent"]
    )


@pytest.mark.parametrize("change", ["agent.hidden=8", "game.holdout=0.5", "game.values=9", "channel.vocab=3"])
def test_eval_refuses_what_cannot_change(command, referential_run, change):
    status, _, errors = command("eval", referential_run.path, "--set", change)
    assert status == 2
    assert "cannot change after training" in errors


def test_eval_refuses_a_game_that_the_weights_do_not_fit(command, switch_run):
    assert "do not fit" in command("eval", switch_run.path, "--set", "game.agents=4")[2]
    assert "only in training" in command("eval", switch_run.path, "--set", "channel.noise=1")[2]


def test_a_table_trains_and_its_run_needs_the_table_no_more(command, shared_data, tmp_path):
    table = shutil.copy(shared_data / "zoo.csv", tmp_path)
    status, out, errors = command("train", "referential", "--data", table, "--out", tmp_path / "run")
    assert status == 0
    assert "animal_name" in errors
    assert "report.html" in out
    (tmp_path / "zoo.csv").unlink()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    summary = json.loads(command("eval", moved, "--json")[1])
    assert summary["metrics"]["score"]["mean"] > 0.95
    assert summary["metrics"]["holdout_score"]["mean"] > 0.4
    assert summary["controls"]["shuffle"]["mean"] == pytest.approx(0.2, abs=0.02)
    assert "aardvark" in (moved / "report.html").read_text()
