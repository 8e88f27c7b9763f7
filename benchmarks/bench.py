"""Runs emcom and its peers in fresh processes, and prints the rows that compare them."""

import argparse
import csv
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from measuring import can_import, is_running, launch, measure, peak_megabytes, spread

PEERS = Path(__file__).parent / "peers"
EMCOM = (sys.executable, "-m", "emcom")
HEADER = "| Work | emcom: median (range) | Peak MB | Peer | Peak MB | Ratio |\n|---|---|---|---|---|---|"

Figures = dict[str, Any]

# The peers measure no language while they train, so neither does emcom when it races them.
UNWATCHED = "train.eval_every=1000000 train.checkpoint_every=1000000 train.eval_episodes=1024"
_STOPPED = (0, 128 + signal.SIGINT, -signal.SIGTERM)
_POLL_SECONDS = 0.05
_ENDLESS = 10**9


class Peer(NamedTuple):
    name: str
    module: str
    """What its interpreter must be able to import."""
    script: str


class Bench:
    """Runs are given as `words`: the arguments of `emcom train`, where KEY=VALUE stands for `--set KEY=VALUE`."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.count = options, folder, 0
        self.started: dict[str, tuple[Figures, Path]] = {}
        self.ratios: dict[str, float] = {}
        """For a recipe, its speed over its peer's in the first race that it ran."""
        self.skipped: dict[str, str] = {}

    @property
    def latest(self) -> Path:
        """The folder of the last `command`."""
        return self.folder / str(self.count)

    def command(self, words: str) -> list[Any]:
        self.count += 1
        return [*EMCOM, "train", *arguments(words), "--json", "--out", self.latest]

    def cache(self, name: str) -> dict[str, str]:
        return {"JAX_COMPILATION_CACHE_DIR": str(self.folder / name)}

    def settings(self, words: str) -> dict[str, Any]:
        """What the run would use, so that a peer can follow the recipe."""
        return tomllib.loads(subprocess.check_output([*EMCOM, "show", *arguments(words)], text=True))

    def train(self, words: str, cache: str = "warm") -> Figures:
        return measure(*self.command(words), "--quiet", environment=self.cache(cache))

    def throughput(self, words: str, updates: int | None = None, cache: str = "warm") -> Figures:
        """Over so many updates, or else over `--seconds`. `first` is a whole command of one update."""
        if words not in self.started:
            self.started[words] = self.train(f"{words} --updates=1 {UNWATCHED}", cache), self.latest
        # Resumed, so that warming up and compiling the evaluation fall outside the timed updates.
        first, out = self.started[words]
        before = _timing(out)
        if updates:
            total = json.loads((out / "summary.json").read_text())["updates"] + updates
            command = *EMCOM, "resume", out, f"--updates={total}", "--json", "--quiet"
            found = measure(*command, environment=self.cache(cache))
        else:
            command = *EMCOM, "resume", out, f"--updates={_ENDLESS}"
            found = self.until(command, cache, lambda said: f"of {_ENDLESS}" in said, linger=self.options.seconds)
        return found | {"episodes_per_s": _rate(before, _timing(out)), "first": first}

    def until(self, command: Sequence[Any], cache: str, done: Callable[[str], bool], linger: float = 0) -> Figures:
        """The seconds until `done` holds of what emcom has printed. `linger` seconds later it is asked to stop."""
        start, log = time.perf_counter(), self.folder / "log"
        with (
            log.open("w") as file,
            launch(*command, environment=self.cache(cache), stdout=file, stderr=file) as process,
        ):
            try:
                while not done(log.read_text()) and is_running(process):
                    time.sleep(_POLL_SECONDS)
                seconds = time.perf_counter() - start
                time.sleep(linger)
            finally:
                # `terminate` would collect a process that has ended, and its peak memory would be lost.
                os.kill(process.pid, signal.SIGTERM)
                megabytes = peak_megabytes(process)
        if process.returncode not in _STOPPED:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read_text()}")
        return {"seconds": seconds, "megabytes": megabytes}

    def reach(self, words: str, target: float, cache: str) -> Figures:
        """Trains until a point of the curve reaches the target, or to the end. `note` says which it was."""
        # The curve is written only with a checkpoint.
        train = self.settings(words)["train"]
        command = self.command(f"{words} train.checkpoint_every={train['eval_every']}")
        out = self.latest

        def done(_: str) -> bool:
            curve = _curve(out)
            return any(score >= target for score in curve.values()) or train["updates"] in curve

        found, curve = self.until(command, cache, done), _curve(out)
        update = next((update for update, score in curve.items() if score >= target), None)
        note = f"NOT reached, best {max(curve.values()):.4g}" if update is None else f"at update {update:,}"
        return found | {"note": note, "reached": update is not None, "best": max(curve.values())}

    def peer(self, peer: Peer, *arguments: Any) -> Figures | None:
        python = self.python_for(peer.name, peer.module)
        return measure(python, PEERS / peer.script, *arguments) if python else None

    def python_for(self, name: str, module: str) -> str | None:
        found = next((python for python in self.options.peer_python if can_import(python, module)), None)
        if found is None:
            self.skipped[name] = module
        return found

    def race(self, peer: tuple[Any, ...], *ours: tuple[str, str, int | None]) -> None:
        """Rows of emcom's episodes a second beside one peer's."""
        rounds = [
            (self.peer(*peer), *(self.throughput(words, updates) for _, words, updates in ours))
            for _ in range(self.options.repeats)
        ]
        peers, *columns = zip(*rounds, strict=True)
        for (work, words, _), runs in zip(ours, columns, strict=True):
            if ratio := row(work, runs, "episodes_per_s", peers):
                self.ratios.setdefault(words.split()[0], ratio)

    def race_alike(self, work: str, peer: Peer, words: str) -> None:
        """Against a peer that builds its game from emcom's settings."""
        self.race((peer, json.dumps(self.settings(words)), "--seconds", self.options.seconds), (work, words, None))


def row(work: str, ours: Sequence[Figures], figure: str, peers: Sequence[Any] = ()) -> float | None:
    def cells(runs: Sequence[Figures]) -> list[str]:
        memory = f"{max(run['megabytes'] for run in runs):,.0f}" if "megabytes" in runs[0] else ""
        return [spread([run[figure] for run in runs]), memory]

    beside, ratio = ["", "", ""], None
    if peers and all(peers):
        ratio = median(run[figure] for run in ours) / median(run[figure] for run in peers)
        beside = [*cells(peers), f"{1 / ratio if figure == 'seconds' else ratio:.1f}x"]
    print(f"| {' | '.join([work, *cells(ours), *beside])} |", flush=True)
    return ratio


def arguments(words: str) -> list[str]:
    return [f"--set={word}" if "=" in word and word[0] != "-" else word for word in words.split()]


def _timing(out: Path) -> dict[str, float]:
    return json.loads((out / "timing.json").read_text())


def _rate(before: dict[str, float], after: dict[str, float]) -> float:
    return (after["episodes"] - before["episodes"]) / (after["train_s"] - before["train_s"])


def _curve(out: Path) -> dict[int, float]:
    """Each update's score, as far as it is written."""
    path = out / "curves.csv"
    points = csv.DictReader(path.read_text().splitlines()) if path.exists() else ()
    return {int(point["update"]): float(point["score"]) for point in points if point["score"]}
