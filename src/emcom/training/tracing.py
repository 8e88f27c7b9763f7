"""Keeps the traced training program on disk, beside the compiled one.

JAX's own cache spares the compiling but not the tracing, which would be most of a repeated run's start.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jaxlib
import optax

from emcom.errors import EmcomError
from emcom.runs.files import write_atomic
from emcom.training.cache_repair import cache_folder

_MOST_KEPT = 200
_SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))).digest()


def lower(function: Callable[..., Any], arguments: tuple[Any, ...], *, keep: bool) -> jax.stages.Lowered:
    """A program from `arrays_of(arguments)` to the leaves of the function's result.

    `keep` is sound only where all the traced code is emcom's, since no other source is watched for changes.
    """
    leaves, structure = jax.tree.flatten(arguments)
    outline = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) if eqx.is_array(leaf) else leaf for leaf in leaves)
    return _lowered(function, structure, outline, keep)


def arrays_of(arguments: Any) -> list[Any]:
    return [leaf for leaf in jax.tree.leaves(arguments) if eqx.is_array(leaf)]


@lru_cache(maxsize=32)
def _lowered(function: Callable[..., Any], structure: Any, outline: tuple[Any, ...], keep: bool) -> jax.stages.Lowered:
    def program(*arrays: Any) -> list[Any]:
        given = iter(arrays)
        leaves = [next(given) if isinstance(leaf, jax.ShapeDtypeStruct) else leaf for leaf in outline]
        return jax.tree.leaves(function(*jax.tree.unflatten(structure, leaves)))

    shapes = [leaf for leaf in outline if isinstance(leaf, jax.ShapeDtypeStruct)]
    if keep and (folder := cache_folder()):
        versions = jax.__version__, jaxlib.__version__, eqx.__version__, optax.__version__
        # The cache's own options are left out, so that it still serves once it is moved or read-only.
        options = {name: value for name, value in jax.config.values.items() if "_cache" not in name}
        everything = function.__name__, structure, outline, versions, jax.default_backend(), options
        name = hashlib.sha256(_SOURCE + repr(everything).encode()).hexdigest()
        program = _exported(program, shapes, folder / "traced" / name).call
    return jax.jit(program).lower(*shapes)


def _exported(program: Callable[..., Any], shapes: list[Any], path: Path) -> jax.export.Exported:
    with suppress(OSError):
        digest, _, saved = path.read_bytes().partition(b"\n")
        if digest == _digest(saved):
            return jax.export.deserialize(bytearray(saved))
    saved = bytes(jax.export.export(jax.jit(program))(*shapes).serialize())
    # A cache that cannot be written costs only time.
    with suppress(EmcomError, OSError):
        write_atomic(path, _digest(saved) + b"\n" + saved)
        _evict(path.parent)
    # Read back, so that this run and the next ask the compile cache for the very same program.
    return jax.export.deserialize(bytearray(saved))


def _evict(folder: Path) -> None:
    """Keeps the newest entries. One that has just vanished, or cannot be removed, does not spare the others."""
    written = {}
    for entry in os.scandir(folder):
        with suppress(OSError):
            written[entry.path] = entry.stat().st_mtime
    for old in sorted(written, key=written.__getitem__)[:-_MOST_KEPT]:
        with suppress(OSError):
            os.unlink(old)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
