"""Comparing two Python objects attribute by attribute, to name what one hides."""

import io
import pickle
from contextlib import suppress
from typing import Any

from plylens.envs.chance import GENERATORS

GENERATOR = b"a random generator"


def attributes(game: Any) -> dict[str, bytes]:
    """The contents of each attribute that can be pickled."""
    return _pickled(getattr(game, "__dict__", {"its state": game}), pickle.Pickler)


def environment_attributes(env: Any, seed: int) -> dict[str, bytes]:
    """The same for an environment and its wrappers, without its seed and its random generators.

    Deterministic environments keep those too.
    """

    class Seedless(pickle.Pickler):
        def persistent_id(self, value: object) -> bytes | None:
            if isinstance(value, GENERATORS):
                return GENERATOR
            return b"the seed" if type(value) is int and value == seed else None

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
    contents = {}
    for name, value in values.items():
        with suppress(Exception), io.BytesIO() as file:  # locks and closures each fail in their own way
            kind(file).dump(value)
            contents[name] = file.getvalue()
    return contents
