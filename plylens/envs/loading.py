"""From a name, a file or a function to a `Game`."""

import importlib
import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from plylens.envs.game import Game
from plylens.envs.games.catalog import BUILT_IN
from plylens.envs.rules import Rules
from plylens.envs.user_modules import run_file
from plylens.errors import PlylensError, unknown
from plylens.files import user_path
from plylens.specs import fill_options, parse_spec

GameLike: TypeAlias = str | Path | Callable[..., Rules] | Game

ADAPTERS = "pettingzoo", "openspiel", "gymnasium"
"""The prefixes of foreign games. Each has a module `from_PREFIX` in `plylens.envs.adapters`."""


def load_game(game: GameLike, **options: Any) -> Game:
    """Load a game, with options given as keywords or written as in "othello:size=6".

    `game` is a built-in game's name, a path to a `.py` file, `pettingzoo:ID`, `openspiel:NAME`,
    `gymnasium:ID`, or a function that returns `Rules`. The option `compile=False` runs the rules as plain
    Python, for pdb and coverage.
    """
    if isinstance(game, Game):
        return game.reload(**options) if options else game
    if isinstance(game, Rules):
        raise PlylensError("Pass the function that returns Rules, without calling it.")
    if callable(game):
        return _from_rules(game, _name_of(game), game, options)
    name, written = parse_spec(game)
    options = written | options
    prefix, _, foreign_name = name.partition(":")
    if name.lower().endswith(".py"):
        return _from_file(user_path(name).resolve(), options)
    if prefix.lower() in ADAPTERS:
        name = f"{prefix.lower()}:{foreign_name}"
        return _from_foreign(name, name, partial(_adapter(prefix.lower()).by_name, foreign_name), options)
    if name.lower() not in BUILT_IN:
        if Path(f"{name}.py").is_file():
            raise PlylensError(f"Unknown game {name!r}. Did you mean {name}.py?")
        raise unknown("game", name, BUILT_IN, ", a .py file, pettingzoo:ID, openspiel:NAME or gymnasium:ID")
    # A list cannot be a key, and a file may have changed.
    lasting = all(
        isinstance(each, Real) or (isinstance(each, str) and each.isalpha()) for each in options.values()
    )
    return (_built_in if lasting else _built_in.__wrapped__)(name.lower(), **options)


@lru_cache(maxsize=None, typed=True)
def _built_in(name: str, /, **options: Any) -> Game:
    return _from_rules(name, name, importlib.import_module(f"plylens.envs.games.{name}").rules, options)


def _from_file(path: Path, options: dict[str, Any]) -> Game:
    module = run_file(path, ("rules", "env"))
    if callable(define := getattr(module, "rules", None)):
        return _from_rules(path, path.stem, define, options)
    if callable(make := getattr(module, "env", None)):
        return _from_foreign(path, path.stem, partial(_adapter("pettingzoo").by_function, make), options)
    raise PlylensError(
        f"{path.name} must define a function rules() that returns Rules, or a PettingZoo env()."
    )


def _from_rules(source: GameLike, name: str, define: Callable[..., Rules], options: dict[str, Any]) -> Game:
    reload, own = partial(load_game, source, **options), dict(options)
    compile = own.pop("compile", True)
    if not isinstance(compile, bool):
        raise PlylensError(f"compile must be true or false, not {compile!r}.")
    own = fill_options(name, define, own)
    rules = define(**own)
    if not isinstance(rules, Rules):
        raise PlylensError(f"The rules() of {name} must return plylens.Rules, not {type(rules).__name__}.")
    rest = {key: value for key, value in options.items() if key not in rules.deal_options}
    default_deal = partial(_without_deal, source, name, define, rest) if len(rest) < len(options) else None
    return Game(name, rules, own, reload, compile=compile, default_deal=default_deal)


def _without_deal(
    source: GameLike, name: str, define: Callable[..., Rules], options: dict[str, Any]
) -> Game | None:
    parameters = inspect.signature(define).parameters.values()
    if any(each.default is each.empty and each.name not in options for each in parameters):
        return None
    return _from_rules(source, name, define, options)


def _from_foreign(source: GameLike, name: str, build: Callable[..., Rules], options: dict[str, Any]) -> Game:
    # Whether a game may be searched does not make it another game.
    own = {key: value for key, value in options.items() if key not in ("open", "compile")}
    if options.get("open") not in (None, True, False):
        raise PlylensError(f"open must be true or false, not {options['open']!r}.")
    rules = build(open=options.get("open"), **own)
    return Game(name, rules, own, partial(load_game, source, **options), compile=False)


def _name_of(define: Callable[..., Rules]) -> str:
    """A function called `rules` takes its file's name, as it would if the file were loaded."""
    function = define.func if isinstance(define, partial) else define
    name = getattr(function, "__name__", type(function).__name__)
    return Path(inspect.getfile(function)).stem if name == "rules" else name


def _adapter(prefix: str) -> Any:
    return importlib.import_module(f"plylens.envs.adapters.from_{prefix}")
