"""What a run shows, in plain words. A sentence says no more than an interval allows."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from emcom.metrics.communication import WORTHWHILE
from emcom.metrics.intervals import FAILS, HOLDS, INCONCLUSIVE, Z95, decide, over_seeds, within
from emcom.plurals import counted
from emcom.report.outcome import Outcome, estimate
from emcom.report.wording import interval, listed, metric_name, number

# A change smaller than this share of the gain over chance is not worth a sentence.
NEGLIGIBLE = 0.05


def verdict(info: Mapping[str, Any], summary: Mapping[str, Any]) -> list[str]:
    """Short paragraphs, each opening with its conclusion. The first says whether the agents communicate."""
    run = Outcome(info, summary)
    if run.score["mean"] is None:
        return [f"No seed has a score. {run.score.get('reason') or ''}".strip(), *cautions(run)]
    findings = [f"{_headline(run)} {_standing(run)}", _channel_use(run), _held_out(run)]
    if run.summary.get("rejudged") and run.can_signal:
        findings.append(
            "An earlier emcom scored this run. It did not measure luck, so only gains of half the way to the oracle "
            "count here; `emcom resume` scores the run again without training it."
        )
    return [*filter(None, findings), *cautions(run)]


def cautions(run: Outcome) -> list[str]:
    """What went wrong in training, if anything did."""
    lines = []
    if diverged := run.diverged:
        which = listed(f"seed {seed} at update {update:,}" for seed, update in diverged.items())
        lines.append(
            f"{counted(len(diverged), 'seed')} diverged. Weights stopped being finite in {which}. Such a "
            "seed has no score and counts as not communicating; a lower `learner.learning_rate` may help."
        )
    if (done := run.summary["updates"]) < run.planned_updates:
        lines.append(
            f"Training stopped early. These results are from update {done:,} of {run.planned_updates:,}; "
            "`emcom resume` carries on from there."
        )
    return lines


def _headline(run: Outcome) -> str:
    if not run.can_signal:
        return "These agents were trained without a channel."
    learned, seeds = len(run.passing()), len(run.seeds)
    how = "" if run.has_channel else " without speech"
    where = "in the one seed trained" if seeds == 1 else f"({run.share} seeds)"
    if not (undecided := run.seeds_where(INCONCLUSIVE)) and not learned:
        return f"The agents do not learn to communicate{how} {where}."
    if not learned:
        text = f"The agents are not shown to communicate{how} {where}."
    elif seeds == 1:
        text = f"The agents learn to communicate{how} {where}."
    else:
        only = "only " if learned + len(undecided) <= seeds / 2 else ""
        text = f"The agents learn to communicate{how} in {only}{run.share} seeds."
    return f"{text} The test is inconclusive in {_seeds(undecided)}." if undecided and seeds > 1 else text


def _standing(run: Outcome) -> str:
    name = "" if run.score_name == "score" else f" ({run.score_name})"
    known = [
        f"{number(value)} for {'' if who == 'chance' else 'the '}{who}"
        for who, value in run.references.items()
        if value is not None
    ]
    text = f"The score{name} is {estimate(run.score)}" + (f", against {listed(known)}." if known else ".")
    if run.reference("silent") is not None:
        return text
    text += " No best silent policy is known"
    if not run.can_signal:
        return f"{text}. This score can stand in for one, unless agents with a channel score more when muted."
    if "mute" not in run.controls:
        return f"{text}."
    text += f", but it scores at least as much as these agents do muted: {number(run.controls['mute']['mean'])}."
    advice = " Agents trained with `--set channel.signal=none` may score more, and the higher of the two is the bound."
    return text + advice if run.has_channel else text


def _channel_use(run: Outcome) -> str | None:
    channel = "channel" if run.has_channel else "wordless signal"
    if not run.controls:
        return "The channel was not tested. No control could be measured." if run.has_channel else None
    controlled = listed(f"{number(result['mean'])} {metric_name(key)}" for key, result in run.controls.items())
    scores = f"The score is {number(run.score['mean'])} as trained, against {controlled}."
    control = run.deciding_control
    using, idle, undecided = (run.seeds_where(verdict, control) for verdict in (HOLDS, FAILS, INCONCLUSIVE))
    if not using and not undecided:
        return f"The {channel} is not used to any effect that matters. {scores}{_why_unused(run)}"
    if not using:
        text = f"The {channel} is not shown to be used. {scores}"
    elif idle or undecided:
        text = f"The {channel} is used in {len(using)} of {len(run.seeds)} seeds. {scores}"
    else:
        text = f"The {channel} is really used. {scores}{_share_kept(run)}"
    if idle:
        text += f" In {_seeds(idle)} the agents lose too little to matter when {metric_name(control)}."
    if undecided:
        text += (
            f" In {_seeds(undecided)} what they lose when {metric_name(control)} may be luck, or too little to matter."
        )
    for over, whom in (("silent", f"the {run.reference_name('silent')}"), ("mute", "their own score when muted")):
        if weak := [seed for seed in using if run.verdicts(over).get(seed, HOLDS) != HOLDS]:
            return f"{text} Yet in {_seeds(weak)} the agents do not clearly beat {whom}."
    return text


def _share_kept(run: Outcome) -> str:
    """A gain that is large beside what is left to gain may still be a small part of the score."""
    if run.reference("chance") is None or not _learned_something(run):
        return ""
    lost = _share_lost(run, run.deciding_control)
    kept = f" Yet {metric_name(run.deciding_control)}, the agents keep {1 - lost:.0%} of their gain over chance."
    return kept if lost <= NEGLIGIBLE else ""


def _why_unused(run: Outcome) -> str:
    if not _learned_something(run) or _share_lost(run, run.deciding_control) > WORTHWHILE:
        return ""
    source = "what is said" if run.has_channel else "that signal"
    text = f" However good the score looks, little of it comes from {source}."
    if run.deciding_control == "shuffle" and run.seeds_where(HOLDS, "mute"):
        text += " The drop when muted may only show that silence is unfamiliar to the listener."
    return text


def _held_out(run: Outcome) -> str | None:
    """Gives no cause: held-out rounds may have other candidates, or other odds, than those of training."""
    if run.holdout is None:
        return None
    text = f"There the score is {estimate(run.holdout)}, against {number(run.score['mean'])} on those of training."
    if not _learned_something(run):
        return f"The agents have learned too little to judge by held-out meanings. {text}"
    if (change := _change_when_held_out(run)) is None:
        return f"Held-out meanings were scored, but there is no interval to compare them by. {text}"
    margin = NEGLIGIBLE * _gain(run)
    text += f" The change is {interval(change)} (95%, allowing for which meanings were withheld)"
    if decide(change, at_least=-margin, at_most=margin) == HOLDS:
        return f"The agents do about as well on held-out meanings. {text}, which is within {number(margin)} of zero."
    if decide(change, above=margin) == HOLDS:
        return f"The agents do better on held-out meanings. {text}. These may make an easier test."
    if decide(change, below=-margin) == HOLDS:
        much = "much " if decide(change, at_most=-_gain(run) / 2) == HOLDS else ""
        cause = "What they learned may not carry over, or these may make a harder test."
        return f"The agents do {much}worse on held-out meanings. {text}. {cause}"
    open_question = "Whether the agents do as well on held-out meanings is inconclusive."
    return f"{open_question} {text}. To do as well, all of that would lie within {number(margin)} of zero."


def _change_when_held_out(run: Outcome) -> list[float] | None:
    """The 95% interval of the held-out score less the score.

    All seeds share one split, so the luck of which meanings were withheld does not shrink with more seeds.
    """
    pairs = zip((run.holdout or {})["per_seed"], run.score["per_seed"], strict=True)
    change = over_seeds([None if None in pair else pair[0] - pair[1] for pair in pairs])
    errors = (run.summary.get("standard_errors") or {}).values()
    widths = [Z95 * fmean(known) for each in errors if (known := [error for error in each if error is not None])]
    widths += [change["ci95"][1] - change["mean"]] if change["ci95"] else []
    if not widths or change["mean"] is None:
        return None
    low, high = change["mean"] - math.hypot(*widths), change["mean"] + math.hypot(*widths)
    held = (run.holdout or {}).get("limits") or (None, None)
    least, most = (None if limit is None else limit - run.score["mean"] for limit in held)
    return within({"mean": change["mean"], "ci95": [low, high]}, (least, most))["ci95"]


def _share_lost(run: Outcome, control: str) -> float:
    """How much of the gain is missing under a control. The agents must have learned something."""
    return (run.score["mean"] - run.controls[control]["mean"]) / _gain(run)


def _gain(run: Outcome) -> float:
    """How far the score is above chance, or its size where chance is unknown."""
    chance = run.reference("chance")
    return abs(run.score["mean"]) if chance is None else run.score["mean"] - chance


def _learned_something(run: Outcome) -> bool:
    chance, oracle = run.reference("chance"), run.reference("oracle")
    possible = abs(chance or 0) if chance is None or oracle is None else abs(oracle - chance)
    return _gain(run) > NEGLIGIBLE * possible


def _seeds(seeds: list[int]) -> str:
    return f"seed{'s' if len(seeds) > 1 else ''} {listed(seeds)}"
