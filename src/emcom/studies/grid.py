"""Reads a grid, and gives its combinations and their names."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from emcom.errors import EmcomError
from emcom.runs.files import plain
from emcom.settings.recipes import parse_assignments
from emcom.settings.resolve import Flat, flatten_changes

MOST_ARMS = 1000
_LONGEST_NAME = 80
_TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|.""", re.DOTALL)


def parse_grid(axes: Iterable[str]) -> dict[str, list[Any]]:
    """Reads options of the form KEY=A,B,C."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, equals, text = (part.strip() for part in axis.partition("="))
        values = _split(text)
        if not equals or not all(values):
            raise EmcomError(f"--grid '{axis}' should look like KEY=A,B,C, as in channel.vocab=5,10,20.")
        if key in grid:
            raise EmcomError(f"--grid names {key} twice. Give all its values at once.")
        grid[key] = [parse_assignments([f"{key}={value}"])[key] for value in values]
    return grid


def _split(text: str) -> list[str]:
    """Splits at the commas that are outside brackets, braces and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise EmcomError(f"The brackets in '{text}' do not match. Put the whole --grid option in quotes.")
    return [part.strip() for part in parts]


def combinations(grid: Mapping[str, Any]) -> list[Flat]:
    """Every choice of one value for each key. The last key varies fastest."""
    axes = {}
    for key, values in flatten_changes(grid).items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        axes[key] = list(itertools.islice(values, MOST_ARMS + 1)) if is_list else []
        if not axes[key]:
            raise EmcomError(f"The grid needs a list of one or more values for {key}, not {values!r}.")
    check_size(math.prod(map(len, axes.values())))
    return [dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*axes.values())]


def check_size(arms: int) -> None:
    if arms > MOST_ARMS:
        raise EmcomError(f"That would be more than {MOST_ARMS:,} runs. Use fewer values, or several sweeps.")


def arm_name(prefix: str, values: Flat, taken: Iterable[str]) -> str:
    """A name such as `vocab=5,noise=0.1`, which any file system takes and no arm in `taken` has."""
    short = [key.partition(".")[2] for key in values]
    parts = [
        f"{name if short.count(name) == 1 else key}={_in_words(plain(value))}"
        for name, (key, value) in zip(short, values.items(), strict=True)
    ]
    words = ",".join(filter(None, [prefix, *parts])) or "base"
    stem = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", words)[:_LONGEST_NAME].strip(".")
    # Some file systems ignore case.
    used = {name.lower() for name in taken}
    names = (stem if count == 1 else f"{stem}-{count}" for count in itertools.count(1))
    return next(name for name in names if name.lower() not in used)


def _in_words(value: Any) -> str:
    if isinstance(value, dict) and value.keys() >= {"start", "end"}:
        return f"{value['start']}-to-{value['end']}" + (f"-over-{value['over']}" if "over" in value else "")
    if isinstance(value, list):
        return "+".join(map(_in_words, value)) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)
