"""What each metric means in plain words, for one analysis or for the mean of several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emcom.metrics.analysis import Analysis
from emcom.metrics.conclusions import evolution_conclusion, metric_conclusion, shows_a_fall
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
    "omission_score": (
        "omission score",
        "How far the target's probability falls without the symbol that matters most.",
    ),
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
        "Bits by which forcing a message moves the listener: 0 when none of those forced does.",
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
    *("max_length", "meaning_entropy", "entropy_evolution", "entropy_drops", "topsim_ci95"),
}
_ESTIMATOR_CAVEATS = {
    "held-out decoder": "The decoder estimates an upper bound: a listener may get more from the same messages.",
    "listener's policy": "This measures how decided the listener is, not whether it is right.",
}
UNTESTED_READINGS = "A reading that names no test or interval describes these messages, and claims nothing more."
_NO_ENTRIES = (
    "No symbol has a link to an attribute's values that is both large and shown to be beyond luck. "
    "That does not show that there is none: whole messages can carry meaning, and few meanings prove little."
)
_ENTRIES = "These links are both large and beyond luck, allowing for all that were tried."
_UNDECIDED = (
    "These links are large in the messages seen, and describe them. The evidence does not decide whether they are "
    "more than luck, since among few distinct meanings even arbitrary names can line up with an attribute."
)
_UNDECIDED_AS_SAVED = "These links were saved without a sound test, so the evidence does not decide what they mean."


def dictionary_parts(analysis: Analysis) -> list[tuple[str, list[DictionaryEntry], str]]:
    """Each part of a dictionary: what it shows, its entries, and the verb that the evidence allows."""
    tested = "dictionary" in analysis.methods
    parts = [
        (_ENTRIES, analysis.dictionary, "means"),
        (_UNDECIDED if tested else _UNDECIDED_AS_SAVED, analysis.undecided, "goes with"),
    ]
    none = (
        "Every message is the same, so no symbol marks anything."
        if analysis.metrics.get("lexicon_size") == 1
        else _NO_ENTRIES
    )
    return [part for part in parts if part[1]] or [(none, [], "")] * tested


def dictionary_table(entries: Sequence[DictionaryEntry], verb: str) -> tuple[list[str], list[list[Any]], range]:
    """The header, the rows and the columns of text. Speaker and situation are left out where no entry has one."""
    rows = [
        {
            "speaker": entry["speaker"] or "any",
            "situation": entry["situation"] or "any",
            "symbol": entry["symbol"] or "(empty)",
            "position": str(entry["position"] or "any"),
            verb: f"{entry['attribute']} = {entry['value']}",
            "uses": entry["count"],
            "precision": entry["precision"],
            "recall": entry["recall"],
            "base rate": entry["base_rate"],
        }
        for entry in entries
    ]
    unused = [name for name in ("speaker", "situation") if not any(entry.get(name) for entry in entries)]
    header = [name for name in rows[0] if name not in unused]
    return header, [[row[name] for name in header] for row in rows], range(header.index(verb) + 1)


def labelled(analyses: Mapping[str, Analysis]) -> dict[str, Analysis]:
    """The same analyses, with each group of a file called by its column, as in `task = test`."""
    return {
        f"{one.methods['group']} = {label}" if "group" in one.methods else label: one for label, one in analyses.items()
    }


def title(name: str) -> str:
    return GLOSSARY[name][0] if name in GLOSSARY else name.replace("_", " ")


def shown_metrics(metrics: Mapping[str, Any]) -> list[str]:
    """The metrics that have a value and get a row, in reading order."""
    names = dict.fromkeys([*GLOSSARY, *metrics])
    return [name for name in names if _has_row(name) and isinstance(metrics.get(name), int | float)]


def _has_row(name: str) -> bool:
    return name not in _NO_ROW and not name.endswith(("_chance", "_p"))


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


def metric_rows(analyses: Sequence[Analysis]) -> list[tuple[str, Any, str]]:
    """Each metric's title, its mean, and its reading."""
    means = mean_metrics(analyses)
    return [(title(name), means[name], _reading(name, means, analyses)) for name in shown_metrics(means)]


def _reading(name: str, metrics: Mapping[str, Any], analyses: Sequence[Analysis]) -> str:
    """What a metric measures, what to set its value against, and what its test shows."""
    if (chance := metrics.get(f"{name}_chance")) is not None:
        return f"How often a linear classifier reads this off the speaker's features. Guessing gives {chance:.3f}."
    having = [one for one in analyses if one.metrics.get(name) is not None]
    exact = all(one.methods.get("counts") == "exact" for one in having)
    sentences = [GLOSSARY[name][1]] if name in GLOSSARY else []
    companion, template = _COMPANIONS.get(name, ("", ""))
    is_redundant = (name in _IF_DIFFERENT and metrics.get(companion) == metrics[name]) or (
        name == "mutual_information" and exact
    )
    if metrics.get(companion) is not None and not is_redundant:
        sentences.append(template.format(metrics[companion]))
    sentences.append(_context(name, metrics, having, exact))
    if tests := [one.tests[name] for one in having if name in one.tests]:
        sentences.append(metric_conclusion(name, tests))
    if len(having) < len(analyses):
        sentences.append(f"Only {len(having)} of the {len(analyses)} have a value.")
    return " ".join(filter(None, sentences))


def _context(name: str, metrics: Mapping[str, Any], analyses: Sequence[Analysis], exact: bool) -> str:
    """What the value depends on, beyond the language."""
    methods, unique = analyses[0].methods, all(one.metrics.get("lexicon_size") == one.rows for one in analyses)
    if name == "accuracy" and metrics.get("zero_shot_accuracy") is not None:
        return "This is over all the rows, those kept out of training too."
    if name == "zipf_slope" and exact:
        return "Each meaning counts once here, so it only reflects how many share a message."
    if name == "mutual_information" and exact:
        alike = " Any naming that gives each meaning its own message scores the same." * unique
        return f"It is exact, because the rows are the whole language.{alike}"
    if name == "mutual_information" and any(one.methods.get("entropy_evolution") != "counting" for one in analyses):
        return "Counting may overstate it for this corpus, so read the entropy removed instead."
    if name == "entropy_removed" and (curves := [one.evolutions[0] for one in analyses if one.evolutions]):
        curve = mean_curve(curves)
        return (
            f"It is the fall of the curve '{curve.label}', from {curve.entropies[0]:.2f}. Estimator: {curve.estimator}."
        )
    if name == "topsim" and "message_distance" in methods:
        return f"Meanings: {methods['meaning_distance']}. Messages: {methods['message_distance']}."
    if name == "purity" and unique:
        return "No message is used twice, so it is 1 whatever the classes."
    return ""


def evolution_reading(curves: Sequence[EntropyEvolution]) -> str:
    """What the entropy-evolution curves of one kind show, and how far to trust them."""
    mean = mean_curve(curves)
    sentences, drops = [evolution_conclusion(mean, curves)], mean.drops
    if len(drops) > 1 and all(map(shows_a_fall, curves)):
        best = int(np.argmax(np.round(drops, 2)))
        sentences.append(f"The largest drop on the curve is {drops[best]:.2f}, at {mean.unit} {best + 1}.")
    if mean.log_loss is not None:
        sentences.append(f"The log loss ends at {mean.log_loss[-1]:.2f} bits.")
        if mean.log_loss[-1] > mean.entropies[-1] + 0.5:
            sentences.append("It exceeds the entropy where a listener is confidently wrong.")
    sentences += [f"Estimator: {mean.estimator}.", mean.reason]
    sentences += [caveat for estimator, caveat in _ESTIMATOR_CAVEATS.items() if estimator in mean.estimator]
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
        fall_ci95=None,
        reason=curves[0].reason if len({curve.reason for curve in curves}) == 1 else "",
    )
