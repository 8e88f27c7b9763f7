"""What a run shows, in plain words."""

from collections.abc import Mapping
from typing import Any

from emcom.plurals import counted
from emcom.report.outcome import Outcome, Result, estimate
from emcom.report.wording import listed, metric_name, number

# A change smaller than this share of the gain over chance is not worth a sentence.
NEGLIGIBLE = 0.05


def verdict(info: Mapping[str, Any], summary: Mapping[str, Any]) -> list[str]:
    """Short paragraphs, each opening with its conclusion. The first says whether the agents communicate."""
    run = Outcome(info, summary)
    if run.score["mean"] is None:
        return [f"No seed has a score. {run.score.get('reason') or ''}".strip(), *cautions(run)]
    findings = [f"{_headline(run)} {_standing(run)}", _channel_use(run), _held_out(run)]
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
    if seeds == 1:
        return f"The agents {'' if learned else 'do not '}learn to communicate{how} in the one seed trained."
    if not learned:
        return f"The agents do not learn to communicate{how} ({run.share} seeds)."
    return f"The agents learn to communicate{how} in {'only ' if learned <= seeds / 2 else ''}{run.share} seeds."


def _standing(run: Outcome) -> str:
    name = "" if run.score_name == "score" else f" ({run.score_name})"
    names = {"chance": "chance", "silent": "the best silent policy", "oracle": "the oracle"}
    known = [f"{number(value)} for {who}" for key, who in names.items() if (value := run.reference(key)) is not None]
    text = f"The score{name} is {estimate(run.score)}" + (f", against {listed(known)}." if known else ".")
    if run.reference("silent") is not None:
        return text
    if not run.can_signal:
        return f"{text} No best silent policy is known, so this score can stand in for one."
    advice = "; agents trained with `--set channel.signal=none` can stand in for one" if run.has_channel else ""
    return f"{text} No best silent policy is known, so the control decides alone{advice}."


def _channel_use(run: Outcome) -> str | None:
    channel = "channel" if run.has_channel else "wordless signal"
    if not run.controls:
        return "The channel was not tested. No control could be measured." if run.has_channel else None
    controlled = listed(f"{number(result['mean'])} {metric_name(key)}" for key, result in run.controls.items())
    scores = f"The score is {number(run.score['mean'])} as trained, against {controlled}."
    using = run.passing("falls_under_control")
    if not using:
        return f"The {channel} is not used. {scores} {_why_unused(run)}"
    if idle := [seed for seed in run.seeds if seed not in using and seed not in run.diverged]:
        text = (
            f"The {channel} is used in only {len(using)} of {len(run.seeds)} seeds. {scores} "
            f"It is not used in {_seeds(idle)}, where the control makes no clear difference."
        )
    else:
        text = f"The {channel} is really used. {scores}"
    if weak := [seed for seed in using if seed not in run.passing()]:
        text += f" Yet in {_seeds(weak)} the agents do not clearly beat the best silent policy."
    elif not idle and _adds_little(run):
        kept, control = 1 - _share_lost(run, run.controls[run.deciding_control]), metric_name(run.deciding_control)
        text += f" Yet it adds little: {control}, the agents keep {kept:.0%} of their gain over chance."
    return text


def _adds_little(run: Outcome) -> bool:
    """Enough episodes make the smallest effect clear, so its size is judged as well."""
    if run.reference("chance") is None or not _learned_something(run) or run.deciding_control not in run.controls:
        return False
    return _share_lost(run, run.controls[run.deciding_control]) <= NEGLIGIBLE


def _why_unused(run: Outcome) -> str:
    text = f"No seed does clearly worse {metric_name(run.deciding_control)}"
    if not _learned_something(run):
        return f"{text}."
    source = "what is said" if run.has_channel else "that signal"
    text += f", so however good the score looks, it does not come from {source}."
    mute = run.controls.get("mute")
    if run.deciding_control == "shuffle" and mute and _share_lost(run, mute) > NEGLIGIBLE:
        text += " The drop when muted may only show that silence is unfamiliar to the listener."
    return text


def _held_out(run: Outcome) -> str | None:
    """Gives no cause: held-out rounds may have other candidates, or other odds, than those of training."""
    if run.holdout is None:
        return None
    text = f"There the score is {estimate(run.holdout)}, against {number(run.score['mean'])} on those of training."
    if not _learned_something(run):
        return f"The agents have learned too little to judge by held-out meanings. {text}"
    lost = _share_lost(run, run.holdout)
    if lost < -NEGLIGIBLE:
        return f"The agents do better on held-out meanings. {text} These may make an easier test."
    if lost <= NEGLIGIBLE:
        return f"The agents do about as well on held-out meanings. {text}"
    if run.holdout["n"] > 1:
        pairs = zip(run.holdout["per_seed"], run.score["per_seed"], strict=True)
        lower = sum(None not in pair and pair[0] < pair[1] for pair in pairs)
        text += f" It is lower in {lower} of {run.holdout['n']} seeds."
    text += " What they learned may not carry over, or these may make a harder test."
    return f"The agents do {'' if lost < 0.5 else 'much '}worse on held-out meanings. {text}"


def _share_lost(run: Outcome, result: Result) -> float:
    """How much of the gain is missing from another score. The agents must have learned something."""
    return (run.score["mean"] - result["mean"]) / _gain(run)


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
