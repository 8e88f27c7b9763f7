"""Time training through the command line, alternating with each peer, and print a Markdown table.

    python benchmarks/training.py --peer-python PYTHON [--only egg dial ...]

A peer is timed if that interpreter can import it, and is reported as skipped if not. On a GPU, give --gpu.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cooperation
import grounded
import referential
import startup
import sweeps
import turns
from bench import HEADER, Bench
from measuring import measure

PARTS = {
    part.__name__: part
    for module in (referential, cooperation, turns, grounded, startup, sweeps)
    for part in module.PARTS
}

PEAK = """
import json, time, jax, numpy as np
square, matrix = jax.jit(lambda a: a @ a), jax.device_put(np.random.rand(1024, 1024).astype("f"))
def once():
    start = time.perf_counter(); square(matrix).block_until_ready(); return time.perf_counter() - start
print(json.dumps({"gflops": 2 * 1024**3 / min(once() for _ in range(30)) / 1e9}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:<16}{part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that can import the peers")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of a timed stretch that is no fixed count of updates")
    parser.add_argument("--gpu", action="store_true", help="size `egg` and `grounded` for it, and run EGG there too")
    options = parser.parse_args()
    if not options.gpu:
        print(f"float32 matrix products peak at {measure(sys.executable, '-c', PEAK)['gflops']:.0f} GFLOP/s.")
    print(f"\n{HEADER}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for part in options.only:
            PARTS[part](bench)
    for name, module in bench.skipped.items():
        print(f"\nThe {name} peer was skipped: the peers' interpreter cannot import {module}.")


if __name__ == "__main__":
    main()
