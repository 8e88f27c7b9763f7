"""Chooses an export's format, and writes it."""

from pathlib import Path
from typing import TYPE_CHECKING

from emcom.api.export.curves import to_tensorboard
from emcom.api.export.files import Export, check_free, write_folder
from emcom.api.export.games import as_hanab_live
from emcom.api.export.marl_eval import as_marl_eval
from emcom.api.export.messages import as_csv, as_elcc
from emcom.api.probing import agents_of
from emcom.errors import EmcomError, suggest
from emcom.report.wording import listed
from emcom.runs.files import write_atomic

if TYPE_CHECKING:
    from emcom.api.run import Run


def export(run: "Run", out: str | Path, format: str, update: int | None, overwrite: bool) -> Export:
    if format == "tensorboard":
        return to_tensorboard(run, out, update, overwrite)
    writers = {"csv": as_csv, "elcc": as_elcc, "marl-eval": as_marl_eval, "hanab-live": as_hanab_live}
    if format not in writers:
        raise EmcomError(f"There is no format '{format}'. {suggest(format, [*writers, 'tensorboard'])}")
    path = Path(out).expanduser()
    check_free(run, path, format in ("elcc", "hanab-live"), overwrite)
    evaluator, everyone = agents_of(run, update)
    contents, notes = writers[format](run, evaluator, everyone, path)
    # Again, since a file may have appeared while the agents played.
    check_free(run, path, not isinstance(contents, str), overwrite)
    if isinstance(contents, str):
        write_atomic(path, contents)
    else:
        write_folder(path, contents)
    if format != "marl-eval" and (lost := [agents.seed for agents in everyone if not agents.finite]):
        notes.append(f"There are no values for the seeds that diverged: {listed(lost)}.")
    return Export(path, notes)
