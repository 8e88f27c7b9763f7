"""Whether a one-shot speaker's symbols are names: of categories, of labels, or as captions use words."""

from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Int

from emcom.games.objects import ObjectGame
from emcom.metrics import information
from emcom.metrics.analysis import Analysis
from emcom.metrics.captions import CaptionModel
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import row_ids
from emcom.metrics.evidence import PermutationTest
from emcom.probes.language.utterances import Utterances
from emcom.settings.relevance import is_on
from emcom.training.experiment import Experiment

_PURITY = "concept_purity concept_purity_shuffled concept_purity_p"
_CAPTIONS = "caption_divergence caption_rank_divergence"
_SHUFFLES = 999


def metric_names(experiment: Experiment) -> list[str]:
    round: Any = experiment.needs
    names = _PURITY.split() if round.category is not None else []
    names += ["label_match"] if round.label is not None and experiment.arena.channel.signal.serial else []
    return names + (["caption_perplexity", *_CAPTIONS.split()] if _captions(experiment) else [])


def measure_naming(analysis: Analysis, rows: Utterances) -> None:
    wanted, rounds = metric_names(rows.experiment), rows.rounds
    if rounds and "concept_purity" in wanted:
        analysis.measure(_PURITY, partial(concept_purity, rows.messages, rounds.concept, rounds.category, rows.items))
    if rounds and "label_match" in wanted:
        nameable = rounds.label < rows.experiment.settings.channel.vocab
        analysis.measure("label_match", (rows.messages[:, 0] == rounds.label + 1)[nameable].mean)
    if model := _captions(rows.experiment):
        analysis.measure("caption_perplexity", partial(model.perplexity, rows.messages))
        analysis.measure(_CAPTIONS, partial(model.divergences, rows.messages))


def _captions(experiment: Experiment) -> CaptionModel | None:
    # A table's classes are no captions to compare with, unless they were trained towards.
    has_none = isinstance(experiment.game, ObjectGame) and not (experiment.objects and experiment.objects.captions)
    return None if has_none and not is_on(experiment.settings, "learner.kl") else experiment.caption_model


def concept_purity(
    messages: Int[np.ndarray, "rows width"],
    concepts: Int[np.ndarray, " rows"],
    categories: Int[np.ndarray, " rows"],
    pictures: Int[np.ndarray, " rows"] | None = None,
) -> tuple[float, float, PermutationTest]:
    """The purity of concepts that are clustered by their commonest message, its mean under shuffling, and a test.

    A picture that was drawn twice counts once in the test.
    """
    ids = row_ids(messages)
    # Where no category holds two concepts, only their single pictures can be clustered.
    if len(np.unique(concepts)) > len(np.unique(categories)):
        pairs, first, counts = np.unique(np.stack([concepts, ids], 1), axis=0, return_index=True, return_counts=True)
        ranked = np.lexsort((-counts, pairs[:, 0]))
        commonest = first[ranked[np.unique(pairs[ranked, 0], return_index=True)[1]]]
        ids, categories, pictures = ids[commonest], categories[commonest], None
    corpus = Corpus(ids[:, None], categories[:, None], names=pictures)
    return information.purity(corpus, _SHUFFLES, np.random.default_rng(0))
