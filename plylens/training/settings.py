"""Declaring a setting once, for its keyword, its flag, its TOML key, its limits and its default."""

import re
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

from plylens.errors import PlylensError, check_count, check_number, unknown

SELF, PAST = "self", "past"  # the opponents that are the learner itself, and its snapshots
CONTROL = re.compile(r"[\x00-\x1f]")
BACKSLASHES = "Put a path with backslashes in single quotes."


@dataclass(frozen=True)
class Declaration:
    default: Any
    help: str
    kind: Any
    """The type that its flag takes."""
    check: Callable[[str, Any], Any]
    """From its name and a value to that value's plain form. It raises `PlylensError`."""


def setting(
    default: Any,
    help: str = "",
    *,
    limits: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
    kind: Any = None,
    check: Callable[[str, Any], Any] | None = None,
) -> Any:
    """Declare a field of an `Algorithm`. It is None until a run fills in the default that suits its game.

    A number has `limits`, and is whole if its `kind`, or else its default, is. A word has `choices`.
    """
    kind = Literal[tuple(choices)] if choices else kind or type(default)
    plain = (
        partial(_number, kind, limits)
        if limits
        else partial(word, choices)
        if choices
        else partial(_of, kind)
    )
    return field(default=None, metadata={"setting": Declaration(default, help, kind, check or plain)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        kind, declarations = type(self), self.declarations()
        for name in dir(kind):
            if isinstance(held := getattr(kind, name), Field) or (name in declarations and held is not None):
                raise PlylensError(
                    f"{kind.__name__}.{name} is no field. Give it a type, and the class "
                    "@dataclass(frozen=True, kw_only=True)."
                )
        for name, declared in declarations.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, declared.check(name, value))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {each.name: each.metadata["setting"] for each in fields(cls) if "setting" in each.metadata}

    def values(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.values().items() if value is not None}


def word(choices: Sequence[str], name: str, value: Any) -> str:
    if (choice := str(value).strip().lower()) not in choices:
        raise unknown(name, str(value), choices)
    return choice


def word_or_function(choices: Sequence[str], name: str, value: Any) -> Any:
    return value if callable(value) else word(choices, name, value)


def text(name: str, value: Any, keywords: Sequence[str] = ()) -> str:
    """An agent, a folder or an address. Only `keywords` may be in any letter case."""
    if not isinstance(value, (str, Path)):
        raise PlylensError(f"{name} must be a name, not {value!r}.")
    if CONTROL.search(str(value)):  # in double quotes, TOML reads the \r of C:\runs as a carriage return
        raise PlylensError(f"{name} has a control character in {value!r}. {BACKSLASHES}")
    if not (stripped := str(value).strip()):
        raise PlylensError(f"{name} has an empty name.")
    return stripped.lower() if stripped.lower() in keywords else stripped


def _number(kind: type, limits: tuple[Any, Any], name: str, value: Any) -> Any:
    (check_count if kind is int else check_number)(name, value, *limits)
    return kind(value)


def _of(kind: type, name: str, value: Any) -> Any:
    if not isinstance(value, (int, float) if kind is float else kind):
        raise PlylensError(
            f"{name} must be {'true or false' if kind is bool else kind.__name__}, not {value!r}."
        )
    return value
