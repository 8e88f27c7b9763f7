"""Times JaxMARL's IPPO on Hanabi. Run by an interpreter that can import its baseline `ippo_ff_hanabi`."""

import argparse
import json
import time

import ippo_ff_hanabi as ippo
import jax

UPDATES, STEPS = 4, 90


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seconds", type=float, help="unused: it runs a fixed number of updates")
    settings = parser.parse_args().settings
    learner, games = settings["learner"], settings["train"]["batch"]
    sizes = {"NUM_ENVS": games, "NUM_STEPS": STEPS, "TOTAL_TIMESTEPS": UPDATES * STEPS * games}
    passes = {"UPDATE_EPOCHS": learner["epochs"], "NUM_MINIBATCHES": learner["minibatches"]}
    rates = {"LR": 5e-4, "GAMMA": 0.99, "GAE_LAMBDA": 0.95, "CLIP_EPS": 0.2, "ENT_COEF": 0.01, "VF_COEF": 0.5}
    config = sizes | passes | rates | {"MAX_GRAD_NORM": 0.5, "ENV_NAME": "hanabi", "ENV_KWARGS": {}, "ANNEAL_LR": False}
    # It logs after each update, which tells when.
    ends = []
    ippo.wandb.log = lambda *_, **__: ends.append(time.perf_counter())
    jax.block_until_ready(jax.jit(ippo.make_train(config))(jax.random.PRNGKey(0)))
    print(json.dumps({"episodes_per_s": games * (len(ends) - 1) / (ends[-1] - ends[0])}))


if __name__ == "__main__":
    main()
