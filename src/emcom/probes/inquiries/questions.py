"""What the questions of Guess Who and of the multimodal game ask, and what the asker makes of the answers."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from emcom.core.trees import take
from emcom.games.dialogues.guess_who import GuessWho
from emcom.games.dialogues.multimodal import Multimodal
from emcom.metrics.counting import mutual_information
from emcom.metrics.evolution import EntropyEvolution, evolution_from_beliefs
from emcom.probes.inquiries.dialogue import transcripts
from emcom.probes.inquiries.inquiry import Finding, Inquiry, speaks_in_symbols, table
from emcom.probes.language.seeing import side_by_side
from emcom.probes.sample import softmax
from emcom.training.evaluator import BATCH
from emcom.training.experiment import Experiment

_QUESTIONS, _FACES, _BELIEVED = 8, 24, 3


class Questions(Inquiry):
    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        game: Any = experiment.game
        return ["follow_up"] if game.steps > 3 and speaks_in_symbols(experiment) else []

    def figures(self) -> dict[str, float]:
        return {name: self._follow_up() for name in self.names(self.sample.experiment)}

    def _forcing(self, step: int, messages: Int[np.ndarray, "episodes length"]) -> Any:
        return self.sample.forcing(np.arange(BATCH), step, step % 2, messages).episode

    def _follow_up(self) -> float:
        """How often the second question changes when the first answer is replaced by a different one."""
        usual = self.sample.trace.episode
        others = np.roll(usual.messages[:, 1, 1], 1, 0)
        changed = self._forcing(1, others)
        counted = (others != usual.messages[:, 1, 1]).any(1) & usual.active[:, 3, 1] & changed.active[:, 3, 1]
        differs = (changed.messages[:, 2, 0] != usual.messages[:, 2, 0]).any(1)
        return float(differs[counted].mean()) if counted.any() else np.nan

    def evolutions(self) -> list[EntropyEvolution]:
        trace = self.sample.trace
        if trace.beliefs is None:
            return []
        # An asker that has stopped keeps its last belief.
        steps = np.minimum(np.arange(0, self.game.steps, 2)[None], trace.episode.steps_played[:, None] - 1)
        beliefs = softmax(np.take_along_axis(trace.beliefs, steps[..., None], 1))
        sought = np.asarray(jax.vmap(self.game.sought)(take(trace.states, np.s_[:, 0])))
        return [evolution_from_beliefs(beliefs, sought, label="The asker's belief", unit="answer")]

    def findings(self) -> list[Finding]:
        return transcripts(self.sample, self._opening, self._belief)

    def _opening(self, state: Any) -> str:
        game = self.game
        return f"The {game.seat_names[1]} sees {game.describe_target(state)}. It is number {game.sought(state) + 1}."

    def _belief(self, episode: int, step: int) -> str:
        if step % 2 or self.sample.trace.beliefs is None:
            return ""
        chances = softmax(self.sample.trace.beliefs[episode, step])
        return ", ".join(f"{at + 1}: {chances[at]:.0%}" for at in np.argsort(-chances, kind="stable")[:_BELIEVED])


class FacesByAnswers(Questions):
    about = GuessWho

    def findings(self) -> list[Finding]:
        found = super().findings()
        objects: Any = self.sample.experiment.objects
        if objects.pictures is None or not self.sample.channel.connected:
            return found
        asked = np.bincount(self.sample.trace.episode.messages[:, 0, 0, 0])
        commonest = np.argsort(-asked, kind="stable")[: min(np.count_nonzero(asked), _QUESTIONS)]
        return found + [self._sorted_by(int(question), objects) for question in np.sort(commonest)]

    def _sorted_by(self, question: int, objects: Any) -> Finding:
        played = self._forcing(0, np.full((BATCH, 1), question))
        faces, first = np.unique(played.topic, return_index=True)
        rows, answers = self.game.rows[faces], played.messages[first, 1, 1, 0]
        albums = [
            {"caption": f"answer {answer}", "png": side_by_side(objects.pictures[rows[answers == answer][:_FACES]])}
            for answer in np.unique(answers)
        ]
        text = f"Question {question}, asked first."
        if objects.attribute_names and len(albums) > 1:
            bits = [mutual_information(answers, trait) for trait in objects.attributes[rows].T]
            text += f" Its answer says most about {objects.attribute_names[np.argmax(bits)]}: {max(bits):.2f} bits."
        return {"section": "Faces by their answers", "text": text, "albums": albums}


class LengthByDifficulty(Questions):
    about = Multimodal

    def findings(self) -> list[Finding]:
        return [*super().findings(), self._lengths()]

    def _lengths(self) -> Finding:
        played = self.sample.episodes
        measures: Any = played.measures
        thirds = take(self.game.difficulty, played.topic)
        groups = {name: thirds == third for third, name in enumerate(("easy", "middling", "hard"))}
        rows = [
            [name, measures["rounds"][among].mean(), measures["score"][among].mean()]
            for name, among in groups.items()
            if among.any()
        ]
        text = "A class is the harder, the more its description resembles three others."
        return table("Length against difficulty", text, ["classes", "mean rounds", "accuracy"], rows)
