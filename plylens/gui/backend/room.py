"""The games and agents that the worker has loaded, and one request's use of them."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from plylens.agents.catalog import DEFAULT_LEVEL, PRETRAINED, has_pretrained
from plylens.agents.contract import Agent
from plylens.agents.loading import load_agent
from plylens.envs.game import Game
from plylens.envs.loading import load_game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.gui.records import AUTO, PERSON, Moves, Own, Setup
from plylens.specs import parse_spec

ROLLOUTS = {True: "uct:simulations=1000", False: "uct:simulations=40"}  # with and without compiled rules


class Room:
    def __init__(self, own: bytes) -> None:
        self._own = own
        self.loading = threading.RLock()
        """Held around slow imports, which can deadlock when threads make them side by side."""
        self._games: dict[str, Game] = {}
        self._agents: dict[tuple[Game, str], Agent] = {}

    @cached_property
    def own(self) -> Own:
        return pickle.loads(self._own)

    def game(self, name: str) -> Game:
        return self._games.get(name) or self.reload(name)

    def reload(self, name: str) -> Game:
        """Load a game anew, and forget the bots from folders, since their files may have changed."""
        game = self._games[name] = load_game(self.own.games.get(name, name))
        self._agents = {
            key: agent for key, agent in self._agents.copy().items() if key[1].startswith(PRETRAINED)
        }
        return game

    def agent(self, game: Game, name: str) -> Agent:
        if (agent := self._agents.get((game, name))) is None:
            with self.loading:
                agent = self._agents.get((game, name)) or load_agent(game, self.own.agents.get(name, name))
                self._agents[game, name] = agent
        return agent

    def seats(self, setup: Setup) -> tuple[str, ...]:
        game = self.game(setup.game)
        seats = (setup.seats + setup.seats[-1:] * game.players)[: game.players]
        for name, _ in map(parse_spec, seats):
            if name == PRETRAINED and not has_pretrained(game.identity):
                raise PlylensError(f"There is no pretrained agent for {game}. Choose another bot.")
        return tuple(_suited(game) if seat == AUTO else seat for seat in seats)

    def analyst(self, setup: Setup) -> Agent:
        """The network at the table at its full strength, or else the best judge that the game has."""
        game = self.game(setup.game)
        seated = [self.agent(game, seat) for seat in setup.seats if seat != PERSON]
        for agent in seated:
            if (agent := agent.without_noise()).capabilities.activations:
                return agent
        if has_pretrained(game.identity):
            return self.agent(game, PRETRAINED)
        if game.can_look_ahead:
            return self.agent(game, ROLLOUTS[game.compiled])
        raise PlylensError(f"Nothing here can analyse {game}. Seat an agent from `plylens train`.")

    def history(self, setup: Setup, moves: Moves) -> Positions:
        game = self.game(setup.game)  # a foreign position holds an object, which threads must not share
        return (_history.__wrapped__ if game.foreign else _history)(game, setup.seed, moves)


class Dropped(BaseException):
    """A newer request has come in the same lane."""


@dataclass(frozen=True)
class Call:
    room: Room
    _send: Callable[[Any], None]
    superseded: threading.Event = field(default_factory=threading.Event)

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


def _suited(game: Game) -> str:
    if has_pretrained(game.identity):
        return f"{PRETRAINED}:level={DEFAULT_LEVEL}"
    if not game.can_look_ahead:
        return "random"
    return f"uct:level={DEFAULT_LEVEL}" if game.compiled else ROLLOUTS[False]
