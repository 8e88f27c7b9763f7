"""The values that emcom's own figures can take, so that their intervals stay within what is possible."""

import re
from collections.abc import Iterable

from emcom.metrics.intervals import UNLIMITED, Limits

_LIMITS: dict[str, Limits] = {
    r"topsim|\w*correlation|length_by_rank|hint_surplus|omission_score": (-1.0, 1.0),
    r"\w*(accuracy|purity|agreement|divergence)|posdis|bosdis|context_independence|cbm\w*|label_match|probe_\w+"
    r"|codebook_use|follow_up": (0.0, 1.0),
    r"\w*(_length|_size|_entropy|perplexity|influence|_symbols)|symbols_\w+|cross_entropy_\w+|tre|rounds_\w+"
    r"|mutual_information|speaker_consistency|instantaneous_coordination": (0.0, None),
    r"values_told": (None, 1.0),
}


def limits_of(name: str, values: Iterable[float | None]) -> Limits:
    """No limits if a value lies beyond them, since the name is then a user's own for something else."""
    name = name.removesuffix("_shuffled")
    least, most = next((limits for names, limits in _LIMITS.items() if re.fullmatch(names, name)), UNLIMITED)
    for value in values:
        if value is not None and ((least is not None and value < least) or (most is not None and value > most)):
            return UNLIMITED
    return least, most
