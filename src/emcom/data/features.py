"""Encode typed columns as features for a network and as attributes for the metrics."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float32, Float64, Real

from emcom.data.arrays import chunks
from emcom.data.columns import (
    MISSING,
    Categories,
    Column,
    Numbers,
    Vectors,
    as_categories,
    is_embedding,
    is_few_valued,
    number_names,
)
from emcom.data.names import listed
from emcom.data.tables import check_size
from emcom.plurals import counted

BINS = 4
_TAIL = 3.0
_EMBEDDING_SAMPLE = 2048
_EMBEDDING_BOUND = 1000.0
_KINDS = {Categories: "categorical column", Numbers: "numeric column", Vectors: "embedding"}

Feature = Numbers | Categories | Vectors


def feature_columns(columns: Mapping[str, Column], categorical: Collection[str]) -> dict[str, Feature]:
    """Join numbered columns that form an embedding, and make categories of few-valued numbers."""
    families = defaultdict[str, dict[str, np.ndarray]](dict)
    for name, column in columns.items():
        if isinstance(column, Numbers) and name not in categorical:
            families[re.sub(r"\d+", "#", name)][name] = column.values
    features = {name: column for name, column in columns.items() if isinstance(column, Feature)}
    for family in families.values():
        if is_embedding(matrix := np.stack(list(family.values()), axis=1)):
            features = {name: column for name, column in features.items() if name not in family}
            features[f"{next(iter(family))} to {next(reversed(family))}"] = Vectors(matrix)
    for name, column in features.items():
        if isinstance(column, Numbers) and (name in categorical or is_few_valued(column.values)):
            features[name] = as_categories(column)
    return features


def features_note(columns: Mapping[str, Feature], table: Collection[str] = ()) -> str:
    """Which columns the agents see, and as what."""
    wide = {name: f"{name}, {c.values.shape[1]:,} wide" for name, c in columns.items() if isinstance(c, Vectors)}
    kinds = {noun: [wide.get(n, n) for n, c in columns.items() if isinstance(c, kind)] for kind, noun in _KINDS.items()}
    parts = [f"{counted(len(names), noun)} ({listed(names, table)})" for noun, names in kinds.items() if names]
    return f"Features: {'; '.join(parts)}."


def attribute(column: Numbers | Categories) -> Categories:
    """Categories as they are and numbers in quantile bins; a missing cell gets a last value of its own."""
    known = _bins(column.values) if isinstance(column, Numbers) else column
    if (known.codes >= 0).all():
        return known
    return Categories(np.where(known.codes < 0, np.int32(len(known.values)), known.codes), (*known.values, MISSING))


def _bins(values: Float64[np.ndarray, " rows"]) -> Categories:
    present = values[~np.isnan(values)]
    edges = np.quantile(present, np.arange(1, BINS) / BINS, method="lower")
    # No edge may be the largest value, or the last bin would be empty.
    edges = np.unique(np.minimum(edges, present[present < present.max()].max()))
    shown = number_names(edges, digits=4)
    names = (f"up to {shown[0]}", *(f"{low} to {high}" for low, high in pairwise(shown)), f"over {shown[-1]}")
    return Categories(np.where(np.isnan(values), -1, np.searchsorted(edges, values)).astype(np.int32), names)


def feature_matrix(columns: Collection[Feature], rows: int) -> Float32[np.ndarray, "rows dims"]:
    """All columns side by side, each written straight into its place."""
    widths = [_width(column) for column in columns]
    check_size("With a feature for each category, the table", rows, sum(widths))
    matrix = np.zeros((rows, sum(widths)), np.float32)
    for column, end, width in zip(columns, np.cumsum(widths), widths, strict=True):
        block = matrix[:, end - width : end]
        if isinstance(column, Vectors):
            _write_embedding(column.values, block)
        elif isinstance(column, Numbers):
            block[:, 0] = np.nan_to_num(_standardised(column.values))
            block[:, 1:] = np.isnan(column.values)[:, None]
        elif width == 1:
            block[:, 0] = column.codes == len(column.values) - 1
        else:
            block[np.arange(rows), column.codes] = 1
    return matrix


def _width(column: Feature) -> int:
    """How many features a column makes, counting one flag if it has missing cells."""
    if isinstance(column, Categories):
        values = len(column.values) + int((column.codes < 0).any())
        return 1 if values == 2 else values
    return column.values[0].size + any(not np.isfinite(column.values[at]).all() for at in chunks(column.values))


@np.errstate(over="ignore")
def _standardised(values: Float64[np.ndarray, " rows"]) -> Float64[np.ndarray, " rows"]:
    """Distance from the median in typical deviations, with the tails squeezed but still in order."""
    low, high = np.nanquantile(values, [0.25, 0.75], method="lower")
    if np.nanmin(values) > 0 and high / 100 > low:
        values = np.log(values)
    offsets = values / 2 - np.nanquantile(values, 0.5, method="lower") / 2
    # For a normal distribution, the median deviation is 0.6745 standard deviations.
    scores = offsets / np.quantile(np.abs(offsets[np.abs(offsets) > 0]), 0.5, method="lower") * 0.6745
    excess = np.clip(np.abs(scores) - _TAIL, 0, np.finfo(float).max)
    return np.clip(scores, -_TAIL, _TAIL) + np.sign(scores) * np.log1p(np.log1p(excess))


@np.errstate(over="ignore", invalid="ignore")
def _write_embedding(vectors: Real[np.ndarray, "rows dims"], block: Float32[np.ndarray, "rows width"]) -> None:
    """One shift and one scale for all dimensions, which keeps the ratios of distances."""
    dims = vectors.shape[1]
    # Sampling by checksum keeps the result independent of the order of the rows.
    checksums = [zlib.crc32(row) for at in chunks(vectors) for row in np.ascontiguousarray(vectors[at])]
    sample = vectors[np.unique(checksums, return_index=True)[1][:_EMBEDDING_SAMPLE]].astype(np.float64)
    masked = np.ma.masked_invalid(sample)
    centre = np.ma.median(masked, axis=0).filled(0.0)
    lengths = np.hypot.reduce((masked - centre).filled(0.0), axis=1, initial=0.0)
    scale = np.median(lengths[lengths > 0]) / np.sqrt(dims) if lengths.any() else 1.0
    for at in chunks(vectors):
        missing: Bool[np.ndarray, "chunk dims"] = ~np.isfinite(vectors[at])
        scaled = (vectors[at] - centre) / scale
        scaled[missing | np.isnan(scaled)] = 0
        block[at, :dims] = scaled.clip(-_EMBEDDING_BOUND, _EMBEDDING_BOUND, out=scaled)
        block[at, dims:] = missing.any(axis=1, keepdims=True)
