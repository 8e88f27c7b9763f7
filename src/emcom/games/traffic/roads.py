"""The three maps, and every route through them."""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

Cell = tuple[int, int]
"""A row and a column. A heading is a step in both."""
SOUTH, NORTH, EAST, WEST = (1, 0), (-1, 0), (0, 1), (0, -1)


class Level(NamedTuple):
    side: int
    lanes: tuple[tuple[Cell, int], ...]
    """Each lane's heading, and the row or column that it runs along."""
    sight: int


def _two_way(*places: int) -> tuple[tuple[Cell, int], ...]:
    return tuple(lane for at in places for lane in ((SOUTH, at), (NORTH, at + 1), (WEST, at), (EAST, at + 1)))


LEVELS = {
    "easy": Level(7, ((SOUTH, 3), (EAST, 3)), 0),
    "medium": Level(14, _two_way(6), 1),
    "hard": Level(18, _two_way(4, 12), 1),
}


class Roads(NamedTuple):
    routes: Int[np.ndarray, "routes longest 2"]
    """Entry by entry. Each is padded with its last cell."""
    lengths: Int[np.ndarray, " routes"]
    cells: Int[np.ndarray, "routes longest"]
    """The same, with the road's cells numbered."""
    entries: int


@cache
def roads(name: str) -> Roads:
    side, lanes, _ = LEVELS[name]
    paths = {lane: _lane_cells(*lane, side) for lane in lanes}
    headings: dict[Cell, list[Cell]] = {}
    for (heading, _), cells in paths.items():
        for cell in cells:
            headings.setdefault(cell, []).append(heading)
    ends = [(cells[0], cells[-1]) for cells in paths.values()]
    # Nobody leaves by the lane beside the one that it came in by.
    routes = [
        _route(start, end, headings)
        for start, _ in ends
        for _, end in ends
        if np.abs(np.subtract(start, end)).sum() > 1
    ]
    longest, numbers = max(map(len, routes)), {cell: number for number, cell in enumerate(headings)}
    padded = [route + route[-1:] * (longest + 1 - len(route)) for route in routes]
    numbered = [[numbers[cell] for cell in route] for route in padded]
    return Roads(
        np.array(padded, np.int32), np.array(list(map(len, routes)), np.int32), np.array(numbered, np.int32), len(lanes)
    )


def _lane_cells(heading: Cell, place: int, side: int) -> list[Cell]:
    return [(along, place) if heading[0] else (place, along) for along in range(side)[:: sum(heading)]]


def _route(start: Cell, end: Cell, headings: dict[Cell, list[Cell]]) -> list[Cell]:
    """The shortest, and of those one with the fewest turns."""
    waiting, seen = [(1, 0, [start], headings[start][0])], set()
    while (best := heapq.heappop(waiting))[2][-1] != end:
        length, turns, route, facing = best
        for heading in headings[route[-1]]:
            cell = (route[-1][0] + heading[0], route[-1][1] + heading[1])
            if cell in headings and (route[-1], facing) not in seen:
                heapq.heappush(waiting, (length + 1, turns + (heading != facing), [*route, cell], heading))
        seen.add((route[-1], facing))
    return best[2]
