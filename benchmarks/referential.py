"""The benchmarks of one speaker and one listener."""

import json
import os
from pathlib import Path

import numpy as np
from bench import Bench, Peer, row

ACCURACY, PEER_SECONDS = 0.95, 100
ITEMS, FEATURES = 100_000, 2048

EGG = Peer("EGG", "egg.core", "time_egg.py")
EGG_DISCRIMINATION = EGG._replace(script="time_discrimination.py")
TORCH = Peer("PyTorch", "torch", "time_pixels.py")

# The peers' networks, batches and losses, with nothing that they lack.
LIKE_EGG = (
    "reconstruction agent.hidden=128 agent.embedding=32 channel.vocab=20 channel.length=6 channel.temperature=1 "
    "channel.straight_through=false learner.entropy=0 learner.weight_decay=0 game.holdout=0 train.batch=256"
)
REINFORCE = "channel.estimator=reinforce learner.kind=backprop agent.shortcut=false"
LSTM_GAME, TRANSFORMER_GAME = (f"referential {REINFORCE} agent.cell={cell}" for cell in ("lstm", "transformer"))
LIKE_TORCH = f"pixels {REINFORCE} agent.cell=lstm agent.convolutions=1 game.size=32"


def egg(bench: Bench) -> None:
    """Reconstruction against EGG."""
    gpu = bench.options.gpu
    many, scale = (32, 10) if gpu else (os.cpu_count() or 1, 1)
    bench.race(
        (EGG, "--device", "cuda" if gpu else "cpu"),
        ("Reconstruction against EGG, episodes/s", LIKE_EGG, 500 * scale),
        (f"The same with {many} seeds", f"{LIKE_EGG} --seeds={many}", 250 * scale),
    )


def discrimination(bench: Bench) -> None:
    """Discrimination under REINFORCE against EGG, with LSTMs and with transformers."""
    bench.race_alike("Discrimination against EGG, LSTMs, episodes/s", EGG_DISCRIMINATION, LSTM_GAME)
    bench.race_alike("The same with transformers", EGG_DISCRIMINATION, TRANSFORMER_GAME)


def accuracy(bench: Bench) -> None:
    """Seconds until discrimination is learned, against EGG."""
    settings = json.dumps(bench.settings(LSTM_GAME))
    peer = bench.peer(EGG_DISCRIMINATION, settings, "--target", ACCURACY, "--seconds", PEER_SECONDS)
    beside = f"; EGG {peer['note']}" if peer else ""
    for name, words in (("default", "referential"), ("REINFORCE LSTMs", LSTM_GAME)):
        for warmth in ("cold", "warm"):
            run = bench.reach(words, ACCURACY, cache=f"accuracy of {name}")
            row(f"Accuracy {ACCURACY}, {name}, {warmth}, seconds ({run['note']}{beside})", [run], "seconds", [peer])


def pixels(bench: Bench) -> None:
    """`pixels` against the same networks in PyTorch."""
    bench.race_alike("`pixels` against PyTorch, episodes/s", TORCH, LIKE_TORCH)


def table(bench: Bench) -> None:
    """A large table, which should be neither copied for each seed nor compiled into the program."""
    path = _write_table(bench.folder / "table.npy")
    for seeds, warmth in ((1, "cold"), (4, "warm")):
        run = bench.throughput(f"referential --data={path} --seeds={seeds}", cache="table")
        work = f"{ITEMS:,} items of {FEATURES:,} features ({path.stat().st_size / 2**20:,.0f} MB), `--seeds {seeds}`"
        row(f"{work}, episodes/s", [run], "episodes_per_s")
        row(f"The same from reading to the report, one update, {warmth}, seconds", [run["first"]], "seconds")
    size = sum(file.stat().st_size for file in (bench.folder / "table").rglob("*") if file.is_file())
    row("The compile cache after those, MB", [{"size": size / 2**20}], "size")


def _write_table(path: Path) -> Path:
    # In pieces, since a child's peak memory starts from its parent's.
    rng, rows = np.random.default_rng(0), 1000
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (ITEMS, FEATURES)})
        for _ in range(ITEMS // rows):
            rng.standard_normal((rows, FEATURES), np.float32).tofile(file)
    return path


PARTS = (egg, discrimination, accuracy, pixels, table)
