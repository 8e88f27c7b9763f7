"""Gives a new run's agents the weights of another's."""

import jax
import numpy as np

from emcom.agents.one_shot.pair import Pair
from emcom.agents.parts import belongs, mixed
from emcom.core.trees import stacked
from emcom.errors import EmcomError
from emcom.runs.folder import RunFolder
from emcom.training.checkpoint import TEAM, History, fill, named_arrays, read_checkpoint, saved_arrays
from emcom.training.experiment import Experiment

_MEMBERS = f"{TEAM}members."


def starting_weights(experiment: Experiment, seeds: list[int], source: RunFolder) -> bytes:
    """The contents of `start.safetensors`. A seed inherits from the same seed, or else takes the source's in turn."""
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
    return saved_arrays(named_arrays(stacked(teams), TEAM), History([]))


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
