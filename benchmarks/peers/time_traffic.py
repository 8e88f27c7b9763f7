"""Times the CommNet of IC3Net/IC3Net. Run by an interpreter in which its modules are importable and work."""

import argparse
import json
import math
import os

import torch
from action_utils import parse_action_args
from comm import CommNetMLP
from env_wrappers import GymWrapper
from ic3net_envs.traffic_junction_env import TrafficJunctionEnv
from multi_processing import MultiProcessTrainer
from pace import calls_per_second
from trainer import Trainer


def peer_options(settings):
    """What its main.py would parse, which trains as soon as it is imported."""
    game, batch = settings["game"], settings["train"]["batch"]
    processes = math.gcd(os.cpu_count() or 1, batch)
    junction = {"difficulty": "medium", "dim": 14, "vision": 1, "vocab_type": "scalar", "display": False}
    cars = {"nagents": game["agents"], "nfriendly": game["agents"], "max_steps": game["steps"]}
    arrivals = {"add_rate_min": game["arrivals"], "add_rate_max": game["arrivals"], "curr_start": 0, "curr_end": 0}
    network = {"hid_size": settings["agent"]["hidden"], "recurrent": True, "rnn_type": "LSTM", "random": False}
    talk = {"commnet": True, "comm_passes": 1, "comm_mode": "avg", "comm_init": "uniform"}
    unused = ("hard_attn", "comm_mask_zero", "share_weights", "normalize_rewards", "advantages_per_action")
    learning = {"lrate": 0.001, "gamma": 1.0, "entr": 0, "value_coeff": 0.01, "mean_ratio": 0, "detach_gap": 10_000}
    # Its batch counts the steps of one process.
    work = {"nprocesses": processes, "batch_size": batch // processes * game["steps"], "seed": 0}
    return argparse.Namespace(
        **junction, **cars, **arrivals, **network, **talk, **learning, **work, **dict.fromkeys(unused, False)
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    # Its code assumes doubles, and it takes a process for each core.
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    torch.multiprocessing.set_start_method("fork")
    peer = peer_options(options.settings)

    def junction():
        game = TrafficJunctionEnv()
        game.multi_agent_init(peer)
        return GymWrapper(game)

    game = junction()
    peer.num_actions, peer.dim_actions = [game.num_actions], game.dim_actions
    parse_action_args(peer)
    network = CommNetMLP(peer, game.observation_dim).share_memory()
    trainer = MultiProcessTrainer(peer, lambda: Trainer(peer, network, junction()))
    played = []
    try:
        rate = calls_per_second(lambda: played.append(trainer.train_batch(0)["num_episodes"]), options.seconds)
    finally:
        trainer.quit()
    print(json.dumps({"episodes_per_s": played[-1] * rate}))


if __name__ == "__main__":
    main()
