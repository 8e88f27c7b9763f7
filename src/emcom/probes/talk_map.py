"""Where on a grid the agents talk."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, Shaped

from emcom.core.game import SteppedGame
from emcom.metrics.counting import row_ids
from emcom.probes.sample import Sample, take


def talk_map(sample: Sample) -> dict[str, Any] | None:
    """In the form of `findings.json`."""
    game, episode = sample.game, sample.trace.episode
    if not (isinstance(game, SteppedGame) and game.map_size and episode.spoke.any()):
        return None
    places = np.asarray(jax.vmap(jax.vmap(game.agent_places))(take(sample.trace.states, np.s_[:, :-1])))
    measure, amounts = unusualness(episode.messages[episode.spoke])
    return {
        "seed": sample.agents.seed,
        "measure": measure,
        "cells": cell_means(places[episode.spoke], amounts, game.map_size),
    }


def unusualness(messages: Shaped[np.ndarray, "turns length"]) -> tuple[str, Float[np.ndarray, " turns"]]:
    """A message that is always sent tells nothing, so talk is measured from the usual message and not from silence."""
    if messages.dtype.kind == "f":
        return "mean distance from the median message", np.linalg.norm(messages - np.median(messages, 0), axis=1)
    ids = row_ids(messages)
    return "share of messages other than the commonest", (ids != np.bincount(ids).argmax()).astype(float)


def cell_means(
    places: Int[np.ndarray, "turns 2"], amounts: Float[np.ndarray, " turns"], grid: tuple[int, int]
) -> Float[np.ndarray, "rows columns"]:
    """NaN where nobody speaks."""
    cells, size = np.ravel_multi_index(tuple(places.T), grid), grid[0] * grid[1]
    with np.errstate(invalid="ignore"):
        return (np.bincount(cells, amounts, size) / np.bincount(cells, minlength=size)).reshape(grid)
