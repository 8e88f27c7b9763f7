"""A dialogue written out turn by turn."""

from abc import abstractmethod
from typing import Any

from emcom.core.trees import take
from emcom.probes.inquiries.inquiry import Finding, Inquiry, table
from emcom.probes.messages import as_lists, spell
from emcom.probes.narration import describe_medium, describe_move, listeners

SHOWN_EPISODES = 3


class Transcripts(Inquiry):
    belief_heading = "believes"

    @abstractmethod
    def opening(self, state: Any) -> str: ...

    @abstractmethod
    def ending(self, trace: Any) -> str:
        """The result of one episode."""

    @abstractmethod
    def belief(self, episode: int, step: int) -> str:
        """What the mover thinks, or nothing."""

    @abstractmethod
    def describe_beliefs(self) -> str: ...

    def gallery(self, state: Any) -> list[dict[str, str]]:
        """What the agents look at, each with a `caption` and perhaps a `png`."""
        return []

    def findings(self) -> list[Finding]:
        found = [self._transcript(episode) for episode in range(SHOWN_EPISODES)]
        notes = [f"These are the first {SHOWN_EPISODES} episodes of a fresh sample, not chosen for how they end."]
        if self.sample.channel.connected:
            notes += [
                "A message on the last turn reaches nobody, and is left out.",
                describe_medium(self.sample.channel),
            ]
        else:
            notes.append("The agents have no channel.")
        if any(self.belief_heading in each["table"]["header"] for each in found):
            notes.append(self.describe_beliefs())
        found[-1]["note"] = " ".join(filter(None, notes))
        return found

    def _transcript(self, episode: int) -> Finding:
        game, trace = self.game, take(self.sample.trace, episode)
        turns = [(step, step % 2) for step in range(trace.episode.steps_played)]
        columns = {
            "turn": [str(step + 1) for step, _ in turns],
            "agent": [game.seat_names[seat] for _, seat in turns],
            self.belief_heading: [self.belief(episode, step) for step, _ in turns],
            "says": [*(self._said(trace, *turn) for turn in turns[:-1]), ""],
            "does": [describe_move(game, take(trace.states, turn[0]), trace.episode.actions[turn]) for turn in turns],
        }
        columns = {heading: cells for heading, cells in columns.items() if any(cells)}
        first, rows = take(trace.states, 0), [list(row) for row in zip(*columns.values(), strict=True)]
        found = table("Transcripts", f"Episode {episode + 1}. {self.opening(first)}", list(columns), rows)
        return found | {"gallery": self.gallery(first), "result": self.ending(trace)}

    def _said(self, trace: Any, step: int, seat: int) -> str:
        if not trace.episode.spoke[step, seat]:
            return ""
        said = spell(as_lists(trace.episode.messages[step, seat][None])[0])
        heard = listeners(self.game, self.sample.channel, trace, step)[1 - seat, seat]
        return f"{said} (hidden from the other)" if said and not heard else said
