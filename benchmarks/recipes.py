"""Every recipe at its usual size and at ten times that, ranked by how far it is from its target."""

import json
import sys
from pathlib import Path

from bench import Bench, Figures
from measuring import can_import, measure, spread

import emcom

# The score that counts as each recipe's result: its study's, or else one near where its default ends.
RESULTS = {
    "classification": 0.99,
    "colour-digit-dial": 3.6,
    "doubles-pong": 0.28,
    "flicker-dqn": 0.74,
    "flicker-drqn": 0.99,
    "grounded": 0.95,
    "grounded-1x2x3": 0.95,
    "grounded-3x3x3": 0.9,
    "grounded-gaze": 0.9,
    "grounded-guide": 0.9,
    "grounded-push": 0.8,
    "guess-who": 0.871,
    "hanabi-bad": 15,
    "hanabi-ppo": 15,
    "hanabi-small-bad": 7.3,
    "hats-ddrqn": 2.45,
    "iterated": 0.8,
    "jaxmarl": -12,
    "levers-commnet": 0.94,
    "matrix-bad": 9.5,
    "multimodal": 0.9,
    "multistep-digit-dial": 0.97,
    "negotiation": 0.97,
    "obverter": 0.97,
    "pixels": 0.9,
    "pong-idqn": 0.7,
    "population": 0.85,
    "reconstruction": 0.95,
    "referential": 0.95,
    "sequences": 0.9,
    "signal": 0.99,
    "switch-ddrqn": 0.71,
    "switch-dial": 0.72,
    "switch-rial": 0.72,
    "taxi-hrl": 650,
    "traffic-commnet": 0.984,
}
OF_A_PEER, OF_THE_PEAK, LARGER = 3, 0.85, 10
ARITHMETIC = Path(__file__).with_name("arithmetic.py")
COLUMNS = (
    "Recipe",
    "Result",
    "Seconds to it, cold",
    "Episodes/s",
    "Of the peak",
    "Against its peer",
    "Gap",
    "Python call, warm, seconds",
    "10x batch: episodes/s",
    "10x: cold command, seconds",
    "10x: peak MB",
)
_IN_PYTHON = """
import json, sys, time
start = time.perf_counter()
import emcom
emcom.train(sys.argv[1], updates=1, out=sys.argv[2], quiet=True)
seconds = time.perf_counter() - start
sys.path.append(sys.argv[3])
from arithmetic import an_episode
print(json.dumps({"seconds": seconds, "operations": an_episode(sys.argv[1])}))
"""


def recipes(bench: Bench) -> None:
    """Every recipe. Run it after the peers' parts, whose ratios it takes."""
    peak, rows = measure(sys.executable, ARITHMETIC)["operations"], []
    for name in bench.options.recipes or emcom.list_recipes():
        if name == "jaxmarl" and not can_import(sys.executable, "jaxmarl"):
            bench.skipped["the recipe jaxmarl"] = "jaxmarl"
            continue
        rows.append(_row(bench, name, peak))
        print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    print(f"\nfloat32 matrix products peak at {peak / 1e9:.0f} GFLOP/s.\n")
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for _, cells in sorted(rows, key=lambda row: row[0]):
        print(f"| {' | '.join(cells)} |")


def _row(bench: Bench, name: str, peak: float) -> tuple[float, list[str]]:
    """The share of its target that the recipe reaches, and its cells."""
    cold, usual = bench.reach(name, RESULTS[name], name), bench.throughput(name, cache=name)
    call = sys.executable, "-c", _IN_PYTHON, name, bench.folder / f"{name} in Python", ARITHMETIC.parent
    warm = measure(*call, environment=bench.cache(name))
    large = bench.throughput(_larger(bench.settings(name), name), cache=f"larger {name}")
    share, ratio = warm["operations"] * usual["episodes_per_s"] / peak, bench.ratios.get(name, 0)
    reached = max(share / OF_THE_PEAK, ratio / OF_A_PEER)
    return reached, [
        f"`{name}`",
        f"{RESULTS[name]:g}",
        spread([cold["seconds"]]) + ("" if cold["reached"] else f" (only {cold['best']:.3g})"),
        spread([usual["episodes_per_s"]]),
        f"{share:.0%}" if share else "no products",
        f"{ratio:.1f}x" if ratio else "",
        "met" if reached >= 1 else f"{1 / reached:.1f}x" if reached else "n/a",
        spread([warm["seconds"]]),
        spread([large["episodes_per_s"]]),
        spread([large["first"]["seconds"]]),
        spread([max(large["megabytes"], large["first"]["megabytes"])]),
    ]


def _larger(settings: Figures, name: str) -> str:
    replay = settings["learner"].get("replay")
    return (
        f"{name} train.batch={LARGER * settings['train']['batch']}"
        + f" learner.replay={LARGER * (replay or 0)}" * bool(replay)
    )


PARTS = (recipes,)
