"""What each metric means in plain words, for one analysis or for the mean of several."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emcom.metrics.analysis import Analysis
from emcom.metrics.evolution import EntropyEvolution
from emcom.metrics.interpretation import DictionaryEntry

# Each metric that gets a row of its own: its title, and what it measures.
GLOSSARY = {
    "accuracy": ("accuracy", "How often the listener was right."),
    "zero_shot_accuracy": ("zero-shot accuracy", "How often it was right on meanings kept out of training."),
    "lexicon_size": ("lexicon size", "Distinct messages."),
    "symbols_used": ("symbols used", "Distinct symbols, not counting an end symbol."),
    "symbols_in_use": ("symbols in use", "The fewest symbols that cover 99% of all that is said."),
    "mean_length": ("mean length", "Symbols in a message, not counting an end symbol."),
    "zipf_slope": (
        "Zipf slope",
        "How fast frequency falls with rank: 0 is even use, and human words are near -1.",
    ),
    "frequency_length_correlation": ("frequency and length", "Negative when common messages are shorter."),
    "message_entropy": ("message entropy", "The most, in bits, that these messages could tell."),
    "mutual_information": ("mutual information", "Bits shared by message and meaning, by counting."),
    "entropy_removed": ("entropy removed", "Bits of doubt about the meaning that a whole message removes."),
    "topsim": ("topsim", "1 when similar meanings always get similar messages, and 0 when there is no link."),
    "posdis": ("posdis", "1 when each position speaks of one attribute alone."),
    "bosdis": ("bosdis", "1 when each symbol speaks of one attribute alone, wherever it stands."),
    "context_independence": ("context independence", "1 when each attribute value has a symbol of its own."),
    "cbm": (
        "concept best matching",
        "The share of words explained by pairing each with one attribute value.",
    ),
    "tre": (
        "tree reconstruction error",
        "0 when a message is the sum of its attributes' parts. Lower is better.",
    ),
    "purity": ("purity", "1 when each message is used for a single class."),
    "concept_purity": ("concept purity", "1 when concepts that mostly get the same message share a category."),
    "label_match": ("label match", "How often the first symbol is the one that stands for the target's label."),
    "caption_perplexity": ("caption perplexity", "Of the messages under a model of the captions. Lower is nearer."),
    "caption_divergence": (
        "caption divergence",
        "Bits between the use of symbols and of the words that they stand for: 0 is alike, and 1 is apart.",
    ),
    "omission_score": ("omission score", "How far deleting the key symbol lowers the target's probability."),
    "speaker_consistency": (
        "speaker consistency",
        "Bits shared by a message and its speaker's action. It can be high while nobody listens.",
    ),
    "instantaneous_coordination": (
        "instantaneous coordination",
        "Bits shared by a message and the listener's next action. A shared view can raise it too.",
    ),
    "causal_influence": (
        "causal influence",
        "Bits by which forcing a message moves the listener. 0 is deaf.",
    ),
}
# Metrics that are shown within another's reading, or as a curve.
_COMPANIONS = {
    "zero_shot_accuracy": ("seen_accuracy", "On the others it is {:.3f}."),
    "mean_length": ("mean_length_shuffled", "It would be {:.2f} if length had no link to frequency."),
    "mutual_information": (
        "mutual_information_shuffled",
        "Shuffled messages score {:.2f} from chance alone.",
    ),
    "cbm": ("cbm_with_repeats", "Counting repeated words, as its authors do, gives {:.4f}."),
    "purity": ("purity_shuffled", "Shuffled labels score {:.3f}."),
    "concept_purity": ("concept_purity_shuffled", "Shuffled categories score {:.3f}."),
    "caption_divergence": ("caption_rank_divergence", "Matching symbols to words by rank gives {:.3f}."),
    **{
        name: (f"{name}_shuffled", "Shuffled messages score {:.3f}.")
        for name in ("speaker_consistency", "instantaneous_coordination")
    },
}
_IF_DIFFERENT = ("mean_length", "cbm")
_NO_ROW = {
    *(name for name, _ in _COMPANIONS.values()),
    *(
        "max_length",
        "meaning_entropy",
        "entropy_evolution",
        "entropy_drops",
        "topsim_p",
        "topsim_ci95",
        "purity_p",
        "concept_purity_p",
    ),
}
_ESTIMATOR_CAVEATS = {
    "held-out decoder": "The decoder gives an upper bound: a listener may get more from the same messages.",
    "listener's policy": "This measures how decided the listener is, not whether it is right.",
}
DICTIONARY_HEADER = ("symbol", "position", "means", "uses", "precision", "recall", "base rate")


def dictionary_row(entry: DictionaryEntry) -> tuple[Any, ...]:
    meaning = f"{entry['attribute']} = {entry['value']}"
    shares = (entry["precision"], entry["recall"], entry["base_rate"])
    return entry["symbol"], str(entry["position"] or "any"), meaning, entry["count"], *shares


def title(name: str) -> str:
    return GLOSSARY[name][0] if name in GLOSSARY else name.replace("_", " ")


def shown_metrics(metrics: Mapping[str, Any]) -> list[str]:
    """The metrics that have a value and get a row, in reading order."""
    names = dict.fromkeys([*GLOSSARY, *metrics])
    return [name for name in names if _has_row(name) and isinstance(metrics.get(name), int | float)]


def _has_row(name: str) -> bool:
    return name not in _NO_ROW and not name.endswith("_chance")


def mean_metrics(analyses: Iterable[Analysis]) -> dict[str, Any]:
    """Each metric's mean over the analyses that define it. Tests and intervals are not averaged."""
    records = [analysis.metrics for analysis in analyses]
    if len(records) == 1:
        return dict(records[0])
    means: dict[str, Any] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values = [record[name] for record in records if record.get(name) is not None]
        if name.endswith(("_p", "_ci95")):
            continue
        if len({np.shape(value) for value in values}) != 1:
            means[name] = None
        else:
            # A count on which all agree stays a whole number.
            means[name] = values[0] if values.count(values[0]) == len(values) else np.mean(values, axis=0).tolist()
    return means


def undefined_everywhere(analyses: Iterable[Analysis]) -> dict[str, str]:
    """The metrics that no analysis has a value for, each with its reason."""
    analyses = list(analyses)
    reasons = {name: reason for analysis in analyses for name, reason in analysis.undefined.items()}
    return {name: why for name, why in reasons.items() if all(a.metrics.get(name) is None for a in analyses)}


def undefined_sentences(undefined: Mapping[str, str]) -> list[str]:
    """One sentence for each reason, naming the metrics that it stops."""
    stopped: dict[str, list[str]] = {}
    for name, reason in undefined.items():
        if _has_row(name):
            stopped.setdefault(reason, []).append(title(name))
    return [f"No value for {', '.join(names)}. {reason}" for reason, names in stopped.items()]


def reading(name: str, metrics: Mapping[str, Any], methods: Mapping[str, str]) -> str:
    """What a metric measures, and what to set its value against."""
    sentences = [GLOSSARY[name][1]] if name in GLOSSARY else []
    if (chance := metrics.get(f"{name}_chance")) is not None:
        return f"How often a linear classifier reads this off the speaker's features. Guessing gives {chance:.3f}."
    companion, template = _COMPANIONS.get(name, ("", ""))
    if name == "mutual_information" and methods.get("counts") == "exact":
        return f"{sentences[0]} It is exact, because the rows are the whole language."
    if metrics.get(companion) is not None and (name not in _IF_DIFFERENT or metrics[companion] != metrics[name]):
        sentences.append(template.format(metrics[companion]))
    if name == "mutual_information" and methods.get("entropy_evolution") == "held-out decoder":
        sentences.append("Counting may overstate it for this corpus: the entropy removed does not.")
    if name == "entropy_removed" and metrics.get("entropy_evolution"):
        sentences.append(f"The doubt starts at {metrics['entropy_evolution'][0]:.2f}.")
    if name == "topsim" and "message_distance" in methods:
        sentences.append(f"Meanings: {methods['meaning_distance']}. Messages: {methods['message_distance']}.")
    if (p := metrics.get(f"{name}_p")) is not None:
        verdict = "Chance is unlikely to give this" if p <= 0.05 else "Chance could give this"
        sentences.append(f"{verdict} ({'Mantel' if name == 'topsim' else 'permutation'} p = {p:.2g}).")
    return " ".join(sentences)


def evolution_reading(curve: EntropyEvolution) -> str:
    """What an entropy-evolution curve shows, and how far to trust it."""
    first, last, drops = curve.entropies[0], curve.entropies[-1], curve.drops
    subject = "the action" if curve.over == "actions" else "the meaning" if curve.unit == "symbol" else "the state"
    if first - last > 0.05:
        best = int(np.argmax(np.round(drops, 2)))
        sentences = [f"Doubt about {subject} falls from {first:.2f} to {last:.2f} bits."]
        if len(drops) > 1:
            sentences.append(f"The largest drop is {drops[best]:.2f}, at {curve.unit} {best + 1}.")
    else:
        sentences = [f"Doubt about {subject} does not fall: it is {first:.2f} bits before and {last:.2f} after."]
    if curve.log_loss is not None:
        sentences.append(f"The log loss ends at {curve.log_loss[-1]:.2f} bits.")
        if curve.log_loss[-1] > last + 0.5:
            sentences.append("That is well above the entropy, so the listener is often confidently wrong.")
    sentences += [f"Estimator: {curve.estimator}.", curve.reason, _ESTIMATOR_CAVEATS.get(curve.estimator, "")]
    return " ".join(filter(None, sentences))


def combined_record(analyses: Mapping[str, Analysis]) -> dict[str, Any]:
    """What `analyze --json` prints: one analysis as it is, or several as their means and `groups`."""
    groups = {label: analysis.to_dict() for label, analysis in analyses.items()}
    if len(groups) == 1:
        return next(iter(groups.values()))
    return {
        "rows": sum(analysis.rows for analysis in analyses.values()),
        "metrics": mean_metrics(analyses.values()),
        "undefined": undefined_everywhere(analyses.values()),
        "groups": groups,
    }


def all_notes(analyses: Mapping[str, Analysis]) -> list[str]:
    """Each note once. One that is not true of every analysis says whose it is."""
    owners: dict[str, list[str]] = {}
    for label, analysis in analyses.items():
        for note in dict.fromkeys(analysis.notes):
            owners.setdefault(note, []).append(label)
    return [note if len(some) == len(analyses) else f"{', '.join(some)}: {note}" for note, some in owners.items()]


def curves_by_label(analyses: Mapping[str, Analysis]) -> dict[str, dict[str, EntropyEvolution]]:
    """Each kind of entropy-evolution curve, with every analysis's own."""
    kinds: dict[str, dict[str, EntropyEvolution]] = {}
    for label, analysis in analyses.items():
        for curve in analysis.evolutions:
            kinds.setdefault(curve.label, {})[label] = curve
    return kinds


def mean_curve(curves: Iterable[EntropyEvolution]) -> EntropyEvolution:
    """The mean of curves of one kind. One that ends early stays level."""
    curves = list(curves)

    def mean(series: list[list[float]]) -> list[float]:
        longest = max(map(len, series))
        return np.mean([values + values[-1:] * (longest - len(values)) for values in series], axis=0).tolist()

    losses = [curve.log_loss for curve in curves if curve.log_loss is not None]
    return replace(
        curves[0],
        estimator=" or ".join(sorted({curve.estimator for curve in curves})),
        entropies=mean([curve.entropies for curve in curves]),
        log_loss=mean(losses) if len(losses) == len(curves) else None,
        reason=curves[0].reason if len({curve.reason for curve in curves}) == 1 else "",
    )
