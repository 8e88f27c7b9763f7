"""How long a command takes to start, and whether memory grows as it trains."""

import subprocess
import time
from typing import Any

from bench import EMCOM, Bench, row
from measuring import launch

RECIPES = ("switch-dial", "grounded")


def start(bench: Bench) -> None:
    """Seconds until `--help` answers, and until a repeated run's first update."""

    def seconds_until_output(command: list[Any], wanted: str) -> dict[str, float]:
        begun, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with launch(*command, environment=bench.cache("warm"), **pipes) as process:
            assert process.stdout
            next(line for line in process.stdout if wanted in line)
            seconds = time.perf_counter() - begun
            process.kill()
        return {"seconds": seconds}

    repeats = range(bench.options.repeats)
    row("`--help`, seconds", [seconds_until_output([*EMCOM, "--help"], "train") for _ in repeats], "seconds")
    for recipe in RECIPES:
        bench.train(f"{recipe} --updates=1")
        runs = [seconds_until_output(bench.command(recipe), "update 1 of") for _ in repeats]
        row(f"A repeated `{recipe}` until its first update is done, seconds", runs, "seconds")


def long_run(bench: Bench) -> None:
    """Memory over a short run and a long one."""
    bench.train("switch-dial --updates=1")
    for updates in (1_500, 30_000):
        row(
            f"`train switch-dial`, {updates:,} updates, seconds",
            [bench.train(f"switch-dial --updates={updates}")],
            "seconds",
        )


PARTS = (start, long_run)
