"""Times the `pixels` game in plain PyTorch, on pictures of 32 pixels a side that are drawn beforehand."""

import argparse
import json

import torch
from pace import calls_per_second
from torch import nn
from torch.nn import functional

SIDE, PATCH, PICTURES = 32, 4, 1024


def normalised(values):
    return functional.rms_norm(values, values.shape[-1:], eps=1e-5)


def pooled(maps):
    """Each filter's peak, and its mean towards each corner."""
    rising = torch.linspace(0, 1, maps.shape[-1])
    corners = torch.kron(*[torch.stack([1 - rising, rising])] * 2)
    maps = maps.flatten(2).mT
    parts = maps.max(1).values, (corners / corners.sum(1, keepdim=True) @ maps).flatten(1)
    return torch.cat([functional.layer_norm(part, part.shape[-1:]) for part in parts], 1)


class ConvNet(nn.Module):
    def __init__(self, filters, outputs):
        super().__init__()
        self.form = nn.Sequential(
            nn.Conv2d(1, filters, PATCH, PATCH), nn.ReLU(True), nn.Conv2d(filters, 2 * filters, 2), nn.ReLU(True)
        )
        self.colour = nn.Sequential(nn.Conv2d(3, filters, 1), nn.ReLU(True))
        self.head = nn.Linear(5 * 3 * filters, outputs)

    def forward(self, pictures):
        red, green, blue = pictures.split(1, 1)
        form = self.form(3 * red.maximum(green).maximum(blue) - 0.6)
        colour = self.colour(3 * functional.avg_pool2d(pictures, PATCH) - 0.6)
        return normalised(self.head(torch.cat([pooled(form), pooled(colour)], 1)))


class Game(nn.Module):
    def __init__(self, settings):
        super().__init__()
        filters, hidden, embedding = (settings["agent"][name] for name in ("filters", "hidden", "embedding"))
        symbols, self.length = settings["channel"]["vocab"] + 1, settings["channel"]["length"]
        self.choices = settings["game"]["distractors"] + 1
        self.speaker_eye, self.listener_eye = ConvNet(filters, hidden), ConvNet(filters, hidden)
        self.said, self.heard = nn.Embedding(symbols, embedding), nn.Embedding(symbols, embedding)
        self.speaker, self.listener = nn.LSTMCell(embedding, hidden), nn.LSTM(embedding, hidden)
        self.opening = nn.Parameter(torch.zeros(embedding))
        self.mouth, self.head = nn.Linear(hidden, symbols), nn.Linear(hidden, hidden)

    def speak(self, pictures):
        """Each turn's symbols, and the log probabilities that they were drawn from."""
        seen = self.speaker_eye(pictures)
        state, fed, symbols, policies = (seen, torch.zeros_like(seen)), self.opening.expand(len(seen), -1), [], []
        for _ in range(self.length):
            state = self.speaker(fed, state)
            policies.append(self.mouth(state[0]).log_softmax(1))
            symbols.append(policies[-1].detach().exp().multinomial(1)[:, 0])
            fed = self.said(symbols[-1])
        return torch.stack(symbols), torch.stack(policies)

    def forward(self, pictures):
        symbols, policies = self.speak(pictures)
        ends, rounds = (symbols == 0).long(), torch.arange(len(pictures))
        emitted = ends.cumsum(0) == ends
        lengths = emitted.sum(0)
        understood = self.head(self.listener(self.heard(symbols))[0][lengths - 1, rounds])
        # A round's distractors are the targets that follow it, so the listener looks at each picture once.
        lineups = (rounds[:, None] + torch.arange(self.choices)) % len(pictures)
        scores = (understood @ self.listener_eye(pictures).T).gather(1, lineups) / understood.shape[1] ** 0.5
        losses = -scores.log_softmax(1)[:, 0]
        advantages = functional.layer_norm(losses.detach(), losses.shape)
        log_probability = (policies.gather(2, symbols[..., None])[..., 0] * emitted).sum(0)
        entropy = -((policies.exp() * policies).sum(2) * emitted).sum(0) / lengths
        return (losses + advantages * log_probability - 0.1 * entropy).mean()


def updater(settings, layout):
    game = Game(settings).to(memory_format=layout)
    pictures = torch.rand(PICTURES, 3, SIDE, SIDE).contiguous(memory_format=layout)
    optimiser, batch = torch.optim.Adam(game.parameters(), fused=True), settings["train"]["batch"]

    def update():
        first = torch.randint(PICTURES - batch, ())
        optimiser.zero_grad()
        game(pictures[first : first + batch]).backward()
        optimiser.step()

    return update


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("settings", type=json.loads, help="emcom's, as JSON")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    updates = [updater(options.settings, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    fastest = max(updates, key=lambda update: calls_per_second(update, options.seconds / 5))
    rate = calls_per_second(fastest, options.seconds)
    print(json.dumps({"episodes_per_s": options.settings["train"]["batch"] * rate}))


if __name__ == "__main__":
    main()
