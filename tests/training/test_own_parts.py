"""The user's own parts and inherited weights, as far as they are checked before training."""

import numpy as np
import pytest
from safetensors.numpy import load

import emcom
from emcom.api.start import plan_run
from emcom.settings.resolve import resolve
from emcom.studies.arms import Family, plan_arms

PARTS = """
import emcom

def score(episodes):
    return 1.0

def branching(wire, draws):
    return wire if draws.sum() > 0 else -wire

class Unfinished(emcom.Agent):
    pass

class Counting(emcom.Agent):
    turns: int

    def __init__(self, rng, settings, sizes, turns=2):
        self.turns = turns

    start = __call__ = None
"""


def planned(recipe, changes, seeds=(0,)):
    return plan_run(recipe, data=None, seeds=list(seeds), updates=None, preset=None, set=changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.metrics": "parts.py:score"}, "'score' is taken"),
        ({"train.metrics": "missing.py:score2"}, "Cannot load the metric"),
        ({"channel.medium": "parts.py:branching"}, "traced value .* in a Python branch"),
        ({"agent.kind": "parts.py:score"}, "is not an agent. Subclass emcom.Agent"),
        ({"agent.kind": "parts.py:Unfinished"}, "still needs: __call__, start"),
        ({"agent.kind": "parts.py:Counting"}, "turns holds no real numbers"),
        ({"agent.kind": "parts.py:Counting", "agent.options": {"trns": 1}}, "'trns'. Check its constructor"),
        ({"agent.kind": "parts.py:Counting", "agent.speakers": 2}, "for one-shot games"),
        ({"learner.kind": "pg", "learner.minibatches": 32}, "two episodes or more"),
    ],
)
def test_a_faulty_part_is_explained_and_nothing_is_written(changes, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts.py").write_text(PARTS)
    with pytest.raises(emcom.EmcomError, match=message):
        emcom.train("switch-dial", set=changes, out="run")
    assert not (tmp_path / "run").exists()


def test_a_recipes_files_are_beside_it_and_its_words_stay_as_they_are(tmp_path):
    text = 'description = "see parts.py:loud"\nbase = "switch-dial"\nlearner.losses = { "parts.py:loud" = 1.0 }'
    (tmp_path / "mine.toml").write_text(text)
    recipe = resolve(tmp_path / "mine.toml")
    assert (recipe.description, recipe.settings.learner.losses) == (
        "see parts.py:loud",
        {f"{tmp_path}/parts.py:loud": 1},
    )


def test_shared_weights_start_the_named_seats_and_each_seed_takes_its_own(switch_run):
    changes = {"agent.start": str(switch_run.path), "agent.shared": False, "agent.inherits": [0, 2]}
    plan = planned("switch-dial", changes, seeds=(1, 7))
    source = load(switch_run.folder.checkpoint_path.read_bytes())["learned.team.head.weight"]
    inherited = load(plan.start)["learned.team.members.head.weight"]
    assert (inherited == source[[1, 1], None]).all((2, 3)).tolist() == [[True, False, True]] * 2
    assert plan.info["settings"]["agent"]["start"] == switch_run.path.name
    with pytest.raises(emcom.EmcomError, match="do not fit these settings"):
        planned("switch-dial", changes | {"agent.hidden": 8})


def test_sources_of_one_name_are_different_arms(switch_run, tmp_path):
    sources = [tmp_path / side / "run" for side in "ab"]
    for source in sources:
        source.mkdir(parents=True)
        for file in (switch_run.folder.info_path, switch_run.folder.checkpoint_path):
            (source / file.name).write_bytes(file.read_bytes())
    arms = plan_arms([Family(recipe="switch-dial", seeds=[0], grid={"agent.start": list(map(str, sources))})])
    assert len(np.unique([arm.name for arm in arms])) == 2
