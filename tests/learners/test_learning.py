"""Each learner and estimator really learns."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from emcom.settings.resolve import resolve
from emcom.training.compiling import use_compile_cache
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment
from emcom.training.trainer import Trainer, fresh_seeds, rows

SMALL = {"game.attributes": 2, "game.values": 4, "game.holdout": 0, "agent.hidden": 32, "channel.length": 2}


def build(recipe, changes):
    return Experiment.build(resolve(recipe, changes=changes).settings)


def learn(recipe, updates, changes):
    use_compile_cache()
    experiment = build(recipe, {"train.eval_episodes": 2048, **changes})
    trainer = Trainer(experiment, fresh_seeds(experiment, [0]))
    trainer.compile()
    with ThreadPoolExecutor(1) as worker:
        trainer.advance(0, updates, worker)
    scores = Evaluator(experiment).score(Agents(rows(trainer.on_host().learned.team, 0), 0, updates))
    return scores.metrics["score"].mean, scores.controls["shuffle"].mean


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("referential", {"channel.estimator": "reinforce", "agent.cell": "lstm"}),
        ("referential", {"channel.estimator": "reinforce", "learner.kind": "pg", "learner.epochs": 2}),
        ("referential", {"channel.signal": "vector", "channel.noise": 0.05}),
        ("referential", {"channel.signal": "bits", "channel.length": 8, "channel.estimator": "dru"}),
        ("reconstruction", {"channel.estimator": "gumbel"}),
        ("reconstruction", {"channel.estimator": "reinforce"}),
        ("reconstruction", {"channel.estimator": "q", "learner.kind": "td", "channel.signal": "symbol"}),
    ],
    ids=str,
)
def test_one_shot_games_are_learned(recipe, changes):
    score, shuffled = learn(recipe, 1500, SMALL | changes)
    assert score > 0.8
    assert shuffled < 0.3


@pytest.mark.parametrize("changes", [{"learner.kind": "pg"}, {"learner.target_every": 20}], ids=str)
def test_the_switch_riddle_is_solved(changes):
    score, shuffled = learn("switch-dial", 1500, changes)
    assert score > 0.7
    assert shuffled < 130 / 243


def test_default_runs_communicate(referential_run, switch_run, grounded_run):
    for run, least in ((referential_run, 0.9), (switch_run, 0.99 * 20 / 27), (grounded_run, 0.7)):
        assert min(run.summary["metrics"]["score"]["per_seed"]) > least
        assert run.summary["communicates"]["share"] == 1
        assert max(run.summary["controls"][name]["mean"] for name in ("mute", "shuffle")) < 0.53
