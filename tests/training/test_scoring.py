"""Untrained agents do not communicate, and references share the agents' episodes."""

import jax
import numpy as np
import pytest

from emcom.api.start import plan_run
from emcom.games.flicker import Flicker
from emcom.training.compiling import SCORING
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.references import References
from emcom.training.summary import summarise


def evaluator_of(recipe, changes=None, data=None):
    return Evaluator(plan_run(recipe, data=data, seeds=[0], updates=1, preset=None, set=changes).experiment)


def untrained(evaluator, seeds):
    return summarise(evaluator, [Agents(evaluator.experiment.new_team(s), s, 0) for s in range(seeds)], [None] * seeds)


def test_untrained_agents_that_are_lucky_on_a_small_table_do_not_communicate():
    rows = np.random.default_rng(0).permutation(81)[:12]
    table = {name: [f"v{row // 3**place % 3}" for row in rows] for place, name in enumerate("abcd")}
    summary = untrained(evaluator_of("referential", {"agent.hidden": 16, "train.eval_episodes": 2048}, table), 30)
    assert max(summary["metrics"]["score"]["per_seed"]) > 0.28, "some seed should be lucky"
    assert summary["communicates"]["share"] == 0


def test_solved_riddles_earn_exactly_what_the_oracle_does(switch_run):
    summary = switch_run.summary
    scores, oracle = summary["metrics"]["score"], summary["reference_per_seed"]["oracle"]["score"]
    assert oracle[0] != oracle[1]
    assert scores["per_seed"] == pytest.approx(oracle, abs=1e-9)
    assert scores["ci95"][1] == summary["reference"]["oracle"] == pytest.approx(20 / 27, abs=0.005)
    assert "in the long run it is 0.7407" in summary["reference_notes"]["oracle"]


def add_luck(self, state, actions, key):
    return state._replace(time=state.time + 1), jax.random.uniform(key, (1,)) + state.bit, False


@pytest.fixture
def own_program(monkeypatch):
    """For a test that changes a game's code, which the kept program would not notice."""
    monkeypatch.setattr("emcom.training.references._latest", [])


@pytest.mark.usefixtures("own_program")
@pytest.mark.parametrize(
    ("recipe", "method", "replacement"),
    [
        ("classification", "measure", lambda self, round, answer: {"score": round.item}),
        ("matrix-bad", "measure", lambda self, state, returns: {"score": state.cards}),
        ("flicker-dqn", "step", add_luck),
    ],
    ids=["one shot", "turns", "luck at every step"],
)
def test_scripted_policies_meet_the_luck_that_the_agents_did(recipe, method, replacement, monkeypatch):
    """With a score that is all luck, any two policies must agree. No other test compiles this width."""
    evaluator = evaluator_of(recipe, {"agent.hidden": 7})
    monkeypatch.setattr(type(evaluator.experiment.game), method, replacement)
    agents = Agents(evaluator.experiment.new_team(3), 3, 0)
    own = evaluator.play(agents, SCORING, 1).episode.measures["score"]
    assert own.std() > 0
    assert References(evaluator).play(agents, 1)["oracle"]["score"] == pytest.approx(own)


@pytest.mark.usefixtures("own_program")
def test_a_stated_reference_is_not_replaced_by_a_weaker_script(monkeypatch):
    monkeypatch.setattr(Flicker, "policies", lambda self: {"silent": lambda state, key: np.zeros(1, int)})
    summary = untrained(evaluator_of("flicker-dqn", {"train.eval_episodes": 1024}), 1)
    assert summary["reference"]["silent"] == 0.75
    assert summary["reference_names"] == {"silent": "best policy without memory"}


def test_an_own_measure_does_not_inherit_the_name_of_another():
    class Same(Flicker):
        pass

    class Measured(Flicker):
        def measure(self, state, returns):
            return {"score": state.time}

    class Named(Measured):
        score_name = "steps"

    assert [game.score_name for game in (Same, Measured, Named)] == ["accuracy", "score", "steps"]


def test_long_scoring_shows_its_progress(switch_run, monkeypatch, capsys):
    monkeypatch.setattr("emcom.api.progress._LOG_SECONDS", -1)
    switch_run.evaluate({"train.eval_episodes": 2048})
    assert "scoring: batch 4 of 4" in capsys.readouterr().err


DOORS = """
import jax, jax.numpy as jnp, emcom

class Stepped(emcom.SteppedGame):
    agents: int = 2
    steps: int = 2
    actions = property(lambda self: emcom.Discrete(6))

    def reset(self, key):
        return jax.random.randint(key, (), 0, 6), jnp.asarray(0)

    def observe(self, state):
        return jnp.outer(jnp.array([3.0, 0.0]), jax.nn.one_hot(state[0], 6))

    def step(self, state, actions, key):
        return (state[0], state[1] + 1), jnp.full(2, (actions[1] == state[0]) & (state[1] == 1), float), False

class OneShot(emcom.OneShotGame):
    actions = property(lambda self: emcom.Discrete(6))

    def draw(self, key):
        door = jax.random.randint(key, (), 0, 6)
        return emcom.Round(3 * jax.nn.one_hot(door, 6), door, jnp.zeros(0, int))
"""


@pytest.mark.parametrize(("game", "agent"), [("Stepped", "recurrent"), ("OneShot", "pair")])
def test_luck_is_allowed_for_in_a_game_that_names_no_meanings(game, agent, tmp_path):
    (tmp_path / "doors.py").write_text(DOORS)
    settings = f'game.kind = "doors.py:{game}"\nagent.kind = "{agent}"\nagent.hidden = 16\ntrain.eval_episodes = 1024\n'
    (recipe := tmp_path / "doors.toml").write_text(f'{settings}channel = {{ signal = "symbol", vocab = 6 }}')
    summary = untrained(evaluator_of(recipe), 60)
    assert max(summary["metrics"]["score"]["per_seed"]) > 0.3, "some seed should be lucky"
    assert summary["communicates"]["share"] == 0
