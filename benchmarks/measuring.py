"""What the benchmarks share: a measurement is a fresh process, so that its time and peak memory are its own."""

import json
import os
import subprocess
import sys
import time
from statistics import median
from typing import Any


def measure(*command: Any, environment: dict[str, str] | None = None) -> dict[str, Any]:
    """Run a command that prints JSON. Adds its peak memory, and its whole time unless it timed itself."""
    start = time.perf_counter()
    arguments = [str(part) for part in command]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=os.environ | (environment or {})) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes} | json.loads(output)


def can_import(python: str, module: str) -> bool:
    try:
        return subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode == 0
    except OSError:
        return False


def spread(values: list[float]) -> str:
    """The median, and the range where there are several values."""

    def spelt(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    ends = f" ({spelt(min(values))} to {spelt(max(values))})" if len(values) > 1 else ""
    return spelt(median(values)) + ends
