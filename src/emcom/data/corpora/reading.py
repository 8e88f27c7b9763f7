"""Read other people's corpora: choose the columns, and build a Corpus from them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float64

from emcom.data.columns import Raw
from emcom.data.corpora import roles
from emcom.data.corpora.files import read_columns
from emcom.data.corpora.meanings import encode_meanings, row_texts
from emcom.data.corpora.messages import encode_messages
from emcom.data.names import left_out, listed, matching_names, natural_order
from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import Corpus, check_size
from emcom.metrics.counting import recode_names
from emcom.settings.data import DataSettings, as_list

MAX_GROUPS = 200
Columns = Mapping[str, Raw]


@dataclass(frozen=True)
class Layout:
    """The reading options of `emcom analyze`. A column left as None is inferred, and "none" turns it off."""

    message: str | Sequence[str] | None = None
    meaning: str | Sequence[str] | None = None
    name: str | None = None
    label: str | None = None
    outcome: str | None = None
    held_out: str | None = None
    symbols: str = "auto"
    eos: str | int | None = None
    decimal: str | None = None
    complete: bool = False
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None


def read_corpus(source: Any, layout: Layout | None = None) -> Corpus:
    """The corpus in a file or a data frame."""
    return read_groups(source, None, layout)[""]


def read_groups(source: Any, group: str | None, layout: Layout | None = None) -> dict[str, Corpus]:
    """A corpus for each value of the column `group`. All share one reading of symbols and meanings."""
    layout, notes = layout or Layout(), list[str]()
    # A column's name shows that there is a header.
    names = [name for given in (layout.message, layout.meaning, group) for name in as_list(given or ())]
    named = any(not re.match(r"none$|column_|\*", str(name)) for name in names) or None
    header = named if layout.header is None else layout.header
    settings = DataSettings(header=header, encoding=layout.encoding, sheet=layout.sheet)
    cells, eos, meaning, label = read_columns(source, settings, notes)
    if not cells:
        raise EmcomError("The corpus has no messages.")
    hint = " The meanings are a guess: --meaning chooses others." * (layout.meaning is None)
    layout = replace(layout, meaning=meaning if hint else layout.meaning, label=layout.label or label)
    used, unused = _choose(cells, layout, group)
    if len(cells) > 1:
        listing = "; ".join(f"{role}: {listed(names, cells)}" for role, names in used.items() if names)
        notes += [f"Columns used. {listing}.{hint}", *left_out(unused, cells)]
    for name in unused:
        if not group and name.lower() in roles.SOURCES and roles.value_ids(cells[name]).any():
            notes.append(f"Rows with different values of '{name}' are pooled. --group {name} keeps them apart.")
    chosen = {role: {name: cells[name] for name in names} for role, names in used.items()}
    corpus, outcomes = build_corpus(chosen, layout, eos, notes)

    ids, values = np.zeros(corpus.rows, np.int32), [""]
    for name in used["group"]:
        ids, values = recode_names(row_texts(name, cells[name]))
    if len(values) > MAX_GROUPS:
        raise EmcomError(f"'{group}' has {len(values):,} values, and the limit is {MAX_GROUPS} groups.")
    if doubtful := {name: cells[name] for name, why in unused.items() if why == roles.BOOKKEEPING}:
        roles.check_bookkeeping(doubtful, corpus, ids)
    rows = {value: np.flatnonzero(ids == values.index(value)) for value in sorted(values, key=natural_order)}
    return {value: with_outcomes(corpus.take(at) if group else corpus, outcomes[at]) for value, at in rows.items()}


def build_corpus(
    chosen: Mapping[str, Columns], layout: Layout, eos: str | None, notes: list[str]
) -> tuple[Corpus, Float64[np.ndarray, " rows"]]:
    """A corpus from the columns for "messages", "meanings" and each of ROLES, and its outcomes, NaN where unknown."""
    check_size(rows := len(next(iter(chosen["messages"].values()))), 1)
    for name, cells in (column for columns in chosen.values() for column in columns.items()):
        if len(cells) != rows:
            raise EmcomError(f"There are {rows:,} messages but {len(cells):,} rows of '{name}'. Give one for each.")
    if layout.decimal not in (None, "point", "comma"):
        raise EmcomError(f"The decimal mark is point or comma, not '{layout.decimal}'.")
    symbols, names = encode_messages([*chosen["messages"].values()], layout.symbols, layout.eos, eos, notes)
    fields = encode_meanings(chosen["meanings"], layout.decimal, notes) if chosen["meanings"] else {}
    facts = {role: read(*column) for role, (read, _) in roles.ROLES.items() for column in chosen[role].items()}
    fields |= {"names": facts.get("name"), "labels": facts.get("label")}
    fields["held_out"] = facts["held_out"] > 0 if "held_out" in facts else None
    outcomes = facts.get("outcome", np.full(rows, np.nan))
    if "outcome" in facts and (gaps := np.isnan(outcomes).sum()):
        notes.append(f"{gaps:,} of the {rows:,} rows have no outcome. Accuracy is of the others, withheld or not.")
    corpus = Corpus(symbols, symbol_names=names, complete=layout.complete, notes=list(dict.fromkeys(notes)), **fields)
    return corpus, outcomes


def with_outcomes(corpus: Corpus, outcomes: Float64[np.ndarray, " rows"]) -> Corpus:
    """Gaps get the mean, which leaves the accuracy that of the other rows, though not that of the withheld ones."""
    if (gaps := np.isnan(outcomes)).all():
        return corpus
    held_out = None if gaps.any() else corpus.held_out
    return replace(corpus, correct=np.where(gaps, np.nanmean(outcomes), outcomes), held_out=held_out)


def _choose(cells: Columns, layout: Layout, group: str | None) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The columns for each role, and the reason for each column that has none."""
    used = {"messages": _resolve("message", layout.message or roles.message_column(cells), cells)}
    if not used["messages"]:
        raise EmcomError(f"Say which column holds the messages with --message. {suggest('message', cells)}")
    used["meanings"] = _resolve("meaning", layout.meaning, cells)
    used |= {role: _resolve(role, getattr(layout, role, group), cells) for role in (*roles.ROLES, "group")}
    taken, rows = {name for names in used.values() for name in names}, len(cells[used["messages"][0]])
    unused = {name: "not one for each row" for name in cells if name not in taken and len(cells[name]) != rows}
    free = {name: cells[name] for name in cells if rows and name not in taken and name not in unused}
    for role, (read, usual) in roles.ROLES.items():
        if getattr(layout, role) is None and (name := roles.usual_column(usual, free)):
            try:
                read(name, free.pop(name))
                used[role] = [name]
            except EmcomError as error:
                unused[name] = f"not the {role}. {error}".rstrip(".")
    if layout.meaning is not None:
        return used, unused | dict.fromkeys(free, "not among the meanings")
    unused |= roles.not_meanings(free, cells)
    used["meanings"] = [name for name in free if name not in unused] or [*used["name"], *used["label"]][:1]
    return used, unused


def _resolve(role: str, given: str | Sequence[str] | None, cells: Columns) -> list[str]:
    """The columns that a user's names or wildcards stand for."""
    option = f"--{role.replace('_', '-')}"
    patterns = [given] if isinstance(given, str) and given in cells else map(str, as_list(given or ()))
    names = matching_names(option, (pattern for pattern in patterns if pattern != "none" or pattern in cells), cells)
    if len(names) > 1 and role not in ("message", "meaning"):
        raise EmcomError(f"{option} takes one column, not {listed(names, cells)}.")
    return names
