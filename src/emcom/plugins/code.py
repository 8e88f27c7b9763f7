"""The source of the user's parts as it was at one moment. Every part is loaded from here."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError
from emcom.plugins.importing import Package
from emcom.plugins.names import is_file, place_of


@dataclass(frozen=True, kw_only=True)
class Code:
    names: frozenset[str] = frozenset()
    """The only parts that may be loaded."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The sources, by their paths in a run's copy."""
    modules: Mapping[str, str | None] = field(default_factory=dict)
    """The file of each place and of each module that they import. A namespace package has none."""
    origins: Mapping[str, Path] = field(default_factory=dict)
    """Each file's `__file__`."""
    uncopied: Mapping[str, str] = field(default_factory=dict)
    """A hash for each part that an installed package or the running program defines."""
    parents: Mapping[str, str] = field(default_factory=dict)
    """The built-in kind that a part subclasses, under its setting's key."""
    earlier: "Code | None" = None
    """The code of the training, where this is an evaluation's."""

    def has(self, name: str) -> bool:
        return name in self.names or bool(self.earlier and self.earlier.has(name))

    def extended(self, added: "Code") -> "Code":
        """With the parts that an evaluation names."""
        return replace(added, parents=self.parents, earlier=self)

    def load(self, name: str, noun: str, base: type | tuple[type, ...] | None = None) -> Any:
        """A subclass of `base`, or without one anything that can be called."""
        found = self.find(name, noun)
        if base is None:
            if not callable(found):
                raise EmcomError(f"'{name}' is not a {noun}. Name a function.")
            return found
        if not (isinstance(found, type) and issubclass(found, base)):
            bases = " or ".join(f"emcom.{each.__name__}" for each in (base if isinstance(base, tuple) else (base,)))
            raise EmcomError(f"'{name}' is not {'an' if noun[0] in 'aeiou' else 'a'} {noun}. Subclass {bases}.")
        if missing := sorted({*getattr(found, "__abstractmethods__", ()), *getattr(found, "__abstractvars__", ())}):
            raise EmcomError(f"The {noun} '{name}' still needs: {', '.join(missing)}.")
        return found

    def find(self, name: str, noun: str) -> Any:
        """Whatever has that name."""
        if self.earlier and name not in self.names:
            return self.earlier.find(name, noun)
        place, attribute = place_of(name), name.rpartition(":")[2]
        try:
            if name not in self.names or (is_file(place) and place not in self.modules):
                raise ImportError(f"{place} was not found")
            module = self._package.module(place) if place in self.modules else importlib.import_module(place)
            if not hasattr(module, attribute):
                raise ImportError(f"{place} has no attribute '{attribute}'")
        except (ImportError, AttributeError, OSError, SyntaxError, TypeError, ValueError) as error:
            raise EmcomError(
                f"Cannot load the {noun} '{name}': {str(error).replace(f'{self._package.prefix}.', '')}. Name it as "
                "file.py:Name, or as module:Name with the module on PYTHONPATH."
            ) from None
        return getattr(module, attribute)

    @cached_property
    def _package(self) -> Package:
        return Package(self.files, self.modules, self.origins)


NO_CODE = Code()
