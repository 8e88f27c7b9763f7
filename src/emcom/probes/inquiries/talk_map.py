"""Where on a grid the agents talk."""

import jax
import numpy as np
from jaxtyping import Float, Int, Shaped

from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.metrics.counting import row_ids
from emcom.probes.inquiries.inquiry import Finding, Inquiry
from emcom.training.experiment import Experiment


class TalkMap(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        return isinstance(experiment.game, SteppedGame) and bool(experiment.game.map_size)

    def findings(self) -> list[Finding]:
        episode, states = self.sample.trace.episode, take(self.sample.trace.states, np.s_[:, :-1])
        if not episode.spoke.any():
            return []
        places = np.asarray(jax.vmap(jax.vmap(self.game.agent_places))(states))
        measure, amounts = unusualness(episode.messages[episode.spoke])
        return [{"measure": measure, "cells": cell_means(places[episode.spoke], amounts, self.game.map_size)}]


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
