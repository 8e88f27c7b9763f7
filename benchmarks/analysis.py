"""Time topsim and `emcom analyze`, beside emlangkit, and print a Markdown table.

    python benchmarks/analysis.py --peer-python /path/to/an/environment/with/emlangkit/bin/python

Every measurement runs in a fresh process, so that peak memory is its own.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from measuring import can_import, measure, spread

ATTRIBUTES, VALUES, VOCABULARY, LENGTH = 5, 10, 20, 10

_TIMED = """
import json, sys, time
import numpy as np
{imports}
data = np.load(sys.argv[1])
messages, meanings = data["messages"], data["meanings"]
start = time.perf_counter()
{call}
print(json.dumps({{"seconds": time.perf_counter() - start, "topsim": float(value), "ci95": ci95}}))
"""
OURS = _TIMED.format(
    imports="from emcom.metrics.corpus import Corpus\nfrom emcom.metrics.topsim import topsim",
    call="found = topsim(Corpus(messages, meanings)); value, ci95 = found.value, found.ci95",
)
PEER = _TIMED.format(
    imports="from emlangkit.metrics import compute_topographic_similarity",
    call="value, ci95 = compute_topographic_similarity(messages, meanings)[0], None",
)


def write_corpus(folder: Path, rows: int) -> Path:
    """A noisy compositional language with distinct messages, as npz and as CSV."""
    rng = np.random.default_rng(0)
    meanings = rng.integers(VALUES, size=(rows, ATTRIBUTES))
    messages = rng.integers(1, VOCABULARY + 1, size=(rows, LENGTH))
    faithful = rng.random(meanings.shape) < 0.8
    messages[:, :ATTRIBUTES] = np.where(faithful, meanings + 1, messages[:, :ATTRIBUTES])
    np.savez(path := folder / f"{rows}.npz", messages=messages, meanings=meanings)
    header = ",".join(["message", *(f"attribute_{index}" for index in range(ATTRIBUTES))])
    row_format = " ".join(["%d"] * LENGTH) + ",%d" * ATTRIBUTES
    np.savetxt(path.with_suffix(".csv"), np.hstack([messages, meanings]), row_format, header=header, comments="")
    return path


def analyze(path: Path) -> dict[str, Any]:
    found = measure(sys.executable, "-m", "emcom", "analyze", path.with_suffix(".csv"), "--json")
    return found | {"topsim": found["metrics"]["topsim"], "ci95": found["metrics"].get("topsim_ci95")}


def print_row(work: str, runs: list[dict[str, Any]], peer: list[dict[str, Any]] | None = None) -> None:
    seconds = [run["seconds"] for run in runs]
    ratio = f"{median(run['seconds'] for run in peer) / median(seconds):,.1f}x" if peer else ""
    bounds = runs[0]["ci95"]
    value = f"{runs[0]['topsim']:.6f}, " + (f"sampled, {bounds[0]:.4f} to {bounds[1]:.4f}" if bounds else "exact")
    memory = max(run["megabytes"] for run in runs)
    print(f"| {work} | {spread(seconds)} | {memory:,.0f} | {value} | {ratio} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that has emlangkit")
    parser.add_argument("--repeats", type=int, default=3, help="alternating runs at 3,000 messages")
    parser.add_argument("--small", action="store_true", help="leave out 50,000 and 1,000,000 messages")
    options = parser.parse_args()
    if not (with_peer := can_import(options.peer_python, "emlangkit")):
        print(f"emlangkit is skipped: {options.peer_python} cannot import it. Give --peer-python.\n")
    print("| Work | Seconds: median (range) | Peak MB | Topsim | Faster than emlangkit's topsim |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = write_corpus(Path(folder), 3000)
        peer, ours, whole = [], [], []
        for _ in range(options.repeats):
            if with_peer:
                peer.append(measure(options.peer_python, "-c", PEER, path))
            ours.append(measure(sys.executable, "-c", OURS, path))
            whole.append(analyze(path))
        if peer:
            print_row("emlangkit topsim, 3,000 messages", peer)
        print_row("emcom topsim, 3,000 messages", ours, peer)
        print_row("`emcom analyze` with start-up, 3,000 messages", whole, peer)
        for rows in () if options.small else (50_000, 1_000_000):
            print_row(
                f"`emcom analyze` with start-up, {rows:,} messages",
                [analyze(write_corpus(Path(folder), rows))],
            )


if __name__ == "__main__":
    main()
