"""Reads the source of the user's parts, and of the user's own modules that they import."""

import ast
import importlib
import itertools
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path

from emcom.errors import EmcomError
from emcom.plugins.code import Code
from emcom.plugins.hashing import uncopied_hash
from emcom.plugins.locating import own_paths, source_file
from emcom.plugins.names import is_file, place_of


def current_code(names: Mapping[str, str]) -> Code:
    """The parts that `plugin_names` gave, as they are now. This runs their code."""
    code = _Sources().gather(names)
    for name, noun in names.items():
        code.find(name, noun)
    # A file may have added to `sys.path`, so that more of what it imports can now be found.
    return _Sources().gather(names)


def original(place: str) -> Path | None:
    """The user's file that a place means, from the working folder and the module search path."""
    if is_file(place):
        with suppress(OSError, RuntimeError, ValueError):
            return path if (path := Path(place).expanduser().resolve()).is_file() else None
        return None
    return source_file(paths) if (paths := own_paths(place)) else None


class _Sources:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.modules: dict[str, str | None] = {}
        self.origins: dict[str, Path] = {}

    def gather(self, names: Mapping[str, str]) -> Code:
        if names:
            importlib.invalidate_caches()
        for place in sorted(set(map(place_of, names))):
            if not is_file(place):
                self._add_module(place, None)
            elif path := original(place):
                self.modules[place] = self._add_file(path, path.name, "", path.parent)
        hashes = {name: uncopied_hash(name) for name in sorted(names) if place_of(name) not in self.modules}
        uncopied = {name: found for name, found in hashes.items() if found}
        return Code(
            names=frozenset(names), files=self.files, modules=self.modules, origins=self.origins, uncopied=uncopied
        )

    def _add_module(self, name: str, beside: Path | None) -> None:
        """With the packages that hold it."""
        for inner in itertools.accumulate(name.split("."), "{}.{}".format):
            if not (paths := own_paths(inner, beside)):
                return
            path = source_file(paths)
            if inner not in self.modules:
                # Entered first, because modules may import each other.
                self.modules[inner] = None
                if path:
                    is_package = path.name == "__init__.py"
                    wanted = inner.replace(".", "/") + ("/__init__.py" if is_package else ".py")
                    package = inner if is_package else inner.rpartition(".")[0]
                    self.modules[inner] = file = self._add_file(path, wanted, package, beside)
                    _refuse_changes_in_memory(inner, path, self.files[file])
            elif path and (known := self.modules[inner]) and not path.samefile(self.origins[known]):
                raise EmcomError(
                    f"Your parts import two modules called {inner}: {self.origins[known]} and {path}. Rename one."
                )

    def _add_file(self, path: Path, wanted: str, package: str, beside: Path | None) -> str:
        if known := next((file for file, origin in self.origins.items() if origin.samefile(path)), None):
            return known
        # Some file systems ignore case.
        free = (wanted if count == 1 else f"{count}/{wanted}" for count in itertools.count(1))
        file = next(file for file in free if file.lower() not in map(str.lower, self.files))
        try:
            self.files[file], self.origins[file] = path.read_bytes(), path
        except OSError as error:
            raise EmcomError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
        for name in _imports(self.files[file], package):
            # A file that is named after the library it wraps does not mean itself.
            self._add_module(name, None if name.partition(".")[0] == path.stem and not package else beside)
        return file


def _parsed(source: bytes) -> ast.Module:
    """Empty where the source has a mistake, which importing it will report."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Whatever an `import` statement names, even in a function. Some of these are attributes, and no modules."""
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def _refuse_changes_in_memory(name: str, path: Path, source: bytes) -> None:
    """A run trains on the file, so it would ignore a constant that the program has set on the imported module."""
    held = vars(sys.modules[name]) if name in sys.modules else {}
    if not held.get("__file__") or Path(held["__file__"]).resolve() != path.resolve():
        return
    for constant, value in _constants(_parsed(source)).items():
        if constant in held and repr(held[constant]) != repr(value):
            raise EmcomError(
                f"{name}.{constant} is {held[constant]!r} in this program, but {value!r} in {path}. A run trains on "
                "the file. Reload the module if you have edited it, or else pass the value as a setting."
            )


def _constants(tree: ast.Module) -> dict[str, object]:
    """The names that a module binds once, to a literal. None and empty containers are its working memory."""
    stores = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    constants = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                with suppress(TypeError, ValueError):
                    if stores.count(name) == 1 and (literal := ast.literal_eval(value)) not in (None, [], {}):
                        constants[name] = literal
    return constants
