"""The user's own metrics, each a function of a batch of episodes."""

import numpy as np

from emcom.errors import EmcomError
from emcom.probes.inquiries.inquiry import Inquiry
from emcom.training.experiment import Experiment


class OwnMetrics(Inquiry):
    @classmethod
    def applies(cls, experiment: Experiment) -> bool:
        return bool(experiment.own_metrics)

    @classmethod
    def names(cls, experiment: Experiment) -> list[str]:
        return list(experiment.own_metrics)

    def figures(self) -> dict[str, float]:
        found = {}
        for name, metric in self.sample.experiment.own_metrics.items():
            value = np.asarray(metric(self.sample.trace.episode))
            if value.ndim or value.dtype.kind not in "biuf":
                raise EmcomError(f"The metric '{name}' should give one number for a batch of episodes. Take a mean.")
            found[name] = float(value)
        return found

    def tracked(self) -> dict[str, float]:
        return self.figures()
