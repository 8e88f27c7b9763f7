"""Which runs can be set against each other, and what their seeds say about who is ahead."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emcom.metrics.intervals import HOLDS, UNLIMITED, decide, difference, difference_limits, within
from emcom.plugins.names import is_plugin, place_of, plugin_names
from emcom.report.outcome import Outcome, Result, estimate
from emcom.report.wording import listed
from emcom.runs.fingerprints import data_sha256, fingerprint
from emcom.runs.folder import RunFolder
from emcom.settings.resolve import flatten_changes

SCORE, HOLDOUT = "score", "holdout_score"


@dataclass(frozen=True)
class Arm:
    """One run under its name in the comparison."""

    name: str
    folder: RunFolder
    run: Outcome

    def result(self, metric: str) -> Result:
        return self.run.summary["metrics"].get(metric) or {"mean": None}


def by_task(arms: Sequence[Arm], *, one_source: bool) -> dict[str, list[Arm]]:
    """The arms that play one game on the same data, under a name for the two.

    With `one_source`, as in a sweep, the arms were given the same files, though they may read them differently.
    """
    groups = defaultdict(list)
    for arm in arms:
        sources = arm.run.info.get("data") if one_source else (_data(arm), _rules(arm))
        groups[arm.run.settings.get("game.kind", "game"), sources].append(arm)
    tasks, seen = {}, Counter[str]()
    for (game, _), group in groups.items():
        data = group[0].run.info.get("data")
        seen[name := f"{game} on {data}" if data else game] += 1
        tasks[name if seen[name] == 1 else f"{name} (version {seen[name]})"] = group
    return tasks


def _data(arm: Arm) -> str | None:
    """What tells one data set from another."""
    if not (name := arm.run.info.get("data")):
        return None
    if "data_sha256" in arm.run.info or not arm.folder.objects_path.exists():
        return arm.run.info.get("data_sha256", name)
    # Only runs from before 0.4 wait for this import.
    from emcom.data.objects import load_objects

    return data_sha256(load_objects(arm.folder.objects_path))


def _rules(arm: Arm) -> str | None:
    """A hash of the code of a user's game: all that the run kept, but for the files of its other parts."""
    kind, code = arm.run.settings.get("game.kind", ""), arm.run.info.get("code")
    if not (code and is_plugin(kind)):
        return None
    files = {
        name: code["modules"].get(place_of(name)) for name in plugin_names(flatten_changes(arm.run.info["settings"]))
    }
    others = set(files.values()) - {files[kind]}
    hashes = [digest for file, digest in code["files"].items() if file not in others]
    return fingerprint([sorted(hashes), code.get("uncopied", {}).get(kind)])


def ranked(arms: Iterable[Arm], metric: str = SCORE) -> list[Arm]:
    """The arms that have the metric, best first."""
    scored = (arm for arm in arms if arm.result(metric)["mean"] is not None)
    return sorted(scored, key=lambda arm: -arm.result(metric)["mean"])


def gap(a: Arm, b: Arm, metric: str = SCORE) -> dict[str, Any]:
    """The first arm's lead. A mean that leaves out seeds that diverged would flatter it, so it then has no interval."""
    first, second = a.result(metric), b.result(metric)
    found = difference(first["per_seed"], second["per_seed"])
    if a.run.diverged and found["ci95"]:
        return found | {"ci95": None, "reason": f"Not every seed of {a.name} has a score."}
    return within(found, difference_limits(*(side.get("limits") or UNLIMITED for side in (first, second))))


def is_clear(lead: Mapping[str, Any]) -> bool:
    return decide(lead["ci95"], above=0) == HOLDS


def leaders(arms: Sequence[Arm], where: str) -> list[str]:
    """A paragraph on who is ahead, and another for held-out meanings. One that names a leader comes first."""
    places = {SCORE: where}
    if len(ranked(arms, HOLDOUT)) > 1:
        places = {HOLDOUT: f" on held-out meanings{where}", SCORE: f" on the meanings of training{where}"}
    found = [
        _leader(ranked(arms, metric), metric, place) for metric, place in places.items() if ranked(arms, metric)[1:]
    ]
    return sorted(found, key=lambda text: not text.startswith("One arm"))


def _leader(arms: Sequence[Arm], metric: str, where: str) -> str:
    best, *rest = arms
    leads = {arm.name: gap(best, arm, metric) for arm in rest}
    untested = {name: lead["reason"] for name, lead in leads.items() if not lead["ci95"]}
    close = [name for name, lead in leads.items() if name not in untested and not is_clear(lead)]
    text = f"The highest mean is {estimate(best.result(metric))}, from {best.name}."
    if not close and not untested:
        if best.result(metric)["n"] == 2 and any(arm.result(metric)["n"] == 2 for arm in rest):
            text += " Where seeds either learn or fail, two can agree by luck, so confirm this with more `--seeds`."
        return f"One arm is clearly ahead{where}. {text}"
    if close:
        text += f" These seeds do not separate it from {listed(close, 4)}."
    if untested:
        text += f" It could not be tested against {listed(untested, 4)}. {' '.join(dict.fromkeys(untested.values()))}"
    return f"{'No arm is clearly ahead' if close else 'The arms cannot be ranked'}{where}. {text}"
