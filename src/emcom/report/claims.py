"""A study's claims and its record, as the terminal, the report and the results page all word them."""

from collections.abc import Mapping, Sequence
from typing import Any

from emcom.metrics.intervals import FAILS, HOLDS, INCONCLUSIVE
from emcom.report.wording import MISSING, interval, listed, number

HEADER = ("claim", "verdict", "published", "measured", "95% interval", "n")


def _verdict(claim: Mapping[str, Any]) -> str:
    if claim["verdict"] is None:
        return "no test"
    return f"{claim['verdict']} by the mean" if claim.get("by") == "mean" else claim["verdict"]


def claim_row(claim: Mapping[str, Any]) -> list[str]:
    """The cells under `HEADER`."""
    published = claim["published"]
    return [
        claim["claim"],
        _verdict(claim),
        # As its source gave it: padding with zeros would claim more precision.
        f"{published:.12g}" if isinstance(published, int | float) else published or MISSING,
        number(claim["measured"]),
        interval(claim["ci95"]),
        ", ".join(map(str, claim.get("n", ()))) or MISSING,
    ]


def tally(claims: Sequence[Mapping[str, Any]]) -> str:
    tested = [claim for claim in claims if claim["verdict"]]
    holds, fails, undecided = (
        sum(claim["verdict"] == verdict for claim in tested) for verdict in (HOLDS, FAILS, INCONCLUSIVE)
    )
    text = f"Claims that hold: {holds} of {len(tested)}."
    if fails or undecided:
        counts = ((fails, "fails", "fail"), (undecided, "is inconclusive", "are inconclusive"))
        text += f" {listed(f'{count} {one if count == 1 else many}' for count, one, many in counts if count)}."
    if by_mean := sum(claim.get("by") == "mean" for claim in tested):
        text += f" The study asks for {by_mean} to be judged by the mean alone, which does not allow for luck."
    return text


def how_run(record: Mapping[str, Any]) -> dict[str, str]:
    """What someone needs in order to repeat a study."""
    seconds = record["duration_s"]
    facts = {
        "paper": record["paper"],
        "command": record["command"],
        "changed from the study": listed(f"{name} = {value}" for name, value in record["overrides"].items()),
        "hardware": record["hardware"],
        "wall time": f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min",
        "versions": ", ".join(f"{name} {version}" for name, version in record["versions"].items()),
    }
    return {name: value for name, value in facts.items() if value}
