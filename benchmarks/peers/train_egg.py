"""Trains EGG on reconstruction, and prints each seed's language. Run by an interpreter in which EGG is importable."""

import argparse
import json

import egg.core as egg
import torch
from egg.zoo.basic_games.architectures import RecoReceiver, Sender
from torch.nn import functional


def build_game(settings):
    rules, channel, agent = settings["game"], settings["channel"], settings["agent"]
    features = rules["attributes"] * rules["values"]
    speaker, listener = Sender(agent["hidden"], features), RecoReceiver(features, agent["hidden"])
    # EGG counts its end symbol in the vocabulary.
    sizes = channel["vocab"] + 1, agent["embedding"], agent["hidden"]

    def loss(_objects, _message, _input, scores, attributes, _aux):
        """As in EGG's basic_games: the mean over the attributes, and a round is right if all of them are."""
        scores = scores.view(*attributes.shape, -1).transpose(1, 2)
        right = (scores.argmax(1) == attributes).all(1).float()
        return functional.cross_entropy(scores, attributes, reduction="none").mean(1), {"acc": right}

    if channel["estimator"] == "gumbel":
        return egg.SenderReceiverRnnGS(
            egg.RnnSenderGS(speaker, *sizes, channel["length"], channel["temperature"], cell=agent["cell"]),
            egg.RnnReceiverGS(listener, *sizes, cell=agent["cell"]),
            loss,
        )
    return egg.SenderReceiverRnnReinforce(
        egg.RnnSenderReinforce(speaker, *sizes, channel["length"], cell=agent["cell"]),
        egg.RnnReceiverDeterministic(listener, *sizes, cell=agent["cell"]),
        loss,
        sender_entropy_coeff=settings["learner"]["entropy"],
    )


def trained_language(settings, seed):
    torch.manual_seed(seed)
    game, values, train = build_game(settings), settings["game"]["values"], settings["train"]
    meanings = torch.cartesian_prod(*[torch.arange(values)] * settings["game"]["attributes"])
    objects = functional.one_hot(meanings, values).flatten(1).float()
    optimiser = torch.optim.Adam(game.parameters(), settings["learner"]["learning_rate"], fused=True)
    for _ in range(train["updates"]):
        rows = torch.randint(len(objects), (train["batch"],))
        optimiser.zero_grad()
        game(objects[rows], meanings[rows])[0].backward()
        optimiser.step()
    with torch.no_grad():
        played = game.eval()(objects, meanings)[1]
    messages = played.message.argmax(-1) if played.message.ndim == 3 else played.message
    return {"accuracy": played.aux["acc"].mean().item(), "meanings": meanings.tolist(), "messages": messages.tolist()}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    # At these sizes more threads only wait for each other.
    torch.set_num_threads(1)
    print(json.dumps({"seeds": [trained_language(options.settings, seed) for seed in range(options.seeds)]}))


if __name__ == "__main__":
    main()
