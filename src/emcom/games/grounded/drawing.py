"""Draws the grounded world for a replay."""

from typing import Any

import numpy as np
from jaxtyping import Int

from emcom.core import drawing
from emcom.games.grounded.tasks import phrase
from emcom.games.grounded.world import COLOURS, GO, NOTHING, REACH, State, length, miss

_UNNAMED = "#555555"


def picture(
    state: State,
    said: list[str],
    agent_colours: Int[np.ndarray, " agents"],
    landmark_colours: Int[np.ndarray, " landmarks"],
    radius: float,
    *,
    gazes: bool,
) -> dict[str, Any]:
    words, paints, named = list(COLOURS), list(COLOURS.values()), agent_colours.any()
    names = [f"agent {agent + 1}{f' ({words[colour]})' if named else ''}" for agent, colour in enumerate(agent_colours)]
    shapes = [
        drawing.ring(state.landmarks[landmark], REACH, paints[landmark_colours[landmark]])
        for landmark in np.flatnonzero(state.standing)
    ]
    orders, met = [], np.asarray(length(miss(state))) < REACH
    for agent in np.flatnonzero(state.present):
        at, task, target = np.asarray(state.position[agent]), int(state.task[agent]), int(state.target[agent])
        paint = paints[agent_colours[agent]] if named else _UNNAMED
        if task != NOTHING:
            pointer = at if task == GO else state.gaze[agent]
            shapes.append(drawing.line(pointer, state.place[agent], paints[target], dashed=True))
            orders.append(f"{names[agent]} must {phrase(task, target)} ({'met' if met[agent] else 'not met'})")
        if gazes:
            shapes.append(drawing.line(at, state.gaze[agent], paint, arrow=True))
        label = f"{agent + 1}: “{said[agent]}”" if said[agent] else str(agent + 1)
        shapes += [drawing.disc(at, radius, paint), drawing.text((at[0], at[1] + max(radius, REACH) + 0.07), label)]
    return drawing.picture(
        shapes,
        f"{'; '.join(orders) or 'nobody has anything to do'}.".capitalize(),
        bounds=(-1.4, -1.4, 1.4, 1.4),
        agents=names,
        legend="Rings are landmarks and discs are agents. A dashed line leads to a goal, which only another agent "
        f"knows. It is met inside the ring, and only the last frame counts.{' Arrows are gazes.' if gazes else ''}",
    )
