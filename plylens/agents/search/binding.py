"""Handing a policy to the kernels: its methods as code, and its settings as data.

Kernels call the policy through the placeholder `policy`, as they call the game through `rules`.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from inspect import signature
from numbers import Real
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from plylens.agents.search.policies import SearchPolicy
from plylens.envs.compiler.dependencies import Dependencies, globals_of
from plylens.envs.dtypes import record
from plylens.errors import PlylensError

METHODS = "select", "back_up", "recommend"
SELECT, BACK_UP, RECOMMEND = range(len(METHODS))

policy: Any = object()
_record = cache(record)  # Numba is quicker to know a type that it has seen than an equal one


def check_policy(given: object) -> None:
    if not isinstance(given, SearchPolicy):
        raise PlylensError(f"Expected a search policy such as plylens.Puct(), not {given!r}.")
    kind: type = type(given)
    _methods_of(kind)


def settings_of(given: SearchPolicy) -> np.ndarray:
    """[1]: its numeric attributes. A float field that is given as 1 stays a float, so nothing recompiles."""
    floats = {field.name for field in fields(given) if field.type in (float, "float")}
    values = {name: getattr(given, name) for name in dir(given) if not name.startswith("_")}
    numbers = {name: value for name, value in values.items() if isinstance(value, (Real, np.bool_))}
    kinds: dict[str, type] = {
        name: float if name in floats else type(value) for name, value in numbers.items()
    }
    return np.array([tuple(numbers.values())], _record(**kinds))


@cache
def with_policy(kernel: Callable[..., Any], kind: type) -> Callable[..., Any]:
    """Copy the functions that reach `policy`, with `kind` in its place. All policies share the others."""
    if not isinstance(kernel, FunctionType) or not Dependencies(kernel).includes(policy):
        return kernel
    scope: dict[str, Any] = {"__name__": kernel.__module__}
    for name, value in globals_of(kernel).items():
        bound = with_policy(value, kind) if isinstance(value, FunctionType) else value
        scope[name] = _methods_of(kind) if value is policy else bound
    return FunctionType(kernel.__code__, scope)


@cache
def _methods_of(kind: type) -> ModuleType:
    methods = ModuleType("policy")
    for name in METHODS:
        method, expected = getattr(kind, name), signature(getattr(SearchPolicy, name)).parameters
        if method is SearchPolicy.select or len(signature(method).parameters) != len(expected):
            raise PlylensError(f"{kind.__name__} needs a method {name}({', '.join(expected)}).")
        setattr(methods, name, method)
    return methods
