"""The benchmarks of the dialogues, doubles Pong, Hanabi and populations."""

from bench import Bench, Peer, row
from cooperation import race_rules, time_to_targets

TARGETS = {
    "guess-who": 0.871,
    "multimodal": 0.9,
    "negotiation": 0.97,
    "doubles-pong": 0.28,
    "matrix-bad": 9.5,
    "hanabi-small-bad": 7.3,
    "hanabi-ppo": 15,
}
POPULATIONS = (1, 5, 50)

NEGOTIATION = Peer("negotiation", "ecn", "peer_negotiation.py")
IPPO = Peer("IPPO", "ippo_ff_hanabi", "peer_ippo.py")
LIKE_IPPO = "hanabi-ppo agent.hidden=512 learner.epochs=4 learner.minibatches=4 train.batch=32"


def turn_targets(bench: Bench) -> None:
    """Each of these recipes' speed, and the seconds until its curve reaches its target."""
    time_to_targets(bench, TARGETS)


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


PARTS = (turn_targets, negotiation, hanabi_steps, hanabi_ppo, population)
