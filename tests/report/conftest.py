"""Run folders with made-up results, and a browser to open their pages in."""

import math
import shutil
from itertools import count

import pytest

from emcom.metrics.communication import communication
from emcom.metrics.intervals import METHOD, decide, over_seeds
from emcom.runs.files import write_atomic, write_json
from emcom.runs.folder import RunFolder


def described(
    scores=(0.74, 0.74, 0.53),
    mute=(0.4, 0.5, 0.53),
    shuffle=(0.3, 0.3, 0.53),
    reference=(0.0, 0.535, 0.741),
    holdout=None,
    error=0.005,
    data=None,
    updates=2000,
    recipe="switch-dial",
    score_name="mean reward",
    **settings,
):
    """The contents of run.json and summary.json. A score of None is a seed that diverged."""
    seeds = list(range(len(scores)))
    chance, silent, oracle = reference
    nothing = [None] * len(seeds)

    def gain(score, level):
        """As if measured with a standard error of 0.005."""
        ends, margin = [score - level - 0.015, score - level + 0.015], 0.02
        return {"gain": score - level, "interval": ends, "margin": margin, "verdict": decide(ends, above=margin)}

    levels = {"silent": [silent] * len(seeds), "mute": mute or nothing, "shuffle": shuffle or nothing}
    gains = [
        {name: gain(score, each[seed]) for name, each in levels.items() if None not in (score, each[seed])}
        for seed, score in enumerate(scores)
    ]
    metrics = {"score": over_seeds(scores), "steps_taken": over_seeds([4.5 + seed for seed in seeds])}
    if holdout:
        metrics["holdout_score"] = over_seeds(holdout)
    info = {
        "recipe": recipe,
        "seeds": seeds,
        "settings": {
            "game": {"kind": "switch", "agents": 3},
            "channel": {"signal": "bits", "noise": {"start": 2.0, "end": 0.5}},
            "train": {"updates": 2000},
            **settings,
        },
        **(data or {}),
        "versions": {"emcom": "0.1.0", "jax": "0.10.2"},
        "device": "cpu",
        "about": {
            "game": "Prisoners share one light bulb.",
            "score": score_name,
            "notes": ["1 bit a message."],
        },
    }
    summary = {
        "format": 1,
        "recipe": recipe,
        "updates": updates,
        "seeds": seeds,
        "episodes": 8192,
        "interval": METHOD,
        "metrics": metrics,
        "controls": {
            name: over_seeds(values or nothing, "Nothing is sent.")
            for name, values in {"mute": mute, "shuffle": shuffle}.items()
        },
        "reference": {"chance": chance, "silent": silent, "oracle": oracle},
        "reference_notes": {"silent": "Proved best for three prisoners and six days."},
        "standard_errors": {name: [error] * len(seeds) for name in metrics if "score" in name},
        "communicates": communication(gains, silent is not None),
        "diverged": [700 if score is None else None for score in scores],
        "timing": {"compile_s": 5.1, "train_s": 9.8, "episodes_per_s": 19000.4},
    }
    return info, summary


def curves_csv(summary):
    """Each seed rises from chance to its final score, at a time of its own."""
    columns = [name for name in ("score", "holdout_score") if name in summary["metrics"]]
    start = summary["reference"]["chance"] or 0.0
    lines = [",".join(["seed", "update", "episodes", *columns])]
    for seed in summary["seeds"]:
        for update in range(0, summary["updates"] + 1, 100):
            progress = 1 / (1 + math.exp((500 + 170 * (seed % 5) - update) / 110))
            ends = [summary["metrics"][name]["per_seed"][seed] for name in columns]
            cells = ["" if end is None else start + (end - start) * progress for end in ends]
            lines.append(",".join(map(str, [seed, update, 32 * update, *cells])))
    return "\n".join(lines) + "\n"


def drawn_episode(steps=12, seed=0, name="red agent", word="7"):
    """An agent that walks to a landmark, and speaks on its second and third steps."""

    def frame(step):
        x = -1 + 1.5 * step / max(steps - 1, 1)
        shapes = [
            {"kind": "ring", "x": 0.5, "y": 0.5, "radius": 0.15, "colour": "#009e73"},
            {"kind": "line", "x": x, "y": x, "to_x": 0.5, "to_y": 0.5, "dashed": True, "colour": "#d55e00"},
            {"kind": "disc", "x": x, "y": x, "radius": 0.08, "colour": "#d55e00"},
            {"kind": "arrow", "x": 0.6, "y": -0.7, "to_x": 0.2, "to_y": -0.4, "colour": "#0072b2"},
            {"kind": "text", "x": x, "y": x + 0.18, "text": name},
        ]
        said = [word if step in (1, 2) else "", "3" if step == 2 else ""]
        return {"caption": f"{name} on step {step + 1}", "said": said, "shapes": shapes}

    return {
        "seed": seed,
        "score": 1.0,
        "bounds": [-1.3, -1.3, 1.3, 1.3],
        "agents": [name, "blue agent"],
        "legend": "Rings are landmarks.",
        "frames": [frame(step) for step in range(steps)],
    }


@pytest.fixture(scope="session")
def describe():
    return described


@pytest.fixture(scope="session")
def episode():
    return drawn_episode


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    """Writes a finished run. It takes `replays` and the arguments of `described`."""
    root, numbers = tmp_path_factory.mktemp("runs"), count()

    def make(replays=(), **results):
        info, summary = described(**results)
        folder = RunFolder.create(root / f"run-{next(numbers)}", info)
        write_json(folder.summary_path, summary)
        write_atomic(folder.curves_path, curves_csv(summary))
        if replays:
            write_json(folder.replays_path, replays)
        return folder

    return make


@pytest.fixture(scope="session")
def chromium():
    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(chromium):
    """Opens a page. The test fails if the page logs an error or asks for anything but itself."""
    page = chromium.new_page()
    trouble, opened = [], []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url in opened or trouble.append(request.url))

    def open_page(path, width=1200):
        opened.append(path.as_uri())
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []
