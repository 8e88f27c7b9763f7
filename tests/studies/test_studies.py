import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import emcom
from emcom.errors import EmcomError
from emcom.studies.catalogue import find_study
from emcom.studies.publishing import read_records, results_page
from emcom.studies.reproduction import plan_study
from emcom.studies.study_file import read_study

DOCS = Path(__file__).parents[2] / "docs"
BODY = """
[arms.talk]
set.learner.learning_rate = 0.02
[arms.frozen]
grid.learner.learning_rate = [0.0]
[evaluations.noisy]
arm = "talk"
set.channel.noise = 1.0
[[claims]]
claim = "Learning [bold]pays | <b>well"
published = 1.5
measure = "talk"
over = "frozen,learning_rate=0.0"
at_least = 1.2
[[claims]]
claim = "Noise helps"
measure = "noisy"
minus = "talk"
above = 0
[[claims]]
claim = "Symbols"
measure = "talk:language.symbols_used"
informative = true
"""


@pytest.fixture(scope="module")
def write_study(tiny):
    def write(folder, body=BODY):
        settings = "".join(f"set.{key} = {json.dumps(value)}\n" for key, value in tiny.items())
        path = folder / "trial.toml"
        path.write_text(f'description = "A trial"\nrecipe = "referential"\nseeds = 5\n{settings}{body}')
        return path

    return write


@pytest.fixture(scope="module")
def study(write_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return emcom.reproduce(write_study(folder), seeds=2, updates=100, out=folder / "out", quiet=True)


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study.path, tmp_path / "out")


def test_claims_are_computed_from_the_runs(study):
    talk, frozen = (run.summary["metrics"]["score"]["mean"] for run in study.runs.values())
    noisy = study.runs["talk"].evaluate({"channel.noise": 1.0})["metrics"]["score"]["mean"]
    claims = json.loads((study.path / "claims.json").read_text())
    assert claims == study.claims
    assert [claim["measured"] for claim in claims] == pytest.approx([talk / frozen, noisy - talk])
    assert [(claim["holds"], claim["published"]) for claim in claims] == [(True, 1.5), (False, None)]
    assert study.table["evaluation"] == [None] * 4 + ["noisy"] * 2
    page = (study.path / "report.html").read_text()
    assert all(words in page for words in ("talk, with channel.noise = 1.0", "no test", "hold: 1 of 2"))


def test_the_record_shows_overrides_and_no_paths(study):
    text = (study.path / "record.json").read_text()
    record = json.loads(text)
    assert record["command"] == "emcom reproduce trial.toml --seeds 2 --updates 100"
    assert record["overrides"] == {"seeds": 2, "updates": 100}
    assert record["arms"]["talk"] == {"recipe": "referential", "seeds": 2, "updates": 100}
    assert ("core" in record["hardware"], record["duration_s"] > 0) == (True, True)
    assert str(study.path.parent) not in text


def test_edits_redo_only_the_evaluations_that_changed(study, copy, write_study, command, monkeypatch):
    evaluated, evaluate = [], emcom.Run.evaluate
    monkeypatch.setattr(emcom.Run, "evaluate", lambda run, set, quiet: evaluated.append(set) or evaluate(run, set))
    monkeypatch.setattr(emcom.Run, "resume", lambda *_, **__: pytest.fail("It trained again."))
    options = ("--seeds=2", "--updates=100", "--out", copy)

    status, printed, _ = command(
        "reproduce", write_study(copy.parent, BODY.replace("above = 0", "below = 9")), *options
    )
    assert (status, evaluated) == (0, [])
    assert all(words in printed for words in ("[bold]pays", "Claims that hold: 2 of 2."))
    command("reproduce", write_study(copy.parent, BODY.replace("noise = 1.0", "noise = 0.5")), *options)
    assert evaluated == [{"channel.noise": 0.5}]


def test_an_arm_trained_on_is_noted_and_evaluated_again(copy):
    emcom.resume(copy / "talk", 110, quiet=True)
    study = emcom.load_sweep(copy)
    assert list(study.failures) == ["noisy"]
    assert study.resume(quiet=True).evaluations["noisy"]["updates"] == 110
    assert json.loads((copy / "record.json").read_text())["notes"] == ["talk had 110 updates, not 100."]


def test_without_its_run_no_claim_holds_or_is_published(copy):
    (copy / "talk" / "summary.json").write_text("{")
    claims = emcom.load_sweep(copy).claims
    assert [(claim["holds"], claim["measured"]) for claim in claims] == [(False, None)] * 2
    with pytest.raises(EmcomError, match="lacks talk and noisy"):
        emcom.publish(copy, docs=copy.parent / "docs")
    assert not (copy.parent / "docs").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("at_least", "at_lest", "In claim 1 of .*Did you mean 'at_least'"),
        ("at_least = 1.2", "", "either a bound"),
        ("at_least = 1.2", "at_least = 2\nbelow = 1", "lower bound is above"),
        ("at_least = 1.2", "at_least = nan", "finite number"),
        ("at_least = 1.2", 'at_least = 1\nminus = "talk"', "not both"),
        ('measure = "noisy"', "", "at 'measure': give it a value"),
        ('measure = "noisy"', 'measure = "nosy"', "In claim 2: .*Did you mean 'noisy'"),
        ('measure = "noisy"', 'measure = "noisy:scor"', "Did you mean 'score'"),
        ('measure = "noisy"', 'measure = "noisy:language.cbm"', "an evaluation has none"),
        ("language.symbols_used", "bosdis", "Did you mean 'language.bosdis'"),
        ('arm = "talk"', 'arm = "tlk"', "In evaluation noisy: .*Did you mean 'talk'"),
        ("channel.noise = 1.0", "channel.vocab = 3", "cannot change after training"),
        ("[evaluations.noisy]", "[evaluations.talk]", "both an arm and an evaluation"),
        ("[arms.frozen]", '[arms."../up"]', "rename '../up'"),
        ("[arms.frozen]", "[arms.frozen]\nseeds = 0", "In arm frozen"),
        ("[arms.frozen]", "[arms.frozen]\nset.agent.memory = 3", "In arm frozen: agent.memory"),
        ("[arms.talk]", "set.agent.memory = 3\n[arms.talk]", "agent.memory would have no effect"),
    ],
)
def test_mistakes_are_found_before_training(write_study, tmp_path, old, new, message):
    with pytest.raises(EmcomError, match=message):
        emcom.reproduce(write_study(tmp_path, BODY.replace(old, new)), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_stepped_games_own_metrics_can_be_claimed(tmp_path):
    path = tmp_path / "world.toml"
    claim = 'claim = "c"\nmeasure = "a:return"\nover = "a:reference_metrics.oracle.return"\nat_most = 2'
    path.write_text(f'description = "d"\n[arms.a]\nrecipe = "grounded"\n[[claims]]\n{claim}')
    assert plan_study(path)[1]["claims"][0]["measure"] == "a:return"


def test_a_preset_reaches_the_recipes_that_have_it(write_study, tmp_path):
    (tmp_path / "own.toml").write_text('base = "referential"\n[preset.wide]\nagent.embedding = 77')
    path = write_study(tmp_path, '[arms.own]\nrecipe = "own.toml"\n[arms.plain]\nseeds = [7, 9]')
    arms, about = plan_study(path, preset="wide")
    assert [arm.plan.info["settings"]["agent"]["embedding"] == 77 for arm in arms] == [True, False]
    assert [arm.plan.info["seeds"] for arm in arms] == [[0, 1, 2, 3, 4], [7, 9]]
    assert about["notes"] == ["These arms have no preset 'wide': plain."]
    with pytest.raises(EmcomError, match="No recipe of trial has a preset 'huge'"):
        plan_study(path, preset="huge")


def test_a_table_reaches_the_arms_that_take_one(write_study, tmp_path):
    np.save(tmp_path / "mine.npy", np.random.default_rng(0).integers(5, size=(60, 3)))
    path = write_study(tmp_path, 'set.data.name = ""\n[arms.real]\n[arms.made]\ntakes_data = false')
    arms, about = plan_study(path, data=tmp_path / "mine.npy")
    assert [arm.plan.info["data"] for arm in arms] == ["mine.npy", None]
    assert about["command"] == "emcom reproduce trial.toml --data mine.npy"


def test_publishing_writes_the_record_and_the_page(study, command, tmp_path):
    assert command("publish", study.path, "--docs", tmp_path)[0] == 0
    assert read_records(tmp_path) == [json.loads((study.path / "record.json").read_text())]
    page = (tmp_path / "results.md").read_text()
    assert f"| Learning &#91;bold]pays &#124; &lt;b>well | holds | 1.5 | {study.claims[0]['measured']:.3f} |" in page
    assert "- Changed from the study: seeds = 2 and updates = 100" in page

    (tmp_path / "results.md").write_text("My own results")
    assert command("publish", "--docs", tmp_path)[0] == 2
    assert (tmp_path / "results.md").read_text() == "My own results"


def test_the_results_page_is_what_the_records_generate():
    assert (DOCS / "results.md").read_text() == results_page(read_records(DOCS)), "Run `emcom publish`."


def test_the_records_test_the_claims_of_todays_studies():
    def declared(study):
        claims = read_study(find_study(study)).claims
        return [(claim.claim, claim.published, claim.test) for claim in claims]

    recorded = {
        record["study"]: [(row["claim"], row["published"], row["test"]) for row in record["claims"]]
        for record in read_records(DOCS)
    }
    assert recorded == {study: declared(study) for study in recorded}


@pytest.mark.parametrize("name", emcom.list_studies())
def test_a_built_in_study_passes_every_check(name):
    if name == "jaxmarl":
        pytest.importorskip("jaxmarl")
    arms, about = plan_study(name)
    assert arms
    assert about["claims"]


def test_listing_studies_and_reporting_on_one_import_no_jax(write_study, copy):
    script = f"""
import pathlib, sys, emcom
from emcom.cli.recipes import list_all
from emcom.studies import catalogue
catalogue.STUDIES = pathlib.Path({str(write_study(copy.parent).parent)!r})
list_all()
emcom.load_sweep({str(copy)!r}).report()
sys.exit("jax" in sys.modules)
"""
    listing = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert listing.split()[-7:] == ["Studies", "(emcom", "reproduce", "NAME)", "trial", "A", "trial"]
