"""Times bkgoksel/emergent-language. Run by an interpreter in which its modules are importable and work."""

import argparse
import json
import time

import configs
import torch
from modules.agent import AgentModule
from modules.game import GameModule


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    agent = AgentModule(configs.default_agent_config._replace(penalize_words=False))
    world = configs.default_game_config._replace(batch_size=options.batch)
    optimiser = torch.optim.RMSprop(agent.parameters(), lr=5e-4)

    def train_for(seconds):
        start, updates = time.perf_counter(), 0
        while not updates or time.perf_counter() - start < seconds:
            agent.reset()
            optimiser.zero_grad()
            agent(GameModule(world, 2, 3))[0].backward()
            optimiser.step()
            updates += 1
        return updates * options.batch / (time.perf_counter() - start)

    train_for(0)
    weights = sum(weight.numel() for weight in agent.parameters())
    print(json.dumps({"episodes_per_s": train_for(options.seconds), "weights": weights}))


if __name__ == "__main__":
    main()
