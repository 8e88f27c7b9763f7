"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class EmcomError(ValueError):
    """A mistake that the user can put right. The message names the cause and the fix."""


class Interrupted(KeyboardInterrupt):
    """Training was stopped on request. The message says how to go on."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists some."""
    names = list(known)
    by_lower = {known_name.lower(): known_name for known_name in names}
    if near := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"Choose from: {', '.join(names[:20])}{f' and {len(names) - 20:,} more' if len(names) > 20 else ''}."
