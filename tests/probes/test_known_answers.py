"""The measures of live agents, on scripted agents whose answers are known."""

from math import log, log2
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.agents.one_shot.pair import Partners
from emcom.agents.stepped.agent import Agent, Decision
from emcom.core.episode import Episode
from emcom.core.game import Continuous, Discrete, OneShotGame, Round, SteppedGame
from emcom.games.switch import Switch
from emcom.metrics.analysis import QUICK_EFFORT, analyze_corpus
from emcom.metrics.corpus import Corpus
from emcom.metrics.information import symbols_in_use
from emcom.probes.language import evolution, utterances
from emcom.probes.language.analysis import analyse_language, track_language
from emcom.probes.sample import Sample
from emcom.probes.talking.conversation import conversation
from emcom.probes.talking.pair import PairProbe
from emcom.probes.talking.team import TeamProbe
from emcom.settings.resolve import settings_from
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment

CHANNEL = {"channel.signal": "sequence", "channel.estimator": "gumbel"}
TRIT = log2(3)


def curves(analysis):
    return {curve.label: curve for curve in analysis.evolutions}


class PerfectSpeaker(eqx.Module):
    """Says 1 + a, then 4 + b; or nothing at all."""

    loudness: Any

    def __call__(self, view, channel, draws, forced):
        words = jnp.stack([view * (jnp.arange(6) < 3), view * (jnp.arange(6) >= 3)])
        logits = jnp.concatenate([jnp.full((2, 1), 0.5), self.loudness * words], 1)
        return channel.choose(logits, draws, forced), jnp.zeros(())


class LiteralListener(eqx.Module):
    def __call__(self, wire, signal):
        return 30 * wire.sum(0)


class PerfectPair(Partners):
    def __init__(self, loudness):
        self.speaker, self.listener = PerfectSpeaker(np.float32([loudness])[0, ...]), LiteralListener()
        self.shortcut = None
        self.candidate_encoder = None


@pytest.fixture(scope="module")
def nine_objects():
    game = {"game.kind": "reconstruction", "game.attributes": 2, "game.values": 3, "game.holdout": 0.0}
    parts = {"channel.vocab": 6, "channel.length": 2, "agent.kind": "pair", "learner.kind": "backprop"}
    return Evaluator(Experiment.build(settings_from(game | CHANNEL | parts)))


def test_a_perfect_pair_has_the_worked_values(nine_objects):
    found = analyse_language(nine_objects, Agents(PerfectPair(1), 0, 0))
    posterior, belief = curves(found)["The true posterior"], curves(found)["The listener's belief"]
    for series in (posterior.entropies, belief.entropies, belief.log_loss):
        assert series == pytest.approx([2 * TRIT, TRIT, 0], abs=1e-6)
    assert found.rows == 9
    exact = {"accuracy": 1, "topsim": 1, "posdis": 1, "symbols_in_use": 6, "omission_score": 2 / 3}
    assert {name: found.metrics[name] for name in exact} == pytest.approx(exact, abs=1e-6)
    assert found.metrics["causal_influence"] == pytest.approx(TRIT, abs=0.01)
    assert found.metrics["instantaneous_coordination"] == pytest.approx(2 * TRIT, abs=0.02)
    assert "only speaks" in found.undefined["speaker_consistency"]


def test_a_silent_speaker_tells_nothing(nine_objects):
    agents = Agents(PerfectPair(0), 0, 0)
    found = analyse_language(nine_objects, agents)
    assert found.undefined["omission_score"] == "Every message is empty."
    nothing = ("causal_influence", "entropy_removed", "symbols_in_use", "mean_length")
    assert [found.metrics[name] for name in nothing] == pytest.approx([0] * 4)
    assert track_language(nine_objects, agents, nine_objects.play(agents, 0))["lexicon_size"] == 1


def test_too_many_objects_give_a_stated_sample(nine_objects):
    rows = utterances.collect(Sample(nine_objects, Agents(PerfectPair(1), 0, 0)), most_objects=5)
    assert (len(set(rows.items)), rows.complete) == (5, False)
    assert "5 of the 9 objects" in rows.note
    assert (rows.messages == rows.meanings + np.array([[1, 4]])).all()


class OwnGame(OneShotGame):
    """Two attributes of three values, with no table behind them."""

    @property
    def actions(self):
        return Discrete(3, 2)

    def draw(self, key):
        codes = jax.random.randint(key, (2,), 0, 3)
        return Round(jax.nn.one_hot(codes, 3).ravel(), codes, codes)

    def meaning_names(self):
        return {"colour": ("red", "green", "blue"), "shape": ("box", "cup", "pen")}


def test_a_users_one_shot_game_is_analysed_and_spoken_to(nine_objects):
    evaluator = Evaluator(Experiment(nine_objects.experiment.settings, OwnGame(), None))
    sample = Sample(evaluator, Agents(PerfectPair(1), 0, 0))
    assert analysed(sample).metrics["entropy_evolution"] == pytest.approx([2 * TRIT, TRIT, 0], abs=0.01)
    reply = conversation(PairProbe(sample)).reply("say blue box")
    assert reply == ["The speaker says: 3 4", "The listener answers 2 0 (100% sure)."]


class Coins(SteppedGame):
    """Each of two agents sees a coin, and should name the other's."""

    lasting_meanings: ClassVar[bool] = True
    agents: int = 2
    steps: int = 3
    shared: float = 0.0

    @property
    def actions(self):
        return Discrete(2)

    def reset(self, key):
        coins = jax.random.randint(key, (2,), 0, 2)
        return jnp.where(self.shared > 0, coins[0], coins), jnp.zeros(2, int)

    def observe(self, state):
        return state[0][:, None].astype(float)

    def step(self, state, actions, key):
        return (state[0], actions), jnp.zeros(2), False

    def measure(self, state, returns):
        return {"score": state[1] == state[0][::-1]}

    def meaning_names(self):
        return {"coin": ("heads", "tails")}

    def meaning(self, state):
        return state[0][:, None]


class NamelessCoins(Coins):
    """The same with real-valued actions, and no word on what is meant."""

    @property
    def actions(self):
        return Continuous(2)

    def step(self, state, actions, key):
        return state, jnp.zeros(2), False

    meaning_names, meaning = SteppedGame.meaning_names, SteppedGame.meaning


class Caller(Agent):
    """Calls its coin on every step. Nine times in ten it names the coin it hears, or if deaf its own."""

    listens: Any

    def start(self, agents):
        return ()

    def __call__(self, memory, percept, shake):
        own = jax.nn.one_hot(percept.view[0].astype(int), 2)
        action = log(9) * jnp.where(self.listens, percept.heard.sum(0), own)
        return memory, Decision(action, jnp.concatenate([jnp.zeros(1), own])[None], jnp.zeros(()))


def coin_sample(game, listens):
    parts = {"channel.vocab": 2, "channel.length": 1, "agent.kind": "recurrent", "learner.kind": "pg"}
    if isinstance(game.actions, Continuous):
        parts["learner.action_noise"] = 0.1
    experiment = Experiment(settings_from({"game.kind": "coins"} | CHANNEL | parts), game, None)
    return Sample(Evaluator(experiment), Agents(Caller(np.asarray(listens)), 0, 0))


def analysed(sample):
    return analyse_language(sample.evaluator, sample.agents)


def test_a_listener_that_obeys_nine_times_in_ten():
    found = analysed(coin_sample(Coins(), True))
    assert found.metrics["causal_influence"] == pytest.approx(0.5310, abs=0.002)
    assert found.metrics["speaker_consistency"] == pytest.approx(0, abs=0.005)
    assert found.metrics["entropy_evolution"] == pytest.approx([1, 0, 0, 0], abs=0.002)
    assert curves(found)["The agents' policies"].entropies == pytest.approx([1, 0.4690, 0.4690], abs=1e-4)
    words = {(entry["symbol"], entry["position"], entry["value"]) for entry in found.dictionary}
    assert words == {("1", None, "heads"), ("2", None, "tails")}
    assert {example["message"] for example in found.examples} == {"1x3", "2x3"}


def test_a_shared_coin_coordinates_a_deaf_listener_but_nothing_influences_it():
    metrics = analysed(coin_sample(Coins(shared=1.0), False)).metrics
    assert metrics["speaker_consistency"] == pytest.approx(1, abs=0.01)
    assert metrics["instantaneous_coordination"] == pytest.approx(1, abs=0.01)
    assert metrics["causal_influence"] == pytest.approx(0, abs=1e-9)


class KeptCoins(Coins):
    """The agent whose number is the first coin holds the secret."""

    def secret_holder(self, state):
        return state[0][0]


def test_a_row_knows_its_speaker_and_whether_it_holds_the_secret():
    corpus = utterances.collect(coin_sample(KeptCoins(), True)).corpus()
    first = corpus.speakers == "agent 1"
    assert ((corpus.situations == "holding the secret") == (corpus.meanings[:, 0] == 0))[first].all()
    assert first.mean() == 0.5


def test_real_valued_actions_are_binned_and_a_game_may_name_no_meanings():
    sample = coin_sample(NamelessCoins(), True)
    found = analysed(sample)
    assert found.metrics["causal_influence"] == pytest.approx(1, abs=0.01)
    assert any("low, middling or high" in note for note in found.notes)
    assert {"topsim", "entropy_evolution_by_step", "entropy_evolution_over_actions"} <= set(found.undefined)
    assert "topsim" not in track_language(sample.evaluator, sample.agents, sample.trace)


def test_a_forced_word_succeeds_only_where_it_is_true():
    probe = TeamProbe(coin_sample(Coins(), True))
    assert probe.speak(["tails", {"coin": 0}]) == [[2, 2, 2], [1, 1, 1]]
    (reaction,) = probe.listen(["2x3"])
    assert reaction.score_by_meaning == {"coin=tails": 1.0, "coin=heads": 0.5}
    assert reaction.usual_score == 1
    assert reaction.actions[:, 1] == pytest.approx([0, 0.75, 0.75], abs=0.03)


@pytest.mark.parametrize(("speaks_of_it", "left"), [(False, [1, 1, 1]), (True, [1, 0, 0])])
def test_an_episode_that_ends_is_not_credited_to_its_messages(speaks_of_it, left):
    secret = np.arange(200) % 2
    spoke = np.stack([np.ones(200, bool), secret == 1], 1)[..., None]
    messages = np.where(spoke, 1 + speaks_of_it * secret[:, None, None], -1)[..., None]
    played = Episode(messages, spoke, None, None, spoke, None, {}, secret)
    assert evolution.state_evolution(Switch(), played, "auto", QUICK_EFFORT).entropies == pytest.approx(left)


def test_a_word_for_a_whole_meaning_is_listed_under_each_attribute():
    meanings = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 50)
    words = (meanings @ [2, 1])[:, None].repeat(3, 1)
    found = analyze_corpus(Corpus(words, meanings, attribute_names=["verb", "noun"], ordered=False))
    entries = [(entry["symbol"], entry["attribute"], entry["value"]) for entry in found.undecided]
    assert entries[4:6] == [("2", "verb", "1"), ("2", "noun", "0")]
    assert (len(entries), found.dictionary) == (8, [])
    assert {"posdis", "tre"} <= set(found.undefined)


@given(st.lists(st.integers(1, 1000), max_size=12))
def test_symbols_in_use_are_the_fewest_that_cover_99_percent(uses):
    count, commonest = symbols_in_use(np.array(uses, int)), sorted(uses, reverse=True)
    assert 100 * sum(commonest[:count]) >= 99 * sum(uses)
    assert count == 0 or 100 * sum(commonest[: count - 1]) < 99 * sum(uses)
