"""`analyze`, `speak` and `listen` on trained runs."""

import subprocess
import sys

import numpy as np
import pytest

from emcom.api.probing import agents_of
from emcom.errors import EmcomError
from emcom.probes.language.analysis import analyse_language, track_language
from emcom.probes.language.utterances import collect
from emcom.probes.sample import Sample
from emcom.probes.talking.pair import PairProbe
from emcom.settings.resolve import flatten_changes, settings_from
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment


def test_the_stored_analysis_covers_every_object_and_needs_no_jax(referential_run):
    for found in referential_run.analyze().values():
        assert found.rows == 64
        assert found.metrics["zero_shot_accuracy"] is not None
        _, ideal, belief = found.evolutions
        assert ideal.entropies[0] == pytest.approx(np.log2(5))
        assert belief.log_loss[-1] < belief.log_loss[0] - 1
    code = f"import emcom, sys; emcom.load({str(referential_run.path)!r}).analyze(); print('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_curves_end_at_the_final_figures(referential_run):
    curves = referential_run.curves
    for seed, found in referential_run.analyze().items():
        last = np.flatnonzero(curves["seed"] == seed)[-1]
        final = found.metrics | {f"entropy_{n}": bits for n, bits in enumerate(found.metrics["entropy_evolution"])}
        names = ("lexicon_size", "symbols_in_use", "mean_length", "topsim", "entropy_0", "entropy_1", "entropy_2")
        assert [curves[name][last] for name in names] == pytest.approx([final[name] for name in names], abs=1e-4)
    assert "Each point is measured on all 64 meanings" in (referential_run.path / "report.html").read_text()


def test_options_and_kept_weights_recompute(referential_run):
    stored = referential_run.analyze()[1]
    assert referential_run.analyze(update=600)[1].metrics == stored.metrics
    assert referential_run.analyze(update=0)[1].metrics["accuracy"] < stored.metrics["accuracy"]
    assert referential_run.analyze(message_distance="hamming")[1].methods != stored.methods


def test_speak_and_listen_agree_with_play(referential_run):
    sample = referential_run.probe(seed=1).sample
    rounds, played = sample.trace.states, sample.trace.episode
    said = [[symbol for symbol in message if symbol > 0] for message in played.messages[:, 0, 0].tolist()]
    assert referential_run.speak(rounds.meaning, seed=1) == said
    assert referential_run.speak(rows=rounds.item, seed=1) == said
    assert referential_run.speak(features=rounds.speaker_view[:3], seed=1) == said[:3]
    answers = referential_run.listen(said, rows=rounds.candidate_items, per_message=True, seed=1)
    assert (answers.choices == played.actions[:, 0, 0]).all()
    assert referential_run.speak([]) == []
    assert referential_run.listen([]).probabilities.shape == (0, 64)


def test_nothing_after_the_end_symbol_reaches_the_listener(referential_run):
    beliefs = referential_run.listen(["4 0 7", [4, 0, 2], [4], "4 7"]).probabilities
    np.testing.assert_allclose(beliefs[:2], beliefs[[2, 2]], atol=1e-6)
    assert not np.allclose(beliefs[3], beliefs[2])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda run: run.speak([[0, 0, 0]], seed=7), "no seed 7"),
        (lambda run: run.speak([[0, 0, 0]], update=5), "No weights were kept at update 5"),
        (lambda run: run.speak([[0, 0, 0]], rows=[0]), "exactly one way"),
        (lambda run: run.speak(rows=[-1]), "no row -1"),
        (lambda run: run.speak(features=[[1.0]]), "rows of 12 finite numbers"),
        (lambda run: run.listen(["1"], []), "no candidates"),
        (lambda run: run.listen(["1", "2"], rows=[[0, 1]], per_message=True), "2 equally long lists"),
        (lambda run: run.analyze(distance="edit"), "no option 'distance'"),
    ],
)
def test_a_mistake_names_its_cause(referential_run, call, cause):
    with pytest.raises(EmcomError, match=cause):
        call(referential_run)


def test_the_corpus_holds_each_object_once_and_flags_the_withheld(referential_run):
    evaluator, everyone = agents_of(referential_run, None)
    rows, objects = collect(Sample(evaluator, everyone[0])), referential_run.experiment.objects
    assert rows.items.tolist() == list(range(64))
    assert (rows.meanings == objects.attributes).all()
    assert (rows.corpus().held_out == objects.held_out).all()


def test_the_switch_riddle_is_measured_day_by_day(switch_run):
    found = switch_run.analyze()[0]
    by_day = [curve for curve in found.evolutions if curve.unit == "step"]
    assert [(curve.over, len(curve.entropies)) for curve in by_day] == [("states", 7), ("actions", 7)]
    assert 0 <= found.metrics["causal_influence"] <= 1
    assert {"symbols_in_use", "entropy_6"} <= set(switch_run.curves)
    assert switch_run.speak([{"day": "1"}])[0] in ([0], [1])
    with pytest.raises(EmcomError, match="may be impossible"):
        switch_run.speak([{"day": "1", "visitor": "returning"}])
    with pytest.raises(EmcomError, match="Leave the candidates out"):
        switch_run.listen(["1"], rows=[0])


def test_the_grounded_dictionary_ignores_order(grounded_run):
    found = grounded_run.analyze()[0]
    assert {(entry["position"], entry["attribute"]) for entry in found.dictionary} == {(None, "landmark")}
    assert len(found.metrics["entropy_evolution"]) == grounded_run.settings["game"]["steps"] + 1
    assert found.metrics["causal_influence"] > 0


@pytest.mark.parametrize("signal", ["none", "vector"])
def test_a_run_without_symbols_has_no_analysis(referential_run, signal):
    changes = {"channel.signal": signal, "channel.estimator": "direct", "channel.length": 1}
    experiment = Experiment.build(settings_from(flatten_changes(referential_run.settings) | changes))
    evaluator, agents = Evaluator(experiment), Agents(experiment.new_team(0), 0, 0)
    assert track_language(evaluator, agents, evaluator.play(agents, 0)) == {}
    assert analyse_language(evaluator, agents) is None
    if signal == "vector":
        probe = PairProbe(Sample(evaluator, agents))
        assert probe.listen(probe.speak(rows=[0, 1])).probabilities.sum(1) == pytest.approx([1, 1])
