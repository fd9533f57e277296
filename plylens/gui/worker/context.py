"""The games and agents that the worker has loaded, and one request's use of them."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from plylens.agents.catalog import PRETRAINED, has_pretrained
from plylens.agents.contract import Agent
from plylens.agents.loading import load_agent
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.loading import load_game
from plylens.envs.positions import Positions
from plylens.envs.render.names import game_title
from plylens.errors import PlylensError
from plylens.explain.moves.methods.registry import METHODS, Method, load_method
from plylens.gui.records import PERSON, Moves, Setup, UserObjects

ROLLOUTS = CompiledOrPlain("uct:simulations=1000", "uct:simulations=40")


class ModelCache:
    def __init__(self, pickled_objects: bytes) -> None:
        self._pickled_objects = pickled_objects
        self.import_lock = threading.RLock()
        """Held around slow imports, which can deadlock when threads make them side by side."""
        self._games: dict[str, Game] = {}
        self._agents: dict[tuple[Game, str], Agent] = {}

    @cached_property
    def objects(self) -> UserObjects:
        return pickle.loads(self._pickled_objects)

    @cached_property
    def methods(self) -> dict[str, Method]:
        methods: dict[str, Method] = {}
        for method in map(load_method, (*self.objects.methods, *METHODS)):
            methods.setdefault(method.name, method)
        return methods

    def game(self, name: str) -> Game:
        return self._games.get(name) or self.reload(name)

    def reload(self, name: str) -> Game:
        """Load a game anew, and forget the bots from folders, since their files may have changed."""
        game = self._games[name] = load_game(self.objects.games.get(name, name))
        self._agents = {
            key: agent for key, agent in self._agents.copy().items() if key[1].startswith(PRETRAINED)
        }
        return game

    def agent(self, game: Game, name: str) -> Agent:
        if (agent := self._agents.get((game, name))) is None:
            with self.import_lock:
                source = self.objects.agents.get(name, name)
                agent = self._agents[game, name] = self._agents.get((game, name)) or load_agent(game, source)
        return agent


class Dropped(BaseException):
    """A newer request has come in the same lane."""


@dataclass(frozen=True)
class JobContext:
    """One request's game and seats, and its way to reply."""

    cache: ModelCache
    setup: Setup
    _send: Callable[[Any], None]
    superseded: threading.Event = field(default_factory=threading.Event)

    @property
    def game(self) -> Game:
        return self.cache.game(self.setup.game)

    def agent(self, name: str) -> Agent:
        return self.cache.agent(self.game, name)

    def analyst(self) -> Agent:
        """The first seated network at its full strength, or else the pretrained agent, or else UCT."""
        game, seated = self.game, [self.agent(seat) for seat in self.setup.seats if seat != PERSON]
        for agent in seated:
            if (agent := agent.without_noise()).capabilities.activations:
                return agent
        if has_pretrained(game.identity):
            return self.agent(PRETRAINED)
        if game.can_look_ahead:
            return self.agent(ROLLOUTS.of(game))
        raise PlylensError(
            f"Nothing here can analyse {game_title(game)}. Seat an agent from `plylens train`."
        )

    def history(self, moves: Moves) -> Positions:
        # A foreign position holds an object, which threads must not share.
        return (_history.__wrapped__ if self.game.foreign else _history)(self.game, self.setup.seed, moves)

    def check(self) -> None:
        if self.superseded.is_set():
            raise Dropped

    def report(self, content: Any) -> None:
        """Send an early result, or end the job if nobody wants it any more."""
        self.check()
        self._send(content)


@lru_cache(maxsize=64)
def _history(game: Game, seed: int, moves: Moves) -> Positions:
    return game.history(" ".join(moves), seed)[0]
