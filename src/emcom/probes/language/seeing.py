"""What a speaker sees in pictures, and which pictures it speaks of alike."""

import base64
import io
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int, UInt8
from PIL import Image

from emcom.agents.layers import normalised
from emcom.metrics.analysis import Analysis
from emcom.metrics.counting import UndefinedMetric, row_ids
from emcom.metrics.interpretation import Album
from emcom.probes.language.utterances import Utterances
from emcom.probes.sample import Sample, in_chunks
from emcom.training.experiment import Experiment

_PROBED, _CHUNK = 4096, 256
_ALBUMS, _PICTURES, _LARGEST_SIDE = 10, 10, 48
_RIDGE = 1e-3


def metric_names(experiment: Experiment) -> list[str]:
    round: Any = experiment.needs
    names = experiment.game.meaning_names() if round.speaker_view.ndim >= 3 else ()
    return ["_".join(["probe", *name.split()]) for name in names]


def measure_seeing(analysis: Analysis, sample: Sample, rows: Utterances) -> None:
    if not (names := metric_names(sample.experiment)):
        return
    # A picture that was drawn twice must not be both fitted and tested.
    distinct = np.arange(len(rows)) if rows.items is None else np.unique(rows.items, return_index=True)[1]
    chosen = np.random.default_rng(0).permutation(distinct)[:_PROBED]
    pair: Any = sample.team
    encoded = in_chunks(partial(_encode, pair.speaker.eye), rows.pictures(chosen), _CHUNK)
    for name, classes in zip(names, rows.meanings[chosen].T, strict=True):
        analysis.measure(f"{name} {name}_chance", partial(linear_probe, encoded, classes))


@eqx.filter_jit
def _encode(eye: Any, pictures: UInt8[Array, "rows height width colours"]) -> Float[Array, "rows hidden"]:
    return jax.vmap(lambda picture: normalised(eye(picture / 255)))(pictures)


def linear_probe(features: Float[np.ndarray, "rows width"], classes: Int[np.ndarray, " rows"]) -> tuple[float, float]:
    """The accuracy on half of the rows of a linear discriminant fitted to the others, and of its commonest class."""
    if len(classes) < 20:
        raise UndefinedMetric("There are too few pictures to fit a probe and test it.")
    fitted, tested = features[::2].astype(float), features[1::2]
    known, codes, counts = np.unique(classes[::2], return_inverse=True, return_counts=True)
    means = np.zeros((len(known), features.shape[1]))
    np.add.at(means, codes, fitted / counts[codes, None])
    scatter = np.atleast_2d(np.cov(fitted - means[codes], rowvar=False))
    directions = np.linalg.solve(scatter + (_RIDGE * scatter.diagonal().mean() + 1e-9) * np.eye(len(scatter)), means.T)
    scores = tested @ directions + np.log(counts) - (means * directions.T).sum(1) / 2
    return float(np.mean(known[scores.argmax(1)] == classes[1::2])), float(
        np.mean(known[counts.argmax()] == classes[1::2])
    )


def albums(rows: Utterances) -> list[Album]:
    """Pictures by their whole message, and by its first symbol where messages are longer."""
    corpus = rows.corpus()
    if corpus is None or not rows.has_pictures:
        return []
    found, rng = [], np.random.default_rng(0)
    for is_prefix in (False, True)[: 1 + (corpus.lengths.max() > 1)]:
        ids = row_ids(corpus.messages[:, :1]) if is_prefix else corpus.message_ids
        counts = np.bincount(ids)
        for group in np.argsort(-counts, kind="stable")[:_ALBUMS]:
            members = rng.permutation(np.flatnonzero(ids == group))[:_PICTURES]
            message = corpus.spell(members[0], 1 if is_prefix else None)
            png = side_by_side(rows.pictures(members))
            found.append(Album(message=message, is_prefix=is_prefix, count=int(counts[group]), png=png))
    return found


def side_by_side(pictures: UInt8[np.ndarray, "rows height width colours"]) -> str:
    spaced = np.pad(pictures, [(0, 0), (0, 0), (0, 1 + pictures.shape[2] // 24), (0, 0)], constant_values=255)
    strip, file = Image.fromarray(np.hstack(list(spaced.repeat(3 // spaced.shape[3], 3)))), io.BytesIO()
    strip.thumbnail((strip.width, _LARGEST_SIDE))
    strip.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
