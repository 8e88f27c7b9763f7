"""The benchmarks of the dialogues, doubles Pong, Hanabi and populations."""

from bench import Bench, Peer, row
from cooperation import race_rules

POPULATIONS = (1, 5, 50)

NEGOTIATION = Peer("negotiation", "ecn", "time_negotiation.py")
IPPO = Peer("IPPO", "ippo_ff_hanabi", "time_ippo.py")
LIKE_IPPO = "hanabi-ppo agent.hidden=512 learner.epochs=4 learner.minibatches=4 train.batch=32"


def negotiation(bench: Bench) -> None:
    """Against asappresearch/emergent-comms-negotiation, at its width and batch."""
    bench.race_alike("Negotiation against PyTorch, episodes/s", NEGOTIATION, "negotiation --preset=paper")


def hanabi_steps(bench: Bench) -> None:
    """Hanabi's rules with every player's observation and mask, against JaxMARL."""
    race_rules(bench, "hanabi")


def hanabi_ppo(bench: Bench) -> None:
    """PPO on Hanabi against JaxMARL's IPPO."""
    bench.race_alike("Hanabi against IPPO, stretches of 90 moves a second", IPPO, LIKE_IPPO)


def population(bench: Bench) -> None:
    """A population's cost against its size."""
    for each in POPULATIONS:
        run = bench.throughput(f"population agent.speakers={each} agent.listeners={each}")
        row(f"A population of {2 * each}, episodes/s", [run], "episodes_per_s")


PARTS = (negotiation, hanabi_steps, hanabi_ppo, population)
