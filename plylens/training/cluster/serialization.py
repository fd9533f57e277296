"""Pickling for a machine that has plylens, but none of the user's files."""

import io
import pickle
import sys
from functools import lru_cache
from importlib.metadata import version
from types import FunctionType, ModuleType
from typing import Any, TypeGuard

import cloudpickle

from plylens.envs.game import Game
from plylens.envs.user_errors import is_users_file
from plylens.errors import PlylensError

MAX_GAMES = 8  # that a process keeps compiled


def serialize(contents: object) -> bytes:
    """Games, and all that the user's own files define, go in whole instead of by name."""
    with io.BytesIO() as payload:
        pickler = _Pickler(payload)
        try:
            pickler.dump(contents)
        except (TypeError, pickle.PicklingError) as error:
            raise PlylensError(f"The game or an agent cannot be sent to Ray's workers: {error}") from error
        finally:
            for module in pickler.whole:
                cloudpickle.unregister_pickle_by_value(module)
        return payload.getvalue()


def deserialize(payload: bytes) -> Any:
    try:
        return pickle.loads(payload)
    except ImportError as error:
        raise PlylensError(f"A Ray worker lacks {error.name}. Install it on every machine.") from error


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.whole: list[ModuleType] = []

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Game):
            return _open_game, (_serialize_game(value), version("plylens"))
        home = sys.modules.get(value.__module__) if isinstance(value, (type, FunctionType)) else value
        if _is_users(home) and home.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(home)
            self.whole.append(home)
        return super().reducer_override(value)


def _is_users(module: object) -> TypeGuard[ModuleType]:
    if not isinstance(module, ModuleType) or module.__name__ not in sys.modules:
        return False
    file = getattr(module, "__file__", None) or ""
    return file.endswith(".py") and is_users_file(file)


@lru_cache(MAX_GAMES)
def _serialize_game(game: Game) -> bytes:
    return serialize((game.name, game.rules, game.options, game.reload, game.compiled))


@lru_cache(MAX_GAMES)
def _open_game(payload: bytes, senders_version: str) -> Game:
    if senders_version != version("plylens"):
        raise PlylensError(f"A Ray worker has plylens {version('plylens')}, not {senders_version}.")
    *parts, compiled = deserialize(payload)
    return Game(*parts, compile=compiled)
