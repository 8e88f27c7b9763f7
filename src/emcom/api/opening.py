"""Rebuilds a run's experiment, with its own code where that may be run."""

from emcom.api.progress import say
from emcom.plugins.code import Code
from emcom.runs.code import KeptCode, code_entry, vouch_for, write_copy
from emcom.runs.files import write_json
from emcom.runs.folder import RunFolder
from emcom.training.compiling import use_compile_cache
from emcom.training.experiment import Experiment
from emcom.training.restore import kept_code, stored_parts


def open_code(kept: KeptCode, *, trust: bool, to_train: bool = False) -> Code:
    code, notes = kept.open(trust=trust, to_train=to_train)
    for note in notes:
        # Also under --quiet, since this is about what the results mean.
        say(note, quiet=False)
    return code


def open_experiment(folder: RunFolder, *, trust: bool, to_train: bool = False) -> Experiment:
    """With `to_train` the caller holds the folder's lock, and a run that has no copy of its code gets one."""
    use_compile_cache()
    code = open_code(kept := kept_code(folder), trust=trust, to_train=to_train)
    experiment = Experiment.build(*stored_parts(folder, code))
    if to_train and kept.is_missing:
        write_copy(folder.code_path, code)
        vouch_for(kept.values, code)
        folder.info.update(code_entry(code))
        if folder.checkpoint_path.exists():
            note = "The run's own code was copied only when it was resumed, and may have changed before that."
            folder.info["about"]["notes"].append(note)
        write_json(folder.info_path, folder.info)
    return experiment
