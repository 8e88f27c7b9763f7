import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from emcom.cli.results import print_results
from emcom.report.verdict import verdict
from emcom.report.wording import lead, listed, metric_name, number

SILENT = {"signal": "none"}


@pytest.fixture(scope="session")
def said(describe):
    return lambda **results: "\n".join(verdict(*describe(**results)))


def printed(info, summary):
    console = Console(file=io.StringIO(), width=200)
    print_results(info, summary, console)
    return console.file.getvalue()


def test_three_seeds_state_their_n_and_the_small_sample_method(said):
    text = said()
    assert text.startswith("The agents learn to communicate in 2 of 3 seeds.")
    assert "0.670 (95% Student t interval 0.369 to 0.971, n = 3)" in text
    assert "0.000 for chance, 0.535 for the best silent policy and 0.741 for the oracle" in text
    assert "In seed 2 the agents lose too little to matter when shuffled." in text


def test_one_seed_claims_no_interval(said):
    text = said(scores=[0.74], mute=[0.4], shuffle=[0.3])
    assert "in the one seed trained" in text
    assert "n = 1, so no interval" in text
    assert "The channel is really used." in text


def test_a_constant_speaker_and_a_listener_in_the_middle_are_flagged(said):
    # Heading for the middle beats chance by far, and swapping one constant message for another does nothing.
    middle = [-0.92, -0.91, -0.93]
    text = said(scores=middle, shuffle=middle, mute=[-1.4] * 3, reference=(-2.0, None, -0.3))
    assert text.startswith("The agents do not learn to communicate (0 of 3 seeds).")
    assert "The channel is not used to any effect that matters." in text
    assert "However good the score looks" in text
    assert "silence is unfamiliar" in text


def test_a_score_at_chance_is_not_called_good(said):
    text = said(scores=[0.0] * 3, shuffle=[0.0] * 3, mute=[0.0] * 3)
    assert "The channel is not used to any effect that matters." in text
    assert "good" not in text


def test_using_the_channel_is_not_enough_without_beating_silence(said):
    text = said(scores=[0.4] * 3, mute=[0.1] * 3, shuffle=[0.1] * 3)
    assert "do not learn to communicate" in text
    assert "in seeds 0, 1 and 2 the agents do not clearly beat the best silent policy" in text


@pytest.mark.parametrize("shift", [0, -5])
@pytest.mark.parametrize(
    ("score", "holdout", "conclusion"),
    [
        (0.98, 0.97, "do about as well on held-out"),
        (0.58, 0.79, "do better on held-out"),
        (0.98, 0.75, "do worse on held-out"),
        (0.98, 0.25, "do much worse on held-out"),
        (0.21, 0.21, "too little to judge"),
    ],
)
def test_the_held_out_score_is_judged_by_the_gain_over_chance(said, score, holdout, conclusion, shift):
    reference = (0.2 + shift, None, 1 + shift)
    assert conclusion in said(scores=[score + shift] * 3, holdout=[holdout + shift] * 3, reference=reference)


@pytest.mark.parametrize(
    ("results", "conclusion"),
    [
        ({"scores": [0.8, 0.8], "holdout": [0.85, 0.55]}, "as well on held-out meanings is inconclusive."),
        ({"scores": [0.9] * 3, "holdout": [0.7] * 3, "error": 0.1}, "as well on held-out meanings is inconclusive."),
        ({"scores": [0.9], "holdout": [0.7], "error": 0.01}, "do worse on held-out meanings."),
    ],
    ids=["seeds that disagree", "few withheld meanings", "one seed on many meanings"],
)
def test_held_out_meanings_are_judged_by_an_interval(said, results, conclusion):
    assert conclusion in said(**results, mute=None, shuffle=None, reference=(0.2, None, 1))


def test_a_gain_near_the_margin_is_neither_affirmed_nor_denied(describe):
    info, summary = describe(scores=[0.56] * 2, mute=[0.535] * 2, shuffle=[0.535] * 2)
    headline, channel = verdict(info, summary)
    assert headline.startswith("The agents are not shown to communicate (0 of 2 seeds). The test is inconclusive")
    assert channel.startswith("The channel is not shown to be used.")
    assert "0.535 inconclusive" in " ".join(printed(info, summary).split())


def test_muted_agents_bound_the_best_silent_policy(said):
    text = said(scores=[0.74] * 3, mute=[0.74] * 3, shuffle=[0.3] * 3, reference=(0.0, None, 0.741))
    assert text.startswith("The agents do not learn to communicate")
    assert "at least as much as these agents do muted: 0.740" in text
    assert "do not clearly beat their own score when muted" in text


@pytest.mark.parametrize(("score", "opening"), [(0.26, "are not shown to communicate"), (0.95, "learn to communicate")])
def test_an_earlier_summary_is_believed_only_for_a_large_gain(describe, score, opening):
    info, summary = describe([score] * 2, [0.2] * 2, [0.2] * 2, (0.2, 0.2, 1.0), holdout=[0.5, 0.99])
    del summary["standard_errors"]
    summary["communicates"] = dict.fromkeys(("per_seed", "beats_silent", "falls_under_control"), (True, True))
    text = " ".join(verdict(info, summary))
    assert text.startswith(f"The agents {opening}")
    assert "0.745 (95% Student t interval 0.000 to 1.000" in text
    assert "`emcom resume` scores the run again" in text


def test_a_clear_but_tiny_effect_of_the_channel_is_put_in_proportion(said):
    assert "shuffled, the agents keep 98% of" in said(scores=[662], mute=[648], shuffle=[650], reference=(9, None, 689))
    assert "keep" not in said(scores=[0.74], mute=[0.4], shuffle=[0.3])


def test_a_diverged_seed_is_named_and_still_counted(said):
    text = said(scores=[0.74, None, 0.74])
    assert "in 2 of 3 seeds" in text
    assert "n = 2" in text
    assert "seed 1 at update 700" in text


def test_a_run_whose_every_seed_diverged(describe):
    paragraphs = verdict(*describe(scores=[None] * 3, mute=None, shuffle=None))
    assert [lead(paragraph)[0] for paragraph in paragraphs] == ["No seed has a score.", "3 seeds diverged."]


def test_an_early_stop_is_mentioned_only_when_it_happened(said):
    assert "update 1,200 of 2,000" in said(updates=1200)
    assert "early" not in said(updates=2000) + said(updates=3000)


@pytest.mark.parametrize("controls", [None, {"mute": None}, "same as the score"])
def test_agents_without_a_channel_stand_in_for_the_silent_policy(describe, controls):
    info, summary = describe(channel=SILENT, reference=(0.0, None, None))
    summary["controls"] = {"mute": summary["metrics"]["score"]} if isinstance(controls, str) else controls
    (paragraph,) = verdict(info, summary)
    assert paragraph.startswith("These agents were trained without a channel.")
    assert "This score can stand in for one, unless agents with a channel score more when muted" in paragraph


def test_a_gaze_counts_as_communication_without_speech(said):
    text = said(channel=SILENT, scores=[0.74] * 3, shuffle=None)
    assert "communicate without speech in 3 of 3 seeds" in text
    assert "The wordless signal is really used." in text


value = st.none() | st.floats(-50, 50)
three = st.lists(value, min_size=3, max_size=3)


@given(three, three, three, three, st.tuples(value, value, value), st.sampled_from(["bits", "none"]))
def test_any_results_read_as_sentences(describe, scores, mute, shuffle, holdout, reference, signal):
    for paragraph in verdict(*describe(scores, mute, shuffle, reference, holdout, channel={"signal": signal})):
        assert paragraph.endswith(".")
        assert not {"None", "nan", "n/a"} & set(paragraph.replace(".", " ").split())


def test_the_closing_table_has_every_seed_the_mean_and_the_references(describe):
    text = printed(*describe(holdout=[0.6, 0.5, 0.4], reference=(0.0, 0.535, None)))
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert {
        "seed score held-out muted shuffled communicates",
        "0 0.740 0.600 0.400 0.300 yes",
        "2 0.530 0.400 0.530 0.530 no",
        "mean 0.670 0.500 0.477 0.377 2 of 3",
        "95% from 0.369 0.252 0.308 0.047",
        "n 3 3 3 3",
        "References: chance 0.000, best silent policy 0.535, oracle unknown",
    } <= set(rows)
    assert "The agents learn to communicate" in text


def test_names_reach_the_terminal_as_text(describe):
    text = printed(*describe(recipe="[/bold]:smile:\x1b[2J", score_name="[red]wins[/red]"))
    assert "[/bold]:smile:" in text
    assert "score ([red]wins[/red])" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.7407, "0.741"),
        (-1e-17, "0.000"),
        (0.0001, "0.0001"),
        (-123.45, "-123.5"),
        (8192, "8,192"),
        (None, "n/a"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


def test_metric_keys_become_words():
    names = {
        "a_partner_bits": "A: partner bits",
        "cross_entropy_v0": "cross-entropy V0",
        "holdout_return": "held-out return",
        "area_v2_share": "area v2 share",
    }
    assert {key: metric_name(key) for key in names} == names


def test_long_lists_are_cut_short():
    assert [listed(range(count), most=3) for count in (1, 2, 5)] == ["0", "0 and 1", "0, 1, 2 and 2 more"]
