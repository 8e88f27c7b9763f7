"""Read EGG's text files: `item . item . target`, `features;label`, and plain items among comments."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from emcom.data.delimited import SAMPLE_ROWS
from emcom.data.egg.rounds import objects_from_rounds
from emcom.data.files import filled_lines
from emcom.data.objects import Objects
from emcom.data.table_objects import objects_from_table
from emcom.data.tables import NUMBER
from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.settings.data import DataSettings

_ITEM = r"\d+(?: \d+)*"
_ROUND = re.compile(rf"(?:{_ITEM} ?\. ?){{2,}}\d+")
_LABELLED = re.compile(rf"{NUMBER}(?: {NUMBER})+ ?; ?{NUMBER}")
_MISLABELLED = re.compile(rf"{NUMBER}(?: {NUMBER})+ ?[\t,] ?{NUMBER}")
_PLAIN = re.compile(_ITEM)
_EXAMPLES = {_ROUND: "1 0 2 . 1 1 0 . 1", _LABELLED: "0 1 0.5;2", _PLAIN: "2 1 0"}
# Dates, rows of decimals such as `1.5 2.5`, and numbers such as `12 500;3` can match the above by chance.
_TABLE_ROW = re.compile(r"[\d.]+|\d+(?:\.\d*)?(?: \d+(?:\.\d*)?)*|-?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)? ?[;,\t].*")
_COMMENT = re.compile(r"#(?!(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?|N/A).*")  # but not a spreadsheet's errors


def objects_from_lines(path: Path, settings: DataSettings, holdout: float) -> Objects | None:
    """None for any other file."""
    form = (
        _form(path, settings.encoding)
        if path.is_file() and not (settings.header or settings.size or settings.sheet)
        else None
    )
    if form is None:
        return None
    numbers, values, last = _parse(path, form, settings.encoding)
    settings = settings.model_copy(update={"encoding": None})
    if form is _PLAIN:
        return objects_from_table(np.column_stack([values[:, 0], last]), settings, holdout)
    if form is _LABELLED:
        return _labelled(values[:, 0], last, settings, holdout)
    for number, target in zip(numbers, last, strict=True):
        if target >= values.shape[1]:
            raise EmcomError(
                f"{path}, line {number}: the target is at position {target:g} of {values.shape[1]} items. "
                "Count positions from 0."
            )
    # EGG reads these as categories, however many values they have.
    settings = settings.model_copy(update={"categorical": settings.categorical or ("*",)})
    return objects_from_rounds(values, last.astype(int), settings, holdout)


def numbered_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold something besides a comment."""
    for number, line in filled_lines(path, encoding, []):
        # A spreadsheet adds quotes, and separators for its empty cells.
        if (text := _COMMENT.sub("", line).replace('"', "").strip(";, \t")) and not text.startswith("```"):
            yield number, text


def _form(path: Path, encoding: str | None) -> re.Pattern[str] | None:
    """The form that most of the first lines have."""
    try:
        written = [line for _, line in islice(numbered_lines(path, encoding), SAMPLE_ROWS)]
    except EmcomError:
        return None  # the file may be Parquet or IDX, and otherwise the reader of tables says what is wrong
    if _mostly(_MISLABELLED, written):
        raise EmcomError(
            f"{path} looks like EGG's lines of features;label with a tab or a comma before the label. "
            "Put a semicolon there, or add --set data.read_as=table."
        )
    sample = [" ".join(line.split()) for line in written]
    if sample and all(_PLAIN.fullmatch(line) and " " in line for line in sample):
        return None if _is_table(path, encoding, len(sample[0].split())) else _PLAIN
    return next((form for form in (_ROUND, _LABELLED) if _mostly(form, sample)), None)


def _mostly(form: re.Pattern[str], sample: list[str]) -> bool:
    fitting = list(filter(form.fullmatch, sample))
    if 2 * len(fitting) <= len(sample) or all(map(_TABLE_ROW.fullmatch, fitting)):
        return False
    return form is _ROUND or not any(_is_header(line, form) for line in sample[: sample.index(fitting[0])])


def _is_table(path: Path, encoding: str | None, width: int) -> bool:
    """Whether plain items stand alone, or under a comment that names their columns."""
    text = "\n".join(line for _, line in filled_lines(path, encoding, []))
    above = re.findall(r"\A(?:\s*#(.*))*", text)[0]
    return len(above.split()) == width or not re.search('[#";,]', text)


def _is_title(line: str) -> bool:
    """Words, unlike a line of numbers with a slip in it."""
    parts = line.replace(";", " ").split()
    numbers = sum(bool(re.fullmatch(rf"{NUMBER}|\.", part)) for part in parts)
    return bool(re.search(r"[^\W\d_]{2}", line)) and 2 * numbers <= len(parts) and "#" not in line


def _is_header(line: str, form: re.Pattern[str]) -> bool:
    cells = re.split(";" if form is _LABELLED else "[\t,]", line)
    return sum(any(map(str.isalpha, cell)) for cell in cells) > 1


def _parse(
    path: Path, form: re.Pattern[str], encoding: str | None
) -> tuple[list[int], Float64[np.ndarray, "lines items values"], Float64[np.ndarray, " lines"]]:
    """The number of each line, its items, and the number that ends it."""
    numbers: list[int] = []
    rows: list[np.ndarray] = []
    last, shape = [], None
    for number, line in dropwhile(lambda numbered: _is_title(numbered[1]), numbered_lines(path, encoding)):
        if not form.fullmatch(line := " ".join(line.split())):
            raise EmcomError(
                f"{path}, line {number}: '{line[:40]}' is not in the form of the other lines, which is like "
                f"'{_EXAMPLES[form]}'. Correct it, or start it with #."
            )
        *fields, end = line.rsplit(" ", 1) if form is _PLAIN else line.split(";" if form is _LABELLED else ".")
        items = [field.split() for field in fields]
        shape = shape or [len(items[0])] * len(items)
        if list(map(len, items)) != shape:
            width = shape[0] + (form is _PLAIN)
            each = f" in each of {len(shape)} items" if len(shape) > 1 else ""
            raise EmcomError(
                f"{path}, line {number}: expected {counted(width, 'value')}{each}, as at the start of the file. "
                "Give every line as many."
            )
        numbers.append(number)
        rows.append(np.array(items, float))
        last.append(float(end))
    return numbers, np.stack(rows), np.array(last)


def _labelled(
    features: Float64[np.ndarray, "rows values"],
    labels: Float64[np.ndarray, " rows"],
    settings: DataSettings,
    holdout: float,
) -> Objects:
    fix = "Remove it, or add --set data.read_as=table."
    settings.refuse_all_but("features", "ignore", "categorical", "label", "name", source="EGG's lines", fix=fix)
    columns = {f"a{index}": column for index, column in enumerate(features.T, 1)}
    roles = {"features": ("a*",), "label": "label", "name": ""} | settings.model_dump(exclude_defaults=True)
    return objects_from_table(columns | {"label": labels}, DataSettings.model_validate(roles), holdout)
