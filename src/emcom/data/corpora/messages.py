"""Turn messages, as text, lists or arrays, into padded symbols, and find where they end."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from emcom.data.columns import Raw, as_text
from emcom.data.numbers import every, matching
from emcom.data.tables import NUMBER
from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import PAD, check_size

SPLITS = ("auto", "words", "chars")
Symbols = Int[np.ndarray, "rows width"]

_LIST = r"(?s)^(?:array|tensor)?\(?[\[(](.*?)[\])](?:, *\w+=[^\])]*)?\)?$"


def encode_messages(
    columns: list[Raw], split: str, eos: Any, format_eos: str | None, notes: list[str]
) -> tuple[Symbols, list[str]]:
    """Padded symbols and their names, from a column of messages or from a column for each position."""
    if split not in SPLITS:
        raise EmcomError(f"Messages cannot be split into '{split}'. {suggest(split, SPLITS)}")
    symbols, names = _symbols(_joined(columns) if len(columns) > 1 else columns[0], split, notes)
    if "-1" in names and eos is None and _only_trails(symbols, names.index("-1")):
        symbols = np.where(symbols == names.index("-1"), PAD, symbols)
        notes.append("-1 was read as padding.")
    end, note = _end_symbol(symbols, names, eos, format_eos)
    notes.append(note)
    if end is not None:
        symbols = np.where(np.logical_or.accumulate(symbols == end, axis=1), PAD, symbols)
    lengths = np.count_nonzero(symbols != PAD, axis=1)
    if empty := np.count_nonzero(lengths == 0):
        notes.append(f"{empty:,} of the {len(lengths):,} messages {'is' if empty == 1 else 'are'} empty.")
    return symbols[:, : lengths.max()], names


def _joined(columns: list[Raw]) -> pa.Array:
    check_size(len(columns[0]), len(columns))
    if not all(texts := list(map(as_text, columns))):
        raise EmcomError("When messages take several columns, each cell must hold one symbol.")
    by_row = np.arange(len(columns[0]) * len(texts)).reshape(len(texts), -1).T.ravel()
    return pa.FixedSizeListArray.from_arrays(pa.concat_arrays(texts).take(by_row), len(texts))


@np.errstate(over="ignore", invalid="ignore")
def _array_lists(array: np.ndarray, notes: list[str]) -> pa.Array:
    check_size(len(array), array.shape[1])
    if array.ndim == 3 and array.shape[2] > 1:
        if not np.allclose(array.sum(axis=2), 1, atol=0.02):
            raise EmcomError(f"Messages of shape {array.shape} are not one-hot. Give them as [rows, length].")
        array = array.argmax(axis=2)
        notes.append("Each symbol is the argmax of its one-hot or soft vector.")
    flat = pa.array(array.ravel().astype(np.result_type(array, np.int32), copy=False), from_pandas=True)
    return pa.LargeListArray.from_arrays(np.arange(len(array) + 1) * array[0].size, flat)


def _symbols(cells: Raw, split: str, notes: list[str]) -> tuple[Symbols, list[str]]:
    cells = _array_lists(cells, notes) if isinstance(cells, np.ndarray) and cells.ndim > 1 else cells
    if written := isinstance(cells, np.ndarray) or not hasattr(cells.type, "value_type"):
        if (text := as_text(cells)) is None:
            raise EmcomError("A message must be text, a number or a list. Choose another column with --message.")
        is_number = split == "auto" and (isinstance(cells, np.ndarray) or pa.types.is_integer(cells.type))
        cells = _split_text(text.fill_null(""), "words" if is_number else split, notes)
    if pa.types.is_nested(cells.type.value_type):
        raise EmcomError("A message must be a flat list of symbols. Join its parts, or take their argmax.")
    encoded = cells.flatten().dictionary_encode()
    spellings = ["" if token is None else _plain(str(token).strip()) for token in encoded.dictionary.to_pylist()]
    names = sorted(set(spellings) - {""}, key=lambda name: (len(name), name))
    if any(re.search(r"\.|e-|inf", name) for name in names) and all(re.fullmatch(f"{NUMBER}|-?inf", n) for n in names):
        raise EmcomError("The messages hold fractions, but symbols are whole numbers or words. Take their argmax.")
    numbers = {name: number for number, name in enumerate(names)}
    ids = np.array([numbers.get(name, PAD) for name in (*spellings, "")], np.int32)[encoded.indices.fill_null(-1)]
    # Empty cells pad a message that is spread over columns.
    rows, present = pc.list_parent_indices(cells).to_numpy(), ids != PAD
    if not written and len(gaps := rows[1:][present[1:] & ~present[:-1] & (rows[1:] == rows[:-1])]):
        raise EmcomError(f"Row {gaps[0] + 1} has a missing symbol within its message. Fill it in, or remove it.")
    lengths = np.bincount(rows[present], minlength=len(cells))
    check_size(len(lengths), lengths.max())
    padded = np.full((len(lengths), lengths.max()), PAD, np.int32)
    padded[np.arange(padded.shape[1])[None, :] < lengths[:, None]] = ids[present]
    return padded, names


def _plain(token: str) -> str:
    """A whole number that went through floats, such as 3.0, is still the symbol 3."""
    whole = re.fullmatch(r"-?\d+\.0*|\d\.\d+e\+0\d", token) and float(token).is_integer()
    return str(int(float(token))) if whole else token


def _split_text(text: pa.Array, split: str, notes: list[str]) -> pa.Array:
    if split != "auto":
        return pc.utf8_split_whitespace(pc.replace_substring_regex(text, "(.)", r"\1 ") if split == "chars" else text)
    spoken = pc.unique(matching(text, "."))
    if every(spoken, _LIST):
        if matching(spoken, r"\d,?\s+\.\.\."):
            raise EmcomError("A message is a list cut short by '...'. Save the messages in full.")
        text = pc.replace_substring_regex(text, _LIST, r"\1")
        text = pc.replace_substring_regex(text, r"""^['"]|['"]$|['"]?(,\s*|\s+)['"]?""", " ")
    elif every(spoken, r"^\d+([._-]\d+)*$") and not every(spoken, r"^\d+(\.0|\.\d{4,})?$"):
        return pc.split_pattern_regex(text, "[._-]")
    elif matching(spoken, "[,;|]") and (every(spoken, r"^\S*$") or every(spoken, r"^[^\pL]*$")):
        text = pc.replace_substring_regex(text, "[,;|]", " ")
    elif every(spoken, r"^\S*$") and matching(spoken, ".."):
        # Equally long messages that are more than their characters look like a code of a character a place.
        said = spoken.to_pylist()
        if len(set(map(len, said))) == 1 and len(said) >= len(set("".join(said))):
            raise EmcomError(
                f"A message such as '{said[0][:40]}' may be one symbol, or a symbol for each character. "
                "Add --symbols words for the first, or --symbols chars for the second."
            )
        notes.append("Each message was read as one symbol. If each character is a symbol, add --symbols chars.")
    return pc.utf8_split_whitespace(text)


def _only_trails(symbols: Symbols, symbol: int) -> bool:
    """Whether nothing but itself ever follows a symbol."""
    following = symbols[:, 1:][symbols[:, :-1] == symbol]
    return bool(((following == symbol) | (following == PAD)).all())


def _end_symbol(symbols: Symbols, names: list[str], eos: Any, format_eos: str | None) -> tuple[int | None, str]:
    """The symbol that ends a message, if any, and a sentence that says how that was decided."""
    if eos is not None or format_eos is not None:
        name, why = (str(eos), "as you asked") if eos is not None else (format_eos, "as the format says")
        if name == "none":
            return None, f"There is no end symbol, {why}."
        if name in names:
            return names.index(name), f"The end symbol is {name}, {why}. It and all that follows were cut."
        return None, f"The end symbol {name} occurs in no message, so nothing was cut."
    lengths = np.count_nonzero(symbols != PAD, axis=1)
    spoken, lengths = symbols[lengths > 0], lengths[lengths > 0]
    last, before = (spoken[np.arange(len(spoken)), (lengths - back).clip(0)] for back in (1, 2))
    repeated, closes_all = last[(last == before) & (lengths > 1)], len(np.unique(last)) == 1
    end = int(np.bincount(last if closes_all else repeated).argmax()) if closes_all or len(repeated) else None
    if end is None or not _only_trails(symbols, end) or (symbols[:, 0] == end).all():
        return None, "No end symbol was assumed."
    name = names[end]
    if closes_all and len(repeated) and (symbols != PAD).all():
        return end, f"The symbol {name} is plainly padding, by ELCC's rule, and was cut. --eos none keeps it."
    return None, f"No end symbol was assumed. {name} occurs only at the end of messages: --eos {name} cuts it."
