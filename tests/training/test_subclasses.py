"""An empty subclass of a built-in part trains exactly as its parent."""

import jax
import numpy as np
import pytest

import emcom
from emcom.agents.kinds import AGENTS
from emcom.api.start import plan_run
from emcom.channels.build import SAMPLERS
from emcom.games.registry import built_in_games
from emcom.learners.build import LEARNERS
from emcom.runs.folder import RunFolder
from emcom.settings.resolve import flat_values, resolve
from emcom.training import own_parts, size
from emcom.training.checkpoint import named_arrays, read_checkpoint
from emcom.training.experiment import Experiment


def subclassed(recipe, changes, folder):
    """The changes that put an empty subclass in the place of each of the recipe's parts."""
    values, lines, named = flat_values(resolve(recipe, changes=changes).settings), [], {}
    tables = {"game.kind": built_in_games(), "agent.kind": AGENTS, "learner.kind": LEARNERS}
    for key, table in (
        tables | ({"channel.estimator": SAMPLERS} if values["channel.signal"] != "none" else {})
    ).items():
        if isinstance(parent := table.get(values[key]), type):
            name = parent.__name__
            lines += [f"from {parent.__module__} import {name}", f"class My{name}({name}): pass"]
            named[key] = f"{folder / 'mine.py'}:My{name}"
    (folder / "mine.py").write_text("\n".join(lines))
    return changes | named


def planned(recipe, changes, data=None):
    return plan_run(recipe, data=data, seeds=[0], updates=None, preset=None, set=changes).experiment


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        *((name, {}) for name in ("levers-commnet", "switch-dial", "switch-rial", "taxi-hrl", "matrix-bad")),
        *((name, {}) for name in ("grounded", "obverter", "iterated", "signal")),
        ("levers-commnet", {"learner.kind": "supervised"}),
        ("switch-dial", {"learner.kind": "pg"}),
        ("referential", {"channel.estimator": "reinforce"}),
    ],
)
def test_the_parts_are_built_with_the_parents_settings(recipe, changes, tmp_path, monkeypatch):
    monkeypatch.setattr(own_parts, "check_own_parts", lambda experiment: None)
    monkeypatch.setattr(size, "check_size", lambda *arguments, **options: None)

    def outline(experiment):
        parts = experiment.arena, experiment.learner, experiment.new_team(0)
        leaves = {name: np.asarray(leaf).tolist() for name, leaf in named_arrays(parts).items()}
        return leaves, str(jax.tree.structure(parts)).replace("My", ""), experiment.about()

    own = planned(recipe, subclassed(recipe, changes, tmp_path))
    assert type(own.game).__name__.startswith("My")
    assert outline(own) == outline(planned(recipe, changes))


def test_commnet_hears_and_ends_with_the_same_weights(tmp_path):
    changes = {"game.pool": 6, "game.agents": 2, "agent.hidden": 8, "train.batch": 8, "train.eval_episodes": 128}
    parent, own = (
        emcom.train("levers-commnet", updates=3, set=each, out=tmp_path / name, quiet=True)
        for name, each in (("parent", changes), ("own", subclassed("levers-commnet", changes, tmp_path)))
    )
    np.testing.assert_equal(*(read_checkpoint(run.folder.checkpoint_path)[0] for run in (parent, own)))
    assert own.summary["metrics"] == parent.summary["metrics"]
    assert own.settings["agent"]["kind"].endswith("mine.py:MyCommNet")
    assert emcom.load(own.path).experiment.channel.hops == parent.settings["agent"]["hops"] > 0


def test_a_subclass_that_was_trained_without_hops_is_still_scored_without_them(tmp_path):
    changes = {"agent.kind": subclassed("traffic-commnet", {}, tmp_path)["agent.kind"], "agent.hops": 1}
    info = plan_run("traffic-commnet", data=None, seeds=[0], updates=None, preset=None, set=changes).info
    # 0.3.0 did not look at a part's parent, and recorded no code.
    released = {key: value for key, value in info.items() if key != "code"}
    assert emcom.Run(RunFolder(tmp_path, released), trust=True).experiment.channel.hops == 0


def test_a_sampler_with_a_relaxation_of_its_own_is_not_given_its_parents_credit(tmp_path):
    source = "import emcom, jax\nclass Soft(emcom.Softmax):\n    def relax(self, x, choice): return jax.nn.softmax(x)"
    (tmp_path / "soft.py").write_text(source)
    settings = resolve("referential", changes={"channel.estimator": f"{tmp_path}/soft.py:Soft"}).settings
    assert Experiment.build(settings).channel.credit is None


def test_a_games_own_methods_survive_data_that_bring_their_own_rounds(tmp_path):
    source = "from emcom.games.referential import Referential\nclass Mine(Referential):\n    def notes(self): return []"
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "rounds.txt").write_text("".join(f"1 {n} . 2 {n} . 3 {n} . 0\n" for n in range(1, 9)))
    game = planned("referential", {"game.kind": f"{tmp_path}/mine.py:Mine"}, tmp_path / "rounds.txt").game
    assert (game.notes(), game.rounds.shape, game.distractors) == ([], (8, 3), 2)
