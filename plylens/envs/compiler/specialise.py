"""Specialising kernels to one game.

A kernel is a plain function that calls the game through the placeholder `rules`. The compiler copies the
kernel and all that it reaches, puts one game's functions in the placeholder's place, and hands the copies
to Numba. The originals are never changed, so they still run under pdb.
"""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from plylens.envs.compiler.cache import DiskCache
from plylens.envs.compiler.dependencies import Dependencies, attributes_of, globals_of, is_library, names_in
from plylens.envs.compiler.linking import CalleeCompiler, KernelCompiler, ignore_constants

# How functions are copied and linked decides the machine code too.
OWN_SOURCE = tuple(
    Path(__file__).with_name(name).read_bytes() for name in ("specialise.py", "interrupts.py", "linking.py")
)
PACKAGE = Path(__file__).parents[2]
MAX_INLINED = 600  # bytes of bytecode


class Placeholder:
    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"rules.{name} exists only inside a kernel that `Game.kernel` has specialised")


rules: Any = Placeholder()


class Compiler:
    """Specialises kernels to `bindings`, the attributes that `rules` will have.

    With `compile=False`, functions that reach `rules` stay in Python. The rest are compiled all the same.
    """

    def __init__(self, bindings: Mapping[str, Any], *, compile: bool) -> None:
        self._rules = ModuleType("rules")
        vars(self._rules).update(bindings)
        self._compile, self._copying = compile, threading.RLock()
        self._copies: dict[tuple[object, bool], Any] = {}
        self._in_game = True  # whatever is copied while this holds is reached from the game, and so a rule
        if compile:  # copy the game now, so that all its kernels see its globals as they are now
            self._copy_module(self._rules, list(bindings), entry=False)
        self._in_game = False

    def specialise(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        with self._copying:  # a copy is listed before it is complete
            return self._copy_function(kernel, entry=True)

    def _copy(self, value: Any, names: list[str], *, entry: bool) -> Any:
        value = self._rules if value is rules else value
        if is_library(value) or (value is self._rules and not self._compile):
            return value
        if isinstance(value, (FunctionType, Dispatcher)):
            return self._copy_function(value, entry=entry)
        if isinstance(value, ModuleType):
            return self._copy_module(value, names, entry=entry)
        if isinstance(value, tuple):
            items = [self._copy(item, names, entry=entry) for item in value]
            return getattr(value, "_make", tuple)(items)
        return value.copy() if isinstance(value, np.ndarray) else value

    def _copy_module(self, module: ModuleType, names: list[str], *, entry: bool) -> ModuleType:
        key = (module, *names), entry
        if key not in self._copies:
            copy = self._copies[key] = ModuleType(module.__name__)
            vars(copy).update(self._copy_scope(attributes_of(module, names), names, entry=entry))
        return self._copies[key]

    def _copy_scope(self, scope: Mapping[str, Any], names: list[str], *, entry: bool) -> dict[str, Any]:
        return {name: self._copy(scope[name], names, entry=entry) for name in names if name in scope}

    def _copy_function(self, source: Any, *, entry: bool) -> Any:
        """Copy a function. An `entry` is called from Python, and the others from compiled code only."""
        if (source, entry) in self._copies:
            return self._copies[source, entry]
        function = getattr(source, "py_func", source)
        # Loading cached code imports its module by name, and a game file has no name that lasts.
        scope = {"__name__": __name__, "__builtins__": function.__builtins__}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)

        interpreted = not self._compile and entry and Dependencies(source).includes(rules)
        self._copies[source, entry] = copy if interpreted else self._jit(copy, source, entry=entry)

        names = names_in(function.__code__)
        scope.update(self._copy_scope(globals_of(function), names, entry=interpreted))
        for new, old in zip(cells, function.__closure__ or (), strict=True):
            new.cell_contents = self._copy(old.cell_contents, names, entry=interpreted)
        return self._copies[source, entry]

    def _jit(self, copy: FunctionType, source: Any, *, entry: bool) -> Dispatcher:
        # Rules and a user's code may do whatever Numba allows. Our own kernels keep to stricter terms.
        is_ours = Path(copy.__code__.co_filename).is_relative_to(PACKAGE)
        is_kernel = is_ours and not self._in_game
        options = getattr(source, "targetoptions", {}) | {
            "nopython": True,
            "nogil": True,
            "parallel": False,
            "boundscheck": True,  # a bad index would otherwise write into the next game's row
            "_nrt": not is_kernel,  # kernels never allocate, so they need not count references
            # A call copies every array that it is passed. But a long rule would be compiled at each of them.
            "forceinline": not entry and (is_kernel or len(copy.__code__.co_code) <= MAX_INLINED),
            "no_cpython_wrapper": not entry,
            "no_cfunc_wrapper": True,
        }
        pipeline = KernelCompiler if entry else CalleeCompiler
        dispatcher = numba.jit(locals=getattr(source, "locals", {}), pipeline_class=pipeline, **options)(copy)
        if entry:  # the other functions are saved inside those that call them
            # The digest is of the copies, which never change, and so always of what is compiled.
            dispatcher._cache = DiskCache((dispatcher, OWN_SOURCE))
        elif is_ours:  # a user's function may need its constants
            ignore_constants(dispatcher)
        return dispatcher
