"""Times EGG on discrimination under REINFORCE. Run by an interpreter in which EGG is importable and works."""

import argparse
import itertools
import json
import os
import time

import egg.core as egg
import torch
from pace import calls_per_second
from torch import nn
from torch.nn import functional

TEST_ROUNDS = 1024
"""As in a point of emcom's curves."""


class Encode(nn.Linear):
    def forward(self, objects, _aux=None):
        return super().forward(objects)


class Point(nn.Module):
    def __init__(self, width, features, hidden):
        super().__init__()
        self.head, self.look = nn.Linear(width, hidden), nn.Linear(features, hidden)

    def forward(self, heard, candidates, _aux=None):
        return (self.look(candidates).tanh() * self.head(heard)[:, None]).sum(-1)


def cross_entropy(_target, _message, _candidates, scores, places, _aux):
    return functional.cross_entropy(scores, places, reduction="none"), {}


def build_agents(settings):
    agent, length = settings["agent"], settings["channel"]["length"]
    hidden, embedding = agent["hidden"], agent["embedding"]
    features = settings["game"]["attributes"] * settings["game"]["values"]
    # EGG counts its end symbol in the vocabulary.
    sizes = {"vocab_size": settings["channel"]["vocab"] + 1, "embed_dim": embedding, "hidden_size": hidden}
    if agent["cell"] != "transformer":
        return (
            egg.RnnSenderReinforce(Encode(features, hidden), max_len=length, cell=agent["cell"], **sizes),
            egg.RnnReceiverDeterministic(Point(hidden, features, hidden), cell=agent["cell"], **sizes),
        )
    sizes |= {"max_len": length, "num_layers": agent["layers"], "num_heads": agent["heads"]}
    # The listener that is not causal reads an extra first position, as emcom's does, and has no loop over the batch.
    return (
        egg.TransformerSenderReinforce(Encode(features, embedding), **sizes),
        egg.TransformerReceiverDeterministic(Point(embedding, features, hidden), causal=False, **sizes),
    )


def draw(game, rounds):
    """The targets, their places, and all the candidates."""
    values = torch.randint(game["values"], (rounds, game["distractors"] + 1, game["attributes"]))
    candidates = functional.one_hot(values, game["values"]).flatten(2).float()
    places = torch.randint(game["distractors"] + 1, (rounds,))
    return candidates[torch.arange(rounds), places], places, candidates


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--target", type=float, help="stop at this accuracy on fresh greedy rounds")
    parser.add_argument("--rate", type=float, default=0.003, help="at EGG's usual 0.01, these agents stay near chance")
    parser.add_argument("--entropy", type=float, default=0.1, help="as in EGG's basic_games")
    options = parser.parse_args()
    torch.manual_seed(0)
    rules, train = options.settings["game"], options.settings["train"]
    speaker, listener = build_agents(options.settings)
    game = egg.SenderReceiverRnnReinforce(
        speaker, listener, cross_entropy, options.entropy, train_logging_strategy=egg.LoggingStrategy.minimal()
    )
    optimiser = torch.optim.Adam(game.parameters(), options.rate, fused=True)

    def update():
        loss, _ = game(*draw(rules, train["batch"]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    @torch.no_grad()
    def test():
        targets, places, candidates = draw(rules, TEST_ROUNDS)
        game.eval()
        scores = listener(speaker(targets)[0], candidates)[0]
        game.train()
        return (scores.argmax(1) == places).float().mean().item()

    def learn():
        start, best = time.perf_counter(), 0.0
        for number in itertools.count(1):
            update()
            if number % train["eval_every"] == 0 and (best := max(best, test())) >= options.target:
                return f"at update {number:,}"
            if time.perf_counter() - start > options.seconds:
                return f"was STOPPED unsolved at update {number:,}, best {best:.3f}"

    if options.target:
        print(json.dumps({"note": learn()}), flush=True)
        # emcom's clock stops at the target too, not after Python has shut down.
        os._exit(0)
    print(json.dumps({"episodes_per_s": train["batch"] * calls_per_second(update, options.seconds)}))


if __name__ == "__main__":
    main()
