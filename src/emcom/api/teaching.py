"""Ease of teaching: how fast a fresh listener learns a trained speaker's language."""

from pathlib import Path

from emcom.api.run import Run
from emcom.api.start import Plan, provenance, unused_folder
from emcom.core.game import OneShotGame
from emcom.errors import EmcomError
from emcom.settings.relevance import in_use
from emcom.settings.resolve import flatten_changes, settings_from
from emcom.training.experiment import Experiment
from emcom.training.inheritance import starting_weights
from emcom.training.restore import load_agents

_POINTS = 20
_ONE_PAIR_FOR_GOOD = {"agent.speakers": 1, "agent.listeners": 1, "learner.reset_every": 0, "learner.naming": 0.0}


def teach(run: Run, updates: int, out: str | Path | None, *, quiet: bool) -> Run:
    if not isinstance(run.experiment.game, OneShotGame):
        raise EmcomError("Only a one-shot game has a listener to teach. Use agent.start and agent.frozen here.")
    if run.experiment.settings.agent.kind == "obverter":
        raise EmcomError("An obverter speaks by listening to itself, so has no speaker that could be held still.")
    seeds = [agents.seed for agents in load_agents(run.experiment, run.folder)[0] if agents.finite]
    if not seeds:
        raise EmcomError(f"Every seed of {run.path} diverged, so there is no language to teach.")
    lesson = {"agent.start": run.path.resolve().name, "agent.inherits": "speaker", "agent.frozen": "speaker"}
    length = {"train.updates": updates, "train.eval_every": max(updates // _POINTS, 1), "train.cross_play": False}
    code, table = run.experiment.code, run.experiment.table
    settings = settings_from(flatten_changes(run.settings) | _ONE_PAIR_FOR_GOOD | lesson | length, code.parents)
    experiment = Experiment.build(settings, table, code)
    recorded = {section: values for section, values in in_use(settings).items() if section in run.settings}
    info = {key: value for key, value in run.folder.info.items() if key != "format"}
    info |= {"seeds": seeds, "settings": recorded, "about": experiment.about(), **provenance(experiment)}
    plan = Plan(experiment, info, starting_weights(experiment, seeds, run.folder, trust=run.trust))
    return plan.carry_out(unused_folder(f"{info['recipe']}-taught") if out is None else Path(out), quiet=quiet)
