"""From a name or a function to a `Game`."""

import importlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

from plylens.envs.catalog import BUILT_IN
from plylens.envs.game import Game
from plylens.envs.rules import Rules
from plylens.errors import unknown
from plylens.specs import fill_options, parse_spec

GameLike: TypeAlias = str | Callable[..., Rules] | Game


def load_game(game: GameLike, *, compile: bool = True, **options: Any) -> Game:
    """Load a built-in game by name, or call a function that returns `Rules`.

    `compile=False` runs the rules as plain Python, for pdb and coverage.
    """
    if isinstance(game, Game):
        return game
    if callable(game):
        return _build(game.__name__, game, compile, options)
    name, written = parse_spec(game)
    if name.lower() not in BUILT_IN:
        raise unknown("game", name, BUILT_IN)
    options = written | options
    return _built_in(name.lower(), options.pop("compile", compile), **options)


@cache
def _built_in(name: str, compile: bool, **options: Any) -> Game:
    return _build(name, importlib.import_module(f"plylens.envs.games.{name}").rules, compile, options)


def _build(name: str, define: Callable[..., Rules], compile: bool, options: dict[str, Any]) -> Game:
    options = fill_options(name, define, options)
    reload = partial(_build, name, define, compile, options)
    return Game(name, define(**options), options, reload, compile)
