"""A dialogue written out turn by turn."""

from collections.abc import Callable
from typing import Any

from emcom.core.trees import take
from emcom.probes.inquiries.inquiry import Finding, table
from emcom.probes.messages import as_lists, spell
from emcom.probes.sample import Sample

SHOWN_EPISODES = 3


def transcripts(sample: Sample, opening: Callable[[Any], str], belief: Callable[[int, int], str]) -> list[Finding]:
    """`opening` tells the first state, and `belief` what the mover thinks in an episode on a step."""
    game: Any = sample.game
    played, found = sample.trace.episode, []
    for episode in range(SHOWN_EPISODES):
        rows = []
        for step in range(played.steps_played[episode]):
            state, seat = take(sample.trace.states, (episode, step)), step % 2
            said = spell(as_lists(played.messages[episode, step, seat][None])[0])
            move = game.describe_move(state, played.actions[episode, step, seat])
            said = said if played.spoke[episode, step, seat] and step + 1 < played.steps_played[episode] else ""
            rows.append([str(step + 1), game.seat_names[seat], belief(episode, step), said, move])
        text = f"{opening(take(sample.trace.states, (episode, 0)))} Score: {played.measures['score'][episode]:.3g}."
        found.append(table("Transcripts", text, ["turn", "agent", "believes", "says", "does"], rows))
    return found
