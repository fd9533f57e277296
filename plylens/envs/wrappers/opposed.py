"""Games seen from the learner's seat, with opponents in the others."""

from abc import ABC, abstractmethod

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError

EVERY_SEAT = -1
"""The learner's seat in a game against itself."""
MAX_RESETS = 1000


class OpposedGames(ABC):
    """Between calls, each game is either finished or at the learner's turn. An illegal move forfeits."""

    def __init__(self, game: Game, count: int) -> None:
        self.game, self.positions = game, np.zeros(count, game.dtype)
        self.seats, self.forfeited = np.zeros(count, np.int64), np.zeros(count, np.bool_)

    @abstractmethod
    def new_games(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[Positions, np.ndarray]:
        """Return new games for these rows, and the learner's seat in each."""

    @abstractmethod
    def opponent_moves(self, rows: np.ndarray, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        """Return the opponents' moves in these rows."""

    def reset(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Start new games and play up to the learner's first turn, again if a game ends before it."""
        for _ in range(MAX_RESETS):
            if rows.size == 0:
                return
            self.positions[rows], self.seats[rows] = self.new_games(rows, rng)
            self.forfeited[rows] = False
            self._let_opponents_move(rng)
            rows = rows[self.game.finished(self.positions)[rows]]
        raise PlylensError(f"{MAX_RESETS} games in a row ended before the learner's first turn.")

    def step(self, rows: np.ndarray, moves: np.ndarray, rng: np.random.Generator) -> None:
        """Play the learner's moves in these rows, and all replies."""
        self._play(rows, moves, rng)
        self._let_opponents_move(rng)

    def _let_opponents_move(self, rng: np.random.Generator) -> None:
        while True:
            theirs = (self.seats != EVERY_SEAT) & (self.positions["player"] != self.seats)
            if (rows := np.flatnonzero(theirs & ~self.game.finished(self.positions))).size == 0:
                return
            self._play(rows, self.opponent_moves(rows, self.positions.take(rows), rng), rng)

    def _play(self, rows: np.ndarray, moves: np.ndarray, rng: np.random.Generator) -> None:
        after, self.forfeited[rows] = self.game.step_or_forfeit(self.positions.take(rows), moves, rng)
        self.positions.put(rows, after)
