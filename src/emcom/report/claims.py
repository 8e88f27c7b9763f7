"""A study's claims and its record, as the terminal, the report and the results page all word them."""

from collections.abc import Mapping, Sequence
from typing import Any

from emcom.report.wording import MISSING, interval, listed, number

HEADER = ("claim", "holds", "published", "measured", "95% interval", "n")
_ANSWERS = {True: "yes", False: "no", None: "no test"}


def claim_row(claim: Mapping[str, Any]) -> list[str]:
    """The cells under `HEADER`."""
    published = claim["published"]
    return [
        claim["claim"],
        _ANSWERS[claim["holds"]],
        # As its source gave it: padding with zeros would claim more precision.
        f"{published:.12g}" if isinstance(published, int | float) else published or MISSING,
        number(claim["measured"]),
        interval(claim["ci95"]),
        ", ".join(map(str, claim.get("n", ()))) or MISSING,
    ]


def tally(claims: Sequence[Mapping[str, Any]]) -> str:
    tested = [claim["holds"] for claim in claims if claim["holds"] is not None]
    return f"Claims that hold: {sum(tested)} of {len(tested)}."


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
