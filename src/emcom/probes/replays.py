"""Has the game draw a few episodes, so that the report never needs the game."""

from string import ascii_uppercase
from typing import Any

import numpy as np

from emcom.channels.channel import Channel
from emcom.core import drawing
from emcom.core.episode import NOTHING
from emcom.core.game import Discrete, SteppedGame
from emcom.core.trees import take
from emcom.core.turns import TurnGame
from emcom.plurals import counted
from emcom.probes.narration import describe_medium, describe_move, listeners
from emcom.probes.sample import episode_scores, has_choice
from emcom.settings.sections import AUDIENCES

_SHOWN_NUMBERS = 3
_MOST_MOVES_TOLD, _MOST_RETURNS_TOLD = 2, 4
_HEARING = "A green dashed arrow leads from a speaker to an agent that hears it."
_TEAM_HAS = {
    "none": "has no channel",
    "private": "has a private channel, which only its own members hear",
    "public": "has a public channel, which its rivals hear too",
}

Picture = dict[str, Any]


def draw_replay(game: SteppedGame, channel: Channel, trace: Any, seed: int) -> dict[str, Any] | None:
    """One episode, in the form of `replays.json`: a frame before each step, and one of how it ended."""
    episode, played = trace.episode, int(trace.episode.steps_played)
    frames: list[dict[str, Any]] = []
    pictures, nothing = [], [""] * game.agents
    for step in range(played):
        turns = zip(episode.messages[step], episode.spoke[step], strict=True)
        said = [_spell(message) if spoke else "" for message, spoke in turns]
        if picture := game.picture(take(trace.states, step), said):
            arrows, heard = _hearing(game, channel, trace, step, picture, said)
            frame = {"step": step + 1, "said": said, "did": _moves(game, trace, step, picture)}
            frames.append(frame | {"caption": picture["caption"] + heard, "shapes": [*picture["shapes"], *arrows]})
            pictures.append(picture)
    if last := _last_picture(game, trace):
        pictures.append(last)
    if not pictures:
        return None
    first, ending = pictures[0], last or {**pictures[-1], "caption": ""}
    frames.append({"step": None, "said": nothing, "did": nothing} | {key: ending[key] for key in ("caption", "shapes")})
    key = [first["legend"], *_describe_teams(game, channel)]
    if any(any(frame["said"]) for frame in frames):
        key += [_HEARING * any(len(each.get("spots", ())) for each in pictures), describe_medium(channel)]
    score = episode_scores(take(episode, None))[0]
    return {
        "seed": seed,
        "score": score,
        "result": _result(game, trace, first, score),
        "bounds": first["bounds"],
        "agents": first["agents"],
        "legend": " ".join(filter(None, key)),
        "frames": frames,
    }


def _last_picture(game: SteppedGame, trace: Any) -> Picture | None:
    try:
        return game.picture(take(trace.states, -1), [""] * game.agents)
    except Exception:
        if trace.episode.steps_played == game.steps:
            raise
        # A game need not be able to draw what ended it early, such as a place off its board.
        return None


def _names(game: SteppedGame, picture: Picture) -> list[str]:
    given = list(picture["agents"])
    return [*given, *(f"agent {seat + 1}" for seat in range(len(given), game.agents))][: game.agents]


def _moves(game: SteppedGame, trace: Any, step: int, picture: Picture) -> list[str]:
    """Empty for an agent that had no choice, and for continuous actions, which the next frame shows better."""
    state, actions = take(trace.states, step), trace.episode.actions[step]
    if isinstance(game, TurnGame):
        mover = int(game.turn(state))
        return [describe_move(game, state, actions[seat]) if seat == mover else "" for seat in range(game.agents)]
    if not isinstance(game.actions, Discrete):
        return [""] * game.agents
    names = dict(enumerate(picture.get("actions") or game.action_names))
    return [
        ", ".join(names.get(part, f"action {part}") for part in np.ravel(action)) if chooses else ""
        for action, chooses in zip(actions, has_choice(trace, step), strict=True)
    ]


def _hearing(
    game: SteppedGame, channel: Channel, trace: Any, step: int, picture: Picture, said: list[str]
) -> tuple[list[drawing.Shape], str]:
    """Arrows and sentences for who hears whom, if the picture says where the agents are."""
    if not (len(spots := picture.get("spots", ())) and any(said)):
        return [], ""
    names, hears, arrows, sentences = _names(game, picture), listeners(game, channel, trace, step), [], ""
    for speaker in np.flatnonzero(said):
        reached = np.flatnonzero(hears[:, speaker])
        arrows += [drawing.line(spots[speaker], spots[to], "#009e73", dashed=True, arrow=True) for to in reached]
        sentences += f" {names[speaker]} is heard by {', '.join(names[to] for to in reached) or 'nobody'}."
    return arrows, sentences


def _describe_teams(game: SteppedGame, channel: Channel) -> list[str]:
    if not game.team_of_seat:
        return []
    if not channel.connected:
        return ["No team has a channel."]
    if channel.audience is None:
        return ["The teams share one public channel."]
    audiences = np.resize(channel.audience, max(game.team_of_seat) + 1)
    return [f"Team {name} {_TEAM_HAS[AUDIENCES[at]]}." for name, at in zip(ascii_uppercase, audiences, strict=False)]


def _result(game: SteppedGame, trace: Any, picture: Picture, score: float) -> str:
    """What can be said of any game's end. The game's last caption says it in the game's own terms."""
    episode, names, played = trace.episode, _names(game, picture), int(trace.episode.steps_played)
    scored = "no score" if np.isnan(score) else f"a score of {_number(score)}"
    sentences = [f"The episode ends after {counted(played, 'step')} with {scored}."]
    moves = zip(names, _moves(game, trace, played - 1, picture) if played else (), strict=False)
    if 0 < len(made := [f"{name}: {move}" for name, move in moves if move]) <= _MOST_MOVES_TOLD:
        sentences.append(f"On the last step, {'; '.join(made)}.")
    returns = {seat: _number(episode.rewards[:, seat].sum()) for seat in np.flatnonzero(episode.active.any(0))}
    if len(set(returns.values())) > 1 and len(returns) <= _MOST_RETURNS_TOLD:
        sentences.append(f"Total rewards: {'; '.join(f'{names[seat]}: {total}' for seat, total in returns.items())}.")
    return " ".join(sentences)


def _number(value: float) -> str:
    return f"{round(float(value), 3):zg}"


def _spell(message: Any) -> str:
    if message.dtype.kind == "f":
        return " ".join(f"{value:z.1f}" for value in message[:_SHOWN_NUMBERS]) + " …" * (len(message) > _SHOWN_NUMBERS)
    return " ".join(str(symbol) for symbol in message if symbol != NOTHING)
