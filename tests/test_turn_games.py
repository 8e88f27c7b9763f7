"""The games of turns and of teams, from training to the report, the probes and a person's seat."""

import io
import json
import re

import numpy as np
import pytest

import emcom
from emcom.training.restore import load_agents

SHORT = {"train.eval_episodes": 1024, "train.eval_every": 100_000}


def trained(folders, recipe, updates, changes, **options):
    return emcom.train(recipe, updates=updates, set=SHORT | changes, out=folders.mktemp(recipe), quiet=True, **options)


def means(run):
    return {name: result["mean"] for name, result in (run.summary["metrics"] | run.summary["controls"]).items()}


@pytest.fixture(scope="module")
def guess_who(tmp_path_factory):
    return trained(tmp_path_factory, "guess-who", 500, {"game.faces": 4, "game.size": 16, "train.batch": 64})


def test_guess_who_is_learned_and_its_faces_are_sorted(guess_who):
    found, page = means(guess_who), guess_who.report().read_text()
    assert found["score"] > 0.9 > 0.6 > found["shuffle"]
    # Among four faces, any split matches some trait.
    assert re.search(r"Question \d, asked first. No trait is named", page)
    assert len(re.findall(r'<img alt="\d \(sought\): ', page)) == 3
    assert "rightly picks" in page
    belief = next(curve for curve in guess_who.analyze()[0].evolutions if curve.label == "The asker's belief")
    assert belief.entropies[0] == pytest.approx(1)
    assert belief.log_loss[1] < 0.6


def test_a_person_takes_either_seat_of_guess_who(guess_who, command, monkeypatch):
    asker = guess_who.sit("asker")
    assert asker.help()[-1] == "Type a message."
    for line, message in (("pick 1", "cannot do that now"), ("3", "1 to 2")):
        with pytest.raises(emcom.EmcomError, match=message):
            asker.reply(line)
    assert re.fullmatch(r"Answerer says [12]\.", asker.reply("2")[0])
    told = asker.reply("pick 1")
    assert told[1] == f"The game is over. Accuracy: {'1' if 'rightly' in told[0] else '0'}.000."

    # The same question and face, with the two answers, must lead to different picks.
    picks = []
    for answer in "12":
        answerer = guess_who.sit(2)
        answerer.deal = 0
        answerer.reply("new")
        picks.append(re.search(r"picks (\d)", answerer.reply(answer)[0])[1])
    assert sorted(picks) == ["1", "2"]

    monkeypatch.setattr("sys.stdin", io.StringIO("1\nquit"))
    status, output, _ = command("talk", guess_who.path, "--seat", "answerer")
    assert (status, output.count("You see this face"), output.count("The game is over")) == (0, 2, 1)


def test_the_multimodal_game_is_learned_on_ones_own_features_and_descriptions(tmp_path_factory, tmp_path):
    rng, classes = np.random.default_rng(0), [(size, colour) for size in range(4) for colour in range(3)]
    names = [f"<b>{size}-{colour}" for size, colour in classes]
    features = np.array([[*np.eye(4)[size], *np.eye(3)[colour]] for size, colour in classes]).repeat(20, 0)
    np.savez(
        tmp_path / "things.npz", features=features + rng.normal(0, 0.05, features.shape), labels=np.repeat(names, 20)
    )
    lines = (
        f"{name},a size{size} thing of colour{colour}" for name, (size, colour) in zip(names, classes, strict=True)
    )
    (tmp_path / "about.csv").write_text("\n".join(lines))
    changes = {"game.unseen": 2, "game.rounds": 2, "game.warm_up": 300, "agent.attention": True, "agent.hidden": 24}
    changes["data.descriptions"] = str(tmp_path / "about.csv")
    run = trained(tmp_path_factory, "multimodal", 700, changes, data=tmp_path / "things.npz")
    found, page = means(run), run.report().read_text()
    assert found["score"] > 0.9 > 0.25 > found["shuffle"]
    assert 1 <= found["rounds"] <= 2
    assert 0 <= found["follow_up"] <= 1
    assert run.settings["data"]["descriptions"] == "about.csv"
    assert "&lt;b&gt;" in page
    assert not re.search(r"<b>\d-", page)


def test_negotiators_learn_to_share_and_a_person_sees_no_hidden_proposal(tmp_path_factory):
    run = trained(tmp_path_factory, "negotiation", 400, {"channel.length": 3, "channel.vocab": 3, "agent.hidden": 32})
    found = means(run)
    assert found["score"] > 0.88
    assert 0 < found["score_spread"] < 0.3
    assert found["values_told"] == max(found["first_values_told"], found["second_values_told"])
    page = run.report().read_text()
    assert re.search(r"\d+, \d+, \d+ \(explains \d+%\)", page)
    assert page.count("would keep") == page.count("strawberries (hidden from the other)") > 0
    second = run.sit("second")
    opening = "\n".join(second.help())
    assert re.search(r"First says \d \d \d\.\nThe pool: ", opening)
    assert "would keep" not in opening
    assert second.reply("keep 0 0 0 say 1 2 3")[0].startswith("Second would keep 0 of")


@pytest.fixture(scope="module")
def doubles(tmp_path_factory):
    """Three seeds of a study in which a fresh team answers a frozen one."""
    folder = tmp_path_factory.mktemp("doubles")
    (folder / "pong.toml").write_text(
        """description = "Private talk"
        recipe = "doubles-pong"
        seeds = 2
        set.game = { crossings = 1, talk = 1 }
        set.train = { updates = 350, batch = 64, eval_every = 350, eval_episodes = 4096 }
        arms.first = {}
        arms.second = { start = "first", set.agent = { inherits = [0, 1], frozen = [0, 1] } }
        [[charts]]
        title = "Bits"
        label = "bits"
        x_label = "arm"
        measures = { 1 = "first:a_partner_bits", 2 = "second:a_partner_bits" }
        """
    )
    return emcom.reproduce(folder / "pong.toml", out=folder / "out", quiet=True)


def test_a_private_channel_pays_and_only_the_partner_learns_the_secret(doubles):
    run = doubles.runs["first"]
    found = means(run)
    assert min(found["score"], found["cross_play_score"]) > 0.08
    assert found["a_partner_bits"] > 0.7
    assert found["a_partner_influence"] > 0.1
    assert [found[name] for name in ("a_rival_bits", "a_rival_influence", "b_partner_bits", "b_symbols")] == [0] * 4
    assert run.curves["a_partner_bits"][:2].max() < 0.2 < run.curves["a_partner_bits"][2:].min()
    captions = {frame["caption"].partition("bottom.")[2] for replay in run.folder.replays for frame in replay["frames"]}
    assert any("A scout is heard by A server." in caption for caption in captions)
    assert not any("B " in caption for caption in captions)
    assert np.shape(run.summary["cross_play"]) == (2, 2)


def test_a_frozen_team_keeps_its_inherited_weights_while_a_fresh_one_learns(doubles, tmp_path):
    first, second = (load_agents(run.experiment, run.folder)[0] for run in doubles.runs.values())
    for before, after in zip(first, second, strict=True):
        same = (before.team.members.head.weight == after.team.members.head.weight).all((1, 2))
        assert same.tolist() == [True, True, False, False]
    emcom.publish(doubles.path, docs=tmp_path)
    assert "![Chart 1](results/pong-1.svg)" in (tmp_path / "results.md").read_text()
    assert (tmp_path / "results" / "pong-1.svg").read_text().count("<svg") == 1


def test_bad_solves_the_matrix_game_and_its_belief_is_then_certain(tmp_path_factory):
    run = trained(tmp_path_factory, "matrix-bad", 1500, {"agent.counterfactual": False}, seeds=4)
    metrics = {name: np.array(result["per_seed"]) for name, result in run.summary["metrics"].items()}
    assert (metrics["score"] == 10).sum() >= 3
    # One bit of doubt on the first turn, and none on the second.
    assert metrics["cross_entropy_bayesian"][metrics["score"] == 10] == pytest.approx(0.5)
    assert means(run)["mute"] < 8.1


def test_hanabi_is_learned_played_with_a_person_and_exported(tmp_path_factory, tmp_path):
    run = trained(tmp_path_factory, "hanabi-ppo", 150, {"agent.decoder": "simplified", "agent.hidden": 64})
    found = means(run)
    assert found["lenient_score"] > 8
    assert found["hint_surplus"] > 0.05
    assert "plays the newest touched" in run.report().read_text()
    for name in sorted(run.export(tmp_path / "games", "hanab-live").path.iterdir())[:1]:
        assert json.loads(name.read_text())["players"] == ["Player 1", "Player 2"]
        assert emcom.replay_hanabi(name).strict_score == run.folder.replays[0]["score"]
    seat = run.sit()
    assert seat.help()[5:11] == ["Your hand, by the hints:", *(f"  {slot}: anything" for slot in range(1, 6))]
    assert re.fullmatch(r"Player 1 (mis)?plays card 2, a \w+ \d\.", seat.reply("Play 2")[0])
