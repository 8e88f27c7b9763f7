"""`emcom export`, and reading its files back."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import emcom
from emcom.analysis import analyze_groups
from emcom.cli import main
from emcom.errors import EmcomError

LEXICON = ("lexicon_size", "symbols_in_use", "mean_length", "message_entropy")


def some(analysis, names):
    return {name: analysis.metrics[name] for name in names}


def test_the_csv_reads_back_as_the_run(referential_run, tmp_path):
    path = referential_run.export(tmp_path / "all.csv").path
    table = pd.read_csv(path, dtype={"message": str}, keep_default_na=False)
    assert {"speaker", "meaning", "message", "outcome", "seed", "step"} <= set(table)
    assert (len(table), set(table.step)) == (128, {600})
    spoken = referential_run.speak(rows=range(64), seed=1)
    assert table.message[64:].tolist() == [" ".join(map(str, message)) for message in spoken]
    names = (*LEXICON, "topsim", "posdis", "bosdis", "entropy_removed", "accuracy", "zero_shot_accuracy")
    read = analyze_groups(path, "seed", complete=True, eos="none")
    for seed, stored in referential_run.analyze().items():
        assert some(read[str(seed)], names) == pytest.approx(some(stored, names))


@pytest.mark.parametrize("fixture", ["switch_run", "grounded_run"])
def test_a_stepped_csv_reads_back_as_the_run(fixture, request, tmp_path):
    run, names = request.getfixturevalue(fixture), (*LEXICON, "mutual_information", "cbm")
    read = analyze_groups(run.export(tmp_path / "all.csv").path, "seed", eos="none")["0"]
    assert some(read, names) == pytest.approx(some(run.analyze()[0], names))


def test_kept_weights_export_from_the_command_line(referential_run, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(referential_run.path), "--out", str(tmp_path / "early.csv"), "--update", "0"])
    assert "--group seed --complete" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "early.csv")
    assert set(table.step) == {0}
    assert table.outcome.mean() < 0.5


def test_elcc_reads_back_as_the_run(referential_run, tmp_path):
    folder = referential_run.export(tmp_path / "system", "elcc").path
    stored, variant = referential_run.analyze()[1], folder / "data" / "seed-1"
    read = emcom.analyze_file(variant / "corpus.jsonl", eos="none")
    assert some(read, LEXICON) == pytest.approx(some(stored, LEXICON))
    results = json.loads((variant / "metadata.json").read_text())["metrics"]["system"]
    assert results["acc"] == pytest.approx(100 * stored.metrics["accuracy"])
    system = json.loads((folder / "system.json").read_text())["system"]
    assert (system["game_type"], system["observation_continuous"]) == ("signaling", False)
    assert [path.name for path in tmp_path.iterdir()] == ["system"]


def test_an_elcc_line_is_a_whole_episode(switch_run, tmp_path):
    folder = switch_run.export(tmp_path, "elcc").path
    lines = (folder / "data" / "seed-0" / "corpus.jsonl").read_text().splitlines()
    days = switch_run.probe().sample.episodes.active.any(2).sum(1)
    assert [len(json.loads(line)) for line in lines] == days.tolist()


def test_elcc_describes_the_grounded_world(grounded_run, tmp_path):
    system = json.loads((grounded_run.export(tmp_path, "elcc").path / "system.json").read_text())["system"]
    assert system["game_type"] == "navigation"
    assert system["observation_continuous"]


def marl_eval(run, path, **options):
    """The task, the algorithm, the runs and the notes of an export."""
    path, notes = run.export(path, "marl-eval", overwrite=True, **options)
    ((task, algorithms),) = json.loads(path.read_text())["emcom"].items()
    return task, *algorithms.popitem(), notes


def test_marl_eval_holds_the_curves_and_says_what_is_absolute(switch_run, tmp_path):
    task, algorithm, runs, notes = marl_eval(switch_run, tmp_path / "curves.json")
    assert (task[:-8], algorithm[-16:-8]) == ("switch-", "-td-dru-")
    *steps, absolute = runs["seed_1"].values()
    own = (switch_run.curves["seed"] == 1) & (switch_run.curves["update"] > 0)
    assert [step["return"][0] for step in steps] == switch_run.curves["return"][own].tolist()
    assert [step["step_count"] for step in steps] == (6 * switch_run.curves["episodes"][own]).tolist()
    assert list(runs["seed_1"])[-1] == "absolute_metrics"
    assert absolute.keys() == steps[0].keys() - {"step_count"}
    assert absolute["score"][0] == pytest.approx(switch_run.summary["metrics"]["score"]["per_seed"][1], abs=0.04)
    assert "may not be the best, over 10,240" in notes[1]


def test_marl_eval_merges_only_seeds_and_spaces_its_steps_evenly(referential_run, tmp_path):
    def exported(section, **changes):
        folder = shutil.copytree(referential_run.path, tmp_path / section)
        info = json.loads((folder / "run.json").read_text())
        info["settings"][section] |= changes
        (folder / "run.json").write_text(json.dumps(info))
        return marl_eval(emcom.load(folder), tmp_path / "curves.json")

    task, algorithm, *_ = marl_eval(referential_run, tmp_path / "curves.json")
    for other, is_same in [
        (exported("agent"), (True, True)),
        (exported("learner", learning_rate=0.1), (True, False)),
        (exported("game", holdout=0.1), (False, True)),
    ]:
        assert (other[0] == task, other[1] == algorithm) == is_same
    steps = exported("train", eval_every=400, batch=10)[2]["seed_0"]
    assert {name: step.get("step_count") for name, step in steps.items()} == {"step_1": 4000, "absolute_metrics": None}


def test_a_file_that_appears_during_an_export_is_kept(referential_run, tmp_path, monkeypatch):
    def writer(run, evaluator, everyone, path):
        path.write_text("mine")
        return "theirs", []

    monkeypatch.setattr("emcom.api.export.writing.as_csv", writer)
    with pytest.raises(EmcomError, match="already exists"):
        referential_run.export(tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text() == "mine"


def test_nothing_is_replaced_unasked(referential_run, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_text("keep")
    (tmp_path / "link").symlink_to(tmp_path / "unmounted")
    for out, format, cause in [
        (mine, "csv", "already exists"),
        (mine, "marl-eval", "already exists"),
        (tmp_path / "link", "csv", "already exists"),
        (tmp_path, "elcc", "already exists"),
        (mine, "elcc", "is a file"),
        (tmp_path, "csv", "is a folder"),
        (tmp_path / "new", "cvs", "Did you mean 'csv'"),
    ]:
        with pytest.raises(EmcomError, match=cause):
            referential_run.export(out, format)
    with pytest.raises(EmcomError, match="part of the run"):
        referential_run.export(referential_run.folder.curves_path, overwrite=True)
    referential_run.export(tmp_path, "elcc", overwrite=True)
    assert mine.read_text() == "keep"
    referential_run.export(mine, overwrite=True)
    assert mine.read_text().startswith("seed,step")


def test_a_diverged_seed_is_named_and_the_other_goes_on(referential_run, tmp_path):
    run = emcom.load(shutil.copytree(referential_run.path, tmp_path / "run"))
    with safe_open(run.folder.checkpoint_path, "numpy") as file:
        metadata = file.metadata()
    arrays = load_file(run.folder.checkpoint_path)
    for name, array in arrays.items():
        if "speaker" in name and array.dtype.kind == "f":
            array[0] = np.nan
    save_file(arrays, run.folder.checkpoint_path, metadata)
    path, notes = run.export(tmp_path / "all.csv")
    assert set(pd.read_csv(path).seed) == {1}
    assert notes[-1].endswith("diverged: 0.")
    curves = pd.read_csv(run.folder.curves_path)
    scores = curves.score[curves.seed == 0].tolist()
    curves.loc[(curves.seed == 0) & (curves["update"] > 200), "score"] = np.nan
    curves.to_csv(run.folder.curves_path, index=False)
    *_, runs, notes = marl_eval(run, tmp_path / "curves.json")
    assert [step["return"][0] for step in runs["seed_0"].values()] == pytest.approx(scores[1:3] + 5 * scores[:1])
    assert list(runs["seed_0"]) == list(runs["seed_1"])
    assert notes[-1].endswith("at update 0: 0.")
    assert [found is None for found in run.analyze(update=None, permutations=9).values()] == [True, False]
    with pytest.raises(EmcomError, match="Seed 0 diverged"):
        run.speak(rows=[0])
