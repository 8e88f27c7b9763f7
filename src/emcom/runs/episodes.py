"""A run's saved episodes, as the columns of a table."""

import numpy as np
from jaxtyping import Shaped
from safetensors import SafetensorError
from safetensors.numpy import load_file

from emcom.errors import EmcomError
from emcom.runs.files import damaged
from emcom.runs.folder import RunFolder, resume_command

Columns = dict[str, Shaped[np.ndarray, " rows"]]

_MEASURES = "measures."


def episode_columns(folder: RunFolder) -> Columns:
    """A row for each step of each agent that was then in play."""
    if not folder.episodes_path.exists():
        raise EmcomError(f"{folder.path} has no saved episodes. Write them with {resume_command(folder.path)}.")
    try:
        return _columns(load_file(folder.episodes_path), folder.info["seeds"])
    except (OSError, SafetensorError, LookupError, ValueError) as error:
        raise damaged(folder.episodes_path, error) from None


def _columns(arrays: dict[str, np.ndarray], seeds: list[int]) -> Columns:
    row, episode, step, agent = turns = np.nonzero(arrays["active"])
    spoke, messages, actions = (arrays[name][turns] for name in ("spoke", "messages", "actions"))
    # Whole numbers below 0 are padding.
    sent = spoke[:, None] & ((messages >= 0) | (messages.dtype.kind == "f"))
    columns = {"seed": np.array(seeds)[row], "episode": episode, "step": step, "agent": agent, "spoke": spoke}
    columns["message"] = np.array([_spelt(message[kept]) for message, kept in zip(messages, sent, strict=True)], str)
    columns |= {"action": actions} if actions.ndim == 1 else _numbered("action", actions)
    columns["reward"] = arrays["rewards"][turns]
    columns |= _numbered("meaning", arrays["meanings"][turns])
    if "topic" in arrays:
        columns["topic"] = arrays["topic"][row, episode]
    for name in sorted(name for name in arrays if name.startswith(_MEASURES)):
        # A measure may have several entries, of which those that are NaN do not count.
        entries = np.ma.masked_invalid(arrays[name].astype(float).reshape(*arrays["active"].shape[:2], -1))
        columns[f"episode_{name.removeprefix(_MEASURES)}"] = entries.mean(-1).filled(np.nan)[row, episode]
    return columns


def _spelt(message: Shaped[np.ndarray, " length"]) -> str:
    return " ".join(map(str, message))


def _numbered(name: str, values: Shaped[np.ndarray, "rows parts"]) -> Columns:
    return {f"{name}_{part}": np.ascontiguousarray(column) for part, column in enumerate(values.T)}
