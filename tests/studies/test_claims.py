import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emcom.metrics.intervals import over_seeds, ratio
from emcom.report.claims import claim_row
from emcom.report.earlier import current_claim
from emcom.studies.claims import Claim, judge
from emcom.studies.sources import Source


def source(arm, scores, bosdis=()):
    summary = {
        "seeds": list(range(len(scores))),
        "metrics": {"score": over_seeds(scores)},
        "controls": {"mute": over_seeds([0.5] * len(scores))},
        "communicates": {"per_seed": [score is not None and score > 1 for score in scores]},
        "reference": {"oracle": 4.0, "silent": None},
        "reference_metrics": {"oracle": {"return": -1.0}},
    }
    return Source(arm, summary, [value and {"metrics": {"bosdis": value}} for value in bosdis])


SOURCES = {
    "a": source("a", [1.0, 2.0, 3.0], bosdis=[0.1, 0.2, 0.3]),
    "b": source("b", [2.0, 3.1, 3.9]),
    "a-changed": source("a", [2.0, 3.1, 3.9]),
    "lost": source("lost", [1.0, None, 3.0], bosdis=[0.1, None, 0.3]),
    "alone": source("alone", [2.0]),
}


def judged(measure, **rest):
    return judge(Claim(claim="It is so", measure=measure, **rest), SOURCES)


# Student's t is 4.3027 at two degrees of freedom, so 1, 2, 3 has the half width 4.3027 / sqrt(3) = 2.4841.
@pytest.mark.parametrize(
    ("measure", "second", "mean", "ci95", "n"),
    [
        ("a", {}, 2, [-0.4841, 4.4841], [3]),
        ("a:language.bosdis", {}, 0.2, [0, 0.4484], [3]),
        ("a:communicates", {}, 2 / 3, [0.2077, 0.9385], [3]),
        ("a", {"minus": "a:controls.mute"}, 1.5, [-0.9841, 3.9841], [3]),
        ("a-changed", {"minus": "a"}, 1, [0.7516, 1.2484], [3]),
        ("a", {"minus": "alone:reference.oracle"}, -2, [-4.4841, 0.4841], [3]),
        ("a", {"over": "b:reference.oracle"}, 0.5, [-0.1210, 1.1210], [3]),
        ("a:reference_metrics.oracle.return", {"over": "b:reference.oracle"}, -0.25, None, []),
    ],
)
def test_worked_values(measure, second, mean, ci95, n):
    row = judged(measure, informative=True, **second)
    assert row["measured"] == pytest.approx(mean)
    assert row["ci95"] == (ci95 and pytest.approx(ci95, abs=1e-4))
    assert (row["n"], row["holds"]) == (n, None)


def test_separately_trained_arms_are_not_paired():
    welch = stats.ttest_ind([2.0, 3.1, 3.9], [1.0, 2.0, 3.0], equal_var=False).confidence_interval()
    row = judged("b", minus="a", above=0, by="interval")
    assert row["ci95"] == pytest.approx(list(welch))
    assert (row["holds"], row["n"], row["test"]) == (False, [3, 3], "b:score - a:score, interval above 0")
    assert judged("a-changed", minus="a", above=0, by="interval")["holds"] is True


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [
        ({"at_least": 1}, "inconclusive"),
        ({"at_least": -1}, "holds"),
        ({"at_least": 5}, "fails"),
        ({"at_least": 0, "at_most": 5}, "inconclusive"),
        ({"at_least": -1, "at_most": 5}, "holds"),
        ({"at_least": 2, "by": "mean"}, "holds"),
        ({"above": 2, "by": "mean"}, "fails"),
    ],
)
def test_bounds(bounds, verdict):
    row = judged("a", **bounds)
    assert (row["verdict"], row["holds"]) == (verdict, verdict == "holds")
    assert claim_row(row)[1] == verdict + " by the mean" * ("by" in bounds)


@pytest.mark.parametrize("seeds", [2, 4, 8])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.normal(0.7, 0.1, size),
        lambda rng, size: 1 - rng.exponential(0.02, size),
        lambda rng, size: rng.integers(1, 3, size).astype(float),
    ],
    ids=["normal", "skewed", "learns or not"],
)
def test_without_an_effect_at_most_one_comparison_in_twenty_holds(seeds, draw):
    rng, rows = np.random.default_rng(seeds), []
    claims = [
        Claim(claim="Ahead", measure="a", minus="b", above=0),
        Claim(claim="Ahead by ratio", measure="a", over="b", above=1),
        Claim(claim="Ahead when paired", measure="a", minus="a-changed", above=0),
        Claim(claim="More often", measure="a:communicates", minus="b:communicates", above=0),
    ]
    for _ in range(300):
        a, b = draw(rng, (2, seeds)).tolist()
        sources = {"a": source("a", a), "b": source("b", b), "a-changed": source("a", b)}
        rows.append([judge(claim, sources)["holds"] for claim in claims])
    assert np.mean(rows, 0).max() <= 0.05


def test_a_share_of_the_oracle_is_taken_on_each_seeds_own_episodes():
    scores = [0.72, 0.76, 0.7]
    own = source("a", scores)
    own.summary["metrics"]["score"] = over_seeds(scores, limits=(-1, 0.74))
    own.summary["reference_per_seed"] = {"oracle": {"score": [0.72, 0.76, 0.74]}}
    row = judge(Claim(claim="Near", measure="a", over="a:reference.oracle", at_least=0.8), {"a": own})
    assert (row["measured"], row["ci95"][1], row["verdict"]) == (pytest.approx(2.18 / 2.22), pytest.approx(1), "holds")


def test_exact_references_are_judged_by_their_value():
    assert [judged("a:reference.oracle", above=bound)["verdict"] for bound in (3, 5)] == ["holds", "fails"]


@pytest.mark.parametrize(
    ("test", "measured", "ci95", "n", "verdict"),
    [
        ("a:failures - b:failures, mean below 0", -0.0007, [-0.011, 0.01], [3, 3], "inconclusive"),
        ("a,size=2:score, mean at least 22", 22.3, None, [1], "inconclusive"),
        ("a:score, mean at least -0.01 and at most 1e-02", 0.07, [0.03, 0.1], [3], "fails"),
        ("a:score, interval above 0", 0.3, [0.2, 0.4], [8], "holds"),
        ("a:reference.oracle, mean above 0.1", 0.37, None, [], "holds"),
        ("a:communicates, mean at least 0.9", 1.0, [1.0, 1.0], [3], "inconclusive"),
        ("a:score", 0.3, [0.2, 0.4], [8], None),
    ],
)
def test_an_earlier_record_is_judged_again(test, measured, ci95, n, verdict):
    assert (
        current_claim({"test": test, "measured": measured, "ci95": ci95, "n": n, "holds": True})["verdict"] == verdict
    )


@pytest.mark.parametrize(
    ("measure", "rest", "reason"),
    [
        ("lost", {}, "lost:score has no value for seed 1."),
        ("a", {"over": "lost:language.bosdis"}, "lost:language.bosdis has no value for seed 1."),
        ("crashed", {}, "crashed failed or has not finished."),
        ("a:reference.silent", {}, "a:reference.silent is not known for this game."),
        ("alone", {"by": "interval"}, "One seed gives no interval."),
        ("a-changed", {"over": "a", "by": "interval"}, "The divisor cannot be told from zero"),
    ],
)
def test_what_cannot_be_measured_does_not_hold(measure, rest, reason):
    row = judged(measure, at_most=1e9, **rest)
    assert (row["holds"], row["verdict"]) == (False, "inconclusive")
    assert row["reason"].startswith(reason)


@given(st.integers(0, 10**6), st.integers(3, 9), st.sampled_from([-1e3, -1.0, 1e-3]))
def test_a_paired_ratio_ends_where_the_t_test_turns(seed, count, scale):
    a, b = scale * np.random.default_rng(seed).normal([[3], [10]], 1, (2, count))
    for end in ratio(a.tolist(), b.tolist(), paired=True)["ci95"]:
        assert stats.ttest_1samp(a - end * b, 0).pvalue == pytest.approx(0.05)


def test_an_unpaired_ratio_covers_the_truth_19_times_in_20():
    rng = np.random.default_rng(0)
    draws = [(rng.normal(-0.4, 0.05, 4).tolist(), rng.normal(-1, 0.15, 5).tolist()) for _ in range(2000)]
    intervals = [ratio(a, b, paired=False)["ci95"] for a, b in draws]
    assert np.mean([low <= 0.4 <= high for low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_ratios_without_spread_or_divisor():
    assert ratio([1.0] * 3, [2.0, 2.0], paired=False) == {"mean": 0.5, "ci95": [0.5, 0.5]}
    assert ratio([1.0, 2.0], [-1.0, 1.0], paired=True)["mean"] is None


def test_updates_to_a_score_never_flatter_a_seed_that_does_not_get_there():
    curves = {"seed": [0, 1] * 3, "update": [0, 0, 50, 50, 100, 100], "score": [0.1, 0.1, 0.9, 0.5, 0.7, 0.6]}
    sources = {"a": Source("a", {"seeds": [0, 1], "updates": 100}, [], curves)}
    assert judge(Claim(claim="Late", measure="a:updates_to(0.8)", at_least=70), sources)["measured"] == 75
    never = judge(Claim(claim="Very late", measure="a:updates_to(0.95)", at_least=200), sources)
    assert (never["verdict"], "never got there" in never["reason"]) == ("inconclusive", True)
    assert judge(Claim(claim="Soon", measure="a:updates_to(0.5)", at_most=80), sources)["measured"] == 50
    assert "seed 1" in judge(Claim(claim="Soon", measure="a:updates_to(0.8)", at_most=80), sources)["reason"]


def test_a_coarse_curve_leaves_the_time_to_a_score_in_doubt():
    curves = {"seed": [0, 1, 2] * 2, "update": [0] * 3 + [30] * 3, "score": [0] * 3 + [1] * 3}
    sources = {name: Source(name, {"seeds": [0, 1, 2], "updates": 30}, [], curves) for name in "ab"}
    alone = judge(Claim(claim="Late", measure="a:updates_to(0.5)", at_least=29), sources)
    gap = judge(Claim(claim="Later", measure="a:updates_to(0.5)", minus="b:updates_to(0.5)", above=0), sources)
    assert [(row["ci95"], row["verdict"]) for row in (alone, gap)] == [
        ([1, 30], "inconclusive"),
        ([-29, 29], "inconclusive"),
    ]


def test_inconclusive_seeds_count_neither_for_a_share_nor_against_it():
    undecided = source("a", [0.0] * 8)
    claim = Claim(claim="Most do", measure="a:communicates", at_least=0.5)
    assert judge(claim, {"a": undecided})["verdict"] == "fails"
    undecided.summary["communicates"]["verdicts"] = ["inconclusive"] * 8
    assert judge(claim, {"a": undecided})["ci95"] == [0, 1]


@pytest.mark.parametrize(
    ("measure", "rest"),
    [
        ("none:communicates", {"over": "b:communicates", "at_most": 0.01}),
        ("b:communicates", {"over": "b:communicates", "at_least": 1}),
        ("b:communicates", {"minus": "b:reference.oracle", "at_least": -3}),
        ("alone:communicates", {"at_least": 0.2}),
    ],
)
def test_a_few_seeds_that_agree_do_not_make_a_share_certain(measure, rest):
    sources = SOURCES | {"none": source("none", [0.0] * 3)}
    assert judge(Claim(claim="It is so", measure=measure, **rest), sources)["verdict"] == "inconclusive"


def test_a_held_out_score_carries_the_luck_of_its_split_unless_both_sides_share_it():
    sources = {name: source(name, [0.9] * 3) for name in "ab"}
    for each, held_out in zip(sources.values(), (0.8, 0.75), strict=True):
        each.summary["metrics"]["holdout_score"] = over_seeds([held_out] * 3)
        each.summary["standard_errors"] = {"holdout_score": [0.05] * 3}
    alone = judge(Claim(claim="High", measure="a:holdout_score", at_least=0.75), sources)
    assert (alone["ci95"], alone["verdict"]) == (pytest.approx([0.702, 0.898], abs=1e-3), "inconclusive")
    assert judge(Claim(claim="Higher", measure="a:holdout_score", minus="b:holdout_score", above=0), sources)["holds"]
