"""Pictures that have been found but not yet decoded, and the limits on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from jaxtyping import UInt8

from emcom.data.arrays import MAX_ARRAY_BYTES
from emcom.data.merging import RowFacts
from emcom.errors import EmcomError

MAX_PICTURES = 1_000_000
Pictures: TypeAlias = UInt8[np.ndarray, "rows height width colours"]


@dataclass(frozen=True, eq=False)
class Album:
    pictures: Sequence[Path] | Pictures
    facts: RowFacts
    notes: tuple[str, ...] = ()


def check_room(count: int, bytes_each: int, fix: str = "Use fewer pictures.") -> None:
    """Refuse pictures past the limits before memory is spent on them."""
    if count > MAX_PICTURES:
        raise EmcomError(f"There are over {MAX_PICTURES:,} pictures, which is the limit. Use fewer.")
    if count * bytes_each > MAX_ARRAY_BYTES:
        raise EmcomError(
            f"{count:,} pictures would take {count * bytes_each / 1e9:.1f} GB, and the limit is "
            f"{MAX_ARRAY_BYTES / 1e9:g} GB. {fix}"
        )
