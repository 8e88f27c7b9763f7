import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import emcom
from emcom.probes.language.naming import concept_purity
from emcom.probes.language.seeing import linear_probe
from emcom.probes.talking.conversation import conversation

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def pixels_run(tmp_path_factory):
    changes = {"game.distractors": 4, "channel.length": 2, "train.eval_episodes": 1024}
    return emcom.train("pixels", updates=400, set=changes, out=tmp_path_factory.mktemp("pixels"), quiet=True)


def test_concepts_are_clustered_by_their_commonest_message():
    clusters, categories = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 2]), np.array([0, 0, 0, 1, 1, 1, 1, 2, 2, 0])
    messages = np.concatenate([clusters, clusters, RNG.integers(3, size=10)])[:, None]
    purity, shuffled, _ = concept_purity(messages, np.tile(np.arange(10), 3), np.tile(categories, 3))
    assert (purity, shuffled) == pytest.approx((0.8, 0.5848), abs=0.01)


def test_a_linear_probe_reads_what_is_linear_and_nothing_else():
    features = RNG.normal(size=(4000, 6))
    assert linear_probe(features, (features[:, 0] > features[:, 1]).astype(int))[0] > 0.97
    assert linear_probe(features, (features[:, 0] * features[:, 1] > 0).astype(int)) == pytest.approx(
        (0.5, 0.5), abs=0.08
    )


def test_agents_learn_from_pixels_and_the_report_shows_their_pictures(pixels_run):
    assert pixels_run.summary["metrics"]["score"]["mean"] > 0.8
    assert pixels_run.summary["controls"]["shuffle"]["mean"] < 0.26
    analysis = pixels_run.analyze()[0]
    assert analysis.metrics["probe_colour"] > analysis.metrics["probe_colour_chance"] + 0.3
    assert analysis.metrics["zero_shot_accuracy"] > 0.5
    strip = Image.open(io.BytesIO(base64.b64decode(analysis.albums[0]["png"])))
    assert strip.size == (340, 32)
    assert pixels_run.folder.report_path.read_text().count("data:image/png") == len(analysis.albums)


def test_drawn_pictures_can_be_asked_about_by_meaning(pixels_run):
    meanings = [{"colour": colour} for colour in ("red", "green", "blue")]
    assert pixels_run.listen(pixels_run.speak(meanings), meanings).choices.tolist() == [0, 1, 2]
    assert "one example each of 1" in conversation(pixels_run.probe()).reply("say colour=red")[1]
    with pytest.raises(emcom.EmcomError, match="32 x 32 x 3 finite numbers, from 0 to 1"):
        pixels_run.speak(features=np.full((1, 32, 32, 3), 255))


def test_grounding_makes_symbols_name_the_users_classes(tmp_path):
    classes = np.arange(200) % 5
    data = {"embedding": 2 * RNG.normal(size=(5, 16))[classes] + RNG.normal(size=(200, 16))}
    data["label"] = np.array(["<b>ant", "bee", "cow", "doe", "eel"])[classes]
    changes = {"learner.naming": 0.9, "learner.entropy": 0.01, "channel.vocab": 10, "train.eval_episodes": 1024}
    run = emcom.train("signal", data=data, updates=3000, set=changes, out=tmp_path, quiet=True)
    assert run.summary["metrics"]["score"]["mean"] > 0.97
    assert run.analyze()[0].metrics["label_match"] > 0.8
    assert np.mean(np.ravel(run.speak(rows=range(200))) == classes + 1) > 0.7
    page = run.folder.report_path.read_text()
    assert re.search("1=&lt;b&gt;ant|2=bee|3=cow", page)
    assert "<b>ant" not in page
