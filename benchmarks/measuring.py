"""What the benchmarks share: a measurement is a fresh process, so that its time and peak memory are its own."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from statistics import median
from typing import Any


def launch(*command: Any, environment: dict[str, str] | None = None, **pipes: Any) -> subprocess.Popen[str]:
    return subprocess.Popen([str(part) for part in command], env=os.environ | (environment or {}), text=True, **pipes)


def is_running(process: subprocess.Popen[str]) -> bool:
    """Unlike `poll`, leaves an ended process for `peak_megabytes` to collect."""
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


def peak_megabytes(process: subprocess.Popen[str]) -> float:
    """Waits for the process to end, and sets its `returncode`."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(*command: Any, environment: dict[str, str] | None = None) -> dict[str, Any]:
    """Runs a command. To any JSON that it prints, adds its peak memory, and its whole time unless it timed itself."""
    start = time.perf_counter()
    with launch(*command, environment=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        megabytes = peak_megabytes(process)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed.")
    # A peer may print a greeting when it is imported.
    figures = json.loads(output[output.index("{") :]) if output.rstrip().endswith("}") else {}
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes} | figures


@cache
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
