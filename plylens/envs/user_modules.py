"""Running a user's file, with the modules beside it kept apart from every other file's."""

import builtins
import importlib
import sys
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial, update_wrapper
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from plylens.envs.user_errors import describe_crash, is_users_file
from plylens.errors import PlylensError

_swapping = threading.RLock()  # `sys.path` and `sys.modules` belong to all threads
_is_users_file = cache(is_users_file)


def run_file(path: Path, entry_points: Sequence[str]) -> ModuleType:
    """Run the file as it is now. It can import the files beside it, as can its `entry_points` later."""
    if not path.is_file():
        raise PlylensError(f"There is no file {path}.")
    module, helpers = ModuleType(f"plylens_file_{zlib.crc32(bytes(path)):x}"), Helpers(str(path.parent))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    importlib.invalidate_caches()
    try:
        helpers.call(helpers.run, module)
    except Exception as error:
        raise PlylensError(f"Cannot load {path.name}: {describe_crash(error)}") from error
    # Pickle must still find the functions themselves in the module, so a copy gets the wrapped ones.
    wrapped = ModuleType(module.__name__)
    vars(wrapped).update(vars(module))
    for name in entry_points:
        if callable(function := getattr(module, name, None)):
            setattr(wrapped, name, update_wrapper(partial(helpers.call, function), function, updated=()))
    return wrapped


class Helpers:
    """The modules that one load of a file imports from its folder, or from any that it adds to `sys.path`.

    Python has one `sys.modules`, so they are in it only while the file loads or imports. Its code gets an
    `__import__` of its own, which serves the imports that its functions make later.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, [folder]
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._names: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._imported: dict[object, ModuleType] = {}
        # While the helpers are swapped in: the program's path, and its modules whose names they have taken.
        self._outer_path: list[str] | None = None
        self._hidden: dict[str, ModuleType] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Helpers, (self._folder,)

    def run(self, module: ModuleType) -> None:
        """Bytecode is not used, since Python's cache misses an edit that keeps a file's size and second."""
        path = str(module.__file__)
        vars(module)["__builtins__"] = self._builtins
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        with _swapping:
            if self._outer_path is not None:
                return function(*arguments, **keywords)
            with self._swapped_in():
                return function(*arguments, **keywords)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """What `sys.meta_path` asks. A package's modules are helpers if the package is."""
        package = name.rpartition(".")[0]
        spec = PathFinder.find_spec(name, path) if package in self._names else self._find(name)
        if spec is None or not (spec.loader is None or isinstance(spec.loader, SourceFileLoader)):
            return None  # an extension module cannot be loaded twice
        if spec.origin:
            spec.loader = _Loader(name, spec.origin, self)
        else:  # a namespace package would go on following `sys.path`
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        self._names.add(name)
        return spec

    @contextmanager
    def _swapped_in(self) -> Iterator[None]:
        self._outer_path = sys.path.copy()
        for name in self._modules:
            self._hide(name)
        sys.modules.update(self._modules)
        sys.path[:0] = self._path
        sys.meta_path.insert(_first_path_finder(), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._path = self._added_folders()
            for folder in self._path:
                sys.path.remove(folder)
            self._modules = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
            sys.modules.update(self._hidden)
            self._names, self._outer_path, self._hidden = set(self._modules), None, {}

    def _added_folders(self) -> list[str]:
        """What a library adds to `sys.path` is not the file's, and stays."""
        added = Counter(sys.path) - Counter(self._outer_path)
        return [each for each in added.elements() if each == self._folder or _is_users_file(str(each))]

    def _find(self, name: str) -> ModuleSpec | None:
        """Find a top-level module, if it is a helper."""
        if "." in name or (spec := PathFinder.find_spec(name)) is None:
            return None
        places = list(spec.submodule_search_locations or [str(spec.origin)])
        folders = {Path(each).resolve() for each in self._added_folders()}
        shared = spec.origin is None and not all(map(_is_users_file, places))  # a library's namespace
        return spec if not shared and any(Path(each).parent.resolve() in folders for each in places) else None

    def _hide(self, name: str) -> None:
        if "." not in name and name in sys.modules:
            taken = [each for each in list(sys.modules) if each.partition(".")[0] == name]
            self._hidden |= {each: sys.modules.pop(each) for each in taken}

    def _make_way(self, name: str) -> None:
        """Hide a module of the user's program that has a helper's name, unless it is that very file."""
        top = name.partition(".")[0]
        if top not in self._names and _is_users(top) and (spec := self._find(top)):
            file = getattr(sys.modules[top], "__file__", None)
            if not (file and spec.origin and Path(file).resolve() == Path(spec.origin).resolve()):
                self._hide(top)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        key = name, (globals or {}).get("__package__"), tuple(fromlist or ()), level
        if key not in self._imported:  # a rule may import on every move
            load = partial(builtins.__import__, name, globals, locals, fromlist or (), level)
            module = self.call(load) if level else self._load(name, load)
            self._imported[key] = self._own_importlib() if module is importlib else module
        return self._imported[key]

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self._load(name, partial(importlib.import_module, name, package))

    def _load(self, name: str, load: Callable[[], ModuleType]) -> ModuleType:
        top = name.partition(".")[0]
        if top not in self._names and top in sys.modules and not _is_users(top):
            return load()  # a library, which needs no swap

        def load_helper() -> ModuleType:
            self._make_way(name)
            return load()

        return self.call(load_helper)

    def _own_importlib(self) -> ModuleType:
        """`import_module` does not go through `__import__`."""
        module = ModuleType("importlib")
        vars(module).update(__getattr__=partial(getattr, importlib), import_module=self._import_module)
        return module


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, helpers: Helpers) -> None:
        super().__init__(name, path)
        self._run = helpers.run

    def exec_module(self, module: ModuleType) -> None:
        self._run(module)


def _first_path_finder() -> int:
    """Built-in modules keep their precedence, and a file that another loads comes before that one."""
    finders = enumerate(sys.meta_path)
    return next(place for place, each in finders if each is PathFinder or isinstance(each, Helpers))


def _is_users(name: str) -> bool:
    """Whether a module of this name is loaded, and is neither Python's nor an installed library's."""
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None)
    places = [file] if file else getattr(module, "__path__", ())
    return module is not None and name not in sys.builtin_module_names and all(map(_is_users_file, places))
