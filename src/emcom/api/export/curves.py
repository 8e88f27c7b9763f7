"""The curves, for TensorBoard."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emcom.api.export.files import Export, check_free
from emcom.api.libraries.tensorboard import Log, check_logs
from emcom.errors import EmcomError
from emcom.runs.files import writing

if TYPE_CHECKING:
    from emcom.api.run import Run


def required_curves(run: "Run") -> dict[str, np.ndarray]:
    if not (curves := run.curves):
        raise EmcomError(f"{run.path} has no curves. Resume it to write them again.")
    return curves


def to_tensorboard(run: "Run", out: str | Path, update: int | None, overwrite: bool) -> Export:
    """Laid out as training's own logs are, so that several runs can share a folder."""
    path = check_logs(out) / run.path.resolve().name
    if update is not None:
        raise EmcomError("--update would have no effect: the logs hold the whole curves. Remove it.")
    curves = required_curves(run)
    if path.resolve() == run.path.resolve():
        raise EmcomError(f"The logs would go into {path}, which is the run itself. Choose another --out.")
    check_free(run, path, True, overwrite)
    with writing(path):
        for old in path.glob("seed-*/events.out.tfevents.*"):
            old.unlink()
    metrics = {name: column for name, column in curves.items() if name not in ("seed", "update", "episodes")}
    for seed in run.seeds:
        with closing(Log(path, seed, 0)) as log:
            for row in np.flatnonzero(curves["seed"] == seed):
                point = {name: column[row] for name, column in metrics.items() if np.isfinite(column[row])}
                log.add(int(curves["update"][row]), point)
    return Export(path, [f"A log for each seed. View them with `tensorboard --logdir {shlex.quote(str(out))}`."])
