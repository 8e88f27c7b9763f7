"""Time every recipe and command, alternating with each peer, and print Markdown tables.

    python benchmarks --peer-python PYTHON... [--only egg dial recipes ...]

A peer is timed by the first of those interpreters that can import it, and is reported as skipped if none can.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import analysis
import commands
import cooperation
import grounded
import recipes
import referential
import startup
import sweeps
import turns
from bench import HEADER, Bench

PARTS = {
    part.__name__: part
    for module in (referential, cooperation, turns, grounded, startup, sweeps, analysis, commands, recipes)
    for part in module.PARTS
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:<16}{part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--peer-python", nargs="+", default=[sys.executable], help="interpreters that can import peers")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--recipes", nargs="+", metavar="NAME", help="only these, in the part `recipes`")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of a timed stretch that is no fixed count of updates")
    parser.add_argument("--gpu", action="store_true", help="size `egg` and `grounded` for it, and run EGG there too")
    options = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for part in options.only:
            PARTS[part](bench)
    for name, module in bench.skipped.items():
        print(f"\nSkipped {name}, for want of {module}.")


if __name__ == "__main__":
    main()
