import numpy as np
import pytest

import emcom
from emcom.probes.inquiries.protocol import fit_tree
from emcom.probes.inquiries.talk_map import cell_means, unusualness

RNG = np.random.default_rng(0)
NAMES = {"day": tuple("123456"), "bulb": ("off", "on")}


def test_a_known_rule_is_recovered_whole():
    clues = RNG.integers((6, 2), size=(2000, 2))
    found = fit_tree(clues, ((clues[:, 0] >= 4) & (clues[:, 1] == 1)).astype(int), np.arange(2000) // 4, NAMES, "ab")
    assert (found["turns_explained"], found["episodes_explained"]) == (1, 1)
    early, late = found["tree"]["branches"]
    assert (found["tree"]["answers"], early["deed"]) == (("up to 4", "5 or more"), "a")
    assert (late["clue"], [leaf["deed"] for leaf in late["branches"]]) == ("bulb", ["a", "b"])


def test_play_that_the_clues_do_not_decide_is_not_explained():
    found = fit_tree(
        RNG.integers((6, 2), size=(4000, 2)), RNG.integers(2, size=4000), np.arange(4000) // 4, NAMES, "ab"
    )
    assert (found["turns_explained"], found["episodes_explained"]) == pytest.approx((0.5, 1 / 16), abs=0.04)
    assert found["commonest_explained"] == pytest.approx(0.5, abs=0.04)


def test_the_switch_riddles_protocol_is_drawn(switch_run):
    assert [finding["seed"] for finding in switch_run.folder.findings] == [0, 1]
    assert min(finding["turns_explained"] for finding in switch_run.folder.findings) > 0.9
    assert "heard 1?" in switch_run.folder.report_path.read_text()


def test_talk_is_what_differs_from_the_usual_message():
    places = np.array([[0, 0], [0, 0], [0, 1], [0, 1], [0, 1]])
    for messages, loud in ((np.array([[1], [2], [1], [1], [1]]), 0.5), (np.float32([[5], [8], [5], [5], [5]]), 1.5)):
        assert np.array_equal(cell_means(places, unusualness(messages)[1], (1, 3)), [[loud, 0, np.nan]], equal_nan=True)


def test_cars_learn_to_give_way_and_the_report_maps_their_talk(tmp_path):
    changes = {"game.agents": 5, "game.steps": 14, "game.warm_up": 0, "train.eval_episodes": 1024}
    run = emcom.train("traffic-commnet", updates=800, set=changes, out=tmp_path, quiet=True)
    assert run.summary["metrics"]["failures"]["mean"] < run.summary["reference_metrics"]["gas"]["failures"] / 2
    cells = np.array(run.folder.findings[0]["cells"], float)
    assert np.isfinite(cells[6:8, 6:8]).all()
    assert np.isnan(cells[:6, :6]).all()
    assert "Where they talk" in run.folder.report_path.read_text()


def test_dial_sends_a_digits_parity_and_the_report_draws_the_digits(tmp_path):
    run = emcom.train("colour-digit-dial", updates=2500, set={"train.eval_episodes": 1024}, out=tmp_path, quiet=True)
    assert run.summary["metrics"]["score"]["mean"] > 3.5
    assert run.speak([{"parity": "even"}]) != run.speak([{"parity": "odd"}])
    assert run.folder.replays[0]["frames"][0]["shapes"]
