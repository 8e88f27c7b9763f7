"""Trains emcom and EGG at equal settings, and prints the table of accuracy and topsim in docs/egg.md."""

import argparse
import itertools
import json
import tempfile
from pathlib import Path
from statistics import fmean

from measuring import measure

import emcom

ATTRIBUTES, VALUES = 2, 8
# With nothing that EGG's basic game lacks: no schedule, weight decay or clipping.
SHARED = {
    "game": {"attributes": ATTRIBUTES, "values": VALUES, "holdout": 0.0},
    "channel": {"vocab": 15, "length": 3},
    "agent": {"cell": "gru", "hidden": 64, "embedding": 32},
    "learner": {"learning_rate": 0.003, "weight_decay": 0.0, "gradient_clip": 1e9},
    "train": {"batch": 64, "updates": 1500, "eval_every": 1500},
}
METHODS = {
    "Gumbel-softmax": {"channel.temperature": 1.0, "channel.straight_through": False, "learner.entropy": 0.0},
    "REINFORCE": {"channel.estimator": "reinforce", "learner.entropy": 0.1},
}


def topsim(messages: list[list[int]], meanings: list[list[int]]) -> float:
    """One measure for both tools, on one message for each object, cut at the end symbol."""
    return emcom.analyze([[*message, 0] for message in messages], meanings, eos=0).metrics["topsim"]


def spelt(values: list[float]) -> str:
    return f"{fmean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="an interpreter in which EGG is importable")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    meanings = [list(meaning) for meaning in itertools.product(range(VALUES), repeat=ATTRIBUTES)]
    peer = options.peer_python, Path(__file__).parent / "peers" / "train_egg.py", f"--seeds={options.seeds}"
    print("| Method | Tool | Accuracy | Topsim |\n|---|---|---|---|")
    for method, changes in METHODS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = emcom.train("reconstruction", seeds=options.seeds, set=SHARED | changes, out=folder, quiet=True)
            ours = [topsim(run.speak(meanings, seed=seed), meanings) for seed in run.seeds]
            print(f"| {method} | emcom | {spelt(run.summary['metrics']['score']['per_seed'])} | {spelt(ours)} |")
        seeds = measure(*peer, json.dumps(run.settings))["seeds"]
        theirs = [topsim(seed["messages"], seed["meanings"]) for seed in seeds]
        print(f"| {method} | EGG | {spelt([seed['accuracy'] for seed in seeds])} | {spelt(theirs)} |", flush=True)


if __name__ == "__main__":
    main()
