"""Starts a run: checks everything first, then writes the folder and trains."""

import itertools
import os
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcom.api.libraries.tracking import Callback, Trackers
from emcom.api.run import Run
from emcom.errors import EmcomError
from emcom.plugins.code import Code
from emcom.runs.code import code_entry, vouch_for
from emcom.runs.fingerprints import data_sha256
from emcom.runs.folder import RunFolder
from emcom.settings.data import DataSettings
from emcom.settings.relevance import in_use
from emcom.settings.resolve import Recipe, flatten_changes, resolve

if TYPE_CHECKING:
    from emcom.data.objects import Objects
    from emcom.training.experiment import Experiment

MOST_SEEDS = 4096
_LIBRARIES = ("emcom", "jax", "jaxlib", "equinox", "optax", "numpy")
GENERATED = ("attributes", "values", "size", "scenes", "classes")
"""Settings of generated data, which the user's own replace."""
_PATHS = (("agent", "start"), ("data", "descriptions"), ("data", "text_model"))
"""Settings of which a record keeps only the last name."""


@dataclass(frozen=True)
class Plan:
    """A run that has passed every check, and of which nothing is written yet."""

    experiment: "Experiment"
    info: dict[str, Any]
    """What `run.json` will hold."""
    start: bytes | None = None
    """The weights to start from."""

    def vouch(self) -> None:
        """From now on, this user may open a run of this code and these settings without `trust`."""
        vouch_for(flatten_changes(self.info["settings"]), self.experiment.code)

    def carry_out(self, out: Path, *, quiet: bool, trackers: Trackers | None = None) -> Run:
        from emcom.api.finishing import finish
        from emcom.api.progress import say
        from emcom.data.objects import save_objects

        table = self.experiment.table
        self.vouch()
        folder = RunFolder.create(
            out, self.info, save_objects(table) if table else None, self.start, self.experiment.code
        )
        with folder.lock():
            for note in self.info["about"]["notes"]:
                say(note, quiet=quiet)
            finish(self.experiment, folder, quiet=quiet, trackers=trackers or Trackers())
        return Run(folder)


def train(
    recipe: str | Path,
    *,
    data: Any = None,
    seeds: int | Iterable[int] = 1,
    seed: int = 0,
    updates: int | None = None,
    preset: str | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    callback: Callback | None = None,
    tensorboard: str | Path | None = None,
    trust: bool = False,
) -> Run:
    """Trains a recipe, evaluates it under the controls, and writes a run folder with its report.

    Args:
        recipe: A name from `emcom.list_recipes()`, or the path of a TOML file.
        data: What to talk about: the path of a table, of pictures or of an EGG file; arrays; or a data frame.
        seeds: How many seeds to train, counting up from `seed`; or the seeds themselves.
        updates: Short for setting `train.updates`.
        preset: One of the recipe's presets, such as "paper".
        set: Settings to change, as in `{"channel.vocab": 5}`.
        out: A new or empty folder. By default, a new one under `runs`.
        quiet: Show no progress.
        callback: Is called with each point of the curves: the seed, the update and a dictionary of metrics.
        tensorboard: A folder for TensorBoard logs, which several runs may share.
        trust: Run the game of the run that `agent.start` names, though you did not train it here.
    """
    trackers = Trackers(callback, tensorboard)
    if out is not None:
        RunFolder.check_free(out)
    plan = plan_run(
        recipe, data=data, seeds=seed_list(seeds, seed), updates=updates, preset=preset, set=set, trust=trust
    )
    folder = unused_folder(plan.info["recipe"]) if out is None else Path(out)
    return plan.carry_out(folder, quiet=quiet, trackers=trackers)


def plan_run(
    recipe: str | Path,
    *,
    data: Any,
    seeds: list[int],
    updates: int | None,
    preset: str | None,
    set: Mapping[str, Any] | None,
    tables: dict[Any, "Objects"] | None = None,
    starts_later: bool = False,
    trust: bool = False,
) -> Plan:
    """`tables` keeps what was read from `data`, for callers that plan several runs on it.

    With `starts_later`, `agent.start` names a run that is yet to be trained.
    """
    changes = flatten_changes(set or {})
    if updates is not None and changes.setdefault("train.updates", updates) != updates:
        raise EmcomError("--updates and train.updates disagree. Give only one.")
    resolved = resolve(recipe, preset, changes)
    if data is None and resolved.settings.data.model_fields_set:
        raise EmcomError("The data settings would have no effect without a table. Give one with --data.")
    # JAX loads only now, so that a typing mistake is answered at once.
    from emcom.training.experiment import Experiment
    from emcom.training.inheritance import starting_weights
    from emcom.training.own_parts import check_own_parts
    from emcom.training.size import check_size
    from emcom.training.subclasses import own_code

    if (code := own_code(resolved.settings)).parents:
        resolved = resolve(recipe, preset, changes, parents=code.parents)
        # The parents' tuning may name other parts.
        code = own_code(resolved.settings)
    table = None if data is None else _read_table(resolved, code, data, {} if tables is None else tables)
    experiment = Experiment.build(resolved.settings, table, code)
    if not experiment.is_built_in:
        # Trying them builds the weights, which must fit first.
        check_size(experiment, len(seeds))
        check_own_parts(experiment)
    check_size(experiment, len(seeds), may_compile=True)
    settings = in_use(experiment.settings)
    for key, reason in experiment.idle_settings().items():
        if key in resolved.changed:
            raise EmcomError(f"{key} would have no effect: {reason}. Remove it.")
        section, name = key.split(".")
        settings[section].pop(name, None)
    source = resolved.settings.agent.start
    start = (
        starting_weights(experiment, seeds, RunFolder.open(source), trust=trust)
        if source and not starts_later
        else None
    )
    for section, name in _PATHS:
        if name in settings[section]:
            settings[section][name] = Path(settings[section][name]).resolve().name
    if data is not None:
        settings["game"] = {name: value for name, value in settings["game"].items() if name not in GENERATED}
    else:
        del settings["data"]
    info = {
        "recipe": resolved.name,
        "seeds": seeds,
        "settings": settings,
        "data": data_name(data),
        **provenance(experiment),
        "about": experiment.about(),
    }
    return Plan(experiment, info, start)


def provenance(experiment: "Experiment") -> dict[str, Any]:
    """What `run.json` holds of the data, the code, the libraries and the device."""
    import jax

    versions = {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
    hashes = ({"data_sha256": data_sha256(experiment.table)} if experiment.table else {}) | code_entry(experiment.code)
    return hashes | {"versions": versions, "device": jax.devices()[0].device_kind}


def data_name(data: Any) -> str | None:
    """What a record calls the user's table: never its whole path."""
    if data is None:
        return None
    return Path(data).name if isinstance(data, str | os.PathLike) else type(data).__name__


def _read_table(recipe: Recipe, code: Code, data: Any, tables: dict[Any, "Objects"]) -> "Objects":
    from emcom.data.sources import read_objects
    from emcom.games.data_game import DataGame
    from emcom.games.registry import game_class, game_settings

    game = recipe.settings.game
    if not issubclass(game_type := game_class(recipe.settings.named("game.kind"), code), DataGame):
        raise EmcomError(f"The game '{game['kind']}' takes no --data. Train referential or reconstruction on it.")
    for name in GENERATED:
        if f"game.{name}" in recipe.changed:
            raise EmcomError(f"game.{name} would have no effect: the data give the objects. Remove it.")
    reading = recipe.settings.data, game_settings(game, game_type)["holdout"]
    if reading[0] != reading[0].of_rows() and not game_type.takes_descriptions:
        raise EmcomError("Descriptions would have no effect: only the multimodal game reads them. Remove them.")
    if reading not in tables:
        tables[reading] = _described(read_objects(data, reading[0].of_rows(), reading[1]), reading[0])
    objects = tables[reading]
    if objects.own_split and "game.holdout" in recipe.changed:
        raise EmcomError(
            "game.holdout would have no effect: the table has its own split. Remove it, or set data.split=."
        )
    for name, value in game_type.fitted_to(objects)[1].items():
        if f"game.{name}" in recipe.changed and game[name] != value:
            raise EmcomError(f"game.{name} would have no effect: the data give the rounds. Remove it.")
    return game_type.split(objects, reading[1])


def _described(objects: "Objects", settings: DataSettings) -> "Objects":
    from emcom.api.pretrained.texts import with_word_vectors
    from emcom.data.descriptions import with_descriptions

    if settings.descriptions:
        objects = with_descriptions(objects, settings.descriptions)
    return with_word_vectors(objects, settings.text_model) if settings.text_model else objects


def seed_list(seeds: int | Iterable[int], first: int) -> list[int]:
    if not isinstance(first, Integral) or (first and isinstance(seeds, Iterable)):
        raise EmcomError("--seed is the first of a number of seeds: a whole number, and not for a list of seeds.")
    if isinstance(seeds, Integral):
        seeds = range(first, first + int(seeds))
    chosen = list(itertools.islice(seeds, MOST_SEEDS + 1)) if isinstance(seeds, Iterable) else []
    if not 1 <= len(chosen) <= MOST_SEEDS:
        raise EmcomError(f"--seeds should be a whole number from 1 to {MOST_SEEDS}.")
    if not all(isinstance(seed, Integral) and 0 <= seed < 2**32 for seed in chosen) or len({*chosen}) < len(chosen):
        raise EmcomError("Seeds should be distinct whole numbers, at least 0 and below 2^32.")
    return [int(seed) for seed in chosen]


def unused_folder(name: str) -> Path:
    candidates = (Path("runs", name if count == 1 else f"{name}-{count}") for count in itertools.count(1))
    return next(path for path in candidates if not path.exists())
