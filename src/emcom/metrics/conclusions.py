"""The sentences that draw a conclusion about a language. Each rests on a test or an interval."""

from collections.abc import Sequence

from emcom.metrics.evidence import ALPHA, PermutationTest
from emcom.metrics.evolution import EntropyEvolution
from emcom.plurals import counted

MARGIN_BITS = 0.05
"""A change of entropy that is too small to matter."""
_FALLS, _RISES, _LEVEL, _OPEN = (
    f"falls by more than {MARGIN_BITS} bits",
    f"rises by more than {MARGIN_BITS} bits",
    f"changes by less than {MARGIN_BITS} bits",
    "is undecided",
)


def metric_conclusion(name: str, tests: Sequence[PermutationTest]) -> str:
    """What one analysis's test of a metric shows, or what those of several seeds or groups do."""
    two_sided = name == "topsim"
    method = "two-sided Mantel" if two_sided else "one-sided permutation"
    passed = [test for test in tests if test["p"] <= ALPHA]
    above = sum(test["value"] > 0 or not two_sided for test in passed)
    sides = {"higher": above, "lower": len(passed) - above}
    if len(tests) == 1:
        evidence, where = f"{method} p = {tests[0]['p']:.2g}", dict.fromkeys(sides, "")
    else:
        least, most = (f"{extreme(test['p'] for test in tests):.2g}" for extreme in (min, max))
        evidence = f"{method} p = {least} in each" if least == most else f"{method} p from {least} to {most}"
        where = {side: f" in {count} of {len(tests)}" for side, count in sides.items()}
    if all(test["by_meaning"] for test in tests):
        sizes = {test["rows"] for test in tests}
        each = f"of {counted(min(sizes), 'meaning')}" if len(sizes) == 1 else "meaning"
        evidence += f", on one message for each {each}"
        if two_sided and len(tests) == 1:
            evidence += f", where it is {tests[0]['value']:z.3f}"
    if not _beyond_luck([test["p"] for test in tests]):
        question = "differs from what" if two_sided else "is higher than"
        return f"The evidence does not decide whether it {question} shuffling gives ({evidence})."
    found = " and ".join(f"{side} than shuffling gives{where[side]}" for side, count in sides.items() if count)
    rest = " The others are undecided." if len(passed) < len(tests) else ""
    if two_sided and not any(test["by_meaning"] for test in tests):
        rest += " All meanings are equally far apart, so this only concerns whether equal meanings get like messages."
    return f"It is {found} ({evidence}).{rest}"


def _beyond_luck(ps: list[float]) -> bool:
    """Among many tests a few pass by luck, so one must pass well (Bonferroni), or many must pass (binomial)."""
    count, passed = len(ps), sum(p <= ALPHA for p in ps)
    if count == 1:
        return bool(passed)
    from scipy.special import bdtrc

    return min(min(ps) * count, bdtrc(passed - 1, count, ALPHA)) <= ALPHA / 2


def evolution_conclusion(mean: EntropyEvolution, curves: Sequence[EntropyEvolution]) -> str:
    """Where the mean of some curves starts and ends, and what their intervals show."""
    usual = "the action" if mean.over == "actions" else "the meaning" if mean.unit == "symbol" else "the state"
    first, last = mean.entropies[0], mean.entropies[-1]
    ends = f"Doubt about {mean.about or usual} is {first:.2f} bits before and {last:.2f} after"
    intervals = [curve.fall_ci95 for curve in curves if curve.fall_ci95]
    ends += f", as a mean of {len(curves)}." if len(curves) > 1 else "."
    if len(intervals) < len(curves):
        return f"{ends} These estimates have no interval, so they decide nothing."
    if all(low == high for low, high in intervals):
        return f"{ends} That is exact."
    outcomes = [_outcome(*interval) for interval in intervals]
    if len(curves) > 1:
        counts = [f"{outcome} in {outcomes.count(outcome)}" for outcome in dict.fromkeys(outcomes)]
        return f"{ends} By each one's 95% interval it {', and '.join(counts)} of the {len(curves)}."
    evidence = f"the fall's 95% interval is {intervals[0][0]:z.2f} to {intervals[0][1]:z.2f}"
    if outcomes[0] == _OPEN:
        return f"{ends} The evidence does not decide whether it {_FALLS}: {evidence}."
    return f"{ends} It {outcomes[0]}: {evidence}."


def shows_a_fall(curve: EntropyEvolution) -> bool:
    return curve.fall_ci95 is not None and _outcome(*curve.fall_ci95) == _FALLS


def _outcome(low: float, high: float) -> str:
    if low > MARGIN_BITS or high < -MARGIN_BITS:
        return _FALLS if low > 0 else _RISES
    return _LEVEL if max(-low, high) < MARGIN_BITS else _OPEN
