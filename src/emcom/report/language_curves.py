"""Charts of a language in training. Each says how its points differ from the final figure of the same name."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float
from markupsafe import Markup

from emcom.metrics import readings
from emcom.metrics.analysis import CHEAP_TOPSIM_ROWS, Analysis
from emcom.metrics.evolution import EntropyEvolution
from emcom.report.charts import Line, line_chart, mean_lines, seed_lines
from emcom.report.wording import number

Curves = Mapping[str, Float[np.ndarray, " rows"]]

_TRACKED = {
    "topsim": "topsim",
    "lexicon_size": "distinct messages",
    "symbols_in_use": "symbols",
    "mean_length": "symbols",
}


def training_charts(curves: Curves, analyses: Sequence[Analysis]) -> list[Markup]:
    if "update" not in curves:
        return []
    charts, means, source = [], readings.mean_metrics(analyses), _source(curves, analyses)
    if (chart := _entropy_chart(curves, analyses, source)) is not None:
        charts.append(chart)
    for name, unit in _TRACKED.items():
        if name == "symbols_in_use" and np.array_equal(curves.get(name, ()), curves.get("lexicon_size", ())):
            continue
        if (lines := seed_lines(curves, name)) and np.nanmin(curves[name]) < np.nanmax(curves[name]):
            is_sampled = name == "topsim" and max(one.rows for one in analyses) > CHEAP_TOPSIM_ROWS
            sentences = [
                "Each thin line is one seed." * (len(lines) > 1),
                source,
                f"Topsim takes at most {CHEAP_TOPSIM_ROWS} of them." * is_sampled,
                _ending(lines[-1], means.get(name), "the final analysis gives"),
            ]
            title, caption = f"{readings.title(name).capitalize()} in training", " ".join(filter(None, sentences))
            charts.append(line_chart(lines, x_label="updates", y_label=unit, title=title, caption=caption))
    return charts


def _entropy_chart(curves: Curves, analyses: Sequence[Analysis], source: str) -> Markup | None:
    heard = sorted(int(name[8:]) for name in curves if name.startswith("entropy_") and name[8:].isdigit())
    chosen = sorted({heard[round(place)] for place in np.linspace(0, len(heard) - 1, 6)}) if heard else []
    finals = [curve for one in analyses if (curve := _tracked_curve(one))]
    final = readings.mean_curve(finals) if finals else None
    unit = final.unit if final else "symbol"
    if not (lines := mean_lines(curves, {f"entropy_{count}": f"after {unit} {count}" for count in chosen})):
        return None
    title = "Entropy evolution in training"
    sentences = [f"The doubt left{', as a mean over seeds' * (len(analyses) > 1)}.", source, _estimator(curves)]
    if final:
        title += f": {final.label[:1].lower()}{final.label[1:]}"
        named = f"the final curve (estimator: {final.estimator}) ends at"
        sentences.append(_ending(lines[-1], final.entropies[-1], named))
    return line_chart(lines, x_label="updates", y_label="bits", title=title, caption=" ".join(filter(None, sentences)))


def _tracked_curve(analysis: Analysis) -> EntropyEvolution | None:
    """The curve that training follows: the first over a stepped game's states, or else the corpus's own."""
    by_step = [curve for curve in analysis.evolutions if (curve.unit, curve.over) == ("step", "states")]
    return next(iter(by_step or analysis.evolutions), None)


def _source(curves: Curves, analyses: Sequence[Analysis]) -> str:
    """Which messages a point is measured on."""
    rows, final = curves.get("language_rows", np.array([np.nan])), _span([one.rows for one in analyses])
    if (rows == analyses[0].rows).all() and all(one.methods.get("counts") == "exact" for one in analyses):
        return f"Each point is measured on all {final} meanings, as the final analysis is."
    if np.isnan(rows).all():
        return f"Each point has its own episodes, with no withheld meaning. The final analysis has {final} messages."
    if np.isnan(rows).any():
        return "Points that emcom 0.3.0 saved are measured on their own episodes, and may differ from the later ones."
    withheld = any(one.metrics.get("zero_shot_accuracy") is not None for one in analyses)
    which = ", which include withheld meanings" * withheld
    return f"Each point is measured on {_span(rows.tolist())} messages, and the final analysis on {final}{which}."


def _estimator(curves: Curves) -> str:
    counted = curves.get("entropy_counted", np.array([np.nan]))
    used = set(counted[~np.isnan(counted)].tolist())
    decoder = "the held-out decoder, which gives no credit to a name that it meets once"
    if used == {1} and not np.isnan(counted).any():
        return "Estimator: counting."
    if used == {0} and not np.isnan(counted).any():
        return f"Estimator: {decoder}."
    return f"Estimator: counting where a point's messages allow it, and elsewhere {decoder}."


def _ending(line: Line, final: float | None, named: str) -> str:
    last = float(np.asarray(line.y)[-1])
    if final is None or abs(last - final) < 0.005:
        return ""
    return f"This ends at {number(round(last) if last.is_integer() else last)}, where {named} {number(final)}."


def _span(counts: Sequence[float]) -> str:
    least, most = f"{min(counts):,.0f}", f"{max(counts):,.0f}"
    return least if least == most else f"{least} to {most}"
