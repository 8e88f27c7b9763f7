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
_SIGNS = {"point": (".", ","), "comma": (",", ".")}
_GROUP_MARKS = r"\p{Z}'\x{2019}"


def every(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def matching(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern))


def readings(cells: pa.Array, decimal: str | None) -> dict[str, Reading]:
    """Text as numbers under `decimal`, or else under each mark that fits the most cells. The others are NaN."""
    if matching(cells, r"[\x{FF10}-\x{FF19}]"):  # only for full-width digits, since NFKC makes 102 of a squared 10
        cells = pc.utf8_normalize(cells, "NFKC")
    # The usual case. Only where every point could group thousands is there a second reading.
    if decimal != "comma" and every(cells, f"^{NUMBER}$") and matching(cells, r"\.(\d{0,2}|\d{4,})$"):
        return {"point": _floats(cells)}
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    by_mark = {mark: _read(cells, *signs) for mark, signs in _SIGNS.items() if decimal in (None, mark)}
    failures = {mark: np.isnan(numbers).sum() for mark, numbers in by_mark.items()}
    return {mark: numbers for mark, numbers in by_mark.items() if failures[mark] == min(failures.values())}


def doubt(cells: pa.Array, by_mark: dict[str, Reading]) -> str | None:
    """What is ambiguous about these distinct cells, if anything is."""
    numbers, marked = next(iter(by_mark.values())), matching(cells, r"\d[.,]\d")
    # If every number has the point, the two readings differ only in their unit.
    if len(by_mark) > 1 and marked and (len(marked) < len(cells) or matching(cells, ",")):
        return f"'{marked[0]}', whose mark may stand for thousands or for decimals"
    if len(np.unique(numbers)) < len(numbers) and every(cells, r"^\d+[.,](0|[1-9]\d*)$"):
        return f"cells such as '{marked[0]}', of which some are equal as decimals but differ as pairs of numbers"
    return None


def _read(cells: pa.Array, decimal: str, group: str) -> Reading:
    groups = f"[{group}{_GROUP_MARKS}]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?(,\d\d)+{groups}\d{{3}})"
    fits = pc.match_substring_regex(cells, rf"^[+-]?{whole}([{decimal}]\d*)?([eE][+-]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring_regex(cells, groups, ""), decimal, ".")
    return _floats(pc.if_else(pc.and_(fits, pc.match_substring_regex(plain, f"^{NUMBER}$")), plain, None))


def _floats(cells: pa.Array) -> Reading:
    return np.asarray(pc.cast(cells, pa.float64()))
