"""A conversation with one seed's agents, a typed line at a time."""

import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from emcom.errors import EmcomError
from emcom.games.objects import Classification
from emcom.metrics.corpus import with_repeats_counted
from emcom.probes.language.utterances import lasts
from emcom.probes.messages import spell
from emcom.probes.talking.meanings import describe_codes
from emcom.probes.talking.pair import PairProbe
from emcom.probes.talking.team import TeamProbe
from emcom.report.wording import listed, number

_SHOWN = 3


class Conversation(ABC):
    def __init__(self, probe: Any) -> None:
        self.probe, self.names = probe, probe.names
        self.rng = np.random.default_rng()

    def help(self) -> list[str]:
        lines = [self.probe.sample.channel.signal.describe(), *self._advice()]
        lines += [f"  {name}: {listed(values)}" for name, values in list(self.names.items())[:8]]
        if len(self.names) > 8:
            lines.append(f"  Other attributes: {listed(list(self.names)[8:], 40)}")
        return [*lines, "`random` picks a meaning, `hear` alone sends nothing, and `quit` ends."]

    def reply(self, line: str) -> list[str]:
        """The lines that answer one of the user's. A mistake raises an `EmcomError`."""
        command, _, rest = line.strip().partition(" ")
        match command.lower():
            case "":
                return []
            case "help" | "?":
                return self.help()
            case "random":
                return self._random()
            case "hear":
                return self._hear(rest)
            case "say" if not rest.strip():
                raise EmcomError("Put a meaning after `say`, or type `random`.")
            case "say":
                return self._say(rest.strip())
        is_message = re.fullmatch(r"[\[(]?-?\.?\d[-\d\s,.x\])]*", line.strip())
        return self._hear(line.strip()) if is_message else self._say(line.strip())

    def _meaning(self, text: str) -> Any:
        """Reads `a=x, b=y`, or a value for each attribute. Commas are needed only where names hold spaces."""
        parts = [part.strip() for part in text.split(",")]
        if "=" not in text:
            return parts if len(parts) > 1 or len(self.names) == 1 else text.split()
        if len(parts) == 1 and text.count("=") > 1:
            parts = text.split()
        pairs = (part.partition("=") for part in parts)
        return {name.strip(): value.strip() for name, _, value in pairs}

    @abstractmethod
    def _advice(self) -> list[str]: ...

    @abstractmethod
    def _hear(self, message: str) -> list[str]: ...

    @abstractmethod
    def _say(self, text: str) -> list[str]: ...

    @abstractmethod
    def _random(self) -> list[str]: ...


class PairConversation(Conversation):
    probe: PairProbe

    def _advice(self) -> list[str]:
        catalogue = self.probe.catalogue
        example = f", such as `say {catalogue.describe(0)}` or `say row 0`," if catalogue else ""
        return [
            "Type a message, with spaces between its symbols, to see what the listener makes of it.",
            f"Type `say` and a meaning{example} to hear the speaker.",
        ]

    def _hear(self, message: Any) -> list[str]:
        probe = self.probe
        if not probe.picks:
            choice, beliefs = (part[0] for part in probe.listen([message]))
            return [f"The listener answers {self._answer(choice)} ({beliefs.max(-1).prod():.0%} sure)."]
        if probe.catalogue:
            answers, among, describe = probe.listen([message]), "all {:,} objects", probe.catalogue.describe
        elif probe.sees_alike and self.names:
            meanings, first = np.unique(probe.drawn[0], axis=0, return_index=True)
            answers, among = (
                probe.listen([message], features=probe.drawn[1][first]),
                "one example each of {:,} meanings",
            )

            def describe(row: int) -> str:
                return describe_codes(meanings[row], self.names)

        else:
            answers = probe.listen([message], features=probe.sample.trace.states.candidates[0])
            return [f"In the first sampled round, the listener picks candidate {answers.choices[0]}."]
        beliefs = answers.probabilities[0]
        beliefs, verb = (beliefs, "picks") if beliefs.ndim == 1 else (beliefs[:, 1], "is readiest to say yes to")
        best = np.argsort(-beliefs, kind="stable")[:_SHOWN]
        return [
            f"Of {among.format(len(beliefs))}, the listener {verb}:",
            *(f"  {beliefs[row]:4.0%}  {describe(row)}" for row in best),
        ]

    def _answer(self, choice: Any) -> str:
        game = self.probe.sample.game
        if isinstance(game, Classification):
            return game.class_names[choice]
        return describe_codes(choice, self.names) if self.probe.catalogue else spell(np.ravel(choice).tolist())

    def _say(self, text: str) -> list[str]:
        catalogue = self.probe.catalogue
        if catalogue and catalogue.has_name(text):
            return self._exchange(meanings=[text])
        if row := re.fullmatch(r"row (\d{1,12})", text):
            return self._exchange(rows=[int(row[1])])
        meaning = self._meaning(text)
        is_name = catalogue and catalogue.objects.names and "=" not in text and len(meaning) != len(self.names)
        return self._exchange(meanings=[text if is_name else meaning])

    def _random(self) -> list[str]:
        if catalogue := self.probe.catalogue:
            row = int(self.rng.integers(len(catalogue.objects)))
            return [f"Meaning: {catalogue.describe(row)}", *self._exchange(rows=[row])]
        rounds = self.probe.sample.trace.states
        row = int(self.rng.integers(len(rounds.meaning)))
        described = describe_codes(rounds.meaning[row], self.names) if self.names else f"round {row}"
        return [f"Meaning: {described}", *self._exchange(features=rounds.speaker_view[[row]])]

    def _exchange(self, **meaning: Any) -> list[str]:
        message = self.probe.speak(**meaning)[0]
        return [f"The speaker says: {spell(message) or 'nothing'}", *self._hear(message)]


class TeamConversation(Conversation):
    probe: TeamProbe

    def _advice(self) -> list[str]:
        how = "Type a message to have the agents hear it in place of everything that is said."
        if lasts(self.probe.sample.game):
            how = "Type symbols for one agent to say, from the first step on. `4x10` is 4 ten times."
        if not self.names:
            return [how]
        name, values = next(iter(self.names.items()))
        return [how, f"Type `say` and a meaning, such as `say {name}={values[0]}`, to see what is said then."]

    def _hear(self, message: str) -> list[str]:
        game, reaction = self.probe.sample.game, self.probe.listen([message])[0]
        lines = [
            f"The score ({game.score_name}) is {number(reaction.score)}, "
            f"against {number(reaction.usual_score)} when nobody interferes."
        ]
        if reaction.score_by_meaning:
            lines.append("By what that agent really meant, best first:")
            lines += [f"  {number(score)}  {name}" for name, score in reaction.score_by_meaning.items()][:8]
        if reaction.actions is not None and reaction.actions.ndim == 2:
            lines.append("Of the agents with a choice, the share that takes each action, step by step:")
            for action, shares in enumerate(reaction.actions.T[:12, :20]):
                name = game.action_names[action] if game.action_names else f"action {action}"
                cells = ("    -" if np.isnan(share) else f"{share:5.0%}" for share in shares)
                lines.append(f"  {name:<10}{''.join(cells)}")
        return lines

    def _say(self, text: str) -> list[str]:
        return self._usual(self._meaning(text))

    def _random(self) -> list[str]:
        meanings = self.probe.utterances.meanings
        codes = self.rng.choice(meanings) if len(meanings) else np.zeros(len(self.names), int)
        return [f"Meaning: {describe_codes(codes, self.names)}", *self._usual(codes)]

    def _usual(self, meaning: Any) -> list[str]:
        said = self.probe.said(meaning)
        lines = [f"In {said.total():,} cases, the agent says:"]
        for message, count in said.most_common(_SHOWN):
            symbols = list(map(str, message))
            words = with_repeats_counted(symbols) if lasts(self.probe.sample.game) else symbols
            lines.append(f"  {count / said.total():4.0%}  {' '.join(words) or 'nothing'}")
        return lines


def conversation(probe: PairProbe | TeamProbe) -> Conversation:
    return PairConversation(probe) if isinstance(probe, PairProbe) else TeamConversation(probe)
