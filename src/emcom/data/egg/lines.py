"""Read EGG's text files: `item . item . target`, `features;label`, and plain items among comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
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
_NUMBERS = rf"{NUMBER}(?:(?: *, *| +){NUMBER})*"
DUMP = re.compile(" *; *".join([_NUMBERS] * 4), re.ASCII)  # the external game's input;message;output;label
_EXAMPLES = {_ROUND: "1 0 2 . 1 1 0 . 1", _LABELLED: "0 1 0.5;2", _PLAIN: "2 1 0", DUMP: "0 1;4 0;2;2"}
# Dates, rows of decimals such as `1.5 2.5`, and numbers such as `12 500;3` can match the above by chance.
_TABLE_ROW = re.compile(r"[\d.]+|\d+(?:\.\d*)?(?: \d+(?:\.\d*)?)*|-?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)? ?[;,\t].*")
_COMMENT = re.compile(r"#(?!(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?|N/A).*")  # but not a spreadsheet's errors


def objects_from_lines(path: Path, settings: DataSettings, holdout: float) -> Objects | None:
    """None for any other file."""
    is_other = settings.header or settings.size or settings.sheet or not path.is_file()
    if is_other or not (form := _form(path, settings.encoding)):
        return None
    lines = list(numbered_lines(path, settings.encoding))
    titles = list(takewhile(_is_title, (line for _, line in lines)))
    objects = _objects(path, split_lines(path, lines[len(titles) :], form), form, settings, holdout)
    return replace(objects, notes=(*(f"Skipped the title '{title[:40]}'." for title in titles), *objects.notes))


def _is_title(line: str) -> bool:
    """Words, unlike a line of numbers with a slip or a spreadsheet's error in it."""
    parts = line.replace(";", " ").split()
    numbers = sum(bool(re.fullmatch(rf"{NUMBER}|\.", part)) for part in parts)
    return bool(re.search(r"[^\W\d_]{2}", line)) and "#" not in line and 2 * numbers <= len(parts)


def _objects(
    path: Path, rows: dict[int, list[str]], form: re.Pattern[str], settings: DataSettings, holdout: float
) -> Objects:
    values = np.stack([np.array(" ".join(fields).split(), float) for fields in rows.values()])
    settings = settings.model_copy(update={"encoding": None})
    if form is _PLAIN:
        return objects_from_table(values, settings, holdout)
    if form is _LABELLED:
        return _labelled(values, settings, holdout)
    for number, (*items, target) in rows.items():
        if float(target) >= len(items):
            raise EmcomError(
                f"{path}, line {number}: the target is at position {target.strip()} of {len(items)} items. "
                "Count positions from 0."
            )
    # EGG reads these as categories, however many values they have.
    settings = settings.model_copy(update={"categorical": settings.categorical or ("*",)})
    rounds = values[:, :-1].reshape(len(rows), len(items), -1)
    return objects_from_rounds(rounds, values[:, -1].astype(int), settings, holdout)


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


def _is_header(line: str, form: re.Pattern[str]) -> bool:
    cells = re.split(";" if form is _LABELLED else "[\t,]", line)
    return sum(any(map(str.isalpha, cell)) for cell in cells) > 1


def split_lines(path: Path, lines: Iterable[tuple[int, str]], form: re.Pattern[str]) -> dict[int, list[str]]:
    """The fields of each numbered line, provided that all have the form, and inputs of one shape."""
    rows, shape = {}, None
    for number, line in lines:
        if not form.fullmatch(line := " ".join(line.split())):
            raise EmcomError(
                f"{path}, line {number}: '{line[:40]}' is not in the form of the other lines, which is like "
                f"'{_EXAMPLES[form]}'. Correct it, or start it with #."
            )
        rows[number] = fields = line.replace(",", " ").split("." if form is _ROUND else ";")
        widths = [len(item.split()) for item in (fields[:-1] if form is _ROUND else fields[:1])]
        shape = shape or widths[:1] * len(widths)
        if widths != shape:
            place = f"each of {len(shape)} items" if form is _ROUND else "the input"
            raise EmcomError(
                f"{path}, line {number}: expected {counted(shape[0], 'value')} in {place}, as at the start of the "
                "file. Give every line as many."
            )
    return rows


def _labelled(values: Float64[np.ndarray, "rows values"], settings: DataSettings, holdout: float) -> Objects:
    fix = "Remove it, or add --set data.read_as=table."
    settings.refuse_all_but("features", "ignore", "categorical", "label", "name", source="EGG's lines", fix=fix)
    columns = {f"a{index}": column for index, column in enumerate(values.T[:-1], 1)}
    roles = {"features": ("a*",), "label": "label", "name": ""} | settings.model_dump(exclude_defaults=True)
    return objects_from_table(columns | {"label": values[:, -1]}, DataSettings.model_validate(roles), holdout)
