"""Read the npz file that `emcom embed` writes: features, thumbnails and what is known of each picture."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emcom.data.objects import Objects
from emcom.data.pictures.arrays import USUAL_NAMES, array_facts, as_texts
from emcom.data.pictures.objects import objects_from_features
from emcom.errors import EmcomError
from emcom.settings.data import DataSettings

MARK = "embedded_by"


def is_embedded(source: Any) -> bool:
    return isinstance(source, Mapping) and MARK in source


def objects_from_embedded(arrays: Mapping[str, np.ndarray], settings: DataSettings, holdout: float) -> Objects:
    settings.refuse_all_but(*USUAL_NAMES, source="the features from emcom embed")
    features, thumbnails = (np.asarray(arrays.get(name)) for name in ("features", "thumbnails"))
    names = arrays.get("names")
    is_whole = (features.ndim, features.dtype.kind, thumbnails.ndim, thumbnails.dtype) == (2, "f", 4, np.uint8)
    rows = features.shape[:1]
    if not is_whole or not features.size or thumbnails.shape[:1] != rows or getattr(names, "shape", rows) != rows:
        raise EmcomError("The features, thumbnails and names no longer belong together. Run emcom embed again.")
    facts, _ = array_facts(arrays, len(features), settings)
    facts = replace(facts, names=None if names is None else as_texts(names))
    return objects_from_features(features, facts, holdout, str(arrays[MARK]), thumbnails)
