"""Turn messages, as text, lists or arrays, into padded symbols, and find where they end."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from emcom.data.columns import as_text
from emcom.data.corpora.cells import Cells
from emcom.data.tables import NUMBER
from emcom.errors import EmcomError, suggest
from emcom.metrics.corpus import PAD, check_size
from emcom.metrics.counting import recode

SPLITS = ("auto", "words", "chars")
Symbols = Int[np.ndarray, "rows width"]

_LIST = r"(?s)^(?:array|tensor)?\(?[\[(](.*?)[\])](?:, *\w+=[^\])]*)?\)?$"
_NOT_SYMBOLS = "The messages hold fractions, but symbols are whole numbers or words. Take their argmax first."


def encode_messages(cells: Cells, split: str, eos: Any, format_eos: str | None) -> tuple[Symbols, list[str], list[str]]:
    """Padded symbols, the symbols' names, and notes on how they were read."""
    if split not in SPLITS:
        raise EmcomError(f"Messages cannot be split into '{split}'. {suggest(split, SPLITS)}")
    notes: list[str] = []
    symbols, names = (
        _from_array(cells, split, notes) if isinstance(cells, np.ndarray) else _from_cells(cells, split, notes)
    )
    if "-1" in names and eos is None and _only_trails(symbols, names.index("-1")):
        symbols = np.where(symbols == names.index("-1"), PAD, symbols)
        notes.append("-1 was read as padding.")
    end, note = _end_symbol(symbols, names, eos, format_eos)
    if end is not None:
        symbols = np.where(np.logical_or.accumulate(symbols == end, axis=1), PAD, symbols)
    lengths = np.count_nonzero(symbols != PAD, axis=1)
    if empty := np.count_nonzero(lengths == 0):
        notes.append(f"{empty:,} of the {len(lengths):,} messages {'is' if empty == 1 else 'are'} empty.")
    return symbols[:, : lengths.max()], names, [note, *notes]


@np.errstate(over="ignore", invalid="ignore")
def _from_array(array: np.ndarray, split: str, notes: list[str]) -> tuple[Symbols, list[str]]:
    check_size(len(array), array.shape[1] if array.ndim > 1 else 1)
    if array.ndim == 3 and array.shape[2] > 1:
        if not np.allclose(array.sum(axis=2), 1, atol=0.02):
            raise EmcomError(f"Messages of shape {array.shape} are not one-hot. Give them as [rows, length].")
        array = array.argmax(axis=2)
        notes.append("Each symbol is the argmax of its one-hot or soft vector.")
    if array.ndim == 1 and split == "chars":
        return _from_cells(pa.array(array), split, notes)
    array = array.reshape(len(array), -1)
    present = array == array
    _refuse_gaps(np.flatnonzero((present[:, 1:] & ~present[:, :-1]).any(axis=1)))
    flat = array[present]
    if flat.dtype.kind == "f" and not ((np.abs(flat) <= np.float64(2**53)).all() and (flat == flat.round()).all()):
        raise EmcomError(_NOT_SYMBOLS)
    ids, values = recode(flat.astype(np.int64, copy=False))
    return _padded(ids, present.sum(axis=1)), [str(value) for value in values.tolist()]


def _from_cells(cells: pa.Array, split: str, notes: list[str]) -> tuple[Symbols, list[str]]:
    check_size(len(cells), 1)
    if written := not hasattr(cells.type, "value_type"):
        if (text := as_text(cells)) is None:
            raise EmcomError(f"A message must be text, a number or a list, not {cells.type}.")
        cells = _split_text(text.fill_null(""), split, notes)
    flat = cells.flatten()
    if hasattr(flat.type, "value_type") or (tokens := as_text(flat)) is None:
        raise EmcomError("A message must be a flat list of symbols. Join its parts, or take their argmax.")
    # Empty cells pad a message that is spread over columns.
    rows, present = pc.list_parent_indices(cells).to_numpy(), tokens.is_valid().to_numpy(zero_copy_only=False)
    if not written:
        _refuse_gaps(rows[1:][present[1:] & ~present[:-1] & (rows[1:] == rows[:-1])])
    encoded = tokens.drop_null().dictionary_encode()
    spellings = [_plain(token) for token in encoded.dictionary.to_pylist()]
    if any("." in name for name in spellings) and all(re.fullmatch(NUMBER, name) for name in spellings):
        raise EmcomError(_NOT_SYMBOLS)
    names = sorted(set(spellings), key=lambda name: (len(name), name))
    numbers = {name: number for number, name in enumerate(names)}
    ids = np.array([numbers[name] for name in spellings], np.int32)[encoded.indices.to_numpy()]
    return _padded(ids, np.bincount(rows[present], minlength=len(cells))), names


def _refuse_gaps(rows: Int[np.ndarray, " faulty"]) -> None:
    if len(rows):
        raise EmcomError(f"Row {rows[0] + 1} has a missing symbol within its message. Fill it in, or remove it.")


def _plain(token: str) -> str:
    """A whole number that went through floats, such as 3.0, is still the symbol 3."""
    whole = re.fullmatch(r"-?\d+\.0*|\d\.\d+e\+0\d", token) and float(token).is_integer()
    return str(int(float(token))) if whole else token


def _split_text(text: pa.Array, split: str, notes: list[str]) -> pa.Array:
    spoken = text.filter(pc.not_equal(text, ""))

    def every(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(spoken, pattern)).as_py())

    if split == "chars":
        return pc.utf8_split_whitespace(pc.replace_substring_regex(text, "(.)", r"\1 "))
    if split == "words":
        return pc.utf8_split_whitespace(text)
    if every(_LIST):
        inside = pc.replace_substring_regex(text, _LIST, r"\1")
        if pc.any(pc.match_substring_regex(inside, r"\d,?\s+\.\.\.")).as_py():
            raise EmcomError("A message is a list cut short by '...'. Save the messages in full.")
        return pc.utf8_split_whitespace(
            pc.replace_substring_regex(inside, r"""^['"]|['"]$|['"]?(,\s*|\s+)['"]?""", " ")
        )
    if every(r"^\d+([._-]\d+)*$") and not every(r"^\d+(\.0|\.\d{4,})?$"):
        return pc.split_pattern_regex(text, "[._-]")
    if not every(r"^[^,;|]*$") and (every(r"^\S*$") or every(r"^[^\pL]*$")):
        text = pc.replace_substring_regex(text, "[,;|]", " ")
    elif every(r"^\S*$") and not every(r"^.{0,2}$"):
        notes.append("Each message was read as one symbol. If each character is a symbol, add --symbols chars.")
    return pc.utf8_split_whitespace(text)


def _padded(flat: Int[np.ndarray, " symbols"], lengths: Int[np.ndarray, " rows"]) -> Symbols:
    check_size(len(lengths), lengths.max())
    padded = np.full((len(lengths), lengths.max()), PAD, np.int32)
    padded[np.arange(padded.shape[1])[None, :] < lengths[:, None]] = flat
    return padded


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
    last = symbols[np.flatnonzero(lengths), lengths[lengths > 0] - 1]
    repeated = symbols[lengths > 1, lengths[lengths > 1] - 2]
    repeated = repeated[repeated == last[lengths[lengths > 0] > 1]]
    closes_all = len(last) > 0 and (last == last[0]).all()
    candidate = int(last[0]) if closes_all else int(np.bincount(repeated).argmax()) if len(repeated) else None
    if candidate is None or not _only_trails(symbols, candidate) or (symbols[:, 0] == candidate).all():
        return None, "No end symbol was assumed."
    name = names[candidate]
    if closes_all and len(repeated) and lengths.min() == lengths.max():
        return (
            candidate,
            f"The symbol {name} is plainly padding, by ELCC's rule, and was cut. --eos none keeps it.",
        )
    return (
        None,
        f"No end symbol was assumed. {name} occurs only at the end of messages: --eos {name} cuts it.",
    )
