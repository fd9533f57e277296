"""Everything that a function's behaviour depends on: its code, its helpers and its constants."""

import dis
import hashlib
from collections.abc import Iterator
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.types import Type

# Numba has its own versions of what these define, so their names are all that matters.
LIBRARIES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator", "random"})
CONSTANTS = (type(None), type(...), int, float, complex, str, bytes, slice, range, np.generic, np.dtype, Type)
CLASS_PARTS = "__members__", "_fields", "_field_defaults"


def is_library(value: object) -> bool:
    if isinstance(value, ModuleType):
        module = value.__name__
    elif isinstance(value, (type, FunctionType, type(len), type(np.sum), np.ufunc)):
        module = getattr(value, "__module__", None) or ""
    else:
        return False
    return module.partition(".")[0] in LIBRARIES


def names_in(code: CodeType) -> list[str]:
    """List the global and attribute names that `code` and its inner functions use."""
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sorted(set(code.co_names).union(*inner))


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals that a function and its inner functions read."""
    names = sorted(_global_names(function.__code__) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names}


@cache
def _global_names(code: CodeType) -> set[str]:
    inner = (_global_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}.union(*inner)


def attributes_of(module: ModuleType, names: list[str]) -> dict[str, Any]:
    """Return those of `names` that a module has, also if it loads them lazily."""
    listed = set(dir(module))
    return {name: getattr(module, name) for name in names if name in listed}


class Dependencies:
    """A walk over all that `root` can reach."""

    def __init__(self, root: object) -> None:
        self._seen: dict[tuple[int, tuple[str, ...]], int] = {}
        self._opaque: list[object] = []  # objects whose behaviour no digest can describe
        self.digest = hashlib.sha256(repr(list(self._facts(root, []))).encode()).hexdigest()

    @property
    def complete(self) -> bool:
        """Whether the digest pins down the behaviour of every object on the way."""
        return not self._opaque

    def includes(self, opaque: object) -> bool:
        return any(each is opaque for each in self._opaque)

    def _facts(self, value: Any, names: list[str]) -> Iterator[object]:
        if is_library(value):
            yield getattr(value, "__module__", None), value.__name__
        elif isinstance(value, (FunctionType, ModuleType)):
            yield from self._scope_facts(value, names)
        elif isinstance(value, Dispatcher):
            yield sorted(value.targetoptions.items()), value.locals
            yield from self._facts(value.py_func, names)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
            yield from self._facts(value.co_consts, names)
        elif isinstance(value, (tuple, frozenset)):
            yield getattr(value, "_fields", len(value))
            for item in value if isinstance(value, tuple) else sorted(value, key=repr):
                yield from self._facts(item, names)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, np.generic):
            yield value.dtype, value.tobytes()
        elif isinstance(value, (*CONSTANTS, Enum)):
            yield value
        elif isinstance(value, type) and issubclass(value, (Enum, tuple, Exception)):
            yield value.__qualname__, [getattr(value, part, None) for part in CLASS_PARTS]
        else:
            self._opaque.append(value)
            yield "opaque"

    def _scope_facts(self, owner: FunctionType | ModuleType, names: list[str]) -> Iterator[object]:
        if isinstance(owner, FunctionType):
            names = names_in(owner.__code__)
        visit = id(owner), tuple(names)
        if visit in self._seen:
            yield "again", self._seen[visit]
            return
        self._seen[visit] = len(self._seen)
        if isinstance(owner, FunctionType):
            cells = tuple(cell.cell_contents for cell in owner.__closure__ or ())
            yield from self._facts((owner.__code__, owner.__defaults__, cells), names)
        scope = globals_of(owner) if isinstance(owner, FunctionType) else attributes_of(owner, names)
        for name in names:
            if name in scope:
                yield name
                yield from self._facts(scope[name], names)
