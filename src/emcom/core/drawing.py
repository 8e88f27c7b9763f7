"""The shapes of which a game makes a replay's frames."""

from collections.abc import Sequence
from typing import Any

Point = Any
"""Anything that unpacks into x and y."""
Shape = dict[str, Any]


def _shape(kind: str, at: Point, colour: str, **more: Any) -> Shape:
    return {"kind": kind, "x": round(float(at[0]), 3), "y": round(float(at[1]), 3), "colour": colour, **more}


def disc(at: Point, radius: float, colour: str) -> Shape:
    return _shape("disc", at, colour, radius=radius)


def ring(at: Point, radius: float, colour: str) -> Shape:
    return _shape("ring", at, colour, radius=radius)


def line(start: Point, end: Point, colour: str, *, dashed: bool = False, arrow: bool = False) -> Shape:
    to_x, to_y = round(float(end[0]), 3), round(float(end[1]), 3)
    return _shape("arrow" if arrow else "line", start, colour, to_x=to_x, to_y=to_y, dashed=dashed)


def text(at: Point, words: str, colour: str = "#222222") -> Shape:
    return _shape("text", at, colour, text=words)


def picture(
    shapes: Sequence[Shape],
    caption: str,
    *,
    bounds: Sequence[float],
    agents: Sequence[str],
    legend: str,
    spots: Sequence[Point] = (),
    actions: Sequence[str] = (),
) -> dict[str, Any]:
    """A frame. `bounds` is left, bottom, right, top; `agents` names them.

    Given the `spots` where agents are, the replay shows who hears whom. `actions` names the discrete actions
    where the game's `action_names` cannot, because they depend on its settings.
    """
    frame = {"shapes": shapes, "caption": caption, "bounds": bounds, "agents": agents, "legend": legend}
    return frame | {"spots": spots, "actions": actions}
