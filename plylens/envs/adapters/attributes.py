"""Comparing two Python objects attribute by attribute, to name what one hides."""

import io
import pickle
import uuid
from contextlib import suppress
from types import FunctionType
from typing import Any

from plylens.envs.chance import GENERATORS

GENERATOR = b"a random generator"


class _ByName(pickle.Pickler):
    """Classes and functions go by their names, whether or not they could be imported by them."""

    def persistent_id(self, value: object) -> bytes | None:
        return value.__qualname__.encode() if isinstance(value, (type, FunctionType)) else None


def attributes(game: Any) -> dict[str, bytes]:
    """The contents of each attribute. One that cannot be pickled equals no other."""
    return _pickled(getattr(game, "__dict__", {"its state": game}), _ByName)


def environment_attributes(env: Any, seed: int) -> dict[str, bytes]:
    """The same for an environment and its wrappers, without its seed and its random generators.

    Deterministic environments keep those too.
    """

    class Seedless(_ByName):
        def persistent_id(self, value: object) -> bytes | None:
            if isinstance(value, GENERATORS):
                return GENERATOR
            return b"the seed" if type(value) is int and value == seed else super().persistent_id(value)

    found: dict[str, Any] = {}
    while env is not env.unwrapped and "env" in vars(env):
        found |= vars(env)
        env = found.pop("env")
    return _pickled(found | vars(env.unwrapped), Seedless)


def holds_generator(contents: dict[str, bytes]) -> bool:
    return any(GENERATOR in each for each in contents.values())


def differing(these: dict[str, bytes], those: dict[str, bytes]) -> set[str]:
    return {name for name, _ in these.items() ^ those.items()}


def _pickled(values: dict[str, Any], kind: type[pickle.Pickler]) -> dict[str, bytes]:
    contents = {name: uuid.uuid4().bytes for name in values}
    for name, value in values.items():
        with suppress(Exception), io.BytesIO() as file:  # locks and files each fail in their own way
            kind(file).dump(value)
            contents[name] = file.getvalue()
    return contents
