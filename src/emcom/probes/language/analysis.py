"""A seed's language: tracked cheaply over training, and analysed in full at the end."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from emcom.core.game import SteppedGame
from emcom.games.objects import ObjectGame
from emcom.metrics.analysis import CHEAP_EFFORT, QUICK_EFFORT, Analysis, analyze_corpus, cheap_metrics
from emcom.metrics.counting import UndefinedMetric
from emcom.metrics.evolution import EntropyEvolution, evolution_from_corpus
from emcom.play.arena import Trace
from emcom.probes.inquiries.asking import inquiries
from emcom.probes.language import evolution, listening, naming, seeing
from emcom.probes.language.influence import Influence
from emcom.probes.language.utterances import MOST_ANALYSED, Utterances, collect, lasts, utterances_of
from emcom.probes.sample import Sample
from emcom.training.evaluator import Agents, Evaluator


def track_language(evaluator: Evaluator, agents: Agents, trace: Trace) -> dict[str, float | None]:
    """The cheap metrics of a point on the curves. `trace` is the batch that the point was scored on.

    `language_rows` and `entropy_counted` record how it was measured: on how many messages, and whether by counting
    (1) or by the held-out decoder (0).
    """
    game, curve = evaluator.experiment.game, None
    if isinstance(game, ObjectGame) and evaluator.channel.signal.discrete and trace.episode.spoke.any():
        # The rows of the final analysis, so that a curve ends at the figure that shares its name.
        corpus = collect(Sample(evaluator, agents)).corpus()
    else:
        corpus = utterances_of(evaluator.experiment, trace.episode, MOST_ANALYSED).corpus()
    if corpus is None:
        return {}
    if isinstance(game, SteppedGame):
        with suppress(UndefinedMetric):
            curve = evolution.state_evolution(game, trace.episode, "auto", CHEAP_EFFORT)
    if curve is None and corpus.has_meanings:
        curve = evolution_from_corpus(corpus, effort=CHEAP_EFFORT)
    how = {"language_rows": corpus.rows} | ({"entropy_counted": int(curve.estimator == "counting")} if curve else {})
    return {**cheap_metrics(corpus, curve), **how}


def analyse_language(
    evaluator: Evaluator, agents: Agents, illustrated: bool = False, **options: Any
) -> Analysis | None:
    """None where no discrete message is sent. The options are those of `analyze_corpus`."""
    if not (evaluator.channel.connected and evaluator.channel.signal.discrete):
        return None
    sample = Sample(evaluator, agents)
    rows = collect(sample)
    if not len(rows):
        return None
    in_steps = isinstance(sample.game, SteppedGame)
    analysis = (_stepped if in_steps else _one_shot)(sample, rows, {"quick": True} | options)
    influence = Influence(sample)
    for name in ("speaker_consistency", "instantaneous_coordination"):
        analysis.measure(f"{name} {name}_shuffled", getattr(influence, name))
    analysis.measure("causal_influence", influence.causal_influence)
    if evaluator.channel.noise is not None:
        influence.notes.append("Messages are measured as spoken. The listener hears them through the noise.")
    return replace(analysis.extended(notes=influence.notes), albums=seeing.albums(rows) if illustrated else [])


def _one_shot(sample: Sample, rows: Utterances, options: dict[str, Any]) -> Analysis:
    analysis = _of_corpus(rows, options)
    if rows.complete and analysis.evolutions and analysis.evolutions[0].estimator == "counting":
        exact = replace(analysis.evolutions[0], label="The true posterior", estimator="true posterior")
        analysis.evolutions[0] = exact
    if posterior := listening.candidate_posterior(sample, rows):
        analysis.evolutions.append(posterior)
    _add_curve(analysis, "listener_belief", partial(listening.listener_belief, sample))
    analysis.measure("omission_score", partial(listening.omission, sample))
    if analysis.metrics["accuracy"] is not None:
        analysis.notes.append(
            "The accuracies here are from other rounds than the run's scores, so can differ a little."
        )
    naming.measure_naming(analysis, rows)
    seeing.measure_seeing(analysis, sample, rows)
    return analysis


def _stepped(sample: Sample, rows: Utterances, options: dict[str, Any]) -> Analysis:
    game = sample.game
    arguments = game, sample.episodes, options.get("estimator", "auto"), QUICK_EFFORT
    over_states = partial(evolution.state_evolution, *arguments)
    if lasts(game) and game.meaning_names():
        # The messages have lost their silences, so a symbol's place in one is no step of the game.
        analysis = _of_corpus(rows, options | {"evolution": over_states()})
    else:
        analysis = _of_corpus(rows, options)
        analysis.evolutions[:] = [replace(curve, label="One message alone") for curve in analysis.evolutions]
        _add_curve(analysis, "entropy_evolution_by_step", over_states)
    _add_curve(analysis, "entropy_evolution_over_actions", partial(evolution.action_evolution, *arguments))
    if policies := evolution.policy_evolution(sample):
        analysis.evolutions.append(policies)
    analysis.evolutions.extend(curve for inquiry in inquiries(sample) for curve in inquiry.evolutions())
    no_belief = "It is measured on the one message of a one-shot game."
    no_outcome = "A stepped game scores episodes, not messages: see the run's scores."
    return analysis.extended(
        undefined=dict.fromkeys(("listener_belief", "omission_score"), no_belief)
        | dict.fromkeys(("accuracy", "zero_shot_accuracy", "seen_accuracy"), no_outcome)
    )


def _of_corpus(rows: Utterances, options: dict[str, Any]) -> Analysis:
    corpus = rows.corpus()
    assert corpus is not None
    return analyze_corpus(corpus, **options)


def _add_curve(analysis: Analysis, name: str, compute: Callable[[], EntropyEvolution]) -> None:
    """Adds the curve, or else under `name` the reason why there is none."""
    try:
        analysis.evolutions.append(compute())
    except UndefinedMetric as reason:
        analysis.metrics[name], analysis.undefined[name] = None, str(reason)
