"""A seed's language: tracked cheaply over training, and analysed in full at the end."""

import numpy as np

from emcom.core.episode import NOTHING
from emcom.core.game import SteppedGame
from emcom.metrics.analysis import Analysis, analyze_corpus, cheap_metrics
from emcom.metrics.corpus import Corpus
from emcom.play.arena import Trace
from emcom.training.compiling import SAMPLING
from emcom.training.evaluator import Agents, Evaluator
from emcom.training.experiment import Experiment


def corpus_of(experiment: Experiment, trace: Trace) -> Corpus | None:
    game, channel, episode = experiment.game, experiment.arena.channel, trace.episode
    if not (channel.connected and channel.signal.discrete):
        return None
    messages, meanings, spoke = (
        np.asarray(part) for part in (episode.messages, episode.meanings, episode.spoke)
    )
    if isinstance(game, SteppedGame) and game.lasting_meanings:
        messages = messages.swapaxes(1, 2).reshape(len(messages), game.agents, -1)
        messages = np.take_along_axis(messages, np.argsort(messages == NOTHING, -1, kind="stable"), -1)
        meanings, spoke = meanings[:, 0], spoke.any(1)
    names, objects = game.meaning_names(), experiment.objects
    return Corpus(
        messages[spoke],
        meanings[spoke] if names else None,
        attribute_names=list(names) or None,
        value_names=list(names.values()) or None,
        names=[", ".join(objects.names[row]) for row in np.asarray(episode.topic)]
        if objects and objects.names
        else None,
    )


def track_language(evaluator: Evaluator, agents: Agents, trace: Trace) -> dict[str, float | None]:
    """The cheap metrics of a point on the curves. `trace` is the batch that the point was scored on."""
    corpus = corpus_of(evaluator.experiment, trace)
    return cheap_metrics(corpus) if corpus else {}


def analyse_language(evaluator: Evaluator, agents: Agents) -> Analysis | None:
    corpus = corpus_of(evaluator.experiment, evaluator.play(agents, SAMPLING))
    return analyze_corpus(corpus, quick=True) if corpus else None
