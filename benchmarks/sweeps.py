"""What a sweep saves over separate commands, and what Ray adds to each run."""

from typing import Any

from bench import EMCOM, Bench, Figures, row
from measuring import can_import, measure

RECIPE, UPDATES = "referential", 200
RATES = [0.0005, 0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.02]
SEEDS = 8
SAMPLED_COMMANDS = 4
RAY_RUNS = (2, 18)


def sweep(bench: Bench) -> None:
    """A sweep over seeds and learning rates, against a command for each run."""
    runs = SEEDS * len(RATES)

    def separately() -> Figures:
        sample = [
            bench.train(f"{RECIPE} --updates={UPDATES} --seed={seed} learner.learning_rate={RATES[seed % len(RATES)]}")
            for seed in range(SAMPLED_COMMANDS)
        ]
        seconds = sum(run["seconds"] for run in sample) * runs / len(sample)
        return {"seconds": seconds, "megabytes": max(run["megabytes"] for run in sample)}

    bench.train(f"{RECIPE} --updates={UPDATES}")
    rounds = [(_swept(bench, RATES, UPDATES, f"--seeds={SEEDS}"), separately()) for _ in range(bench.options.repeats)]
    together, apart = zip(*rounds, strict=True)
    work = f"{runs} runs of `{RECIPE}` ({SEEDS} seeds, {len(RATES)} rates, {UPDATES} updates) in one sweep, seconds"
    row(f"{work}; the peer is {runs} separate commands, scaled up from {SAMPLED_COMMANDS}", together, "seconds", apart)


def ray(bench: Bench) -> None:
    """Seconds that a sweep takes to start, and for each further run, with and without Ray."""
    if not can_import(EMCOM[0], "ray"):
        raise SystemExit("The part `ray` needs Ray. Run: pip install 'emcom[ray]'")

    def costs(*where: str) -> Figures:
        """From two sizes of sweep. Runs of one update leave nothing but overhead."""
        few, many = (_swept(bench, [0.001 * (1 + n) for n in range(runs)], 1, *where)["seconds"] for runs in RAY_RUNS)
        each = (many - few) / (RAY_RUNS[1] - RAY_RUNS[0])
        return {"each": each, "start": few - each * RAY_RUNS[0]}

    bench.train(f"{RECIPE} --updates=1")
    rounds = [(costs("--on=local"), costs("--on=ray", "--address=local")) for _ in range(bench.options.repeats)]
    for place, found in zip(("local", "ray"), zip(*rounds, strict=True), strict=True):
        row(f"Starting a sweep `--on {place}`, seconds", found, "start")
        row(f"Each further run of one update `--on {place}`, seconds", found, "each")


def _swept(bench: Bench, rates: list[float], updates: int, *options: Any) -> Figures:
    bench.count += 1
    grid = f"--grid=learner.learning_rate={','.join(f'{rate:g}' for rate in rates)}"
    command = *EMCOM, "sweep", RECIPE, grid, f"--updates={updates}", *options, "--json", "--quiet"
    return measure(*command, "--out", bench.latest, environment=bench.cache("warm"))


PARTS = (sweep, ray)
