"""The benchmarks of teams that play for several steps."""

import sys

from bench import PEERS, Bench, Peer, row
from measuring import measure

SWITCH_ORACLE = 20 / 27
CROWDS = (10, 100, 1000)

DIAL = Peer("DIAL", "switch.switch_cnet", "time_dial.py")
JAXMARL = Peer("JaxMARL", "jaxmarl", "time_rules.py")
IC3NET = Peer("IC3Net", "ic3net_envs, multi_processing", "time_traffic.py")

LIKE_DIAL = "switch-dial --preset=paper"
LIKE_IC3NET = "traffic-commnet agent.cell=lstm agent.hops=0 game.level=medium game.agents=10 game.steps=40"
CROWD = "levers-commnet game.pool=2000 game.levers=5 train.batch=16"


def dial(bench: Bench) -> None:
    """The switch riddle against minqi/learning-to-communicate-pytorch."""
    bench.race((DIAL,), ("Switch riddle against PyTorch DIAL, episodes/s", LIKE_DIAL, 400))


def solve(bench: Bench) -> None:
    """Seconds until the switch riddle is solved, against the same peer."""
    peers, ours, seeds = [], [], range(bench.options.repeats)
    for seed in seeds:
        peers.append(bench.peer(DIAL, "--target", 0.95, "--seconds", 400, "--seed", seed))
        ours.append(bench.train(f"switch-dial --seed={seed}", cache=f"cold-{seed}"))
    assert all(run["metrics"]["score"]["mean"] > 0.99 * SWITCH_ORACLE for run in ours), "a seed did not solve it"
    unsolved = sum(not run["solved"] for run in peers if run)
    note = f" (the peer was stopped unsolved {unsolved} times)" if unsolved else ""
    row(f"Switch riddle solved from a cold start, seconds{note}", ours, "seconds", peers)
    warm = [bench.train(f"switch-dial --seed={seed}", cache="cold-0") for seed in seeds]
    row("The same with a warm cache", warm, "seconds", peers)


def steps(bench: Bench) -> None:
    """The switch riddle's rules alone, against JaxMARL."""
    race_rules(bench, "switch")


def race_rules(bench: Bench, game: str) -> None:
    peers, ours, length = [], [], (game, "--seconds", bench.options.seconds)
    for _ in range(bench.options.repeats):
        peers.append(bench.peer(JAXMARL, "jaxmarl", *length))
        ours.append(measure(sys.executable, PEERS / JAXMARL.script, "emcom", *length))
    row(f"The rules of {game} against JaxMARL, episodes padded to one length, steps/s", ours, "padded", peers)
    row("The same with each episode restarted as it ends", ours, "restarted", peers)


def traffic(bench: Bench) -> None:
    """The traffic junction against IC3Net's CommNet."""
    # The peer's message is its hidden state.
    words = f"{LIKE_IC3NET} channel.length={bench.settings(LIKE_IC3NET)['agent']['hidden']}"
    bench.race_alike("Traffic against PyTorch CommNet, episodes/s", IC3NET, words)


def crowd(bench: Bench) -> None:
    """CommNet's cost against the number of agents."""
    for agents in CROWDS:
        run = bench.throughput(f"{CROWD} game.agents={agents}")
        row(f"CommNet, {agents:,} agents, turns/s", [run | {"turns": agents * run["episodes_per_s"]}], "turns")
        row("The same to the report, one update and 1,024 scored episodes, cold, seconds", [run["first"]], "seconds")


PARTS = (dial, solve, steps, traffic, crowd)
