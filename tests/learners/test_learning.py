"""Each learner and estimator really learns."""

from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

from emcom.core.trees import take
from emcom.settings.resolve import resolve
from emcom.training.compiling import use_compile_cache
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment
from emcom.training.references import References
from emcom.training.scoring import score
from emcom.training.trainer import Trainer, fresh_seeds

SMALL = {"game.attributes": 2, "game.values": 4, "game.holdout": 0, "agent.hidden": 32, "channel.length": 2}
OBVERTER = dict.fromkeys(("agent.kind", "learner.kind", "channel.estimator"), "obverter")


def build(recipe, changes):
    return Experiment.build(resolve(recipe, changes=changes).settings)


def trained(recipe, updates, changes):
    use_compile_cache()
    experiment = build(recipe, {"train.eval_episodes": 2048, **changes})
    trainer = Trainer(experiment, fresh_seeds(experiment, [0]))
    trainer.compile()
    with ThreadPoolExecutor(1) as worker:
        trainer.advance(0, updates, worker)
    return Evaluator(experiment), Agents(take(trainer.on_host().learned.team, 0), 0, updates)


def learn(recipe, updates, changes):
    evaluator, agents = trained(recipe, updates, changes)
    scores = score(evaluator, References(evaluator), agents)
    return scores.metrics["score"].mean, scores.controls["shuffle"].mean


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("referential", {"channel.estimator": "reinforce", "agent.cell": "lstm"}),
        ("referential", {"channel.estimator": "reinforce", "learner.kind": "pg", "learner.epochs": 2}),
        ("referential", {"channel.signal": "vector", "channel.noise": 0.05}),
        ("referential", {"channel.signal": "bits", "channel.length": 8, "channel.estimator": "dru"}),
        # Two symbols and the end symbol fill every position of the transformers.
        ("referential", {"agent.cell": "transformer", "channel.estimator": "reinforce", "channel.vocab": 5}),
        ("referential", {"learner.loss": "hinge", "channel.learned_temperature": True, "agent.cell": "none"}),
        ("referential", OBVERTER),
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


def test_only_the_listening_obverter_learns_until_they_swap():
    changes = SMALL | OBVERTER | {"learner.swap_every": 20}
    start, before, after = (trained("referential", updates, changes)[1].team for updates in (0, 19, 39))
    assert jax.tree.all(jax.tree.map(np.array_equal, before.speaker, start.speaker))
    assert not np.allclose(before.listener.seen.weight, start.listener.seen.weight, atol=0.01)
    assert np.allclose(after.speaker.seen.weight, before.listener.seen.weight, atol=0.01)


def test_a_strong_pull_makes_messages_read_like_captions():
    # Captions are class names here, and the commonest word is symbol 1.
    evaluator, agents = trained("classification", 200, {"learner.kl": 100.0, "agent.cell": "none", "game.values": 2})
    assert evaluator.experiment.caption_model.words == ("1", "0")
    assert (evaluator.play(agents, 0).episode.messages[:, 0, 0] == [1, -1]).all()


@pytest.mark.parametrize(("changes", "ceiling"), [({"game.frames": 2}, 0.875), ({"agent.cell": "lstm"}, 0.9995)])
def test_q_learning_with_replay_reaches_what_its_memory_allows(changes, ceiling):
    evaluator, agents = trained("flicker-dqn", 1000, changes | {"agent.shared": "agent.cell" in changes})
    assert score(evaluator, References(evaluator), agents).metrics["score"].mean == pytest.approx(ceiling, abs=0.02)


@pytest.mark.parametrize(
    "changes",
    [{"learner.kind": "supervised", "agent.attention": True}, {"channel.signal": "gated", "train.batch": 64}],
    ids=str,
)
def test_commnet_shares_out_the_levers(changes):
    small = {"game.agents": 2, "game.levers": 2, "game.pool": 6, "agent.hops": 1, "learner.learning_rate": 0.003}
    score, shuffled = learn("levers-commnet", 800, small | changes)
    assert score > 0.85
    assert shuffled < 0.7


def test_maxq_taxis_deliver_and_stop_asking_when_it_is_dear():
    changes = {"game.steps": 60, "train.batch": 32, "learner.epsilon": 0.1}
    free, dear = (trained("taxi-hrl", 150, changes | {"channel.cost": cost}) for cost in (0.0, 5.0))
    free, dear = (evaluator.play(agents, 0).episode for evaluator, agents in (free, dear))
    assert free.measures["score"].mean() > 450
    assert (dear.messages == 1).mean() < (free.messages == 1).mean() / 5
    assert np.array_equal(free.messages[..., 0] == 1, free.messages[:, :, ::-1, 1] > 1)


def test_default_runs_communicate(referential_run, switch_run, grounded_run):
    for run, least in ((referential_run, 0.9), (switch_run, 0.99 * 20 / 27), (grounded_run, 0.7)):
        assert min(run.summary["metrics"]["score"]["per_seed"]) > least
        assert run.summary["communicates"]["share"] == 1
        assert max(run.summary["controls"][name]["mean"] for name in ("mute", "shuffle")) < 0.53
