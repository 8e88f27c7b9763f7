"""How the scripts in this folder take time. Each is run by an interpreter that can import its peer."""

import time
from collections.abc import Callable
from typing import Any


def calls_per_second(work: Callable[[], Any], seconds: float) -> float:
    """Over about that long, after a shorter stretch to warm up."""
    for stretch in (seconds / 5, seconds):
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < stretch:
            work()
            calls += 1
    return calls / (time.perf_counter() - start)
