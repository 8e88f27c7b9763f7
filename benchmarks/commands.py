"""Every command, from the command line and from Python, cold and warm, at two sizes."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from analysis import write_corpus
from bench import EMCOM, Bench
from measuring import can_import, measure, spread

SIZES = (1, 10)
ROWS, PICTURES, UPDATES = 1000, 8, 100
_TWICE = """
import json, sys, time
start, seconds = time.perf_counter(), []
import emcom
for out in sys.argv[1:]:
    {call}
    seconds.append(time.perf_counter() - start)
    start = time.perf_counter()
print(json.dumps({{"first": seconds[0], "again": seconds[1]}}))
"""
OUT = "{out}"


def commands(bench: Bench) -> None:
    """train, resume, eval, analyze, report, sweep, export and embed."""
    print(
        "\n| Command | Size | Cold | Warm | Peak MB | Python, with its import | Called again |"
        + "\n"
        + "|---" * 7
        + "|"
    )
    for size in SIZES:
        for name, words, call in _work(bench, size):
            places = [bench.folder / f"{name}-{size}-{attempt}{'.npz' * (name == 'embed')}" for attempt in range(4)]
            if name == "resume":
                for place in places:
                    shutil.copytree(bench.folder / f"train-{size}-0", place)
            cache = bench.cache(f"{name}-{size}")
            lines = ([*EMCOM, name, *(place if word == OUT else word for word in words)] for place in places[:2])
            cold, warm = (measure(*line, environment=cache) for line in lines)
            python = measure(sys.executable, "-c", _TWICE.format(call=call), *places[2:], environment=cache)
            figures = cold["seconds"], warm["seconds"], warm["megabytes"], python["first"], python["again"]
            print(f"| `{name}` | {size}x | {' | '.join(spread([each]) for each in figures)} |", flush=True)


def _work(bench: Bench, size: int) -> Iterator[tuple[str, list[Any], str]]:
    """Each command's arguments, and the same as a Python call."""
    table, run = str(_write_table(bench.folder, ROWS * size)), str(bench.folder / f"train-{size}-0")
    corpus, updates = str(write_corpus(bench.folder, 5 * ROWS * size).with_suffix(".csv")), UPDATES * size
    out, quietly = ["--out", OUT, "--quiet"], "out=out, quiet=True"
    train = f"emcom.train('referential', data={table!r}, updates={updates}, {quietly})"
    yield "train", ["referential", "--data", table, "--updates", updates, *out], train
    yield "resume", [OUT, "--updates", 2 * updates, "--quiet"], f"emcom.resume(out, {2 * updates}, quiet=True)"
    episodes = {"train.eval_episodes": 8192 * size}
    yield "eval", [run, "--set", f"train.eval_episodes={8192 * size}"], f"emcom.evaluate({run!r}, {episodes})"
    yield "analyze", [corpus], f"emcom.analyze_file({corpus!r})"
    yield "export", [run, "--out", OUT], f"emcom.load({run!r}).export(out)"
    rates = [round(0.001 + 0.0002 * arm, 4) for arm in range(2 * size)]
    grid, sweep = f"learner.learning_rate={','.join(map(str, rates))}", bench.folder / f"sweep-{size}-0"
    call = f"emcom.sweep('referential', {{'learner.learning_rate': {rates}}}, updates={UPDATES}, {quietly})"
    yield "sweep", ["referential", "--grid", grid, "--updates", UPDATES, *out], call
    runs = [str(path.parent) for path in sorted(sweep.glob("*/run.json"))]
    yield "report", [*runs, "--out", OUT], f"emcom.write_report(*{runs}, out=out)"
    if can_import(sys.executable, "torch, transformers"):
        pictures = str(bench.folder / f"pictures-{size}.npy")
        np.save(pictures, np.random.default_rng(0).integers(256, size=(PICTURES * size, 64, 64, 3), dtype=np.uint8))
        yield "embed", [pictures, *out], f"emcom.embed({pictures!r}, out, quiet=True)"
    else:
        bench.skipped["the command embed"] = "torch and transformers"


def _write_table(folder: Path, rows: int) -> Path:
    """Six columns of words and two of numbers."""
    rng, path = np.random.default_rng(0), folder / f"table-{rows}.csv"
    cells = np.hstack(
        [
            np.char.add("kind", rng.integers(7, size=(rows, 6)).astype(str)),
            rng.normal(size=(rows, 2)).round(3).astype(str),
        ]
    )
    np.savetxt(path, cells, "%s", ",", header="a,b,c,d,e,f,x,y", comments="")
    return path


PARTS = (commands,)
