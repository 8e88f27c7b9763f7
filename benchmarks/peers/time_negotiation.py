"""Times asappresearch/emergent-comms-negotiation. Run by an interpreter in which its modules import and work."""

import argparse
import json

import alive_sieve
import ecn
import nets
import numpy as np
import sampling
import torch
from pace import calls_per_second


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    batch, random = options.settings["train"]["batch"], np.random.RandomState(0)
    channels = {"enable_comms": True, "enable_proposal": False}
    bonuses = {"term_entropy_reg": 0.05, "utterance_entropy_reg": 0.001, "proposal_entropy_reg": 0.05}
    agents = [nets.AgentModel(**channels, **bonuses) for _ in range(2)]
    optimiser = torch.optim.Adam([weight for agent in agents for weight in agent.parameters()])

    def update():
        """What its `run` does, which never returns."""
        games = sampling.generate_training_batch(batch_size=batch, test_hashes=set(), random_state=random)
        logs, rewards, _, alive, entropies, *_ = ecn.run_episode(
            games, False, **channels, prosocial=True, agent_models=agents, testing=False
        )
        advantages = rewards[:, 2:] - rewards[:, 2].mean()
        turns = alive_sieve.SievePlayback(alive, enable_cuda=False)
        loss = sum(entropies) - sum((log * advantages[rows]).sum() for turn, rows in turns for log in logs[turn])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    print(json.dumps({"episodes_per_s": batch * calls_per_second(update, options.seconds)}))


if __name__ == "__main__":
    main()
