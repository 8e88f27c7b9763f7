"""Time training through the command line, alternating with each peer, and print Markdown tables.

    python benchmarks/training.py --peer-python PYTHON [--only egg dial ...]

A peer is timed if that interpreter can import it, and is reported as skipped if not. On a GPU, give --gpu.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from measuring import can_import, measure, spread

HERE = Path(__file__).parent
EMCOM = (sys.executable, "-m", "emcom")
SWITCH_ORACLE = 20 / 27

# The peers' networks, batches and losses, with nothing that they lack.
LIKE_EGG = (
    "reconstruction agent.hidden=128 agent.embedding=32 channel.vocab=20 channel.length=6 channel.temperature=1 "
    "channel.straight_through=false learner.entropy=0 learner.weight_decay=0 game.holdout=0 train.batch=256"
)
LIKE_DIAL = "switch-dial --preset=paper"
LIKE_GROUNDED = "grounded --preset=paper game.steps=16"

PEAK = """
import json, time, jax, numpy as np
square, matrix = jax.jit(lambda a: a @ a), jax.device_put(np.random.rand(1024, 1024).astype("f"))
def once():
    start = time.perf_counter(); square(matrix).block_until_ready(); return time.perf_counter() - start
print(json.dumps({"gflops": 2 * 1024**3 / min(once() for _ in range(30)) / 1e9}))
"""


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.count = options, folder, 0
        self.started: dict[str, tuple[dict[str, float], Path]] = {}

    def command(self, words: str) -> list[Any]:
        """`emcom train`, where KEY=VALUE stands for `--set KEY=VALUE`."""
        self.count += 1
        arguments = [f"--set={word}" if "=" in word and word[0] != "-" else word for word in words.split()]
        return [*EMCOM, "train", *arguments, "--json", "--out", self.folder / str(self.count)]

    def cache(self, name: str) -> dict[str, str]:
        return {"JAX_COMPILATION_CACHE_DIR": str(self.folder / name)}

    def train(self, words: str, cache: str = "warm") -> dict[str, Any]:
        return measure(*self.command(words), "--quiet", environment=self.cache(cache))

    def throughput(self, words: str, updates: int) -> dict[str, Any]:
        # The peers measure no language while they train, so neither does emcom here.
        quiet = "train.eval_every=1000000 train.checkpoint_every=1000000 train.eval_episodes=1024"
        if words not in self.started:
            self.started[words] = self.train(f"{words} --updates=1 {quiet}")["timing"], self.folder / str(self.count)
        # Resumed, so that warming up and compiling the evaluation fall outside the timed updates.
        before, out = self.started[words]
        total = json.loads((out / "summary.json").read_text())["updates"] + updates
        found = measure(
            *EMCOM, "resume", out, f"--updates={total}", "--json", "--quiet", environment=self.cache("warm")
        )
        self.started[words] = found["timing"], out
        episodes, seconds = (found["timing"][name] - before[name] for name in ("episodes", "train_s"))
        return found | {"episodes_per_s": episodes / seconds}

    def peer(self, name: str, module: str, *arguments: Any) -> dict[str, Any] | None:
        if not can_import(self.options.peer_python, module):
            return None
        return measure(self.options.peer_python, HERE / f"peer_{name}.py", *arguments)

    def race(self, peer: tuple[Any, ...], *ours: tuple[str, str, int]) -> None:
        """Rows of emcom's episodes a second beside one peer's."""
        rounds = [
            (self.peer(*peer), *(self.throughput(words, updates) for _, words, updates in ours))
            for _ in range(self.options.repeats)
        ]
        peers, *columns = zip(*rounds, strict=True)
        for (work, _, _), runs in zip(ours, columns, strict=True):
            row(work, runs, peers, "episodes_per_s")

    def egg(self) -> None:
        gpu = self.options.gpu
        many, scale = (32, 10) if gpu else (os.cpu_count() or 1, 1)
        self.race(
            ("egg", "egg.core", "--device", "cuda" if gpu else "cpu"),
            ("Reconstruction against EGG, episodes/s", LIKE_EGG, 500 * scale),
            (f"The same with {many} seeds", f"{LIKE_EGG} --seeds={many}", 250 * scale),
        )

    def dial(self) -> None:
        self.race(("dial", "switch.switch_cnet"), ("Switch riddle against PyTorch DIAL, episodes/s", LIKE_DIAL, 400))

    def solve(self) -> None:
        peers, ours = [], []
        for seed in range(self.options.repeats):
            peers.append(self.peer("dial", "switch.switch_cnet", "--target", 0.95, "--seconds", 400, "--seed", seed))
            ours.append(self.train(f"switch-dial --seed={seed}", cache=f"cold-{seed}"))
        assert all(run["metrics"]["score"]["mean"] > 0.99 * SWITCH_ORACLE for run in ours), "a seed did not solve it"
        unsolved = sum(not run["solved"] for run in peers if run)
        note = f" (the peer was stopped unsolved {unsolved} times)" if unsolved else ""
        row(f"Switch riddle solved from a cold start, seconds{note}", ours, peers, "seconds")
        warm = [self.train(f"switch-dial --seed={seed}", cache="cold-0") for seed in range(self.options.repeats)]
        row("The same with a warm cache", warm, peers, "seconds")

    def grounded(self) -> None:
        if self.options.gpu:
            runs = [self.throughput(LIKE_GROUNDED, 600) for _ in range(self.options.repeats)]
            row("Grounded world, paper preset, 16 steps, episodes/s", runs, [None], "episodes_per_s")
            return
        self.race(
            ("grounded", "modules.goal_predicting", "--batch", 512),
            ("Grounded world at the peer's width, episodes/s", f"{LIKE_GROUNDED} train.batch=512", 8),
            ("The same with as many weights", f"{LIKE_GROUNDED} train.batch=512 agent.hidden=576", 3),
        )

    def scaling(self) -> None:
        for agents, landmarks in ((2, 3), (2, 10), (5, 5), (10, 3), (10, 10)):
            run = self.throughput(f"grounded game.agents={agents} game.landmarks={landmarks}", 400 // agents**2)
            row(f"Grounded world, {agents} agents, {landmarks} landmarks, episodes/s", [run], [None], "episodes_per_s")

    def start(self) -> None:
        def seconds_until_output(command: list[Any], wanted: str) -> dict[str, float]:
            begun, environment = time.perf_counter(), os.environ | self.cache("warm")
            pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
                assert process.stdout
                next(line for line in process.stdout if wanted in line)
                seconds = time.perf_counter() - begun
                process.kill()
            return {"seconds": seconds}

        repeats = range(self.options.repeats)
        row(
            "`--help`, seconds", [seconds_until_output([*EMCOM, "--help"], "train") for _ in repeats], [None], "seconds"
        )
        for recipe in ("switch-dial", "referential", "reconstruction", "grounded"):
            self.train(f"{recipe} --updates=1")
            runs = [seconds_until_output(self.command(recipe), "update 1 of") for _ in repeats]
            row(f"A repeated `{recipe}` until its first update is done, seconds", runs, [None], "seconds")

    def defaults(self) -> None:
        for recipe in ("switch-dial", "referential", "reconstruction", "grounded"):
            row(f"`train {recipe}` from a cold start, seconds", [self.train(recipe, recipe)], [None], "seconds")
        for updates in (1_500, 30_000):
            run = self.train(f"switch-dial --updates={updates}", "switch-dial")
            row(f"`train switch-dial`, warm, {updates:,} updates, seconds", [run], [None], "seconds")


def row(work: str, ours: Any, peers: Any, figure: str) -> None:
    def cells(runs: Any) -> list[str]:
        memory = f"{max(run['megabytes'] for run in runs):,.0f}" if "megabytes" in runs[0] else ""
        return [spread([run[figure] for run in runs]), memory]

    beside = ["", "", ""]
    if all(peers):
        ratio = median(run[figure] for run in ours) / median(run[figure] for run in peers)
        beside = [*cells(peers), f"{1 / ratio if figure == 'seconds' else ratio:.1f}x"]
    print(f"| {' | '.join([work, *cells(ours), *beside])} |", flush=True)


def main() -> None:
    parts = ("egg", "dial", "solve", "grounded", "scaling", "start", "defaults")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that can import the peers")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--gpu", action="store_true", help="run the peer there too, and size the work for it")
    options = parser.parse_args()
    for name, module in (("EGG", "egg.core"), ("DIAL", "switch.switch_cnet"), ("grounded", "modules.goal_predicting")):
        if not can_import(options.peer_python, module):
            print(f"The {name} peer is skipped: the peers' interpreter cannot import {module}.")
    if not options.gpu:
        print(f"float32 matrix products peak at {measure(sys.executable, '-c', PEAK)['gflops']:.0f} GFLOP/s.")
    print("\n| Work | emcom: median (range) | Peak MB | Peer | Peak MB | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
