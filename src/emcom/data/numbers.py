"""Read numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float64

from emcom.data.tables import NUMBER

Reading = Float64[np.ndarray, " cells"]

_REWRITES = (
    (r"\p{Sc}|%|^'", ""),
    (r"^[\s\p{Z}]+|[\s\p{Z}]+$", ""),
    ("\N{MINUS SIGN}", "-"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
)
_GROUP_MARKS = r"\p{Z}'\x{2019}"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def in_ascii(cells: pa.Array) -> pa.Array:
    """Full-width digits and signs as plain ones. NFKC would also make 102 of a squared 10."""
    if not pc.any(pc.match_substring_regex(cells, r"[\x{FF10}-\x{FF19}]")).as_py():
        return cells
    return pa.array([cell.translate(_FULL_WIDTH) for cell in cells.to_pylist()])


def readings(cells: pa.Array) -> dict[str, Reading]:
    """Text as numbers under each decimal mark, `point` and `comma`, with NaN for cells that do not fit it."""
    if pc.all(pc.match_substring_regex(cells, f"^{NUMBER}$")).as_py():
        as_point = _floats(cells)
        # The usual case; only where every point could group thousands is there a second reading.
        if pc.any(pc.match_substring_regex(cells, r"\.(\d{0,2}|\d{4,})$")).as_py():
            return {"point": as_point}
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return {"point": _read(cells, decimal=".", group=","), "comma": _read(cells, decimal=",", group=".")}


def _read(cells: pa.Array, decimal: str, group: str) -> Reading:
    groups = f"[{group}{_GROUP_MARKS}]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?(,\d\d)+{groups}\d{{3}})"
    fits = pc.match_substring_regex(cells, rf"^[+-]?{whole}([{decimal}]\d*)?([eE][+-]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring_regex(cells, groups, ""), decimal, ".")
    return _floats(pc.if_else(pc.and_(fits, pc.match_substring_regex(plain, f"^{NUMBER}$")), plain, None))


def _floats(cells: pa.Array) -> Reading:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)


def best_marks(by_mark: dict[str, Reading]) -> list[str]:
    """The decimal marks under which most cells are numbers."""
    failures = {mark: np.isnan(numbers).sum() for mark, numbers in by_mark.items()}
    return [mark for mark in by_mark if failures[mark] == min(failures.values())]
