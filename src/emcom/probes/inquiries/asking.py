"""Puts to a seed's agents every inquiry that suits their game."""

from itertools import chain
from typing import Any

from emcom.metrics.intervals import over_seeds
from emcom.metrics.limits import limits_of
from emcom.probes.inquiries.bargaining import Bargaining
from emcom.probes.inquiries.conventions import Conventions
from emcom.probes.inquiries.economy import Abbreviation, CodebookUse
from emcom.probes.inquiries.inquiry import Finding, Inquiry
from emcom.probes.inquiries.leakage import Leakage
from emcom.probes.inquiries.members import Members
from emcom.probes.inquiries.own_metrics import OwnMetrics
from emcom.probes.inquiries.protocol import Protocol
from emcom.probes.inquiries.public_belief import PublicBelief
from emcom.probes.inquiries.questions import FacesByAnswers, LengthByDifficulty
from emcom.probes.inquiries.talk_map import TalkMap
from emcom.probes.sample import Sample
from emcom.training.experiment import Experiment

_KINDS: tuple[type[Inquiry], ...] = (
    FacesByAnswers,
    LengthByDifficulty,
    Bargaining,
    Leakage,
    PublicBelief,
    Conventions,
    Members,
    CodebookUse,
    Abbreviation,
    OwnMetrics,
    Protocol,
    TalkMap,
)


def inquiries(sample: Sample) -> list[Inquiry]:
    return [kind(sample) for kind in _KINDS if sample.agents.finite and kind.applies(sample.experiment)]


def figure_names(experiment: Experiment) -> list[str]:
    return [name for kind in _KINDS if kind.applies(experiment) for name in kind.names(experiment)]


def figures(asked: list[Inquiry]) -> dict[str, float]:
    return {name: value for inquiry in asked for name, value in inquiry.figures().items()}


def findings(asked: list[Inquiry]) -> list[Finding]:
    return [{"seed": inquiry.sample.agents.seed, **found} for inquiry in asked for found in inquiry.findings()]


def as_metrics(per_seed: list[dict[str, float]]) -> dict[str, Any]:
    """In the form of a summary's metrics."""
    values = {name: [found.get(name) for found in per_seed] for name in dict.fromkeys(chain(*per_seed))}
    return {
        name: over_seeds(each, "Nothing counts towards it.", limits_of(name, each)) for name, each in values.items()
    }
