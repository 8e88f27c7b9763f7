"""Topsim and `emcom analyze` on large corpora."""

import sys
from pathlib import Path

import numpy as np
from bench import EMCOM, Bench, Figures, row
from measuring import measure

ATTRIBUTES, VALUES, VOCABULARY, LENGTH = 5, 10, 20, 10

_TIMED = """
import json, sys, time
import numpy as np
{imports}
data = np.load(sys.argv[1])
messages, meanings = data["messages"], data["meanings"]
start = time.perf_counter()
{call}
print(json.dumps({{"seconds": time.perf_counter() - start, "topsim": float(value)}}))
"""
OURS = _TIMED.format(
    imports="from emcom.metrics.corpus import Corpus\nfrom emcom.metrics.topsim import topsim",
    call="value = topsim(Corpus(messages, meanings)).value",
)
PEER = _TIMED.format(
    imports="from emlangkit.metrics import compute_topographic_similarity",
    call="value = compute_topographic_similarity(messages, meanings)[0]",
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


def analyze(path: Path) -> Figures:
    return measure(*EMCOM, "analyze", path.with_suffix(".csv"), "--json")


def topsim(bench: Bench) -> None:
    """Topsim against emlangkit's, and the whole analysis of up to a million messages."""
    python, path, rounds = bench.python_for("emlangkit", "emlangkit"), write_corpus(bench.folder, 3000), []
    for _ in range(bench.options.repeats):
        peer = python and measure(python, "-c", PEER, path)
        rounds.append((peer, measure(sys.executable, "-c", OURS, path), analyze(path)))
    peers, ours, whole = zip(*rounds, strict=True)
    row("Topsim of 3,000 messages against emlangkit, seconds", ours, "seconds", peers)
    row("The whole of `emcom analyze` on them, seconds", whole, "seconds", peers)
    for rows in (50_000, 1_000_000):
        row(f"`emcom analyze`, {rows:,} messages, seconds", [analyze(write_corpus(bench.folder, rows))], "seconds")


PARTS = (topsim,)
