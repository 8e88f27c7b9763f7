"""Where a sweep's runs are trained: the user's choice, and what each place offers to the runner."""

import importlib
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from emcom.errors import EmcomError, suggest
from emcom.studies.folder import SweepFolder

if TYPE_CHECKING:
    from emcom.studies.places.attempts import Outcome

PLACES = ("local", "ray", "slurm")
_LIBRARIES = {"ray": "ray", "slurm": "submitit"}


class Place(Protocol):
    """Trains run folders that are ready. Arms go by their names."""

    after_stop: str
    """What the user is told after Ctrl-C."""

    @property
    def running(self) -> Collection[str]:
        """The arms that have been started and not yet collected."""

    def has_room(self) -> bool: ...

    def start(self, name: str) -> None: ...

    def collect(self) -> Iterator[tuple[str, "Outcome"]]:
        """Waits a moment, and gives the arms that have ended. Their results are then in the sweep's folder."""

    def stop(self) -> Iterator[tuple[str, "Outcome"]]:
        """Answers Ctrl-C, and gives the arms that it has ended."""


@dataclass(frozen=True)
class Where:
    """Is checked when it is made, so that a mistake shows before anything is written."""

    on: str = "local"
    address: str | None = None
    slurm: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.on not in PLACES:
            raise EmcomError(f"--on {self.on} is no place to run. {suggest(str(self.on), PLACES)}")
        for option, value, place in (("--address", self.address, "ray"), ("--slurm", self.slurm, "slurm")):
            if value and self.on != place:
                raise EmcomError(f"{option} has no effect with --on {self.on}. Add --on {place}, or leave it out.")
        if library := _LIBRARIES.get(self.on):
            try:
                importlib.import_module(library)
            except ImportError:
                raise EmcomError(f"--on {self.on} needs {library}. Run: pip install {library}") from None
        if self.on == "ray":
            from emcom.studies.places.ray_connection import check_reachable

            check_reachable(self.address)
            # A worker may need the GPU on which this process checks the arms.
            os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        elif self.on == "slurm":
            from emcom.studies.places.on_slurm import check_options

            check_options(self.slurm or {})

    def open(self, folder: SweepFolder, *, quiet: bool) -> AbstractContextManager[Place]:
        if self.on == "ray":
            from emcom.studies.places.on_ray import on_ray

            return on_ray(folder, self.address)
        if self.on == "slurm":
            from emcom.studies.places.on_slurm import on_slurm

            return on_slurm(folder, self.slurm or {})
        from emcom.studies.places.on_local import on_local

        return on_local(folder, quiet=quiet)
