"""Takes a run folder from its last checkpoint to its report."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax

from emcom.api.libraries.tracking import Trackers
from emcom.api.progress import progress_bar, scoring_bar
from emcom.core.game import SteppedGame
from emcom.core.trees import stacked, take
from emcom.errors import EmcomError, Interrupted
from emcom.machine import usable_cores
from emcom.runs.files import write_json
from emcom.runs.folder import FORMAT, RunFolder, resume_command
from emcom.training.checkpoint import named_arrays, write_arrays
from emcom.training.compiling import CURVES, use_compile_cache
from emcom.training.evaluator import Agents, Evaluator, estimates
from emcom.training.experiment import Experiment
from emcom.training.loop import Loop, Point
from emcom.training.size import WHAT_TO_LOWER

_SAVED_EPISODES = 256
_REPLAYED_SEEDS, _REPLAYS_A_SEED = 4, 3


def finish(experiment: Experiment, folder: RunFolder, *, quiet: bool, trackers: Trackers) -> None:
    """The caller holds the folder's lock."""
    use_compile_cache()
    try:
        evaluator = Evaluator(experiment)
        with progress_bar(folder.info["recipe"], experiment.settings.train.updates, quiet=quiet) as watch:
            loop = Loop(experiment, folder, partial(_point, evaluator))
            trackers.follow(loop, watch)
        _write_results(evaluator, folder, loop, quiet=quiet)
    except KeyboardInterrupt:
        raise Interrupted(f"Stopped, with progress saved. Go on with {resume_command(folder.path)}.") from None
    except (MemoryError, jax.errors.JaxRuntimeError) as error:
        if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
            raise EmcomError(f"Memory ran out. {WHAT_TO_LOWER} Or resume {folder.path} where there is more.") from error
        raise


def _point(evaluator: Evaluator, agents: Agents) -> Point:
    # Imported late, here and below, so that training starts before SciPy and matplotlib have loaded.
    from emcom.probes.inquiries.asking import inquiries
    from emcom.probes.language.analysis import track_language
    from emcom.probes.sample import Sample

    trace = evaluator.play(agents, CURVES)
    point: Point = {
        name: estimate.mean for name, estimate in estimates([trace.episode.measures], evaluator.experiment.game).items()
    }
    if evaluator.held_out:
        withheld = evaluator.play(agents, CURVES, arena=evaluator.held_out)
        point["holdout_score"] = estimates([withheld.episode.measures])["score"].mean
    for inquiry in inquiries(Sample(evaluator, agents, trace)):
        point |= inquiry.tracked()
    return point | track_language(evaluator, agents, trace)


def _write_results(evaluator: Evaluator, folder: RunFolder, loop: Loop, *, quiet: bool) -> None:
    from emcom.training.summary import summarise

    everyone = loop.agents(loop.trainer.on_host())
    with scoring_bar(quiet=quiet) as watch, ThreadPoolExecutor(1) as background:
        summarising = background.submit(summarise, evaluator, everyone, loop.history.diverged, watch)
        figures = _write_samples(evaluator, folder, everyone)
        report = importlib.import_module("emcom.report.run")
    summary: dict[str, Any] = {
        "format": FORMAT,
        "recipe": folder.info["recipe"],
        **summarising.result(),
        "timing": folder.timing,
    }
    summary["metrics"] |= figures
    write_json(folder.summary_path, summary)
    report.write_report([folder])


def _write_samples(evaluator: Evaluator, folder: RunFolder, everyone: list[Agents]) -> dict[str, Any]:
    """The episodes, replays and analyses from which a report is built. Gives the metrics of the inquiries."""
    from emcom.probes.inquiries import asking
    from emcom.probes.language.analysis import analyse_language
    from emcom.probes.replays import draw_replay
    from emcom.probes.sample import Sample

    game, episodes, figures = evaluator.experiment.game, [], []
    replays: list[Any] = []
    findings: list[Any] = []
    for row, agents in enumerate(everyone):
        trace = (sample := Sample(evaluator, agents)).trace
        episodes.append(jax.tree.map(lambda array: array[:_SAVED_EPISODES].copy(), trace.episode))
        figures.append(asking.figures(asked := asking.inquiries(sample)))
        findings += asking.findings(asked) if row < _REPLAYED_SEEDS else []
        if isinstance(game, SteppedGame) and agents.finite and row < _REPLAYED_SEEDS:
            replays += [
                draw_replay(game, evaluator.channel, take(trace, index), agents.seed)
                for index in range(_REPLAYS_A_SEED)
            ]
    write_arrays(folder.episodes_path, named_arrays(stacked(episodes)))
    write_json(folder.replays_path, [replay for replay in replays if replay], indent=None)
    if findings:
        write_json(folder.findings_path, findings, indent=None)

    def analyse(row: int, agents: Agents) -> Any:
        return analyse_language(evaluator, agents, illustrated=row < _REPLAYED_SEEDS) if agents.finite else None

    with ThreadPoolExecutor(usable_cores()) as workers:
        analyses = list(workers.map(analyse, range(len(everyone)), everyone))
    write_json(folder.language_path, [analysis and analysis.to_dict() for analysis in analyses], indent=None)
    return asking.as_metrics(figures)
