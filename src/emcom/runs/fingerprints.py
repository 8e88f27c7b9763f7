"""Hashes that tell whether two runs had the same data, code or settings."""

import hashlib
import json
from typing import TYPE_CHECKING, Any

import numpy as np

from emcom.runs.files import plain

if TYPE_CHECKING:
    from emcom.data.objects import Objects


def fingerprint(value: Any) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def data_sha256(objects: "Objects") -> str:
    """Of the objects as they were read. A split that emcom drew is left out, since the settings decide it."""
    left_out = ("notes", *(() if objects.own_split else ("held_out", "rounds_held_out")))
    parts = {name: part for name, part in vars(objects).items() if part is not None and name not in left_out}
    digest = hashlib.sha256()
    for name, part in sorted(parts.items()):
        is_array = isinstance(part, np.ndarray)
        digest.update(json.dumps([name, part.shape if is_array else part]).encode())
        if is_array:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()
