"""Read other people's corpora: choose the columns, and build a Corpus from them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from emcom.data.columns import as_text
from emcom.data.corpora.cells import MESSAGE_NAMES, Cells
from emcom.data.corpora.files import Columns, read_columns
from emcom.data.corpora.meanings import encode_meanings, row_shares, row_texts
from emcom.data.corpora.messages import encode_messages
from emcom.data.names import matching_names, natural_order, words
from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import Corpus, check_size
from emcom.metrics.counting import recode_names

MAX_GROUPS = 200
# For each optional column: the field of a Corpus that it fills, how it is read, and its usual names.
_ROLES = {
    "name": ("names", row_texts, ("name", "names")),
    "label": ("labels", row_texts, ("label", "labels", "class", "category")),
    "outcome": ("correct", row_shares, ("outcome", "correct", "acc", "accuracy", "success")),
    "held_out": ("held_out", row_shares, ("heldout", "holdout")),
}
_MEANING_NAMES = r"(meanings?|attributes?)\b.*|concepts?|inputs?|observations?|sender input"
_SOURCES = ("seed", "speaker", "agent", "sender", "run", "epoch", "step", "update", "generation")
_BOOKKEEPING = {
    *_SOURCES,
    *("id", "idx", "index", "row", "episode", "split", "time", "timestamp", "date", "length", "listener"),
    *("receiver", "reward", "score", "loss", "guess", "prediction", "output", "unnamed", "comment", "notes"),
}

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Layout:
    """How to read a corpus. A column left as None is found by its name, and "none" means that there is none.

    Attributes:
        message: The column of messages, or several columns of one symbol each. Wildcards are allowed.
        meaning: The columns of meanings.
        name: What each row was about.
        label: Each row's class, for purity.
        outcome: Whether the listener was right.
        held_out: Whether the meaning was kept out of training.
        symbols: How text is split: "auto", "words" or "chars".
        eos: The end symbol, or "none".
        decimal: "point" or "comma", where a meaning such as 1,234 could be read either way.
        complete: The rows are the whole language of a deterministic speaker.
    """

    message: Names = None
    meaning: Names = None
    name: str | None = None
    label: str | None = None
    outcome: str | None = None
    held_out: str | None = None
    symbols: str = "auto"
    eos: str | int | None = None
    decimal: str | None = None
    complete: bool = False


def read_corpus(source: Any, layout: Layout | None = None) -> Corpus:
    """The corpus in a file or a data frame."""
    layout = layout or Layout()
    return _from_columns(read_columns(source, _names_a_column(layout)), layout, None)


def read_groups(source: Any, group: str, layout: Layout | None = None) -> dict[str, Corpus]:
    """A corpus for each value of the column `group`. All share one reading of symbols and meanings."""
    layout = layout or Layout()
    columns = read_columns(source, _names_a_column(layout, group))
    column = _one("group", group, columns.cells)
    if column is None:
        raise EmcomError(f"--group needs a column. {suggest(group, columns.cells)}")
    ids, values = recode_names(row_texts(column, columns.cells[column]))
    if len(values) > MAX_GROUPS:
        raise EmcomError(f"'{column}' has {len(values):,} values, and the limit is {MAX_GROUPS} groups.")
    corpus = _from_columns(columns, layout, column)
    order = sorted(range(len(values)), key=lambda i: natural_order(values[i]))
    return {values[i]: corpus.take(np.flatnonzero(ids == i)) for i in order}


def build_corpus(
    messages: Cells,
    meanings: Mapping[str, Cells],
    extras: Mapping[str, np.ndarray],
    layout: Layout,
    format_eos: str | None = None,
    notes: Sequence[str] = (),
) -> Corpus:
    """A corpus from chosen columns. `extras` comes from `read_extras`."""
    check_size(len(messages), 1)
    _check_rows(len(messages), {**meanings, **extras})
    if layout.decimal not in (None, "point", "comma"):
        raise EmcomError(f"The decimal mark is point or comma, not '{layout.decimal}'.")
    symbols, names, message_notes = encode_messages(messages, layout.symbols, layout.eos, format_eos)
    fields, meaning_notes = encode_meanings(meanings, layout.decimal) if meanings else ({}, [])
    fields |= extras
    notes = [*notes, *message_notes, *meaning_notes]
    return Corpus(symbols, symbol_names=names, complete=layout.complete, notes=notes, **fields)


def read_extras(columns: Mapping[str, Cells]) -> dict[str, np.ndarray]:
    """Columns keyed by the fields `names`, `labels`, `correct` and `held_out`, as a Corpus takes them."""
    return {field: read(field, columns[field]) for field, read, _ in _ROLES.values() if field in columns}


def joined_positions(columns: Mapping[str, Cells]) -> Cells:
    """Messages that are spread over columns, a symbol in each."""
    first, *others = columns.values()
    if not others:
        return first
    _check_rows(len(first), columns)
    check_size(len(first), len(columns))
    texts = [
        as_text(pa.array(cells, from_pandas=True) if getattr(cells, "ndim", 0) == 1 else cells)
        for cells in columns.values()
    ]
    if any(text is None for text in texts):
        raise EmcomError("When messages take several columns, each cell must hold one symbol.")
    by_row = np.arange(len(first) * len(texts)).reshape(len(texts), -1).T.ravel()
    return pa.FixedSizeListArray.from_arrays(pa.concat_arrays(texts).take(by_row), len(texts))


def message_column(cells: Mapping[str, Cells]) -> str | None:
    return _usual(MESSAGE_NAMES, cells) or (next(iter(cells)) if len(cells) == 1 else None)


def _from_columns(columns: Columns, layout: Layout, group: str | None) -> Corpus:
    cells = columns.cells
    if not cells:
        raise EmcomError("The corpus has no messages.")
    message = _resolve("message", layout.message or [message_column(cells) or "none"], cells)
    if not message:
        raise EmcomError(f"Say which column holds the messages with --message. {suggest('message', cells)}")
    check_size(len(cells[message[0]]), 1)
    given = layout.meaning if layout.meaning is not None else columns.meaning
    meaning = _resolve("meaning", given or (), cells)
    free = {name: column for name, column in cells.items() if name not in {*message, *meaning, group}}
    roles, extras, notes = {}, {}, []
    for role, (field, read, usual) in _ROLES.items():
        asked = getattr(layout, role)
        if (name := _usual(usual, free) if asked is None else _one(role, asked, cells)) is None:
            continue
        free.pop(name, None)
        # A column that merely has the usual name is left out if it cannot play the role.
        try:
            _check_rows(len(cells[message[0]]), {name: cells[name]})
            extras[field], roles[role] = read(name, cells[name]), name
        except EmcomError as error:
            if asked is not None:
                raise
            notes.append(f"The column '{name}' was not used as the {role}. {error}")
    if given is None:
        meaning = _meaning_columns(free, cells) or [roles[role] for role in ("name", "label") if role in roles][:1]
    used = {"messages": message, "meanings": meaning or ["none"]} | {role: [name] for role, name in roles.items()}
    listing = "; ".join(f"{role}: {', '.join(names)[:200]}" for role, names in used.items())
    if len(cells) > 1:
        hint = " The meanings are a guess: --meaning chooses others." if given is None and len(meaning) > 1 else ""
        notes.insert(0, f"Columns used. {listing}.{hint}")
    if group is None and (source := _mixed_source(free, meaning)):
        notes.append(f"Rows with different values of '{source}' are pooled. --group {source} keeps them apart.")
    if group is not None:
        _check_rows(len(cells[message[0]]), {group: cells[group]})
    messages = joined_positions({name: cells[name] for name in message})
    return build_corpus(messages, {name: cells[name] for name in meaning}, extras, layout, columns.eos, notes)


def _meaning_columns(free: Mapping[str, Cells], columns: Mapping[str, Cells]) -> list[str]:
    """Those called so, or else all that do not merely keep the books."""
    if spelled_out := [name for name in free if name.startswith("meaning:")]:  # as emcom exports them
        return spelled_out
    called_so = [name for name in free if re.fullmatch(_MEANING_NAMES, " ".join(words(name)))]
    others = [name for name in free if not _BOOKKEEPING.intersection(words(name))]
    # An unnamed first column before named ones is a data frame's index.
    return called_so or [name for name in others if name != "column_1" or "column_2" in columns]


def _mixed_source(free: Mapping[str, Cells], meaning: Sequence[str]) -> str | None:
    for name, cells in free.items():
        if name.lower() in _SOURCES and name not in meaning:
            with suppress(EmcomError):
                if len(set(row_texts(name, cells))) > 1:
                    return name
    return None


def _check_rows(messages: int, columns: Mapping[str, Cells]) -> None:
    for name, cells in columns.items():
        if len(cells) != messages:
            raise EmcomError(f"There are {messages:,} messages but {len(cells):,} rows of '{name}'. Give one for each.")


def _names_a_column(layout: Layout, group: str | None = None) -> bool | None:
    """True if the user's names show that the table has a header, and None if the cells must decide."""
    given = [name for names in (layout.message, layout.meaning, group) for name in _listed(names or ())]
    return any(name != "none" and not name.startswith(("column_", "*")) for name in given) or None


def _usual(names: Sequence[str], cells: Mapping[str, Cells]) -> str | None:
    by_plain_name = {"".join(words(name)): name for name in reversed(list(cells))}
    return next((by_plain_name[name] for name in names if name in by_plain_name), None)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]


def _resolve(role: str, given: str | Sequence[str], cells: Mapping[str, Cells]) -> list[str]:
    """The columns that a user's names or wildcards stand for."""
    found = []
    for pattern in [given] if isinstance(given, str) and given in cells else _listed(given):
        matches = matching_names(pattern, cells)
        if not matches and pattern != "none":
            raise EmcomError(
                f"There is no column '{pattern}' for --{role.replace('_', '-')}. {suggest(pattern, cells)}"
            )
        found += matches
    return list(dict.fromkeys(found))


def _one(role: str, given: str, cells: Mapping[str, Cells]) -> str | None:
    names = _resolve(role, given, cells)
    if len(names) > 1:
        raise EmcomError(f"--{role.replace('_', '-')} takes one column, not {', '.join(names[:5])}.")
    return names[0] if names else None
