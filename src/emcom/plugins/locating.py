"""Finds where Python would load a module from, without running it."""

import importlib.util
import sys
from pathlib import Path

_NEVER_COPIED = {"__main__", "emcom", "equinox", "jax", "jaxlib", "jaxmarl", "jaxtyping", "numpy", "optax"}
"""emcom shares classes with these libraries, so a second copy would not work, even from an editable install."""


def module_paths(name: str, beside: Path | None = None) -> list[Path]:
    """A module's file, or a package's folders. Like a script, a file finds first what is in the folder `beside` it."""
    top, *inner = name.split(".")
    if not all(part.isidentifier() for part in (top, *inner)):
        return []
    near = _within([beside], top) if beside and not _is_reserved(top) else []
    # A folder without `__init__.py` is a package only if there is no other of its name.
    paths = near if near and source_file(near) else _on_the_path(top) or near
    for part in inner:
        paths = _within(paths, part)
    return paths


def source_file(paths: list[Path]) -> Path | None:
    """None for a namespace package or a compiled extension."""
    file = paths[0] / "__init__.py" if paths[0].is_dir() else paths[0]
    return file if file.suffix == ".py" and file.is_file() else None


def own_paths(name: str, beside: Path | None = None) -> list[Path]:
    """As `module_paths`, but empty for a module that is not the user's to edit."""
    top = name.partition(".")[0]
    is_own = not _is_reserved(top) and not any(map(_is_installed, module_paths(top, beside)))
    paths = module_paths(name, beside) if is_own else []
    return paths if paths and (paths[0].is_dir() or source_file(paths)) else []


def installed_paths(name: str) -> list[Path]:
    """The top package of an installed module. Empty for Python's own, and for those of emcom's libraries."""
    top = name.partition(".")[0]
    return [] if _is_reserved(top) else list(filter(_is_installed, module_paths(top)))


def _is_reserved(top: str) -> bool:
    return top in _NEVER_COPIED or top in sys.stdlib_module_names


def _is_installed(path: Path) -> bool:
    """Installers leave a record beside what they install, also with `pip install --target`."""
    return path.parent.name in ("site-packages", "dist-packages") or any(path.parent.glob("*.dist-info/RECORD"))


def _on_the_path(top: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return [Path(place).absolute() for place in places]


def _within(folders: list[Path], name: str) -> list[Path]:
    for folder in folders:
        if (folder / name / "__init__.py").is_file():
            return [folder / name]
        if (folder / f"{name}.py").is_file():
            return [folder / f"{name}.py"]
    return [folder / name for folder in folders if (folder / name).is_dir()]
