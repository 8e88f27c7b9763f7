"""The grounded world's benchmarks."""

from bench import Bench, Peer, row

PEER = Peer("grounded", "modules.goal_predicting", "time_grounded.py")
LIKE_PEER = "grounded --preset=paper game.steps=16"


def grounded(bench: Bench) -> None:
    """The grounded world against bkgoksel/emergent-language."""
    if bench.options.gpu:
        runs = [bench.throughput(LIKE_PEER, 600) for _ in range(bench.options.repeats)]
        row("Grounded world, paper preset, 16 steps, episodes/s", runs, "episodes_per_s")
        return
    bench.race(
        (PEER, "--batch", 512),
        ("Grounded world at the peer's width, episodes/s", f"{LIKE_PEER} train.batch=512", 8),
        ("The same with as many weights", f"{LIKE_PEER} train.batch=512 agent.hidden=576", 3),
    )


def scaling(bench: Bench) -> None:
    """The grounded world with more agents and landmarks."""
    for agents, landmarks in ((2, 3), (2, 10), (5, 5), (10, 3), (10, 10)):
        run = bench.throughput(f"grounded game.agents={agents} game.landmarks={landmarks}", 400 // agents**2)
        row(f"Grounded world, {agents} agents, {landmarks} landmarks, episodes/s", [run], "episodes_per_s")


PARTS = (grounded, scaling)
