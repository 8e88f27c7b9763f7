"""Times EGG on the reconstruction workload. Run by an interpreter in which EGG is importable."""

import argparse
import json
import time

import egg.core as egg
import torch
from torch import nn
from torch.nn import functional

ATTRIBUTES, VALUES, HIDDEN, EMBEDDING, VOCAB, LENGTH = 4, 10, 128, 32, 20, 6


class Encode(nn.Linear):
    def forward(self, objects, _aux=None):
        return super().forward(objects)


class Decode(nn.Linear):
    def forward(self, hidden, _input=None, _aux=None):
        return super().forward(hidden)


def cross_entropy(_objects, _message, _input, scores, attributes, _aux):
    losses = functional.cross_entropy(scores.view(-1, VALUES), attributes.view(-1), reduction="none")
    return losses.view(-1, ATTRIBUTES).sum(1), {}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    # EGG counts its end symbol in the vocabulary.
    speaker = egg.RnnSenderGS(
        Encode(ATTRIBUTES * VALUES, HIDDEN), VOCAB + 1, EMBEDDING, HIDDEN, LENGTH, temperature=1.0, cell="gru"
    )
    listener = egg.RnnReceiverGS(Decode(HIDDEN, ATTRIBUTES * VALUES), VOCAB + 1, EMBEDDING, HIDDEN, cell="gru")
    game = egg.SenderReceiverRnnGS(
        speaker, listener, cross_entropy, train_logging_strategy=egg.LoggingStrategy.minimal()
    ).to(options.device)
    optimiser = torch.optim.Adam(game.parameters(), fused=True)

    def train_for(seconds):
        start, updates = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            attributes = torch.randint(VALUES, (options.batch, ATTRIBUTES), device=options.device)
            loss, _ = game(functional.one_hot(attributes, VALUES).flatten(1).float(), attributes)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            updates += 1
        loss.item()
        return updates * options.batch / (time.perf_counter() - start)

    train_for(1)
    print(json.dumps({"episodes_per_s": train_for(options.seconds)}))


if __name__ == "__main__":
    main()
