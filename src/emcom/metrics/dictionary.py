"""What each symbol means, for each speaker and situation, and what it may mean where the evidence is too little."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Int

from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import run_starts, sample_rows
from emcom.metrics.evidence import ALPHA
from emcom.metrics.interpretation import DictionaryEntry, clipped
from emcom.metrics.pairings import EMPTY, STRONG, Pairing, Pairings, Usage, correlation_of, is_large
from emcom.metrics.situations import Group, groups
from emcom.plurals import counted

_ENTRIES, _UNDECIDED, _NAMED_VALUES = 100, 30, 6
_ROWS, _WORK = (2000, 20_000), 20_000_000
_SITUATIONS, _SITUATION_VALUES, _SITUATION_SHARE = 64, 4, 0.2
_SHARPER, _EXPLAINED = 0.15, 0.9


@dataclass(frozen=True)
class Dictionary:
    entries: list[DictionaryEntry]
    undecided: list[DictionaryEntry]
    notes: list[str]


@dataclass(frozen=True)
class _Found:
    """A pairing in one group's rows, or in those of them that hold the concept `when`."""

    pairing: Pairing
    group: int
    when: int | None
    present: Int[np.ndarray, " values"]


def dictionary(corpus: Corpus, rng: np.random.Generator) -> Dictionary:
    """Random messages get any entry in at most 5% of corpora. `undecided` has no such guarantee."""
    work_a_row = corpus.codes.shape[1] * (1 + 2 * corpus.lengths.mean())
    rows = sample_rows(corpus.rows, int(np.clip(_WORK / work_a_row, *_ROWS)), rng)
    usage = Usage(corpus.take(rows))
    parts = list(groups(usage))
    found: list[_Found] = []
    for number, group in enumerate(parts):
        affordable = min(_SITUATIONS / len(parts), _WORK / (work_a_row * len(rows)), _WORK / 10 / usage.cells)
        found += _search(usage, group, number, len(parts), affordable)
    found.sort(key=lambda one: -one.pairing.correlation)
    founded, undecided = ([one for one in found if one.pairing.founded == so] for so in (True, False))
    notes = []
    if len(rows) < corpus.rows:
        notes.append(f"The dictionary is counted on a sample of {len(rows):,} of the {corpus.rows:,} messages.")
    if usage.words_left_out:
        notes.append(f"The dictionary leaves out the {usage.words_left_out:,} rarest pairs of symbol and position.")
    if len(founded) > _ENTRIES:
        notes.append(f"The dictionary has the {_ENTRIES} strongest of {len(founded):,} entries.")
    if len(undecided) > _UNDECIDED:
        notes.append(f"Of {len(undecided):,} undecided pairings, the {_UNDECIDED} strongest are kept.")
    if len(parts) > 1:
        notes.append(
            "The use of symbols differs between speakers, situations or steps, so the dictionary reads them apart. "
            "The other tables and the metrics pool them."
        )
    return Dictionary(_entries(usage, parts, founded[:_ENTRIES]), _entries(usage, parts, undecided[:_UNDECIDED]), notes)


def untested(entries: list[DictionaryEntry], rows: int) -> Dictionary:
    """The entries that emcom 0.3.0 saved. Its rule let luck through, so the large ones are only undecided."""

    def keeps(entry: DictionaryEntry) -> bool:
        uses, precision, base_rate = entry["count"], entry["precision"], entry["base_rate"]
        return is_large(precision, base_rate, correlation_of(precision * uses, uses, base_rate * rows, rows))

    kept: list[Any] = [{**entry, "speaker": None, "situation": None} for entry in entries if keeps(entry)]
    dropped = len(entries) - len(kept)
    return Dictionary([], kept, [f"Its dictionary loses {counted(dropped, 'weak pairing')}."] if dropped else [])


def _search(usage: Usage, group: Group, number: int, parts: int, affordable: float) -> Iterator[_Found]:
    """The group's pairings, and then those that only show when another attribute has some value."""
    concepts, everything = usage.concepts, Pairings(usage, group.rows)
    situations = _situations(everything, affordable)
    share = _SITUATION_SHARE if situations else 0
    pooled = _distinct(everything, everything.large((1 - share) * ALPHA / parts, whole=True, alone=parts == 1))
    by_symbol: dict[int, list[Pairing]] = {}
    for pairing in pooled:
        by_symbol.setdefault(usage.symbols[pairing.word], []).append(pairing)
        yield _Found(pairing, number, None, _present(everything, pairing))
    explained = {pairing.word for pairing in pooled if pairing.correlation >= _EXPLAINED}
    if len(explained) == np.count_nonzero(everything.varies):
        return
    for when in situations:
        some = Pairings(usage, group.rows[concepts.ids[group.rows, concepts.column[when]] == when])
        for pairing in _distinct(some, some.large(share * ALPHA / parts / len(situations), whole=False, alone=False)):
            present, known = _present(some, pairing), by_symbol.get(usage.symbols[pairing.word], [])
            is_new = pairing.word not in explained and not any(_says(other, pairing, present) for other in known)
            if is_new and (pairing.founded or pairing.repeatable):
                yield _Found(pairing, number, when, present)


def _situations(pairings: Pairings, affordable: float) -> list[int]:
    """The values of the attributes that have fewest, which are such facts as a role or whether the prey is seen."""
    values = pairings.values
    attributes = np.argsort(values, kind="stable")
    attributes = attributes[values[attributes] > 1]
    chosen = attributes[(values[attributes] <= _SITUATION_VALUES) & (values[attributes].cumsum() <= affordable)]
    held = np.isin(pairings.concepts.column, chosen) & (pairings.sizes > 1)
    return np.flatnonzero(held).tolist() if len(attributes) > 1 else []


def _distinct(pairings: Pairings, large: list[Pairing]) -> list[Pairing]:
    """Those worth listing, less any that only echo a stronger pairing of their symbol."""
    usage, own = pairings.usage, []
    strongest: dict[int, Pairing] = {}
    for pairing in large:
        first = strongest.setdefault(pairing.word, pairing)
        is_clear = pairing.founded or pairing.correlation >= STRONG
        if is_clear and (pairing.correlation == first.correlation or pairings.adds_to(pairing, first)):
            own.append(pairing)
    # "Anywhere" replaces a symbol's positions if it marks the values better, and is dropped otherwise.
    chosen: dict[tuple[int, int], list[Pairing]] = {}
    for pairing in sorted(own, key=lambda one: not one.founded):
        stronger = chosen.setdefault((usage.symbols[pairing.word], pairing.attribute), [])
        if not stronger or (usage.positions[pairing.word] and usage.positions[stronger[0].word]):
            stronger.append(pairing)
    return [pairing for some in chosen.values() for pairing in some]


def _present(pairings: Pairings, pairing: Pairing) -> Int[np.ndarray, " values"]:
    return np.flatnonzero((pairings.concepts.column == pairing.attribute) & (pairings.sizes > 0))


def _says(pooled: Pairing, narrow: Pairing, present: Int[np.ndarray, " values"]) -> bool:
    """Whether a pairing in all the rows already says what one in some of them does."""
    return (
        pooled.attribute == narrow.attribute
        and pooled.founded >= narrow.founded
        and pooled.precision >= narrow.precision - _SHARPER
        and bool(np.isin(np.intersect1d(pooled.concepts, present), narrow.concepts).all())
    )


def _entries(usage: Usage, parts: list[Group], found: list[_Found]) -> list[DictionaryEntry]:
    corpus, concepts = usage.corpus, usage.concepts

    def names(some: Any) -> list[str]:
        return [corpus.value_name(concepts.column[concept], concepts.value[concept]) for concept in some]

    def place(one: _Found) -> tuple[int, ...]:
        lead = usage.positions if corpus.ordered else usage.symbols
        return one.group, -1 if one.when is None else one.when, lead[one.pairing.word], *one.pairing.concepts

    def entry(one: _Found) -> DictionaryEntry:
        pairing, group, symbol = one.pairing, parts[one.group], usage.symbols[one.pairing.word]
        when = [_either(group.situations), f"step {_steps(group.steps)}" if group.steps else ""]
        if one.when is not None:
            when.append(f"{corpus.attribute_name(concepts.column[one.when])} = {names([one.when])[0]}")
        return DictionaryEntry(
            speaker=clipped(_either(group.speakers)) or None,
            situation=clipped(", ".join(filter(None, when))) or None,
            symbol="" if symbol == EMPTY else clipped(corpus.symbol_name(symbol)),
            position=int(usage.positions[pairing.word]) or None,
            attribute=clipped(corpus.attribute_name(pairing.attribute)),
            value=clipped(set_in_words(names(pairing.concepts), names(one.present))),
            count=pairing.uses,
            precision=pairing.precision,
            recall=pairing.recall,
            base_rate=pairing.base_rate,
        )

    return [entry(one) for one in sorted(found, key=place)]


def set_in_words(chosen: list[str], every: list[str]) -> str:
    """Some of an attribute's values, as `red or blue`, `2 to 5` or `anything but none`."""
    inside = set(chosen)
    if len(chosen) > 2:
        numbers = sorted((name for name in every if name.removeprefix("-").replace(".", "", 1).isdecimal()), key=float)
        places = [place for place, name in enumerate(numbers) if name in inside]
        if len(every) == len(chosen) + 1 > len(numbers):
            return f"anything but {next(name for name in every if name not in inside)}"
        if len(places) == len(chosen) and len(places) == places[-1] - places[0] + 1:
            return f"{numbers[places[0]]} to {numbers[places[-1]]}"
        if 2 * len(chosen) > len(every) + 2:
            return f"anything but {_either([name for name in every if name not in inside])}"
    return _either(chosen)


def _steps(steps: list[int]) -> str:
    """Steps from 0, as a reader counts them: `1 or 3 to 5`."""
    runs = np.split(np.array(steps) + 1, run_starts(np.array(steps) - np.arange(len(steps)))[1:])
    return _either([f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])


def _either(names: list[str]) -> str:
    if len(names) > _NAMED_VALUES + 1:
        names = [*names[:_NAMED_VALUES], f"{len(names) - _NAMED_VALUES:,} more"]
    return " or ".join([", ".join(names[:-1]), names[-1]] if len(names) > 2 else names)
