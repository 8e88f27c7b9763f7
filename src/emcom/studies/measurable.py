"""Checks, before any training, that a study's evaluations can run and its claims can be measured."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from emcom.core.game import SteppedGame
from emcom.errors import EmcomError, suggest
from emcom.metrics.analysis import analyze_corpus
from emcom.metrics.corpus import Corpus
from emcom.metrics.readings import GLOSSARY
from emcom.probes.inquiries.asking import figure_names
from emcom.probes.language import naming, seeing
from emcom.studies.arms import Arm, blaming
from emcom.studies.sources import CURVE_MEAN, LANGUAGE, Quantity
from emcom.studies.study_file import Study
from emcom.training.experiment import Experiment
from emcom.training.restore import changed_experiment


def check_measurable(study: Study, arms: Sequence[Arm]) -> None:
    trained = {arm.name: arm.plan.experiment for arm in arms}
    sources = dict(trained)
    for name, evaluation in study.evaluations.items():
        with blaming(f"evaluation {name}"):
            if evaluation.arm not in trained:
                raise EmcomError(f"There is no arm '{evaluation.arm}'. {suggest(evaluation.arm, trained)}")
            sources[name] = changed_experiment(trained[evaluation.arm], evaluation.set)

    @cache
    def offered(source: str) -> list[str]:
        channel = sources[source].arena.channel
        has_language = source in trained and channel.connected and channel.signal.discrete
        if not has_language:
            return _summary_metrics(sources[source])
        probes = () if isinstance(sources[source].game, SteppedGame) else (naming, seeing)
        names = [*_language_metrics(), *(name for probe in probes for name in probe.metric_names(sources[source]))]
        return _summary_metrics(sources[source]) + [f"{LANGUAGE}.{name}" for name in dict.fromkeys(names)]

    asked = {f"claim {number}": claim.quantities for number, claim in enumerate(study.claims, 1)}
    for place, quantities in (
        asked | {f"the chart '{chart.title}'": chart.quantities for chart in study.charts}
    ).items():
        with blaming(place):
            for source, metric in quantities:
                if source not in sources:
                    raise EmcomError(f"There is no arm or evaluation '{source}'. {suggest(source, sources)}")
                if (metric == CURVE_MEAN or Quantity(source, metric).goal is not None) and source in trained:
                    continue
                if metric not in offered(source):
                    raise EmcomError(f"{source} has no metric '{metric}'. {_hint(metric, offered(source))}")


def _hint(metric: str, offered: list[str]) -> str:
    if in_full := [name for name in offered if name.partition(".")[2] == metric]:
        return suggest(in_full[0], in_full)
    if metric.startswith(LANGUAGE) and not any(name.startswith(LANGUAGE) for name in offered):
        return "Only an arm with discrete messages has a language, and an evaluation has none."
    return suggest(metric, offered)


def _summary_metrics(experiment: Experiment) -> list[str]:
    game, connected = experiment.game, experiment.arena.channel.connected
    measures, stated = [*experiment.measure_names, *game.measure_ratios], game.references()
    scripted = [name for name in game.policies() if name not in stated]
    references = [name for name in ("chance", "silent", "oracle") if name in scripted or name in stated]
    withholds = game.held_out() is not None
    optional = {
        **{f"holdout_{name}": withholds for name in measures},
        "controls.mute": connected or (isinstance(game, SteppedGame) and game.muted() is not None),
        "controls.shuffle": connected,
        "cross_play_score": experiment.settings.train.cross_play,
    }
    return [
        *measures,
        *(f"{name}_spread" for name in game.measure_spreads),
        *figure_names(experiment),
        *(name for name, is_there in optional.items() if is_there),
        "communicates",
        *(f"reference.{name}" for name in references),
        *(f"reference_metrics.{policy}.{name}" for policy in scripted for name in measures),
    ]


@cache
def _language_metrics() -> list[str]:
    # An analysis names its metrics even where its corpus leaves them undefined.
    named = analyze_corpus(Corpus(np.array([[0], [1]])), quick=True).metrics
    return [*GLOSSARY, *named]
