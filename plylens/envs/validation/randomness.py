"""Refusing rules that draw from a generator which a game's seed does not reach."""

import dis
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from plylens.envs.chance import GENERATORS
from plylens.envs.user_errors import place_in
from plylens.errors import PlylensError

ADVICE = "Give start or step a last parameter rng, and draw with plylens' randint, random or shuffle."
LOADS, ATTRIBUTES = {"LOAD_GLOBAL", "LOAD_DEREF"}, {"LOAD_ATTR", "LOAD_METHOD"}
NOT_THE_RULES = {"numba", "numpy", "plylens", "scipy", *sys.stdlib_module_names}
MAKERS = np.random.default_rng, *GENERATORS
ENTROPY = os.urandom, np.random.seed, secrets.randbelow, np.random.ranf, np.random.sample


def check_randomness(functions: Iterable[Any]) -> None:
    """Read the user's code, so that even a rare draw is found, and nothing needs compiling."""
    for value, place in _uses(tuple(functions), set()):
        if isinstance(getattr(value, "__self__", value), GENERATORS) or any(value is e for e in ENTROPY):
            raise PlylensError(
                f"The rules draw from np.random or the like, which no seed reaches ({place_in(*place)}).\n"
                + ADVICE
            )


def _uses(value: Any, seen: set[Any]) -> Iterator[tuple[Any, tuple[str, int]]]:
    """Yield every global and enclosed value that the user's functions name from `value` on, with its line."""
    if isinstance(value, (tuple, partial)):
        for item in value if isinstance(value, tuple) else (value.func,):
            yield from _uses(item, seen)
    function = getattr(value, "py_func", value) if callable(value) else None
    if not isinstance(function, FunctionType) or function in seen:
        return
    seen.add(function)
    code = function.__code__
    if function.__globals__.get("__name__", "").partition(".")[0] not in NOT_THE_RULES:
        scope = dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that was never assigned
                scope[name] = cell.cell_contents
        for named, line in _named_values(code, scope):
            yield named, (code.co_filename, line)
            yield from _uses(named, seen)


def _named_values(code: CodeType, scope: dict[str, Any]) -> Iterator[tuple[Any, int]]:
    """Follow names through modules, so that `np.random.randint` gives the function itself."""
    value = None
    for each in dis.get_instructions(code):
        if each.opname in LOADS:
            value = scope.get(each.argval)
        elif each.opname in ATTRIBUTES and isinstance(value, ModuleType):
            value = getattr(value, each.argval, None)
        elif each.opname in ("PUSH_NULL", "PRECALL"):
            continue
        else:  # a generator that is made without a seed draws one from the system
            unseeded = each.opname == "CALL" and not each.arg and any(value is maker for maker in MAKERS)
            value = os.urandom if unseeded else None
        if value is not None:
            yield value, (each.positions and each.positions.lineno) or code.co_firstlineno
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _named_values(inner, scope)
