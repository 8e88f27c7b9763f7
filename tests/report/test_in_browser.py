"""The `visit` fixture also fails a test whose page logs an error or makes a request."""

import pytest

from emcom.report.comparison import write_comparison
from emcom.report.run import write_report

HOSTILE = "</script></svg><img src=x onerror=alert(1)> $a^$ {{ 7 * 7 }} " + "w" * 70


@pytest.fixture(scope="module")
def replay_page(make_run, episode):
    return write_report([make_run(replays=[episode(), episode(steps=200, seed=1)])])


@pytest.fixture(scope="module")
def hostile_pages(make_run, episode, tmp_path_factory):
    names = {"recipe": HOSTILE, "score_name": HOSTILE, "agent": {HOSTILE: HOSTILE}}
    run = make_run(holdout=[0.6, 0.5, 0.4], replays=[episode(name=HOSTILE, word=HOSTILE)], **names)
    claim = {"claim": HOSTILE, "published": HOSTILE, "measured": 1.0, "ci95": None, "holds": True}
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
