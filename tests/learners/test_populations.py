"""Populations, generations, codebooks and the teaching of a fresh listener."""

from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from scipy.stats import spearmanr

import emcom
from emcom.agents.one_shot.population import meetings
from emcom.core.trees import take
from emcom.probes.inquiries.economy import Abbreviation, CodebookUse
from emcom.probes.sample import Sample
from emcom.probes.talking.pair import PairProbe
from emcom.settings.resolve import resolve
from emcom.settings.sections import AgentSettings
from emcom.training.compiling import use_compile_cache
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment
from emcom.training.trainer import Trainer, fresh_seeds

SMALL = {"game.attributes": 2, "game.values": 3, "game.holdout": 0, "agent.cell": "none", "channel.length": 2}


def stages(recipe, changes, *updates):
    """A sample of one seed's play after each of so many updates."""
    use_compile_cache()
    experiment = Experiment.build(resolve(recipe, changes=SMALL | changes).settings)
    trainer, evaluator = Trainer(experiment, fresh_seeds(experiment, [0])), Evaluator(experiment)
    trainer.compile()
    with ThreadPoolExecutor(1) as worker:
        for first, last in zip((0, *updates), updates, strict=False):
            trainer.advance(first, last, worker)
            yield Sample(evaluator, Agents(take(trainer.on_host().learned.team, 0), 0, last))


def score(sample):
    return sample.trace.episode.measures["score"].mean()


@pytest.mark.parametrize(
    ("meets", "pairs"),
    [("own", [[0, 0], [1, 1], [2, 0]]), ("ring", [[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]])],
)
def test_who_meets_whom(meets, pairs):
    assert meetings(AgentSettings(speakers=3, listeners=2, meets=meets)).tolist() == pairs
    with pytest.raises(emcom.EmcomError, match="each of the speakers 0 to 2"):
        meetings(AgentSettings(speakers=3, listeners=2, meets=[[0, 0], [1, 1]]))


def test_only_those_who_meet_understand_each_other_and_a_fresh_listener_can_be_taught(tmp_path):
    graph = {
        "agent.speakers": 3,
        "agent.listeners": 2,
        "agent.meets": [[0, 0], [1, 0], [2, 1]],
        "train.cross_play": True,
    }
    run = emcom.train("population", seeds=2, updates=1500, set=SMALL | graph, out=tmp_path / "many", quiet=True)
    found = {name: result["mean"] for name, result in run.summary["metrics"].items()}
    assert min(found["score"], found["acquainted_score"]) > 0.9
    assert max(found["unacquainted_score"], found["cross_play_score"]) < 0.5
    meanings = list(np.ndindex(3, 3))
    third = run.probe(pair=(2, 1))
    assert np.mean(third.listen(third.speak(meanings)).choices == meanings) > 0.85
    assert third.speak(meanings) != run.speak(meanings)

    taught = run.teach(300, tmp_path / "taught", quiet=True)
    assert taught.speak(meanings) == run.speak(meanings)
    assert taught.curves["score"][0] < 0.5 < 0.85 < taught.summary["metrics"]["score"]["mean"]


def test_a_new_generation_starts_afresh_but_keeps_what_it_imitated():
    changes = {"learner.reset_every": 400, "learner.imitation": 100, "learner.bottleneck": 128}
    old, young, grown = stages("iterated", changes, 400, 401, 800)
    assert min(score(old), score(grown)) > 0.85 > 0.5 > score(young)
    assert (young.trace.episode.messages == old.trace.episode.messages).mean() > 0.9
    for before, after in zip(
        *(jax.tree.leaves(each.team.speaker.encoder.weight) for each in (old, young)), strict=True
    ):
        assert abs(np.corrcoef(before.ravel(), after.ravel())[0, 1]) < 0.3


def test_a_codebook_is_learned_and_its_use_counted():
    (sample,) = stages("referential", {"channel.signal": "symbol", "channel.estimator": "vq", "channel.vocab": 6}, 500)
    used, figures = np.unique(sample.trace.episode.messages), CodebookUse(sample).figures()
    assert score(sample) > 0.85
    assert figures["codebook_use"] == len(used) / 6
    assert 2 < figures["codebook_perplexity"] <= len(used)


def test_meanings_are_drawn_by_their_rank_and_a_cost_shortens_what_is_said():
    changes = {"game.attributes": 1, "game.values": 6, "game.skew": 1.0, "channel.vocab": 3, "channel.cost": 0.2}
    (sample,) = stages("reconstruction", changes | {"channel.estimator": "reinforce"}, 1500)
    odds = 1 / np.arange(1, 7)
    assert np.bincount(sample.episodes.topic) / len(sample.episodes.topic) == pytest.approx(odds / odds.sum(), abs=0.02)
    assert sample.game.references()["silent"].value == pytest.approx(1 / odds.sum())
    assert score(sample) > 0.85
    lengths = [len(message) for message in PairProbe(sample).speak(rows=range(6))]
    figures = Abbreviation(sample).figures()
    assert figures["length_by_rank"] == pytest.approx(spearmanr(range(6), lengths).statistic)
    assert figures["spoken_length"] == pytest.approx(np.average(lengths, weights=odds), abs=0.05)
    assert figures["spoken_length"] < 1.9
