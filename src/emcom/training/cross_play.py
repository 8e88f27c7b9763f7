"""Scores agents with those of other seeds, whom they never met in training."""

from typing import Any

import jax
import numpy as np

from emcom.agents.parts import Part, mixed, parts_of
from emcom.agents.stepped.agent import Separate
from emcom.training.compiling import SCORING
from emcom.training.evaluator import Agents, Evaluator, estimates

MOST_PARTNERS = 15


def paired(evaluator: Evaluator, first: Agents, second: Agents) -> Agents:
    """One side from each: speaker and listener, the first team and the rest, or the first seat and the rest."""
    game: Any = evaluator.experiment.game
    teams = first.team, second.team
    if not parts_of(first.team):
        teams = jax.tree.map(lambda array: np.repeat(array[None], game.agents, 0), tuple(map(Separate, teams)))
    side: list[Part] = parts_of(teams[0])[:1]
    if team_of_seat := getattr(game, "team_of_seat", None):
        side = [seat for seat, team in enumerate(team_of_seat) if team == 0]
    return first._replace(team=mixed(side, *teams))


def cross_play(evaluator: Evaluator, everyone: list[Agents]) -> list[list[float | None]]:
    """A row for each seed that gives the first side. With many seeds, each meets only the next few."""
    count = len(everyone)
    matrix: list[list[float | None]] = [[None] * count for _ in everyone]
    for row, first in enumerate(everyone):
        for column in ((row + ahead) % count for ahead in range(min(count, 1 + MOST_PARTNERS))):
            if first.finite and everyone[column].finite:
                trace = evaluator.play(paired(evaluator, first, everyone[column]), SCORING, column)
                matrix[row][column] = estimates([trace.episode.measures])["score"].mean
    return matrix


def with_strangers(matrix: list[list[float | None]]) -> list[float | None]:
    """Each row's mean, less its diagonal."""
    rows = (
        [score for column, score in enumerate(row) if column != own and score is not None]
        for own, row in enumerate(matrix)
    )
    return [float(np.mean(scores)) if scores else None for scores in rows]
