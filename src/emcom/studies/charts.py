"""The charts that a study asks for, as plain numbers that its record can keep."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from emcom.settings.sections import Section
from emcom.studies.sources import Quantity, Source


class Chart(Section):
    title: str = Field(min_length=1)
    label: str
    """Of the measured quantity."""
    measures: dict[str, str] = Field(min_length=1)
    """A name for each quantity. With `x_label`, the names are numbers along that axis."""
    x_label: str | None = None
    over_training: bool = False

    @model_validator(mode="after")
    def _has_numbers(self) -> Self:
        if self.x_label and not all(name.lstrip("-").replace(".", "", 1).isdecimal() for name in self.measures):
            raise ValueError("with an x_label, each measure is named by its place on that axis")
        if any(quantity.is_reference or quantity.goal is not None for quantity in self.quantities):
            raise ValueError("a chart shows metrics of seeds, not references or updates_to")
        return self

    @property
    def quantities(self) -> list[Quantity]:
        return [Quantity.parse(text) for text in self.measures.values()]


def charted(chart: Chart, sources: Mapping[str, Source]) -> dict[str, Any]:
    """Without what has not been measured."""
    rows = {}
    for name, (source, metric) in zip(chart.measures, chart.quantities, strict=True):
        if source in sources and chart.over_training and metric in (curves := sources[source].curves):
            updates, points = np.unique(curves["update"], return_inverse=True)
            rows[name] = {"updates": updates, "means": np.bincount(points, curves[metric]) / np.bincount(points)}
        elif (
            source in sources
            and not chart.over_training
            and any(each is not None for each in sources[source].per_seed().get(metric, ()))
        ):
            rows[name] = sources[source].result(metric, sources[source].per_seed()[metric])
    return chart.model_dump(exclude={"measures"}) | {"rows": rows}
