"""Which pictures are near-copies of one another, as a PNG and its JPEG are."""

import numpy as np
from jaxtyping import Float32, Int
from PIL import Image

from emcom.data.arrays import chunks
from emcom.data.pictures.albums import Pictures

_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
_LIGHT_SIDE, _COLOUR_SIDE = 12, 4
_LEAST_CONTRAST = 32
"""Added to every picture's contrast, so that noise on a flat one does not count as a pattern."""
_LIMITS = 0.03 * 1.25 ** np.arange(11)
"""The distances at which clusters are cut. A cluster stands apart if it is the same two cuts later."""
_HASHES = 24


def copy_groups(pictures: Pictures) -> Int[np.ndarray, " rows"]:
    """For each picture, the first of its near-copies: a small, tight cluster that stands apart from all others.

    The distance of two pictures is their largest difference at a low resolution, as a share of their contrast.
    """
    groups = np.arange(count := len(pictures))
    sketches = np.concatenate([_sketches(pictures[at]) for at in chunks(pictures)])
    contrast = np.ptp(sketches[:, : _LIGHT_SIDE**2], axis=1) + _LEAST_CONTRAST
    sketches -= sketches.mean(axis=0)

    def distances(others: Int[np.ndarray, " rows"]) -> Float32[np.ndarray, " rows"]:
        most = np.concatenate([np.abs(sketches[at] - sketches[others[at]]).max(axis=1) for at in chunks(sketches)])
        return most / np.maximum(contrast, contrast[others])

    partners = _neighbours(sketches)
    gaps = np.stack(list(map(distances, partners)))
    firsts = [_clusters(partners, gaps <= limit) for limit in _LIMITS]
    sizes = [np.bincount(first)[first] for first in firsts]
    for limit, first, size, wider in zip(_LIMITS, firsts, sizes, sizes[2:], strict=False):
        is_chain = np.isin(first, first[distances(first) > 2 * limit])
        groups = np.where((size == wider) & (size <= max(10, count / 10)) & ~is_chain, first, groups)
    return groups


def _sketches(pictures: Pictures) -> Float32[np.ndarray, "rows cells"]:
    """Coarse brightness and coarser colour, which survive compression. Overall brightness counts for little."""
    planes = np.moveaxis(np.broadcast_to(pictures, (*pictures.shape[:3], 3)) @ _YCBCR.T, -1, 1)
    light = _shrunk(planes[:, 0], _LIGHT_SIDE)
    return np.hstack([light - 0.7 * light.mean(axis=1, keepdims=True), _shrunk(planes[:, 1:], _COLOUR_SIDE)])


def _shrunk(planes: Float32[np.ndarray, "rows ... height width"], side: int) -> Float32[np.ndarray, "rows cells"]:
    """Resizing an identity gives the matrix that resizes all planes at once."""
    identities = (Image.fromarray(np.eye(length, dtype=np.float32)) for length in planes.shape[-2:])
    down, across = (np.asarray(one.resize((one.width, side), Image.Resampling.BILINEAR)) for one in identities)
    return (down @ planes @ across.T).reshape(len(planes), -1)


def _neighbours(sketches: Float32[np.ndarray, "rows cells"]) -> Int[np.ndarray, "hashes rows"]:
    """The row before each, in the order of several SimHashes. Comparing only those costs n log n."""
    partners = np.empty((_HASHES, len(sketches)), int)
    planes = np.random.RandomState(0).randn(_HASHES, sketches.shape[1], 64).astype(np.float32)
    for partner, normals in zip(partners, planes, strict=True):
        order = np.packbits(sketches @ normals > 0).view(">u8").argsort(kind="stable")
        partner[order] = np.roll(order, 1)
    return partners


def _clusters(partners: Int[np.ndarray, "hashes rows"], is_near: np.ndarray) -> Int[np.ndarray, " rows"]:
    """The first row that each is linked with, by any path."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    links = coo_array((is_near[is_near], (is_near.nonzero()[1], partners[is_near])), shape=2 * partners.shape[1:])
    labels = csgraph.connected_components(links, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
