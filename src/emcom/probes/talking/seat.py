"""A person takes one seat of a game of turns, and a seed's agents take the others."""

import re
from typing import Any

import equinox as eqx
import jax
import numpy as np

from emcom.channels import controls
from emcom.core.trees import take
from emcom.core.turns import TurnGame
from emcom.errors import EmcomError
from emcom.play.arena import Script
from emcom.play.batch import play
from emcom.probes.messages import as_lists, read_messages, spell
from emcom.report.wording import listed, number
from emcom.training.compiling import SAMPLING, at_update, episode_keys, seed_key
from emcom.training.evaluator import Agents, Evaluator


@eqx.filter_jit
def _play(arena: Any, team: Any, script: Script, key: Any, when: Any) -> Any:
    return play(at_update(arena, when[0]), team, script, episode_keys(key, SAMPLING, when[1], 1))


class Seat:
    """Play is a pure function of a key, so after each move the game is played again from its start."""

    def __init__(self, evaluator: Evaluator, agents: Agents, seat: int | str | None, deal: int | None = None) -> None:
        game = evaluator.experiment.game
        assert isinstance(game, TurnGame)
        self.evaluator, self.agents, self.game = evaluator, agents, game
        places = {name: at for at, name in enumerate(game.seat_names)} | {str(at + 1): at for at in range(game.agents)}
        if (wanted := str(1 if seat is None else seat).lower()) not in places:
            raise EmcomError(f"There is no seat '{seat}'. Choose from {listed(places, 10)}.")
        self.seat = places[wanted]
        self.deal = int(np.random.default_rng().integers(2**30)) if deal is None else deal
        self.opening = self._start()

    def help(self) -> list[str]:
        channel = self.evaluator.channel
        talk = [channel.signal.describe(), "Put `say` and a message after a move, or type a message alone to go on."]
        lines = [f"Your seat: {self.game.seat_names[self.seat]}.", *talk * channel.connected]
        opening, self.opening = self.opening, []
        return [*lines, "`new` deals again, and `quit` ends.", *(opening or self._prompt())]

    def reply(self, line: str) -> list[str]:
        """The lines that answer one of the user's. A mistake raises an `EmcomError`, and changes nothing."""
        self.opening, line = [], " ".join(line.lower().split())
        if line in ("help", "?"):
            return self.help()
        if line == "new":
            return self._start()
        if not line:
            return []
        commands, state = self.game.commands(self._state()), self._state()
        command, says, words = (part.strip() for part in line.partition("say"))
        if not says and "" in commands and re.fullmatch(r"[-\d\s,.]+", line):
            command, says, words = "", "say", line
        command = "" if command == "pass" else command
        if command not in commands:
            raise EmcomError(f"You cannot do that now. {self._choices()}")
        if says and not self._speaks():
            raise EmcomError("You have no turn to speak now. Give only a move.")
        if says:
            self.messages[0, self.step, self.seat] = self._message(words)
        self.actions[0, self.step, self.seat] = commands[command]
        move = self.game.describe_move(state, commands[command])
        self.step += 1
        return [*([f"{self._name(self.seat)} {move}."] if move else []), *self._go_on()]

    def _message(self, words: str) -> np.ndarray:
        message = read_messages([words], self.evaluator.channel.signal)[0]
        if (most := getattr(self.game, "vocabularies", [None] * self.game.agents)[self.seat]) and message.max() > most:
            raise EmcomError(f"This seat has only the symbols 1 to {most}.")
        return message

    def _start(self) -> list[str]:
        self.messages = controls.silence(self.evaluator.untouched.messages[:1])  # type: ignore[arg-type]
        self.actions: Any = np.full((*self.messages.shape[:3], *self.game.actions.shape[:-1]), -1, np.int32)
        self.deal, self.step = self.deal + 1, 0
        return ["A new game.", *self._go_on()]

    def _go_on(self) -> list[str]:
        """Tells what the agents do, up to the person's next turn."""
        own: Any = np.arange(self.game.agents) == self.seat
        script = Script(self.actions, tampering=controls.instead(self.messages, own))
        when = np.array([self.agents.update, self.deal], np.int32)
        played = _play(self.evaluator.usual, self.agents.team, script, seed_key(self.agents.seed), when)
        self.trace = jax.tree.map(lambda array: np.asarray(array)[0], played)
        episode = self.trace.episode
        lines: list[str] = []
        while self.step < episode.steps_played:
            state = self._state()
            if (mover := int(self.game.turn(state))) == self.seat:
                return [*lines, *self._prompt()]
            action, deeds = episode.actions[self.step, mover], []
            if self.game.shows_move(state, action):
                deeds.append(self.game.describe_move(state, action))
            if episode.spoke[self.step, mover] and self.step + 1 < episode.steps_played:
                deeds.append(f"says {spell(as_lists(episode.messages[self.step, mover][None])[0]) or 'nothing'}")
            lines.append(f"{self._name(mover)} {' and '.join(filter(None, deeds)) or 'moves unseen'}.")
            self.step += 1
        score = f"The game is over. {self.game.score_name.capitalize()}: {number(float(episode.measures['score']))}."
        # Agents that end every game before this seat's turn must not keep the person waiting for ever.
        return [*lines, score, *(self._start() if (self.actions >= 0).any() else ["Type `new` for another."])]

    def _state(self) -> Any:
        if self.step >= self.trace.episode.steps_played:
            raise EmcomError("This game is over. Type `new` for another.")
        return take(self.trace.states, self.step)

    def _speaks(self) -> bool:
        return bool(self.trace.episode.spoke[self.step, self.seat])

    def _prompt(self) -> list[str]:
        return [*self.game.briefing(self._state(), self.seat), self._choices()]

    def _choices(self) -> str:
        idle = "a message" if self._speaks() else "`pass`"
        moves = [f"`{command}`" if command else idle for command in self.game.commands(self._state())]
        shown = moves if len(moves) <= 24 else [*moves[:3], "...", moves[-1]]
        return f"Type {', '.join(shown)}."

    def _name(self, seat: int) -> str:
        return self.game.seat_names[seat].capitalize()
