"""Saves and restores training. Arrays are stored under their paths, so a changed network cannot load silently."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from emcom.runs.files import damaged, plain, write_atomic

TEAM = "learned.team."
"""Starts the names of the weights."""


@dataclass
class History:
    """What has happened so far, beside the weights."""

    diverged: list[int | None]
    update: int = 0
    curves: list[dict[str, float | None]] = field(default_factory=list)


def named_arrays(tree: PyTree, prefix: str = "") -> dict[str, Any]:
    paths = jax.tree.leaves_with_path(tree)
    return {prefix + jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in paths}


def write_arrays(path: Path, arrays: dict[str, Any], history: History | None = None) -> None:
    write_atomic(path, saved_arrays(arrays, history))


def saved_arrays(arrays: dict[str, Any], history: History | None = None) -> bytes:
    # safetensors scrambles arrays that are not contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = None if history is None else {"history": json.dumps(plain(vars(history)))}
    return save(contiguous, metadata)


def read_checkpoint(path: Path) -> tuple[dict[str, np.ndarray], History]:
    try:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return arrays, History(**json.loads(file.metadata()["history"]))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from None


def misfit(template: PyTree, arrays: dict[str, np.ndarray], prefix: str = "") -> str | None:
    """The name of an array that the template needs, and that is missing or of another shape."""
    wanted = named_arrays(template, prefix).items()
    return next((name for name, leaf in wanted if name not in arrays or arrays[name].shape != leaf.shape), None)


def fill(template: PyTree, arrays: dict[str, np.ndarray], prefix: str = "") -> PyTree:
    return jax.tree.unflatten(jax.tree.structure(template), [arrays[name] for name in named_arrays(template, prefix)])
