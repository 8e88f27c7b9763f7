"""`emcom.analyze`, the `analyze` command and its report."""

import json
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from emcom.analysis import analyze
from emcom.cli.analyze import analyze as command
from emcom.errors import EmcomError
from emcom.metrics.evolution import EntropyEvolution
from emcom.report.language import language_section

CODES = np.array(list(product(range(3), repeat=2)))
SYMBOLS = CODES + np.array([[1, 4]])
FRAME = pd.DataFrame(
    [(f"{c[0]} {s}", c, s) for c, s in product(("red", "green", "blue"), ("box", "cup", "pen"))],
    columns=["message", "colour", "shape"],
)


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})


@pytest.fixture
def corpus(tmp_path):
    FRAME.to_csv(tmp_path / "corpus.csv", index=False)
    return tmp_path / "corpus.csv"


@pytest.mark.parametrize(
    "arguments",
    [
        (SYMBOLS, CODES),
        (SYMBOLS.tolist(), CODES.astype(float).tolist()),
        (list(SYMBOLS), list(CODES)),
        (np.eye(7)[SYMBOLS], np.eye(3)[CODES]),
        (pd.DataFrame(SYMBOLS), pd.DataFrame(CODES)),
        (FRAME["message"], FRAME[["colour", "shape"]].astype("category")),
        (FRAME["message"].str.split(), FRAME[["colour", "shape"]].to_dict("records")),
        (np.array(FRAME["message"].str.split().tolist()), FRAME[["colour", "shape"]].to_numpy()),
        (
            FRAME["message"].tolist(),
            [(colour, code) for colour, code in zip(FRAME["colour"], CODES[:, 1].tolist(), strict=True)],
        ),
        (FRAME,),
    ],
)
def test_lists_arrays_words_and_data_frames_agree(arguments):
    metrics = analyze(*arguments).metrics
    expected = {"lexicon_size": 9, "symbols_used": 6, "mean_length": 2, "topsim": 1, "posdis": 1, "cbm": 1}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((SYMBOLS, CODES[:8]), "9 messages but 8 rows"),
        (([], []), "no messages"),
        ((SYMBOLS / 2, CODES), "fractions"),
        ((np.ones((4, 3, 2), int),), "not one-hot"),
        (([[1], [2]], [[0, 1], [2]]), "same attributes"),
        ((7,), "a list or an array"),
        (("absent.csv",), "no file"),
    ],
)
def test_mistakes_give_an_error_and_no_number(arguments, cause):
    with pytest.raises(EmcomError, match=cause):
        analyze(*arguments)


def test_without_meanings_the_rest_still_compute():
    result = analyze(FRAME["message"])
    assert (result.metrics["lexicon_size"], result.metrics["topsim"]) == (9, None)
    assert result.undefined["topsim"] == "The corpus has no meanings."


def test_the_command_prints_only_json_and_never_imports_jax(corpus):
    script = (
        "import sys, typer; from emcom.cli.analyze import analyze; "
        "app = typer.Typer(); app.command()(analyze); app(sys.argv[1:], standalone_mode=False); "
        "assert not {'jax', 'scipy.stats', 'torch'} & set(sys.modules)"
    )
    options = ["--meaning", "colour,shape", "--message-distance", "hamming", "--json", "--out", corpus.parent]
    printed = json.loads(subprocess.check_output([sys.executable, "-c", script, corpus, *options]))
    assert (printed["rows"], printed["metrics"]["topsim"]) == (9, pytest.approx(1))
    assert printed["methods"]["message_distance"] == "Hamming distance"
    assert json.loads((corpus.parent / "analysis.json").read_text()) == printed


def test_groups_are_reported_apart_and_as_means(tmp_path):
    both = pd.concat([FRAME.assign(speaker="ann"), FRAME.assign(speaker="bob", message="x y")])
    both.to_csv(path := tmp_path / "two.csv", index=False)
    printed = json.loads(run(path, "--group", "speaker", "--json").stdout)
    assert {key: one["metrics"]["lexicon_size"] for key, one in printed["groups"].items()} == {
        "ann": 9,
        "bob": 1,
    }
    assert (printed["rows"], printed["metrics"]["lexicon_size"]) == (18, 5)
    assert "bob" in run(path, "--group", "speaker", "--out", tmp_path).stdout


def test_users_text_stays_text(tmp_path):
    hostile = FRAME.replace({"red": "<script>alert(1)</script>", "box": "[/bold]\x1b[2J"})
    hostile.to_csv(path := tmp_path / "a.csv", index=False)
    printed = run(path, "--out", tmp_path / "out").stdout
    page = (tmp_path / "out" / "analysis.html").read_text()
    assert "[/bold]" in printed
    assert "\x1b[2J" not in printed
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_a_report_replaces_only_an_earlier_report(corpus):
    assert run(corpus, "--out", corpus.parent).exit_code == run(corpus, "--out", corpus.parent).exit_code == 0
    (mine := corpus.parent / "analysis.json").write_text("my own work")
    with pytest.raises(EmcomError, match="not a report"):
        run(corpus, "--out", corpus.parent)
    with pytest.raises(EmcomError, match="is a file"):
        run(corpus, "--out", corpus)
    assert mine.read_text() == "my own work"


def test_folders(tmp_path):
    with pytest.raises(EmcomError, match="--eos says how to read a file"):
        run(tmp_path, "--eos", "0")
    (tmp_path / "corpus.jsonl").write_text("[1, 2]\n[3]\n")
    assert json.loads(run(tmp_path, "--json").stdout)["metrics"]["mean_length"] == 1.5


def test_the_section_shows_every_seed_the_live_measures_and_training():
    belief = EntropyEvolution("The listener's belief", "listener's belief", [3.0, 0.1], [3.0, 6.0])
    names = [f"thing {index}" for index in range(9)]
    one = analyze(SYMBOLS, CODES, names=names).extended({"causal_influence": 0.531}, evolutions=[belief])
    curves = {
        "seed": [0, 0],
        "update": [0, 9],
        "topsim": [np.nan, 1],
        "entropy_0": [3, 3],
        "entropy_1": [3, 0],
    }
    page = language_section(
        {"seed 0": one, "seed 1": analyze(SYMBOLS * 0, CODES)},
        {k: np.array(v, float) for k, v in curves.items()},
    )
    expected = (
        "seed 1",
        "thing 8",
        "causal influence",
        "0.531",
        "confidently wrong",
        "evolution in training",
        "Dictionary",
    )
    assert [words for words in expected if words not in page] == []
