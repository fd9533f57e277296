"""A user's own agent or network, named by the `.py` file that makes it."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from plylens.agents.contract import Agent
from plylens.envs.game import Game
from plylens.envs.user_errors import describe_crash
from plylens.envs.user_modules import run_file
from plylens.errors import PlylensError
from plylens.files import user_path
from plylens.specs import fill_options, parse_spec

if TYPE_CHECKING:
    from torch import nn


def network_from_file(game: Game, spec: str | Path, seed: int = 0) -> "nn.Module":
    """Make the network of a file such as "mine.py:width=64". `seed` decides its first weights."""
    name, options = parse_spec(spec)
    return UserFile(name).network(game, options, seed)


class UserFile:
    """Defines `agent(game, ...)`, `network(game, ...)` or both. Either may leave out `game`."""

    def __init__(self, path: str) -> None:
        if not path.lower().endswith(".py"):
            raise PlylensError(f"network must name a .py file that defines network(game), not {path!r}.")
        self._name = Path(path).name
        self._module: ModuleType = run_file(user_path(path).resolve(), ("agent", "network"))

    def defines(self, function: str) -> bool:
        return callable(getattr(self._module, function, None))

    def agent(self, game: Game, options: Mapping[str, Any]) -> Agent:
        agent = self._call("agent", game, options)
        if not hasattr(agent, "analyze") or isinstance(agent, type):
            raise PlylensError(f"agent() in {self._name} must return a plylens.Agent, not {agent!r}.")
        if not isinstance(getattr(agent, "game", None), Game) or not hasattr(agent, "name"):
            raise PlylensError(f"The agent of {self._name} must set self.game and self.name.")
        return agent

    def network(
        self, game: Game, options: Mapping[str, Any], seed: int = 0, reserved: Collection[str] = ()
    ) -> "nn.Module":
        """The options in `reserved` are the caller's, and do not reach the file."""
        import torch  # slow to import, and an agent may not need it

        if not self.defines("network") or isinstance(inspect.unwrap(self._module.network), torch.nn.Module):
            raise PlylensError(f"{self._name} must define a function network(game) that returns a module.")
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = self._call("network", game, options, reserved)
        if not isinstance(network, torch.nn.Module):
            raise PlylensError(f"network() in {self._name} must return a torch.nn.Module, not {network!r}.")
        return network

    def _call(
        self, function: str, game: Game, options: Mapping[str, Any], reserved: Collection[str] = ()
    ) -> Any:
        make = _with_game(getattr(self._module, function), game)
        arguments = fill_options(self._name, make, options, reserved)
        try:
            return make(**arguments)
        except Exception as error:
            raise PlylensError(f"{function}() in {self._name} failed: {describe_crash(error)}") from error


def _with_game(function: Callable[..., Any], game: Game) -> Callable[..., Any]:
    """The game goes to a first parameter that is named `game`, or that has no default."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    positional = first is not None and first.kind in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD)
    if first and positional and (first.name == "game" or first.default is first.empty):
        return partial(function, game)
    return function
