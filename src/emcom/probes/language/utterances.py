"""What a seed's agents say, a row at a time. The analysis and the exports both read these rows."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8

from emcom.core.episode import NOTHING, Episode
from emcom.core.game import Game, OneShotGame, SteppedGame
from emcom.core.trees import joined, take
from emcom.data.objects import Objects
from emcom.games.objects import ObjectGame
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import sample_rows
from emcom.probes.sample import Sample, episode_scores
from emcom.settings.relevance import is_on
from emcom.training.compiling import SAMPLING
from emcom.training.evaluator import AS_DRAWN, BATCH
from emcom.training.experiment import Experiment

MOST_ANALYSED = 10 * BATCH
"""The most objects or utterances in a seed's analysis."""


@dataclass(frozen=True)
class Utterances:
    """A row is one object, one turn to speak, or all that an agent says in an episode about one thing."""

    experiment: Experiment
    messages: Shaped[np.ndarray, "rows width"]
    meanings: Int[np.ndarray, "rows attributes"]
    outcomes: Float[np.ndarray, " rows"]
    """The score of the row's episode, or an object's mean score over its rounds."""
    episodes: Int[np.ndarray, " rows"]
    speakers: Int[np.ndarray, " rows"]
    times: Int[np.ndarray, " rows"] | None = None
    """The step of a stepped game's turn."""
    items: Int[np.ndarray, " rows"] | None = None
    """Rows of the experiment's objects."""
    rounds: Any = None
    """Each row's `Round`, where they were sampled. Of its views only a drawn target is kept, in bytes."""
    held_out: Bool[np.ndarray, " rows"] | None = None
    situations: np.ndarray | None = None
    """In a game with a secret, whether the speaker holds it."""
    complete: bool = False
    note: str = ""

    def __len__(self) -> int:
        return len(self.messages)

    @property
    def has_pictures(self) -> bool:
        if (objects := self.experiment.objects) and self.items is not None:
            return objects.pictures is not None
        return self.rounds is not None and self.rounds.speaker_view is not None

    def pictures(self, rows: Int[np.ndarray, " chosen"]) -> UInt8[np.ndarray, "chosen height width colours"]:
        objects: Any = self.experiment.objects
        return self.rounds.speaker_view[rows] if self.items is None else objects.pictures[self.items[rows]]

    def corpus(self) -> Corpus | None:
        """None where nobody spoke, or spoke in real numbers."""
        if not (len(self) and self.experiment.arena.channel.signal.discrete):
            return None
        game, objects = self.experiment.game, self.experiment.objects
        fields: dict[str, Any] = {"held_out": self.held_out, "symbol_names": _symbol_names(self.experiment)}
        if names := game.meaning_names():
            fields |= {
                "meanings": self.meanings,
                "attribute_names": list(names),
                "value_names": list(names.values()),
            }
        if objects and self.items is not None:
            fields |= object_columns(objects, self.items)
        if not isinstance(game, SteppedGame) and ((self.outcomes >= 0) & (self.outcomes <= 1)).all():
            fields["correct"] = self.outcomes
        elif isinstance(game, SteppedGame):
            fields |= {"speakers": self._speaker_names(), "steps": self.times, "episodes": self.episodes}
            fields["situations"] = self.situations
        notes = [self.note] if self.note else []
        return Corpus(self.messages, complete=self.complete, ordered=not lasts(game), notes=notes, **fields)

    def _speaker_names(self) -> np.ndarray:
        """Who said each row: the value of an attribute called `speaker`, or else the seat's number."""
        names = self.experiment.game.meaning_names()
        if "speaker" in names:
            return np.array(names["speaker"], object)[self.meanings[:, list(names).index("speaker")]]
        return np.array([f"agent {seat + 1}" for seat in range(self.speakers.max() + 1)], object)[self.speakers]


def _symbol_names(experiment: Experiment) -> list[str] | None:
    """Where training has tied symbols to words, each with its word, as in `3=red`."""
    settings, game = experiment.settings, experiment.game
    if is_on(settings, "learner.naming") and isinstance(game, OneShotGame):
        words = game.label_names()
    elif is_on(settings, "learner.kl") and experiment.caption_model:
        words = experiment.caption_model.words
    else:
        return None
    return [f"{n}={words[n - 1]}" if 0 < n <= len(words) else str(n) for n in range(settings.channel.vocab + 1)]


def lasts(game: Game) -> bool:
    return isinstance(game, SteppedGame) and game.lasting_meanings


def object_columns(objects: Objects, items: Int[np.ndarray, " rows"]) -> dict[str, Any]:
    """What is known of some objects beyond their attributes, under the names of a `Corpus`'s fields."""
    columns: dict[str, Any] = {"held_out": objects.held_out[items]}
    if objects.features is not None:
        columns["features"] = objects.features[items]
    if objects.names:
        columns["names"] = [", ".join(objects.names[item]) for item in items]
    if objects.labels:
        columns["labels"] = [objects.labels[item] for item in items]
    return columns


def utterances_of(experiment: Experiment, played: Episode, most: int | None = None) -> Utterances:
    """The rows of some episodes, in order of play. An object that was drawn twice counts once."""
    record: Any = played
    game, scores = experiment.game, episode_scores(played)
    if lasts(game):
        episodes, speakers = (index[:most] for index in np.nonzero(record.spoke.any(1)))
        streams = record.messages.swapaxes(1, 2).reshape(*record.spoke.shape[::2], -1)[episodes, speakers]
        first_turns = record.spoke.argmax(1)[episodes, speakers]
        meanings = record.meanings[episodes, first_turns, speakers]
        return Utterances(experiment, without_gaps(streams), meanings, scores[episodes], episodes, speakers)
    turns = np.nonzero(record.spoke)
    if isinstance(game, ObjectGame):
        turns = take(turns, np.unique(record.topic[turns[0]], return_index=True)[1])
    episodes, times, speakers = turns = take(turns, slice(most))
    # A round of talk may be silent when a later one is not.
    messages = without_gaps(record.messages[turns])
    rows = Utterances(experiment, messages, record.meanings[turns], scores[episodes], episodes, speakers)
    if isinstance(game, ObjectGame):
        return replace(rows, items=record.topic[episodes], complete=len(rows) >= int(game.pool.size))
    if isinstance(game, SteppedGame):
        return replace(rows, times=times)
    return replace(rows, items=record.topic[episodes] if experiment.objects else None)


def without_gaps(streams: Shaped[np.ndarray, "rows width"]) -> Shaped[np.ndarray, "rows width"]:
    """Each row with its silences moved to the end."""
    if streams.dtype.kind == "f":
        return streams
    return np.take_along_axis(streams, np.argsort(streams == NOTHING, -1, kind="stable"), -1)


def collect(sample: Sample, most_objects: int | None = MOST_ANALYSED) -> Utterances:
    """Every object once, or else the turns of the sample's episodes."""
    if isinstance(sample.game, ObjectGame):
        return _every_object(sample, sample.game, most_objects)
    if isinstance(sample.game, OneShotGame):
        return _sampled_rounds(sample)
    rows = utterances_of(sample.experiment, sample.episodes, MOST_ANALYSED)
    unit = (
        "all that one agent says in an episode, less silences (4x20 is twenty 4s)"
        if lasts(sample.game)
        else "one turn to speak"
    )
    played = f"{sample.batches * BATCH:,} fresh episodes"
    cut = f"the first {MOST_ANALYSED:,} messages of " if len(rows) == MOST_ANALYSED else "all those of "
    return replace(rows, situations=_situations(sample, rows), note=f"A message is {unit}. These are {cut}{played}.")


def _situations(sample: Sample, rows: Utterances) -> np.ndarray | None:
    """An agent that holds the game's secret has something to tell, and at other times may say anything."""
    game: Any = sample.game
    if game.secret_holder(take(sample.trace.states, (0, 0))) is None:
        return None
    holders = [jax.vmap(game.secret_holder)(take(trace.states, np.s_[:, 0])) for trace in sample.traces()]
    return np.where(np.concatenate(holders)[rows.episodes] == rows.speakers, "holding the secret", "without the secret")


def _sampled_rounds(sample: Sample) -> Utterances:
    def kept(trace: Any) -> Any:
        view, picture = trace.states.speaker_view, None
        if view.ndim >= 4 and not sample.experiment.objects:
            picture = (255 * (view if view.ndim == 4 else view[:, 0]).clip(0, 1)).round().astype(np.uint8)
        return trace.episode, trace.states._replace(speaker_view=picture, candidates=None)

    batches, seen = list(map(kept, sample.traces())), sample.batches * BATCH
    note, held_out = f"The messages are those of {seen:,} fresh rounds.", None
    if arena := sample.evaluator.held_out:
        batches.append(kept(sample.evaluator.play(sample.agents, SAMPLING, sample.batches, arena=arena)))
        note = f"{note[:-1]}, and of {BATCH:,} about what training withheld."
        held_out = np.arange(seen + BATCH) >= seen
    played, rounds = joined(batches)
    rows = utterances_of(sample.experiment, played)
    rounds, held_out = take((rounds, held_out), rows.episodes)
    return replace(rows, rounds=rounds, held_out=held_out, note=note)


def _every_object(sample: Sample, game: ObjectGame, most: int | None) -> Utterances:
    evaluator, total = sample.evaluator, len(game.pool.order)
    items = sample_rows(total, most or total, np.random.default_rng(0))
    played: list[Episode] = []
    for variant, arena in ((game, evaluator.usual), (game.held_out(), evaluator.held_out)):
        if variant is None:
            continue
        places = np.flatnonzero(np.isin(variant.pool.order[: variant.pool.size], items)).astype(np.int32)
        for start in range(0, len(places), BATCH):
            wanted = places[start : start + BATCH]
            picks = AS_DRAWN._replace(places=np.resize(wanted, BATCH))
            trace = evaluator.play(sample.agents, SAMPLING, len(played), arena=arena, picks=picks)
            # A batch with room to spare repeats its objects, and each one's outcome is the mean.
            repeats = np.arange(BATCH) % len(wanted)
            score = np.bincount(repeats, episode_scores(trace.episode)) / np.bincount(repeats)
            played.append(take(trace.episode, slice(len(wanted)))._replace(measures={"score": score}))
    complete = len(items) == total
    which = f"each of the {total:,} objects" if complete else f"{len(items):,} of the {total:,} objects"
    how = "" if complete else ", drawn at random"
    note = f"The messages are the speaker's likeliest for {which}{how}."
    return replace(utterances_of(sample.experiment, joined(played)), complete=complete, note=note)
