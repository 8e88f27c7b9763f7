import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from markupsafe import Markup

from emcom.errors import EmcomError
from emcom.report.charts import Line, line_chart, seed_lines
from emcom.report.comparison import write_comparison
from emcom.report.run import write_report
from emcom.report.study_charts import as_file, study_chart
from emcom.runs.files import write_json


def table_rows(page):
    """Each table row's words."""
    rows = re.findall(r"<tr>(.*?)</tr>", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return [Markup(row.replace("><", "> <")).striptags() for row in rows]


def sections(page):
    return re.findall(r'<section id="(\w+)"', page.read_text(encoding="utf-8"))


def words(page):
    return Markup(page.read_text(encoding="utf-8").partition("<body>")[2]).striptags()


def test_five_seeds_each_keep_their_curve_beside_the_mean(make_run):
    scores = [0.7, 0.6, 0.5, 0.4, 0.3]
    run = make_run(scores=scores, mute=None, shuffle=[0.1] * 5)
    *each, mean = seed_lines(run.curves, "score")
    assert [line.y[-1] for line in each] == pytest.approx(scores, abs=1e-3)
    np.testing.assert_allclose(mean.y, np.mean([line.y for line in each], axis=0))
    assert write_report([run]).read_text(encoding="utf-8").count("stroke-opacity: 0.4") == 5


def test_a_diverged_seed_leaves_the_mean_curve():
    columns = {"seed": [0, 1, 0, 1], "update": [0, 0, 5, 5], "score": [0.0, 0.5, 1.0, np.nan]}
    curves = {name: np.array(column) for name, column in columns.items()}
    assert list(seed_lines(curves, "score")[-1].y) == [0.25, 1.0]
    assert seed_lines(curves, "holdout_score") == []


def test_a_chart_ignores_the_users_matplotlib_settings_and_leaves_them_alone():
    def chart():
        return line_chart([Line([0, 1], [0, 1])], x_label="$x^$ 語", y_label="y", references={"unknown": None})

    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        styled = chart()
        assert matplotlib.rcParams["text.usetex"]
    assert styled == chart()
    assert ">$x^$ 語</text>" in styled
    assert "unknown" not in styled


def test_a_run_page_shows_every_seed_and_its_settings(make_run, episode):
    run = make_run(holdout=[0.6, 0.5, 0.4], replays=[episode()])
    page = write_report([run])
    assert page == run.report_path
    assert sections(page) == ["verdict", "learning", "controls", "replay", "metrics", "about"]
    assert {"1 0.740 0.500 0.500 0.300 yes", "steps taken 5.500 3.016 to 7.984 3"} <= set(table_rows(page))
    for expected in (
        "Score on held-out meanings",
        "Proved best",
        "1 bit a message",
        "channel.noise.end",
        "19,000",
    ):
        assert expected in words(page)


@pytest.mark.parametrize("score", [0.5, None])
def test_a_bare_run_has_no_empty_parts(make_run, score):
    run = make_run(scores=[score], mute=None, shuffle=None, reference=[None] * 3, channel={"signal": "none"})
    run.language_path.write_text("[null]")
    page = write_report([run])
    assert not {"replay", "controls"} & set(sections(page))
    assert page.read_text(encoding="utf-8").count("<figure") == (0 if score is None else 1)
    assert not re.search("held-out|None|nan|really used", words(page))


def test_references_share_a_line_when_equal_and_stay_off_the_held_out_chart(make_run):
    page = write_report([make_run(holdout=[0.6, 0.5, 0.4], reference=(0.2, 0.2, 1.0))])
    training, held_out, _ = re.findall("<figure.*?</figure>", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert "chance and best silent policy 0.200" in training
    assert "chance" not in held_out


def test_a_return_that_repeats_the_score_is_left_out(make_run):
    run = make_run()
    summary = run.summary
    write_json(run.summary_path, summary | {"metrics": dict.fromkeys(("score", "return"), summary["metrics"]["score"])})
    assert "metrics" not in sections(write_report([run]))


def test_a_findings_long_line_is_averaged_and_shown_beside_its_text(make_run):
    run, shared = make_run(), {"section": "Lengths", "seed": 0}
    chart = {"text": "By rank.", "lines": {"": [0, 6] * 500}, "axes": ["rank", "symbols"]}
    write_json(run.findings_path, [shared | {"text": "In words."}, shared | chart])
    assert re.search("By rank. The line joins the means .*In words.", words(write_report([run])))


def test_a_study_chart_has_fractions_on_its_axis_and_its_file_keeps_the_legend():
    chart = {"title": "Talk", "label": "bits", "x_label": "price", "over_training": False}
    rows = {x: {"per_seed": [1, None], "mean": 1} for x in ("0", "0.8", "0.2")}
    assert ">0.4</text>" in study_chart(chart | {"rows": rows})
    rows = {"private": {"updates": [0, 2000], "means": [0, None]}}
    drawing = ElementTree.fromstring(as_file(chart | {"x_label": None, "over_training": True, "rows": rows}))
    assert {"private", "bits", "updates"} <= set(drawing.itertext())


def test_a_report_needs_no_heavy_library(make_run):
    script = (
        "import sys; from emcom.report.run import write_report; from emcom.runs.folder import RunFolder\n"
        "write_report([RunFolder.open(sys.argv[1])]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, make_run().path], text=True).split()
    assert not {"jax", "pyarrow", "scipy", "matplotlib.pyplot"} & set(loaded)


def test_where_pages_go(make_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = make_run(), make_run()
    assert write_report([a, a], tmp_path) == tmp_path / "report.html"
    page = write_report([a, b])
    assert page.resolve() == tmp_path / "comparison.html"
    assert [row.split()[0] for row in table_rows(page)[1:3]] == [a.path.name, b.path.name]
    assert "settings" not in sections(page)
    with pytest.raises(EmcomError, match="at least one"):
        write_report([])


def test_two_arms_show_their_difference_and_only_the_settings_that_differ(make_run, tmp_path):
    arms = {
        "slow": make_run(scores=[0.1, 0.2, 0.3], learner={"learning_rate": 0.001}),
        "fast": make_run(scores=[0.5, 0.6, 0.7], learner={"learning_rate": 0.01}),
    }
    page = write_comparison(arms, tmp_path / "page.html")
    # The standard error is sqrt(2 / 300), and t with four degrees of freedom is 2.776.
    assert "fast slow 0.400 0.173 to 0.627 yes" in table_rows(page)
    assert "slow 0: 0.100, 1: 0.200, 2: 0.300" in table_rows(page)
    assert table_rows(page)[-3:] == ["arm learner.learning_rate", "slow 0.001", "fast 0.01"]
    assert "One arm is clearly ahead." in words(page)
    assert sections(page) == ["verdict", "settings"]


def test_scores_of_different_games_are_not_subtracted(make_run, tmp_path):
    arms = {"a": make_run(), "b": make_run(game={"kind": "grounded"})}
    text = words(write_comparison(arms, tmp_path / "page.html"))
    assert "These arms play different games." in text
    assert "Differences" not in text


@pytest.mark.parametrize("names", [("cats.csv", "dogs.csv"), ("pets.csv", "pets.csv")])
def test_runs_on_different_data_are_named_and_not_ranked(make_run, tmp_path, names):
    data = [{"data": name, "data_sha256": str(place)} for place, name in enumerate(names)]
    arms = {"a": make_run(scores=[0.1, 0.11, 0.12], data=data[0]), "b": make_run(scores=[0.9] * 3, data=data[1])}
    text = words(write_comparison(arms, tmp_path / "page.html"))
    assert "These arms were trained on different data." in text
    assert all(f"Scores in switch on {name}" in text for name in names)
    assert "ahead" not in text


def test_runs_of_an_edited_game_are_not_ranked(make_run, tmp_path):
    def run(version):
        code = {"sha256": version, "files": {"mine.py": "same", "rules.py": version}, "modules": {"mine.py": "mine.py"}}
        return make_run(game={"kind": "mine.py:Mine"}, data={"code": code})

    text = words(write_comparison({"a": run("old"), "b": run("new")}, tmp_path / "page.html"))
    assert "These arms play different games. Scores in mine.py:Mine and mine.py:Mine (version 2)" in text
    assert "ahead" not in text


def test_a_lead_on_held_out_meanings_is_in_the_headline(make_run, tmp_path):
    arms = {
        f"v={held}": make_run(scores=[0.98, 0.99, 1.0], holdout=[held, held + 0.01, held + 0.02])
        for held in (0.0, 0.05, 0.3)
    }
    text = words(write_comparison(arms, tmp_path / "page.html"))
    assert 0 < text.index("One arm is clearly ahead on held-out meanings.") < text.index("No arm is clearly ahead on")
    assert "Differences on held-out meanings" in text


@pytest.mark.parametrize(
    ("best", "other", "reason"),
    [([0.9, 0.91], [0.1], "needs two seeds on each side"), ([0.9, 0.91, None], [0.1, 0.11, 0.12], "Not every seed")],
)
def test_arms_that_were_not_tested_are_not_said_to_be_close(make_run, tmp_path, best, other, reason):
    arms = {name: make_run(scores=s, mute=None, shuffle=None) for name, s in {"a": best, "b": other}.items()}
    text = words(write_comparison(arms, tmp_path / "page.html"))
    assert "The arms cannot be ranked." in text
    assert reason in text
    assert "do not separate" not in text


@pytest.mark.parametrize(
    ("runs", "name", "out"), [(1, "index.html", "index.html"), (1, "report.html", "."), (2, "comparison.html", None)]
)
def test_a_page_that_emcom_did_not_write_is_never_replaced(make_run, tmp_path, monkeypatch, runs, name, out):
    monkeypatch.chdir(tmp_path)
    folders, page = [make_run() for _ in range(runs)], tmp_path / name
    assert write_report(folders, out) == write_report(folders, out)
    page.write_text("<h1>My own page</h1>")
    with pytest.raises(EmcomError, match="not a report of emcom's"):
        write_report(folders, out)
    assert page.read_text() == "<h1>My own page</h1>"


def test_a_changed_game_shows_each_arms_references(make_run, tmp_path):
    harder = make_run(game={"kind": "switch", "agents": 4}, reference=(0.0, 0.4, 0.741))
    page = write_comparison({"three": make_run(), "four": harder}, tmp_path / "page.html")
    assert "They vary in game.agents" in words(page)
    assert "No arm is clearly ahead." in words(page)
    assert table_rows(page)[0].endswith("shuffled best silent policy communicate")


def test_sixty_four_arms_are_each_set_against_the_best(make_run, tmp_path):
    arms = {f"v={v}": make_run(scores=[v / 100, v / 100 + 0.01, None], agent={"hidden": v}) for v in range(64)}
    page = write_comparison(arms, tmp_path / "page.html")
    pairs = [row.split()[:2] for row in table_rows(page) if re.match(r"v=\d+ v=", row)]
    assert pairs == [["v=63", f"v={v}"] for v in reversed(range(63))]
    assert page.stat().st_size < 500_000


def test_claims_and_failures_are_shown_even_when_no_run_finished(tmp_path):
    claims = [
        {"claim": "Talk pays", "published": 0.43, "measured": 0.4, "ci95": [0.38, 0.42], "verdict": "holds"},
        {"claim": "Gaze helps", "published": "yes", "measured": None, "ci95": None, "verdict": "inconclusive"},
    ]
    page = write_comparison({}, tmp_path / "page.html", "Study", claims, {"gaze": "Out of memory."})
    assert table_rows(page)[1:] == [
        "Talk pays holds 0.43 0.400 0.380 to 0.420 n/a",
        "Gaze helps inconclusive yes n/a n/a n/a",
    ]
    assert sections(page) == ["verdict", "claims", "failures"]
    assert "Claims that hold: 1 of 2. 1 is inconclusive." in words(page)
    assert "Out of memory." in words(page)
