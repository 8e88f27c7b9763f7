"""Imports modules from sources in memory, under a package of their own, so that two versions of a file can coexist."""

import builtins
import hashlib
import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from emcom.plugins.names import is_file


class Package(MetaPathFinder, Loader):
    """The arguments are the fields of `Code`."""

    def __init__(self, files: Mapping[str, bytes], modules: Mapping[str, str | None], origins: Mapping[str, Path]):
        self.files, self.origins = files, origins
        # Places that name one file share one module, so that its classes are the same.
        self.modules = {name: file for name, file in modules.items() if not is_file(name)}
        by_file = {file: name for name, file in self.modules.items()}
        self.names = {name: name for name in self.modules}
        for place, file in modules.items():
            if file and is_file(place):
                self.names[place] = by_file.get(file) or "/" + file.replace(".", "_")
                self.modules[self.names[place]] = file
        contents = repr([sorted(table.items()) for table in (files, self.modules, origins)])
        self.prefix = f"emcom_plugin_{hashlib.sha256(contents.encode()).hexdigest()[:16]}"

    def module(self, place: str) -> ModuleType:
        """Runs its source once for each content, so that a file that is edited in a notebook takes effect."""
        if not any(isinstance(finder, Package) and finder.prefix == self.prefix for finder in sys.meta_path):
            sys.meta_path.insert(0, self)
        return importlib.import_module(f"{self.prefix}.{self.names[place]}")

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        prefix, _, name = fullname.partition(".")
        if prefix != self.prefix or (name and name not in self.modules):
            return None
        file = self.modules.get(name)
        spec = ModuleSpec(fullname, self, is_package=not file or PurePosixPath(file).name == "__init__.py")
        if file:
            spec.origin, spec.has_location = str(self.origins[file]), True
            if spec.submodule_search_locations is not None:
                # Compiled extensions and data files are not copied, and stay with the original.
                spec.submodule_search_locations.append(str(self.origins[file].parent))
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if file := self.modules.get(module.__name__.partition(".")[2]):
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.files[file], self.origins[file], "exec"), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """What an `import` statement calls in these modules."""
        top = name.partition(".")[0]
        if level or top not in self.modules:
            return builtins.__import__(name, globals, locals, fromlist, level)
        found = builtins.__import__(f"{self.prefix}.{name}", globals, locals, fromlist)
        return found if fromlist else sys.modules[f"{self.prefix}.{top}"]
