"""Gathers every seed's scores into a summary."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

from emcom.machine import usable_cores
from emcom.metrics.communication import communication
from emcom.metrics.intervals import METHOD, Limits, over_seeds
from emcom.training.cross_play import cross_play, with_strangers
from emcom.training.evaluator import Agents, Estimate, Evaluator
from emcom.training.references import References
from emcom.training.scoring import Scores, batches, score

_DIVERGED = "A seed that diverged has no value."


def summarise(
    evaluator: Evaluator,
    everyone: list[Agents],
    diverged: list[int | None],
    watch: Callable[[int, int], Any] = lambda done, total: None,
) -> dict[str, Any]:
    """The part of `summary.json` that evaluation gives. `watch` is told how many batches are done, and of how many."""
    references, done = References(evaluator), itertools.count(1)
    total = batches(evaluator) * sum(agents.finite for agents in everyone)

    def score_seed(agents: Agents) -> Scores | None:
        return score(evaluator, references, agents, lambda: watch(next(done), total)) if agents.finite else None

    with ThreadPoolExecutor(usable_cores()) as workers:
        scores = list(workers.map(score_seed, everyone))
    scored = [seed for seed in scores if seed]
    policies = {
        policy: {name: [seed and seed.policies[policy][name].mean for seed in scores] for name in measures}
        for policy, measures in (scored[0].policies.items() if scored else ())
        if all(policy in seed.policies for seed in scored)
    }
    means = {
        policy: {name: fmean(value for value in values if value is not None) for name, values in measures.items()}
        for policy, measures in policies.items()
    }
    known = references.describe({policy: measures["score"] for policy, measures in means.items()})

    def across_seeds(found: Sequence[Estimate | None], absent: str, limits: Limits) -> dict[str, Any]:
        return over_seeds([each and each.mean for each in found], absent if all(scores) else _DIVERGED, limits)

    names = dict.fromkeys(["score", *(name for seed in scored for name in seed.metrics)])
    limits = {name: _limits(_sightings(name, scored)) for name in names}
    # An oracle whose score is stated is a ceiling. One that is only scripted may be beaten.
    ceiling = known["oracle"].value if "oracle" in references.stated else None
    any_score = limits["score"]
    if ceiling is not None and all(seed.metrics["score"].mean <= _own_oracle(seed, ceiling) for seed in scored):
        limits["score"] = any_score[0], ceiling
    metrics = {
        name: across_seeds([seed and seed.metrics[name] for seed in scores], "No episode counts.", limits[name])
        for name in names
    }
    strangers = {}
    if evaluator.experiment.settings.train.cross_play:
        strangers["cross_play"] = cross_play(evaluator, everyone)
        others = with_strangers(strangers["cross_play"])
        metrics["cross_play_score"] = over_seeds(others, "It needs another seed.", any_score)
    return {
        "updates": everyone[0].update,
        "seeds": [agents.seed for agents in everyone],
        "episodes": evaluator.experiment.settings.train.eval_episodes,
        "interval": METHOD,
        "metrics": metrics,
        **strangers,
        "standard_errors": {
            name: [seed and seed.errors[name] for seed in scores] for name in (scored[0].errors if scored else ())
        },
        "controls": {
            name: across_seeds(
                [seed and seed.controls.get(name) for seed in scores],
                f"There are no messages to {name}.",
                any_score,
            )
            for name in ("mute", "shuffle")
        },
        "reference": {name: reference.value for name, reference in known.items()},
        "reference_notes": {name: reference.note for name, reference in known.items()},
        "reference_names": {name: reference.name for name, reference in known.items() if reference.name},
        "reference_metrics": means,
        "reference_per_seed": policies,
        "communicates": communication(
            [seed.gains if seed else {} for seed in scores], known["silent"].value is not None
        ),
        "diverged": [
            None if agents.finite else noticed or agents.update
            for agents, noticed in zip(everyone, diverged, strict=True)
        ],
    }


def _own_oracle(seed: Scores, stated: float) -> float:
    return seed.policies["oracle"]["score"].mean if "oracle" in seed.policies else stated


def _sightings(name: str, scored: Iterable[Scores]) -> list[Estimate]:
    """A measure under every way of playing, since poor play and perfect play show the ends of its range."""
    measure = name.removeprefix("holdout_")
    groups: list[Mapping[str, Estimate]] = []
    for seed in scored:
        groups += [seed.metrics, *seed.policies.values(), *({"score": found} for found in seed.controls.values())]
    return [group[key] for group in groups for key in (measure, f"holdout_{measure}") if key in group]


def _limits(found: Sequence[Estimate]) -> Limits:
    """A measure that no episode took past 0, 1 or -1 is a count, a cost or a share, and has that limit."""
    if not found:
        return None, None
    least, most = min(each.least for each in found), max(each.most for each in found)
    low = next((limit for limit in (0.0, -1.0) if least >= limit), None)
    return low, next((limit for limit in (0.0, 1.0) if most <= limit), None)
