"""Decide which columns of a corpus are the meanings and the other facts about its messages."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from emcom.data.columns import Numbers, Raw, typed_columns
from emcom.data.corpora.meanings import is_categorical, row_shares, row_texts
from emcom.data.leaks import Codes, misses
from emcom.data.names import MESSAGE_NAMES, words
from emcom.data.roles import DATES, IDENTIFIER, fault
from emcom.errors import EmcomError
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import recode_names, row_ids

# For each optional column: how it is read, and its usual names.
ROLES = {
    "name": (row_texts, ("name", "names")),
    "label": (row_texts, ("label", "labels", "class", "category")),
    "outcome": (row_shares, ("outcome", "correct", "acc", "accuracy", "success")),
    "held_out": (row_shares, ("heldout", "holdout")),
}
BOOKKEEPING = "named like bookkeeping, with no sign of being a meaning"
SOURCES = ("seed", "speaker", "agent", "sender", "run", "epoch", "step", "update", "generation")
_MEANING_NAMES = r"(meanings?|attributes?)\b.*|concepts?|inputs?|observations?|sender input"
_BOOKKEEPING_WORDS = {
    *SOURCES,
    *("id", "idx", "index", "episode", "split", "time", "timestamp", "date", "length", "listener"),
    *("receiver", "reward", "score", "loss", "guess", "prediction", "output", "unnamed", "comment", "notes"),
}


def usual_column(usual: Sequence[str], names: Iterable[str]) -> str | None:
    return next((name for plain in usual for name in names if "".join(words(name)) == plain), None)


def message_column(cells: Mapping[str, Raw]) -> str | None:
    return usual_column(MESSAGE_NAMES, cells) or (next(iter(cells)) if len(cells) == 1 else None)


def not_meanings(free: Mapping[str, Raw], table: Collection[str]) -> dict[str, str]:
    """The reason against each column that is not taken for a meaning."""
    called_so = [name for name in free if name.startswith("meaning:")]  # as emcom exports them
    if called_so := called_so or [name for name in free if re.fullmatch(_MEANING_NAMES, " ".join(words(name)))]:
        return {name: "others are called meanings" for name in free if name not in called_so}
    reasons = {name: why for name, cells in free.items() if (why := _fault(name, cells, table))}
    # With nothing else to talk about, numbered things are what the messages name, unless they are a frame's index.
    is_alone = len(free) == 1 and ("column_1" not in free or "column_2" in table) and IDENTIFIER in reasons.values()
    return {} if is_alone and not _BOOKKEEPING_WORDS.intersection(words(*free)) else reasons


def _fault(name: str, cells: Raw, table: Collection[str]) -> str | None:
    column = typed_columns({name: cells}, None, [name])[name]
    if (why := fault(name, column, table)) in ("empty", "constant", IDENTIFIER, DATES):
        return why
    if isinstance(column, Numbers) and np.isnan(column.values).any() and not is_categorical(column.values[:, None]):
        return "real numbers with gaps"
    return BOOKKEEPING if _BOOKKEEPING_WORDS.intersection(words(name)) else None


def value_ids(cells: Raw) -> Codes:
    """Equal for equal cells, and all 0 unless each cell is one word or number."""
    try:
        return recode_names(row_texts("", cells))[0]
    except EmcomError:
        return np.zeros(len(cells), np.int32)


def check_bookkeeping(columns: Mapping[str, Raw], corpus: Corpus, groups: Codes) -> None:
    """Ask about columns that are named like bookkeeping, but decide the messages as a meaning would."""
    doubtful = {
        name: ids for name in columns if 0 < int((ids := value_ids(columns[name])).max()) ** 2 < 4 * corpus.rows
    }
    known = [groups, corpus.meaning_ids if corpus.has_meanings else groups]
    without, together = (row_ids(np.column_stack(keys)) for keys in (known, [*known, *doubtful.values()]))
    if 4 * misses(together, corpus.message_ids) < misses(without, corpus.message_ids):
        raise EmcomError(
            f"The messages depend on {', '.join(doubtful)}, which may be bookkeeping or part of the meaning. Name the "
            "meanings with --meaning COL,COL, or keep different languages apart with --group COL."
        )
