"""Makes the learner that settings describe."""

import dataclasses
from typing import Any

from emcom.learners.backprop import Backprop
from emcom.learners.learner import Descent, Learner
from emcom.learners.policy_gradient import PolicyGradient
from emcom.learners.temporal_difference import TemporalDifference
from emcom.settings.relevance import unmet_need
from emcom.settings.sections import Settings

LEARNERS: dict[str, type[Learner]] = {"backprop": Backprop, "pg": PolicyGradient, "td": TemporalDifference}


def build_learner(settings: Settings) -> Learner:
    values = dict(settings.learner)
    if unmet_need(settings, "learner.vocabulary") or values["vocabulary"] == 0:
        values["vocabulary"] = None

    def filled(part: type) -> Any:
        return part(**{field.name: values[field.name] for field in dataclasses.fields(part)})

    values["descent"] = filled(Descent)
    return filled(LEARNERS[settings.learner.kind])
