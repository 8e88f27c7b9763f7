"""What the questions of Guess Who and of the multimodal game ask, and what the asker makes of the answers."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from emcom.core.trees import take
from emcom.games.dialogues.guess_who import GuessWho
from emcom.games.dialogues.multimodal import Multimodal
from emcom.metrics.counting import entropy, entropy_of, permutation_p, rearrangements, recode
from emcom.metrics.evolution import EntropyEvolution, evolution_from_beliefs
from emcom.plurals import counted
from emcom.probes.inquiries.dialogue import Transcripts
from emcom.probes.inquiries.inquiry import Finding, speaks_in_symbols, table
from emcom.probes.language.seeing import side_by_side
from emcom.probes.narration import describe_medium
from emcom.probes.sample import softmax
from emcom.training.evaluator import BATCH
from emcom.training.experiment import Experiment

_QUESTIONS, _FACES, _BELIEVED = 8, 24, 3
_SHUFFLES, _LEVEL = 999, 0.05


class Questions(Transcripts):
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
        compared = (others != usual.messages[:, 1, 1]).any(1) & usual.active[:, 3, 1] & changed.active[:, 3, 1]
        differs = (changed.messages[:, 2, 0] != usual.messages[:, 2, 0]).any(1)
        return float(differs[compared].mean()) if compared.any() else np.nan

    def evolutions(self) -> list[EntropyEvolution]:
        trace = self.sample.trace
        if trace.beliefs is None:
            return []
        # An asker that has stopped keeps its last belief.
        steps = np.minimum(np.arange(0, self.game.steps, 2)[None], trace.episode.steps_played[:, None] - 1)
        beliefs = softmax(np.take_along_axis(trace.beliefs, steps[..., None], 1))
        sought = np.asarray(jax.vmap(self.game.sought)(take(trace.states, np.s_[:, 0])))
        return [evolution_from_beliefs(beliefs, sought, label="The asker's belief", unit="answer")]

    def opening(self, state: Any) -> str:
        game = self.game
        return f"The {game.seat_names[1]} sees {game.describe_target(state)}. It is number {game.sought(state) + 1}."

    def ending(self, trace: Any) -> str:
        state = take(trace.states, -1)
        verdict = "which is right" if trace.episode.measures["score"] else f"but it is {self.game.sought(state) + 1}"
        return f"The {self.game.seat_names[0]} picks number {state.pick}, {verdict}."

    def belief(self, episode: int, step: int) -> str:
        if step % 2 or self.sample.trace.beliefs is None:
            return ""
        chances = softmax(self.sample.trace.beliefs[episode, step])
        likeliest = np.argsort(-chances, kind="stable")[:_BELIEVED]
        rest = f", the rest: {max(1 - chances[likeliest].sum(), 0):.0%}" * (len(chances) > _BELIEVED)
        return ", ".join(f"no. {at + 1}: {chances[at]:.0%}" for at in likeliest) + rest

    def describe_beliefs(self) -> str:
        return f"A belief is the chance that the {self.game.seat_names[0]}'s own network gives to each number."

    def _exhibit(self, caption: str, row: int) -> dict[str, str]:
        objects: Any = self.sample.experiment.objects
        return {"caption": caption} | (
            {} if objects.pictures is None else {"png": side_by_side(objects.pictures[[row]])}
        )


def closest_trait(
    answers: Int[np.ndarray, " faces"], traits: Int[np.ndarray, "faces traits"]
) -> tuple[int, float, float]:
    """The trait that shares most bits with a yes or no, those bits, and the p-value, allowing for the choice."""
    answers = recode(answers)[0]
    shuffled, complete = rearrangements(answers, _SHUFFLES, np.random.default_rng(0))
    orders, bits = np.vstack([answers, shuffled]).astype(float), []
    for trait in (recode(column)[0] for column in traits.T):
        yeses = orders @ np.eye(trait.max() + 1)[trait]
        joint = entropy_of(np.hstack([yeses, np.bincount(trait)[None] - yeses]))
        bits.append(entropy(answers) + entropy(trait) - joint)
    most = np.max(bits, 0)
    return int(np.argmax(bits, 0)[0]), float(most[0]), permutation_p(most[0], most[1:], complete)


class FacesByAnswers(Questions):
    about = GuessWho

    def gallery(self, state: Any) -> list[dict[str, str]]:
        sought, names = int(self.game.sought(state)), self.game.option_names(state)
        shown = sorted({*range(min(len(names), _FACES)), sought})
        faces = [
            self._exhibit(f"{at + 1}{' (sought)' * (at == sought)}: {names[at]}", self.game.rows[state.shown[at]])
            for at in shown
        ]
        return faces + [{"caption": f"and {len(names) - len(shown)} more"}] * (len(names) > len(shown))

    def findings(self) -> list[Finding]:
        objects: Any = self.sample.experiment.objects
        if objects.pictures is None or not self.sample.channel.connected:
            return super().findings()
        asked = np.bincount(self.sample.trace.episode.messages[:, 0, 0, 0])
        used = int(np.count_nonzero(asked))
        commonest = np.sort(np.argsort(-asked, kind="stable")[: min(used, _QUESTIONS)])
        found = [self._sorted_by(int(question), len(commonest), objects) for question in commonest]
        faces, pool = len(np.unique(self.sample.trace.episode.topic)), int(self.game.pool.size)
        notes = [
            f"Of the {pool:,} faces, only the {faces:,} sought in {BATCH:,} episodes are sorted." * (faces < pool),
            f"These are the {_QUESTIONS} commonest of the {used} opening questions in use." * (used > _QUESTIONS),
            describe_medium(self.sample.channel),
        ]
        found[-1]["note"] = " ".join(filter(None, notes))
        return [*super().findings(), *found]

    def _sorted_by(self, question: int, questions: int, objects: Any) -> Finding:
        played = self._forcing(0, np.full((BATCH, 1), question))
        faces, first = np.unique(played.topic, return_index=True)
        rows, answers = self.game.rows[faces], played.messages[first, 1, 1, 0]
        albums = [
            {
                "caption": f"answer {answer}: " + f"{_FACES} of " * int(count > _FACES) + counted(count, "face"),
                "png": side_by_side(objects.pictures[rows[answers == answer][:_FACES]]),
            }
            for answer, count in zip(*np.unique(answers, return_counts=True), strict=True)
        ]
        text = f"Question {question}, asked first."
        if len(albums) == 1:
            text += " Every face gets the same answer."
        elif objects.attribute_names:
            trait, bits, chance = closest_trait(answers, objects.attributes[rows])
            # Bonferroni's correction, since each of the questions is tested.
            if (chance := min(chance * questions, 1)) <= _LEVEL:
                text += (
                    f" Its answer shares {bits:.2f} bits with {objects.attribute_names[trait]}, the most of any trait "
                    f"and more than shuffled answers do (p = {chance:.2g})."
                )
            else:
                text += f" No trait is named, since shuffled answers often match one as well (p = {chance:.2g})."
        return {"section": "Faces by their answers", "text": text, "albums": albums}


class LengthByDifficulty(Questions):
    about = Multimodal

    def gallery(self, state: Any) -> list[dict[str, str]]:
        exhibit = self._exhibit("the sender's picture", state.target)
        return [exhibit] if "png" in exhibit else []

    def findings(self) -> list[Finding]:
        return [*super().findings(), self._lengths()]

    def _lengths(self) -> Finding:
        played = self.sample.episodes
        measures: Any = played.measures
        thirds = take(self.game.difficulty, played.topic)
        groups = {name: thirds == third for third, name in enumerate(("easy", "middling", "hard"))}
        rows = [
            [name, among.sum(), *(measures[key][among].mean() if among.any() else None for key in ("rounds", "score"))]
            for name, among in groups.items()
        ]
        text = (
            "Classes are put in thirds by how much their descriptions resemble their three nearest, and the most alike "
            "are called hard. These are one seed's means, and their differences are not tested."
        )
        return table("Length against difficulty", text, ["classes", "episodes", "mean rounds", "accuracy"], rows)
