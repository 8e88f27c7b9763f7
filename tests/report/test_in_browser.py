"""The `visit` fixture also fails a test whose page logs an error or makes a request."""

import json
from pathlib import Path

import pytest

from emcom.report.comparison import write_comparison
from emcom.report.run import write_report
from emcom.runs.files import write_json

HOSTILE = "</script></svg><img src=x onerror=alert(1)> $a^$ {{ 7 * 7 }} " + "w" * 70


@pytest.fixture(scope="module")
def replay_page(make_run, episode):
    return write_report([make_run(replays=[episode(), episode(steps=200, seed=1)])])


@pytest.fixture(scope="module")
def hostile_pages(make_run, episode, tmp_path_factory):
    names = {"recipe": HOSTILE, "score_name": HOSTILE, "agent": {HOSTILE: HOSTILE}}
    replay = episode(name=HOSTILE, word=HOSTILE) | {"result": HOSTILE}
    replay["frames"][1]["did"] = [HOSTILE, ""]
    run = make_run(holdout=[0.6, 0.5, 0.4], replays=[replay], **names)
    told = {"seed": 0, "section": "Transcripts", **dict.fromkeys(("text", "result", "note"), HOSTILE)}
    write_json(run.findings_path, [told | {"gallery": [{"caption": HOSTILE}]}])
    claim = {"claim": HOSTILE, "published": HOSTILE, "measured": 1.0, "ci95": None, "holds": True, "verdict": "holds"}
    report, out = write_report([run]), tmp_path_factory.mktemp("pages") / "comparison.html"
    arms = {HOSTILE: run, "plain": make_run()}
    return {"run": report, "comparison": write_comparison(arms, out, HOSTILE, [claim], {HOSTILE: HOSTILE})}


@pytest.mark.parametrize("kind", ["run", "comparison"])
def test_hostile_names_stay_text_and_fit_a_phone(visit, hostile_pages, kind):
    page = visit(hostile_pages[kind], width=390)
    assert page.inner_text("h1") == HOSTILE
    if kind == "run":
        page.click("#replay .forward")
        assert page.inner_text(".speech .word") == page.text_content(".scene text") == HOSTILE
        shown = ".speech .move", "#replay .result", ".finding .result", ".gallery figcaption"
        assert {page.text_content(selector) for selector in shown} == {HOSTILE}
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_claims_figures_are_in_view_on_a_phone(visit, hostile_pages):
    page = visit(hostile_pages["comparison"], width=390)
    assert page.eval_on_selector("#claims .scroll", "box => box.scrollWidth <= box.clientWidth")


def test_an_arm_links_to_its_own_report(visit, hostile_pages):
    page = visit(hostile_pages["comparison"])
    assert page.eval_on_selector("td a", "link => link.href") == hostile_pages["run"].as_uri()


def test_stepping_moves_the_world_the_speech_and_the_strip(visit, replay_page):
    page = visit(replay_page)
    disc = page.locator(".scene circle").last
    # The disc starts at (-1, -1), and y points up.
    assert float(disc.get_attribute("cx")) == pytest.approx(480 * 0.3 / 2.6)
    assert float(disc.get_attribute("cy")) == pytest.approx(480 * 2.3 / 2.6)
    for button in ("back", "forward", "forward"):
        page.click(f"#replay .{button}")
    assert float(disc.get_attribute("cx")) == pytest.approx(480 * (0.3 + 3 / 11) / 2.6)
    assert page.inner_text("#replay .caption") == "red agent on step 3"
    assert page.locator(".speech dd").all_inner_texts() == ["says 7", "says 3"]
    assert page.locator(".symbols .now").all_inner_texts() == ["3", "7", "3"]
    page.click("#replay .back")
    assert page.locator(".speech dd").all_inner_texts() == ["says 7", "is silent"]


def test_the_slider_the_strip_and_the_keys_seek(visit, replay_page):
    page = visit(replay_page)
    page.fill("#replay input", "6")
    assert page.inner_text("#replay .step") == "7 / 12"
    for key, step in [("ArrowRight", 8), ("End", 12), ("ArrowRight", 12), ("ArrowLeft", 11), ("Home", 1)]:
        page.keyboard.press(key)
        assert page.inner_text("#replay .step") == f"{step} / 12"
    page.locator(".symbols td").nth(4).click()
    assert page.inner_text("#replay .step") == "5 / 12"


def test_playing_pauses_and_stops_at_the_end(visit, replay_page):
    page = visit(replay_page, width=390)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.select_option("#replay select", index=1)
    page.press(".player", " ")
    page.clock.fast_forward(1020)
    page.press(".player", " ")
    page.clock.fast_forward(1000)
    assert page.inner_text("#replay .step") == "26 / 200"
    page.locator("#replay .play").dispatch_event("click")
    assert page.inner_text("#replay .play") == "Pause"
    page.clock.fast_forward(10_000)
    assert (page.inner_text("#replay .step"), page.inner_text("#replay .play")) == ("200 / 200", "Play")
    assert 0 < page.locator(".symbols .now").first.bounding_box()["x"] < 390


def test_after_back_the_menu_and_the_scene_show_one_episode(visit, replay_page, hostile_pages):
    page = visit(replay_page)
    page.select_option("#replay select", index=1)
    page.fill("#replay input", "5")
    visit(hostile_pages["comparison"]).go_back()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)))")
    chosen = page.eval_on_selector("#replay select", "menu => menu.selectedIndex")
    assert page.inner_text("#replay .step") == f"{int(page.input_value('#replay input')) + 1} / {(12, 200)[chosen]}"


def test_the_moves_are_listed_and_the_result_waits_for_the_last_frame(visit, make_run, episode):
    replay = episode(steps=3) | {"score": None, "result": "A draw."}
    for frame, step, move in zip(replay["frames"], (4, 5, None), ("wait", "tell", ""), strict=True):
        frame |= {"step": step, "did": ["", move]}
    page = visit(write_report([make_run(replays=[replay])]))
    rows = [row.split() for row in page.locator(".symbols tr").all_inner_texts()]
    assert (rows[0], rows[-1]) == (["step", "4", "5", "end"], ["blue", "agent", "does", "wait", "tell"])
    assert page.inner_text("#replay option").endswith("no score")
    assert "They are from 1 of the 3 seeds." in page.inner_text("#replay")
    assert not page.is_visible("#replay .result")
    page.press(".player", "End")
    assert page.is_visible("#replay .result")
    assert page.inner_text("#replay .result") == "A draw."


@pytest.mark.parametrize("game", ["switch", "grounded"])
def test_the_replays_of_an_earlier_release_play_to_their_end(visit, make_run, game):
    replays = json.loads((Path(__file__).parents[1] / "runs/released/format-1" / game / "replays.json").read_text())
    page = visit(write_report([make_run(replays=replays)]))
    page.press(".player", "End")
    assert page.inner_text("#replay .caption") == replays[0]["frames"][-1]["caption"]
    assert "may stop before the last move" in page.inner_text("#replay")
