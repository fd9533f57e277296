"""Names with options, such as `othello:size=6` and `uct:simulations=1000`."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from plylens.errors import PlylensError, unknown

# Options follow the first colon that has `name=` after it, so `C:\runs` and `openspiel:go` stay whole.
# A folder's name may have such a colon too, so slashes in the values need one more sign.
OPTIONS_START = re.compile(
    r""":(?=\s*\w+\s*=)
    (?: (?=[^/\\]*$)  # no slash follows
      | (?<=\.py:)  # a file's name has just ended
      | (?=(?:[^/\\]*[,:])?\s*network\s*=.*\.py\s*(?:$|[,:]))  # the first slash is in network=FILE.py
    )""",
    re.VERBOSE | re.IGNORECASE,
)
PLAIN_START = re.compile(r"\s*(\w\w+):(\s*\w+\s*=.*)", re.DOTALL)  # a plain name is no path


def parse_spec(spec: str | Path) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,key=value` into the name and its options. A `Path` is all name."""
    if not isinstance(spec, str):
        return str(spec), {}
    name, *rest = (
        plain.groups() if (plain := PLAIN_START.fullmatch(spec)) else OPTIONS_START.split(spec, maxsplit=1)
    )
    options: dict[str, Any] = {}
    for item in re.split(r",|:(?![/\\])", rest[0]) if rest else ():
        key, _, value = (part.strip() for part in item.partition("="))
        if not key or not value:
            raise PlylensError(f"Cannot read {item!r} in {spec!r}. Write each option as name=value.")
        if key in options:
            raise PlylensError(f"{spec!r} sets {key} twice.")
        options[key] = _literal(value)
    return name.strip(), options


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    return f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}" if options else name


def fill_options(
    name: str, function: Callable[..., Any], options: Mapping[str, Any], reserved: Collection[str] = ()
) -> dict[str, Any]:
    """Return a value for each of `function`'s parameters: its default, unless `options` has one.

    The options in `reserved` are known, but meant for another function.
    """
    options = {key: value for key, value in options.items() if key not in reserved}
    parameters = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    for key, default in defaults.items():
        if default is inspect.Parameter.empty and key not in options:
            raise PlylensError(f"{name} needs the option {key}. Write {name}:{key}=...")
    for key, value in options.items():
        if key not in defaults:
            raise unknown(f"{name} option", key, [*defaults, *reserved])
        kind = type(defaults[key])
        if kind in (bool, int, float) and not _fits(value, kind):
            wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
            raise PlylensError(f"{name} option {key} must be {wanted}, not {value!r}.")
    return defaults | options


def _fits(value: Any, kind: type) -> bool:
    return isinstance(value, bool) == (kind is bool) and isinstance(
        value, Real if kind is float else Integral
    )


def _literal(text: str) -> bool | int | float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)
