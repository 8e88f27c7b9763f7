"""Keep the near-copies of a picture, such as its PNG and its JPEG, on one side of the split."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float32, Int, UInt8
from PIL import Image

from emcom.data.features import chunks
from emcom.data.holdout import holdout_size, withhold_by_class
from emcom.data.merging import Merging
from emcom.data.objects import Objects
from emcom.plurals import counted

_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
_LIMITS = 0.03 * 1.25 ** np.arange(11)
_HASHES = 24


def with_copies_together(objects: Objects, holdout: float) -> Objects:
    if objects.pictures is None or not objects.held_out.any():
        return objects
    groups, (note,) = copy_groups(objects.pictures), (note for note in objects.notes if note.startswith("Withheld"))
    if objects.own_split:
        held_out = ~np.isin(groups, groups[~objects.held_out])
        if not (copies := int((objects.held_out & ~held_out).sum())):
            return objects
        note += f" Of those, {copies:,} nearly copy a training picture and join it, which leaves {held_out.sum():,}."
    elif copies := len(groups) - len(np.unique(groups)):
        order = Merging.of(objects.pictures if objects.features is None else objects.features).order
        leaders = order[np.sort(np.unique(groups[order], return_index=True)[1])]
        classes = objects.attributes[leaders, :1].sum(axis=1)
        hidden = withhold_by_class(classes, np.arange(len(leaders)), holdout_size(len(leaders), holdout))
        held_out = np.isin(groups, groups[leaders[hidden]])
        note = (
            f"Withheld {counted(int(held_out.sum()), 'distinct picture')} from training (game.holdout = {holdout:g}). "
            f"Near-copies, of which there are {copies:,}, stay on their original's side."
        )
    else:
        return objects
    notes = tuple(note if old.startswith("Withheld") else old for old in objects.notes)
    return replace(objects, held_out=held_out, notes=notes)


def copy_groups(pictures: UInt8[np.ndarray, "rows height width colours"]) -> Int[np.ndarray, " rows"]:
    """For each picture, the first of its near-copies: a small, tight cluster that stands apart from all others."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    groups = np.arange(count := len(pictures))
    sketches = np.concatenate([_sketches(pictures[at]) for at in chunks(pictures.reshape(count, -1))])
    contrast = np.ptp(sketches[:, :144], axis=1) + 32
    sketches -= sketches.mean(axis=0)

    def distances(others: Int[np.ndarray, " rows"]) -> Float32[np.ndarray, " rows"]:
        most = [np.abs(sketches[at] - sketches[others[at]]).max(axis=1) for at in chunks(sketches)]
        return np.concatenate(most) / np.maximum(contrast, contrast[others])

    # Each picture is compared only with its neighbour in the order of each SimHash, so the cost is n log n.
    partners = np.empty((_HASHES, count), int)
    for partner, planes in zip(partners, np.random.RandomState(0).randn(_HASHES, sketches.shape[1], 64), strict=True):
        order = np.packbits(sketches @ planes.astype(np.float32) > 0).view(">u8").argsort(kind="stable")
        partner[order] = np.roll(order, 1)
    gaps, firsts = np.stack(list(map(distances, partners))), []
    for limit in _LIMITS:
        near = gaps <= limit
        graph = coo_array((near[near], (near.nonzero()[1], partners[near])), shape=(count, count))
        labels = csgraph.connected_components(graph, directed=False)[1]
        firsts.append(np.unique(labels, return_index=True)[1][labels])
    sizes = [np.bincount(first)[first] for first in firsts]
    for limit, first, size, wider in zip(_LIMITS, firsts, sizes, sizes[2:], strict=False):
        is_chain = np.isin(first, first[distances(first) > 2 * limit])
        groups = np.where((size == wider) & (size <= max(10, count / 10)) & ~is_chain, first, groups)
    return groups


def _sketches(pictures: UInt8[np.ndarray, "rows height width colours"]) -> Float32[np.ndarray, "rows cells"]:
    """Brightness at 12x12 and colour at 4x4, which survive compression. Overall brightness counts for little."""
    planes = np.moveaxis(np.broadcast_to(pictures, (*pictures.shape[:3], 3)) @ _YCBCR.T, -1, 1)

    def shrunk(planes: np.ndarray, side: int) -> np.ndarray:
        identities = (Image.fromarray(np.eye(length, dtype=np.float32)) for length in planes.shape[-2:])
        down, across = (np.asarray(one.resize((one.width, side), Image.Resampling.BILINEAR)) for one in identities)
        return (down @ planes @ across.T).reshape(len(planes), -1)

    light = shrunk(planes[:, 0], 12)
    return np.hstack([light - 0.7 * light.mean(axis=1, keepdims=True), shrunk(planes[:, 1:], 4)])
