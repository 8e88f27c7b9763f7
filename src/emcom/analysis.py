"""Analyse any corpus: lists, arrays, data frames or files. Nothing here imports JAX."""

from dataclasses import fields
from os import PathLike
from typing import Any

from emcom.data.corpora.reading import Layout, build_corpus, read_corpus, read_groups, with_outcomes
from emcom.data.corpora.roles import message_column
from emcom.data.raw_columns import as_cells, named_columns
from emcom.metrics.analysis import Analysis, analyze_corpus
from emcom.metrics.corpus import Corpus


def analyze(
    messages: Any,
    meanings: Any = None,
    *,
    names: Any = None,
    labels: Any = None,
    correct: Any = None,
    held_out: Any = None,
    **options: Any,
) -> Analysis:
    """Measure a language.

    Args:
        messages: A row for each message: lists of symbols, text, an array (padded with -1, or one-hot), or a
            data frame with a column for each position. A Corpus is taken as it is. A path, or a data frame
            with a column of messages and no other argument, goes to `analyze_file`.
        meanings: What each message was about: values, tuples, records, an array of any shape or a data frame.
            Text and whole numbers are categories, and other numbers are real-valued.
        names: A name for each row, shown beside its message.
        labels: A class for each row, for purity.
        correct: Whether the listener was right in each row.
        held_out: Whether each row's meaning was kept out of training.
        options: `symbols`, `eos` and `complete`, as in `Layout`, and the options of `analyze_corpus`.
    """
    if isinstance(messages, Corpus):
        return analyze_corpus(messages, **options)
    given = {"name": names, "label": labels, "outcome": correct, "held_out": held_out}
    chosen = {role: {} if values is None else {role: as_cells(values)} for role, values in given.items()}
    table = named_columns(messages)
    column = options.get("message") or (table and message_column(table))
    if meanings is None and not any(chosen.values()) and (column or isinstance(messages, str | PathLike)):
        return analyze_file(table or messages, **options)
    layout, options = _split_options(options)
    table = table or {"message": as_cells(messages)}
    chosen["messages"] = {column: table[column]} if column in table else table
    chosen["meanings"] = {} if meanings is None else named_columns(meanings) or {"meaning": as_cells(meanings)}
    return analyze_corpus(with_outcomes(*build_corpus(chosen, layout, None, [])), **options)


def analyze_file(source: Any, **options: Any) -> Analysis:
    """Measure the corpus in a file or a data frame.

    The options are the fields of `Layout`, such as `message`, `meaning` and `eos`, and the options of
    `analyze_corpus`, such as `message_distance`.
    """
    layout, options = _split_options(options)
    return analyze_corpus(read_corpus(source, layout), **options)


def analyze_groups(source: Any, group: str, **options: Any) -> dict[str, Analysis]:
    """Like `analyze_file`, for each value of the column `group`."""
    layout, options = _split_options(options)
    found = {value: analyze_corpus(corpus, **options) for value, corpus in read_groups(source, group, layout).items()}
    for analysis in found.values():
        analysis.methods["group"] = group
    return found


def _split_options(options: dict[str, Any]) -> tuple[Layout, dict[str, Any]]:
    reading = {field.name for field in fields(Layout)}
    layout = Layout(**{key: value for key, value in options.items() if key in reading})
    return layout, {key: value for key, value in options.items() if key not in reading}
