"""How numbers and names are written, on pages and in the terminal alike."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

MISSING = "n/a"
REFERENCE_NAMES = {"chance": "chance", "silent": "best silent policy", "oracle": "oracle"}
CONTROL_NAMES = {"mute": "muted", "shuffle": "shuffled"}
METRIC_NAMES = {"holdout_score": "held-out"}
# Parts of a metric's key that are not plain words.
_SPELLINGS = {
    r"\bholdout\b": "held-out",
    r"\bcross (?=entropy|play)": "cross-",
    r"\bbayesian\b": "Bayesian",
    r"\bv(?=\d$)": "V",
}


def number(value: float | None) -> str:
    """A measurement to three decimals or so, a count in full, and `n/a` for None or NaN."""
    if value is None or not math.isfinite(value):
        return MISSING
    if isinstance(value, Integral) or 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    if 1e-9 < abs(value) < 0.001 or abs(value) >= 1e12:
        return f"{value:.2g}"
    return f"{value:z.3f}" if abs(value) < 100 else f"{value:.1f}"


def interval(bounds: Sequence[float] | None) -> str:
    """An interval, written so that negative ends stay readable."""
    return f"{number(bounds[0])} to {number(bounds[1])}" if bounds else MISSING


def listed(items: Iterable[object], most: int = 8) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def metric_name(key: str) -> str:
    """What a reader calls a metric, a control or a reference. A leading `a_` or `b_` is a team."""
    words = re.sub(r"^([ab])_", lambda team: f"{team[1].upper()}: ", key).replace("_", " ")
    for pattern, spelling in _SPELLINGS.items():
        words = re.sub(pattern, spelling, words)
    return {**METRIC_NAMES, **CONTROL_NAMES, **REFERENCE_NAMES}.get(key, words)


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Each setting under its dotted key, as `--set` takes it."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flat_settings(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return flat


def lead(paragraph: str) -> tuple[str, str]:
    """A paragraph's first sentence, which is set in bold, and the rest."""
    first, stop, rest = paragraph.partition(". ")
    return first + stop.strip(), rest


def cell(value: str | float | None) -> str:
    """Text as it is, and anything else as a number."""
    return value if isinstance(value, str) else number(value)


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey and SVG forbids."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
