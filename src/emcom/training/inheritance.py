"""Gives a new run's agents the weights of another's."""

from pathlib import Path

import jax
import numpy as np

from emcom.agents.one_shot.pair import Pair
from emcom.agents.parts import belongs, mixed
from emcom.core.trees import stacked
from emcom.errors import EmcomError
from emcom.games.registry import build_game
from emcom.plugins.code import NO_CODE
from emcom.runs.files import damaged
from emcom.runs.folder import RunFolder
from emcom.training.checkpoint import TEAM, History, fill, named_arrays, read_checkpoint, saved_arrays
from emcom.training.experiment import Experiment
from emcom.training.exposure import Exposure, Split, as_arrays, from_arrays
from emcom.training.restore import kept_code, stored_parts

_MEMBERS = f"{TEAM}members."


def starting_weights(experiment: Experiment, seeds: list[int], source: RunFolder, *, trust: bool = False) -> bytes:
    """The contents of `start.safetensors`: the weights, and a record of what they were trained on.

    A seed inherits from the same seed, or else takes the source's in turn.
    """
    if not source.checkpoint_path.exists():
        raise EmcomError(f"agent.start names {source.path}, which has no weights yet. Train it first.")
    arrays, theirs = read_checkpoint(source.checkpoint_path)[0], source.info["seeds"]
    parts, teams = experiment.settings.agent.inherits, []
    for place, seed in enumerate(seeds):
        # Drawn apart from the source's first weights, to which those that it passes on have adapted.
        fresh, row = experiment.new_team(seed + 2**32), theirs.index(seed) if seed in theirs else place % len(theirs)
        inherited = named_arrays(fresh, TEAM)
        for (name, own), wanted in zip(list(inherited.items()), jax.tree.leaves(belongs(fresh, parts)), strict=True):
            if parts and not np.any(wanted):
                continue
            if (found := _fitting(arrays, name, row, own.shape, isinstance(fresh, Pair))) is None:
                raise EmcomError(
                    f"The agents in {source.path} do not fit these settings, at {name.removeprefix(TEAM)}. "
                    "Give those that inherit the same networks, inputs and outputs."
                )
            if not np.isfinite(found).all():
                raise EmcomError(f"Seed {theirs[row]} of {source.path} diverged. Choose other seeds to start from it.")
            inherited[name] = found
        team = fill(fresh, inherited, TEAM)
        teams.append(mixed(parts, team, fresh) if parts else team)
    split = experiment.split
    exposures = _exposures(source, trust=trust, is_needed=bool(split and split.holds_out))
    record = as_arrays(split.clear(exposures) if split else exposures)
    return saved_arrays(named_arrays(stacked(teams), TEAM) | record, History([]))


def _exposures(run: RunFolder, *, trust: bool, is_needed: bool, heirs: tuple[Path, ...] = ()) -> list[Exposure]:
    """What the run's weights were trained on, there and in the runs that they came from."""
    name, code = run.path.resolve().name, NO_CODE
    try:
        if (kept := kept_code(run)).makes_the_game:
            code = kept.open(trust=trust)[0]
        settings, table, code = stored_parts(run, code)
        game, objects, values = build_game(settings, table, code)
    except EmcomError as error:
        if is_needed:
            raise EmcomError(f"agent.start needs the game of {name}, to tell what it was trained on. {error}") from None
        exposures = [Exposure(name, doubt="its game was not opened when its weights were passed on")]
    else:
        split = Split.of(game, {"kind": settings.named("game.kind"), **values}, objects, table is not None, code)
        exposures = [split.exposure(name)] if split else []
    if not (parent := kept.values.get("agent.start")):
        return exposures

    inherited = read_checkpoint(run.start_path)[0] if run.start_path.exists() else {}
    try:
        if (earlier := from_arrays(inherited)) is not None:
            return exposures + earlier
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(run.start_path, error) from None
    # Only the source's name was recorded. Studies and `teach` leave it beside its heir.
    beside, heirs = run.path.resolve().parent / Path(str(parent)).name, (*heirs, run.path.resolve())
    if beside.resolve() not in heirs and (source := _if_source_of(inherited, beside)):
        return exposures + _exposures(source, trust=trust, is_needed=is_needed, heirs=heirs)
    return [*exposures, Exposure(str(parent), doubt=f"{name} has no record of it, and that run is not beside {name}")]


def _if_source_of(inherited: dict[str, np.ndarray], path: Path) -> RunFolder | None:
    """The run at `path`, if some of the inherited weights are its own."""
    try:
        arrays = read_checkpoint((run := RunFolder.open(path)).checkpoint_path)[0]
    except EmcomError:
        return None
    for name, weights in inherited.items():
        for row in range(len(run.info["seeds"])):
            found = _fitting(arrays, name, row, weights.shape[1:], is_pair=True) if weights.ndim > 2 else None
            # Seats that start afresh share an array with those that inherit.
            if found is not None and np.ptp(found) and (found == weights[0]).reshape(len(found), -1).all(1).any():
                return run
    return None


def _fitting(
    arrays: dict[str, np.ndarray], name: str, row: int, shape: tuple[int, ...], is_pair: bool
) -> np.ndarray | None:
    """One set of weights can start many members, and a population's first members a single pair."""
    single, many = name.replace(_MEMBERS, TEAM), name.replace(TEAM, _MEMBERS)
    if name in arrays:
        found = arrays[name][row]
    elif single in arrays:
        found = np.repeat(arrays[single][row][None], shape[0], 0)
    elif is_pair and many in arrays:
        found = arrays[many][row, 0]
    else:
        return None
    return found if found.shape == shape else None
