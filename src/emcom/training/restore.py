"""Rebuilds a run's experiment and agents from its folder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from emcom.core.game import OneShotGame
from emcom.core.trees import take
from emcom.data.objects import Objects, load_objects
from emcom.errors import EmcomError
from emcom.plugins.code import Code
from emcom.plugins.gathering import current_code
from emcom.plugins.names import plugin_names
from emcom.runs.code import KeptCode
from emcom.runs.folder import RunFolder, resume_command
from emcom.settings.resolve import flat_values, flatten_changes, refuse_ignored, settings_from
from emcom.settings.sections import Settings
from emcom.training.checkpoint import TEAM, History, fill, misfit, read_checkpoint
from emcom.training.evaluator import Agents
from emcom.training.experiment import Experiment

_FAULTS = ("noise", "swap", "erase", "delete")
_CHANGEABLE = (
    *(f"channel.{name}" for name in (*_FAULTS, "test", "medium", "cost", "audience")),
    *(f"train.{name}" for name in ("eval_episodes", "cross_play", "metrics")),
)


def kept_code(folder: RunFolder) -> KeptCode:
    return KeptCode(folder.path, folder.code_path, folder.info.get("code"), flatten_changes(folder.info["settings"]))


def stored_parts(folder: RunFolder, code: Code) -> tuple[Settings, Objects | None, Code]:
    """The settings, the table and the code that a run's experiment is built from."""
    table = load_objects(folder.objects_path) if folder.info.get("data") else None
    return settings_from(flatten_changes(folder.info["settings"]), code.parents), table, code


def changed_experiment(trained: Experiment, changes: Mapping[str, Any]) -> Experiment:
    """The experiment with changes that trained agents can be tested under. New parts are loaded as they are now."""
    changes = flatten_changes(changes)
    # A fault that is given now replaces the one that the run was to be tested under.
    test = {name: chance for name, chance in trained.settings.channel.test.items() if f"channel.{name}" not in changes}
    settings = settings_from(flat_values(trained.settings) | {"channel.test": test} | changes, trained.code.parents)
    refuse_ignored(settings, changes)
    for key in changes:
        section, name = key.split(".", 1)
        if key == "channel.noise" and settings.channel.estimator == "dru":
            raise EmcomError("The noisy unit's channel.noise acts only in training: evaluation sends clean symbols.")
        if key not in _CHANGEABLE and (section != "game" or name in ("kind", *trained.game.fixed_after_training)):
            raise EmcomError(
                f"{key} cannot change after training. An evaluation may change the game's other settings, "
                f"{', '.join(_CHANGEABLE)}."
            )
    if "channel.cost" in changes and isinstance(trained.game, OneShotGame):
        raise EmcomError("channel.cost would have no effect: a one-shot game's score leaves out what messages cost.")
    added = current_code({name: noun for name, noun in plugin_names(changes).items() if not trained.code.has(name)})
    changed = Experiment.build(settings, trained.objects, trained.code.extended(added))
    changed.game.check_after(trained.game)
    return replace(changed, has_data=trained.has_data)


def load_agents(experiment: Experiment, folder: RunFolder, update: int | None = None) -> tuple[list[Agents], History]:
    """Each seed's latest weights, or those kept at `update`, in the networks that the experiment needs."""
    kept = sorted(int(path.stem) for path in folder.checkpoints_path.glob("[0-9]*.safetensors"))
    path = folder.kept_checkpoint_path(update) if update is not None and update in kept else folder.checkpoint_path
    if not path.exists():
        raise EmcomError(f"{folder.path} has no checkpoint yet. Train it with {resume_command(folder.path)}.")
    arrays, history = read_checkpoint(path)
    if update not in (None, history.update):
        listed = ", ".join(map(str, sorted({*kept, history.update})))
        raise EmcomError(f"No weights were kept at update {update}, only at {listed}. See train.keep_every.")
    template, everyone = experiment.new_team(0), []
    for row, seed in enumerate(folder.info["seeds"]):
        own = take({name: array for name, array in arrays.items() if name.startswith(TEAM)}, row)
        if name := misfit(template, own, TEAM):
            raise EmcomError(
                f"The trained agents do not fit these settings: {name.removeprefix(TEAM)} would need another "
                "size. Change only what leaves their inputs and outputs as they are, or train anew."
            )
        everyone.append(Agents(fill(template, own, TEAM), seed, history.update))
    return everyone, history
