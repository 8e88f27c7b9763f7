"""Has the game draw a few episodes, so that the report never needs the game."""

from typing import Any

import numpy as np

from emcom.channels.channel import Channel
from emcom.channels.hearing import audience
from emcom.core import drawing
from emcom.core.episode import NOTHING
from emcom.core.game import SteppedGame
from emcom.core.trees import take
from emcom.play.arena import Trace

_SHOWN_NUMBERS = 3


def draw_replay(game: SteppedGame, channel: Channel, trace: Trace, seed: int) -> dict[str, Any] | None:
    """One episode, in the form of `replays.json`."""
    episode = trace.episode
    played = int(episode.steps_played)
    said = [
        [_spell(message) if spoke else "" for message, spoke in zip(messages, turns, strict=True)]
        for messages, turns in zip(episode.messages[:played], episode.spoke, strict=False)
    ]
    # An episode that ran its course also shows where it ended.
    said += [[""] * game.agents] * (played == game.steps)
    pictures = [(game.picture(take(trace.states, step), words), words) for step, words in enumerate(said)]
    for step, (picture, words) in enumerate(pictures):
        if picture and len(picture.get("spots", ())):
            _show_hearing(picture, words, np.asarray(audience(game, channel, take(trace.states, step))))
    drawn = [(picture, words) for picture, words in pictures if picture]
    if not drawn:
        return None
    scores = np.asarray(episode.measures["score"], float)
    counted = scores[~np.isnan(scores)]
    return {
        "seed": seed,
        "score": counted.mean() if counted.size else None,
        **{key: drawn[0][0][key] for key in ("bounds", "agents", "legend")},
        "frames": [{"caption": frame["caption"], "said": words, "shapes": frame["shapes"]} for frame, words in drawn],
    }


def _show_hearing(picture: dict[str, Any], words: list[str], hears: np.ndarray) -> None:
    names, spots = picture["agents"], picture["spots"]
    for speaker in np.flatnonzero((np.array(words) != "") & hears.any(0)):
        listeners = np.flatnonzero(hears[:, speaker])
        picture["shapes"] += [
            drawing.line(spots[speaker], spots[to], "#009e73", dashed=True, arrow=True) for to in listeners
        ]
        picture["caption"] += f" {names[speaker]} is heard by {', '.join(names[to] for to in listeners)}."


def _spell(message: Any) -> str:
    if message.dtype.kind == "f":
        return " ".join(f"{value:.1f}" for value in message[:_SHOWN_NUMBERS]) + " …" * (len(message) > _SHOWN_NUMBERS)
    return " ".join(str(symbol) for symbol in message if symbol != NOTHING)
