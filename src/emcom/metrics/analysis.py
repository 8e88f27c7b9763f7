"""Every metric of a corpus in one call, and the record that holds them."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from typing import Any, cast

import numpy as np

from emcom.errors import EmcomError
from emcom.metrics import information, interpretation, structure
from emcom.metrics.cooccurrence import Cooccurrence
from emcom.metrics.corpus import Corpus
from emcom.metrics.counting import UndefinedMetric, sample_rows
from emcom.metrics.decoder import Effort
from emcom.metrics.distances import (
    MEANING_DISTANCES,
    MESSAGE_DISTANCES,
    check_distances,
    chosen_meaning_distance,
)
from emcom.metrics.evidence import PermutationTest
from emcom.metrics.evolution import MAX_POSITIONS, EntropyEvolution, check_estimator, evolution_from_corpus
from emcom.metrics.interpretation import Album, DictionaryEntry, Example, Grid
from emcom.metrics.topsim import EXACT_WORK, mantel_test, topsim

QUICK_EFFORT = Effort(rows=4000, regressors=256, scores=4_000_000)
_QUICK_WORK = 2e8
CHEAP_EFFORT = Effort(rows=1000, regressors=128, scores=500_000)
CHEAP_TOPSIM_ROWS = 256
_UNTESTED = (
    "This analysis was saved by emcom 0.3.0, whose tests let luck through and pooled all speakers, so nothing is "
    "concluded from them. `emcom resume` on the run's folder measures it anew, without training."
)


@dataclass(frozen=True)
class Analysis:
    """What was measured on one corpus.

    Attributes:
        rows: The number of messages.
        metrics: Plain numbers and lists. An undefined metric is None.
        undefined: Why each undefined metric has no value.
        notes: How the corpus was read, and what to bear in mind.
        methods: The distances and the estimator that were used.
        evolutions: Entropy-evolution curves: the corpus's own, then any added from live agents.
        dictionary: Which symbol, in which position, means which attribute values, for each speaker and situation.
        grid: The commonest messages for the values of two attributes.
        examples: The commonest messages and what they refer to.
        frequency_by_rank: Points of (rank, count) for a Zipf plot.
        albums: In a run on pictures, those that got the commonest messages.
        undecided: Pairings like the dictionary's that are large, but that luck could explain.
        tests: The permutation test behind each metric that has a p-value.
    """

    rows: int
    metrics: dict[str, Any] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    methods: dict[str, str] = field(default_factory=dict)
    evolutions: list[EntropyEvolution] = field(default_factory=list)
    dictionary: list[DictionaryEntry] = field(default_factory=list)
    grid: Grid | None = None
    examples: list[Example] = field(default_factory=list)
    frequency_by_rank: list[list[int]] = field(default_factory=list)
    albums: list[Album] = field(default_factory=list)
    undecided: list[DictionaryEntry] = field(default_factory=list)
    tests: dict[str, PermutationTest] = field(default_factory=dict)

    def extended(
        self,
        metrics: Mapping[str, float] | None = None,
        *,
        evolutions: Iterable[EntropyEvolution] = (),
        undefined: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
    ) -> "Analysis":
        """A copy that also holds measures taken from live agents."""
        extended = replace(
            self,
            metrics=self.metrics | dict.fromkeys(undefined or {}),
            undefined=self.undefined | dict(undefined or {}),
            notes=[*self.notes, *notes],
            evolutions=[*self.evolutions, *evolutions],
        )
        for name, value in (metrics or {}).items():
            extended._record(name, value)
        return extended

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"evolutions": [asdict(curve) | {"drops": curve.drops} for curve in self.evolutions]}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Analysis":
        def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
            return {entry.name: values[entry.name] for entry in fields(kind) if entry.name in values}

        try:
            curves = [EntropyEvolution(**known(EntropyEvolution, curve)) for curve in record["evolutions"]]
            analysis = replace(cls(**known(cls, record)), evolutions=curves)
            return analysis if "tests" in record else _without_verdicts(analysis)
        except (KeyError, TypeError) as error:
            raise EmcomError(f"This is not a saved analysis: {error!r}.") from error

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "Analysis":
        try:
            return cls.from_dict(json.loads(text))
        except json.JSONDecodeError as error:
            raise EmcomError(f"This is not a saved analysis: {error}.") from error

    def _record(self, name: str, value: Any) -> None:
        if isinstance(value, dict):
            self.tests[name.removesuffix("_p")], value = cast(PermutationTest, value), value["p"]
        if value is not None and np.isfinite(value).all():
            self.metrics[name] = np.asarray(value).tolist()
            self.undefined.pop(name, None)
        else:
            self.metrics[name], self.undefined[name] = None, "There is nothing to measure it on."

    def measure(self, names: str, compute: Callable[[], Any]) -> None:
        """Record the named metrics, or else why they have no value. A test is recorded under its p-value's name."""
        keys = names.split()
        try:
            values = compute()
        except UndefinedMetric as reason:
            self.metrics.update(dict.fromkeys(keys))
            self.undefined.update(dict.fromkeys(keys, str(reason)))
        else:
            for key, value in zip(keys, values if len(keys) > 1 else [values], strict=True):
                self._record(key, value)


def _without_verdicts(saved: Analysis) -> Analysis:
    """An analysis that emcom 0.3.0 saved, with its dictionary as undecided pairings."""
    from emcom.metrics.dictionary import untested

    found = untested(saved.dictionary, saved.rows)
    curves = saved.evolutions
    if saved.methods.get("counts") == "exact" and saved.methods.get("entropy_evolution") == "counting":
        curves = [replace(curves[0], fall_ci95=[sum(curves[0].drops)] * 2), *curves[1:]]
    notes = [*saved.notes, _UNTESTED, *found.notes]
    return replace(saved, dictionary=[], undecided=found.undecided, notes=notes, evolutions=curves)


def analyze_corpus(
    corpus: Corpus,
    *,
    message_distance: str = "edit",
    meaning_distance: str | None = None,
    estimator: str = "auto",
    permutations: int | None = None,
    quick: bool = False,
    seed: int = 0,
    evolution: EntropyEvolution | None = None,
) -> Analysis:
    """Measure everything that the corpus allows. A metric that it does not allow is None, with a reason.

    Args:
        message_distance: "edit", "edit-mean", "edit-max" or "hamming".
        meaning_distance: "hamming", "cosine" or "euclidean". By default, Hamming if there are categories.
        estimator: For entropy evolution: "auto", "counting" or "decoder".
        permutations: For the tests: 999, or 99 if `quick`. Those of posdis and bosdis take at most 99.
        quick: Spend less on permutations, the decoder and topsim, as is done for each seed of a run.
        seed: Fixes every sample and permutation.
        evolution: A curve to report in place of the one that goes symbol by symbol.
    """
    check_distances(message_distance, meaning_distance)
    check_estimator(estimator)
    shuffles = (99 if quick else 999) if permutations is None else permutations
    if not 1 <= shuffles <= 1_000_000:
        raise EmcomError(f"permutations must be from 1 to 1,000,000, not {shuffles:,}.")
    corpus, rng = corpus.in_standard_order(), np.random.default_rng(seed)
    counts = Cooccurrence(corpus)
    result = Analysis(corpus.rows, information.lexicon_statistics(corpus), notes=list(corpus.notes))
    if corpus.complete:
        result.methods["counts"] = "exact"
    measure = result.measure
    measure("max_length", corpus.lengths.max)
    measure("mean_length_shuffled", information.message_lengths(corpus).mean)
    measure("zipf_slope", lambda: information.zipf_slope(corpus))
    measure("frequency_length_correlation", lambda: information.frequency_length_correlation(corpus))
    measure(
        "meaning_entropy mutual_information mutual_information_shuffled",
        lambda: information.meaning_information(corpus, rng),
    )
    measure(
        "entropy_evolution entropy_drops entropy_removed",
        lambda: _evolve(result, evolution or _own_evolution(result, corpus, estimator, quick, seed)),
    )
    distances = message_distance, chosen_meaning_distance(corpus, meaning_distance)
    measure("topsim", lambda: _topsim(result, corpus, distances, quick, seed))
    measure("topsim_p", lambda: _mantel(result, corpus, distances, shuffles, seed))
    for name, metric in (("posdis", structure.posdis), ("bosdis", structure.bosdis)):
        measure(name, partial(metric, counts))
        measure(f"{name}_p", partial(structure.disentanglement_test, metric, corpus, shuffles, rng))
    measure("context_independence", lambda: structure.context_independence(counts))
    measure("cbm", lambda: structure.concept_best_matching(counts))
    measure("cbm_with_repeats", lambda: structure.concept_best_matching(counts, repeats=True))
    measure("tre", lambda: structure.tree_reconstruction_error(counts))
    measure("purity purity_shuffled purity_p", lambda: information.purity(corpus, shuffles, rng))
    measure("accuracy", lambda: information.accuracy(corpus))
    measure("zero_shot_accuracy seen_accuracy", lambda: information.zero_shot_accuracy(corpus))
    result = replace(
        result,
        examples=interpretation.examples(counts),
        frequency_by_rank=interpretation.frequency_by_rank(corpus),
    )
    if corpus.meanings is None or not corpus.lengths.any():
        return result
    # Its SciPy is not needed for a corpus without meanings.
    from emcom.metrics.dictionary import dictionary

    found = dictionary(corpus, rng)
    result.methods["dictionary"] = "tested"
    result = replace(result, dictionary=found.entries, undecided=found.undecided, notes=result.notes + found.notes)
    try:
        result = replace(result, grid=interpretation.attribute_grid(counts))
    except UndefinedMetric as reason:
        result.notes.append(f"There is no grid. {reason}")
    return result


def cheap_metrics(corpus: Corpus, evolution: EntropyEvolution | None = None) -> dict[str, float | None]:
    """The metrics that are tracked over training. Corpora of one width and kind give the same keys.

    `entropy_0` to `entropy_T` are `evolution`, or else the corpus's own curve if it has meanings.
    """
    metrics: dict[str, float | None] = {**information.lexicon_statistics(corpus)}
    if corpus.has_meanings:
        metrics["topsim"] = None
        with suppress(UndefinedMetric):
            sample = corpus.take(sample_rows(corpus.rows, CHEAP_TOPSIM_ROWS, np.random.default_rng(0)))
            metrics["topsim"] = topsim(sample).value
        evolution = evolution or evolution_from_corpus(corpus, effort=CHEAP_EFFORT)
    entropies = evolution.entropies if evolution else []
    return metrics | {f"entropy_{position}": value for position, value in enumerate(entropies)}


def _own_evolution(result: Analysis, corpus: Corpus, estimator: str, quick: bool, seed: int) -> EntropyEvolution:
    curve = evolution_from_corpus(corpus, estimator, effort=QUICK_EFFORT if quick else None, seed=seed)
    if corpus.messages.shape[1] > MAX_POSITIONS:
        result.notes.append(f"Entropy evolution follows the first {MAX_POSITIONS} symbols of each message.")
    return curve


def _evolve(result: Analysis, curve: EntropyEvolution) -> tuple[Any, ...]:
    result.evolutions.append(curve)
    result.methods["entropy_evolution"] = curve.estimator
    return curve.entropies, curve.drops, curve.entropies[0] - curve.entropies[-1]


def _topsim(result: Analysis, corpus: Corpus, distances: tuple[str, str], quick: bool, seed: int) -> float:
    found = topsim(corpus, *distances, work=_QUICK_WORK if quick else EXACT_WORK, seed=seed)
    result.methods["message_distance"] = MESSAGE_DISTANCES[distances[0]]
    result.methods["meaning_distance"] = MEANING_DISTANCES[distances[1]]
    if found.ci95 is not None:
        result._record("topsim_ci95", found.ci95)
        result.notes.append(
            f"Topsim is estimated from a sample of {found.pairs:,} pairs of rows. "
            f"Its 95% interval is {found.ci95[0]:.4f} to {found.ci95[1]:.4f}."
        )
    return found.value


def _mantel(result: Analysis, corpus: Corpus, distances: tuple[str, str], permutations: int, seed: int) -> Any:
    if "topsim" in result.undefined:
        raise UndefinedMetric(result.undefined["topsim"])
    return mantel_test(corpus, *distances, permutations=permutations, seed=seed)
