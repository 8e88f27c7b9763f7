"""Scores every seed against the controls and the reference policies."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from emcom.core.game import Game, Reference, SteppedGame
from emcom.core.rollout import play_scripted
from emcom.machine import usable_cores
from emcom.metrics.intervals import METHOD, over_seeds
from emcom.training.compiling import KEY_KIND
from emcom.training.cross_play import cross_play, with_strangers
from emcom.training.evaluator import Agents, Estimate, Evaluator, Scores, estimates

_SCRIPTED_EPISODES, _SCRIPTED_TURNS = (1024, 16_384), 2**21
_MARGIN = 3
"""Standard errors by which a score must lead to count as higher."""


def _scripted_episodes(game: Game) -> int:
    """Fewer where they are long."""
    turns = game.steps * game.agents if isinstance(game, SteppedGame) else 1
    return int(np.clip(_SCRIPTED_TURNS // turns, *_SCRIPTED_EPISODES))


def scripted_scores(game: Game) -> dict[str, dict[str, Estimate]]:
    """The measures of each scripted policy whose score the game does not state."""
    stated = game.references()
    policies = {name: policy for name, policy in game.policies().items() if name not in stated}

    def play_all(key: PRNGKeyArray) -> dict[str, dict[str, Array]]:
        return {name: play_scripted(game, policy, key) for name, policy in policies.items()}

    def simulate() -> dict[str, dict[str, Array]]:
        return jax.vmap(play_all)(jax.random.split(jax.random.key(0, impl=KEY_KIND), _scripted_episodes(game)))

    return {name: estimates([measures], game) for name, measures in jax.jit(simulate)().items()} if policies else {}


def summarise(evaluator: Evaluator, everyone: list[Agents], diverged: list[int | None]) -> dict[str, Any]:
    """The part of `summary.json` that evaluation gives."""
    game = evaluator.experiment.game
    with ThreadPoolExecutor(usable_cores()) as workers:
        simulating = workers.submit(scripted_scores, game)
        scores = list(workers.map(lambda agents: evaluator.score(agents) if agents.finite else None, everyone))
    simulated = simulating.result()
    how = f"A scripted policy, over {_scripted_episodes(game):,} episodes."
    known = {name: Reference(found["score"].mean, how) for name, found in simulated.items()} | dict(game.references())
    unknown = Reference(None, "The game gives no such policy.")
    references = {name: known.get(name, unknown) for name in ("chance", "silent", "oracle")}

    def across_seeds(name: str, part: Callable[[Scores], Mapping[str, Estimate]], absent: str) -> dict[str, Any]:
        values = [part(seed)[name].mean if seed and name in part(seed) else None for seed in scores]
        return over_seeds(values, absent if all(scores) else "A seed that diverged has no value.")

    names = dict.fromkeys(["score", *(name for seed in scores if seed for name in seed.metrics)])
    metrics = {name: across_seeds(name, lambda seed: seed.metrics, "No episode counts.") for name in names}
    strangers = {}
    if evaluator.experiment.settings.train.cross_play:
        strangers["cross_play"] = cross_play(evaluator, everyone)
        metrics["cross_play_score"] = over_seeds(with_strangers(strangers["cross_play"]), "It needs another seed.")
    return {
        "updates": everyone[0].update,
        "seeds": [agents.seed for agents in everyone],
        "episodes": evaluator.experiment.settings.train.eval_episodes,
        "interval": METHOD,
        "metrics": metrics,
        **strangers,
        "controls": {
            name: across_seeds(name, lambda seed: seed.controls, f"There are no messages to {name}.")
            for name in ("mute", "shuffle")
        },
        "reference": {name: reference.value for name, reference in references.items()},
        "reference_notes": {name: reference.note for name, reference in references.items()},
        "reference_metrics": {
            policy: {name: estimate.mean for name, estimate in found.items()} for policy, found in simulated.items()
        },
        "communicates": _communication(scores, references["silent"].value),
        "diverged": [
            None if agents.finite else noticed or agents.update
            for agents, noticed in zip(everyone, diverged, strict=True)
        ],
    }


def _communication(scores: list[Scores | None], silent: float | None) -> dict[str, Any]:
    def leads(seed: Scores | None, other: Estimate | None) -> bool:
        if seed is None or other is None:
            return False
        score = seed.metrics["score"]
        return score.mean - other.mean > _MARGIN * math.hypot(score.error, other.error)

    beats = [None if silent is None else leads(seed, Estimate(silent, 0.0)) for seed in scores]
    falls = [leads(seed, seed.controls.get("shuffle", seed.controls.get("mute")) if seed else None) for seed in scores]
    both = [fell and beat is not False for beat, fell in zip(beats, falls, strict=True)]
    return {
        "per_seed": both,
        "share": sum(both) / len(both),
        "beats_silent": beats,
        "falls_under_control": falls,
    }
