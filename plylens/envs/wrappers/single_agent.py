"""Games against one opponent, as both Gymnasium environments show them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.wrappers.opposed import OpposedGames
from plylens.errors import check_count

Opponent: TypeAlias = Callable[[Positions, np.random.Generator], np.ndarray]
"""From a batch of positions to one move for each."""


class SingleAgentGames(OpposedGames):
    def __init__(self, game: Game, opponent: Opponent, count: int, seat: int | None) -> None:
        super().__init__(game, count)
        if seat is not None:
            check_count("seat", seat, 0, game.players - 1)
        self._opponent, self._seat, self._paid = opponent, seat, np.zeros(count)

    def new_games(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[Positions, np.ndarray]:
        self._paid[rows] = 0
        game, count = self.game, len(rows)
        seats = rng.integers(game.players, size=count) if self._seat is None else np.full(count, self._seat)
        return game.start(count, rng), seats

    def opponent_moves(self, rows: np.ndarray, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        return self._opponent(positions, rng)

    @property
    def done(self) -> np.ndarray:
        return self.game.finished(self.positions)

    def outcome(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rewards since the last call, and which games have terminated or been truncated."""
        earned = self.positions["returns"][np.arange(len(self.seats)), self.seats].astype(float)
        rewards, self._paid, terminated = earned - self._paid, earned, self.positions["over"].copy()
        return rewards, terminated, self.done & ~terminated

    def observe(self) -> np.ndarray:
        return self.game.observe(self.positions, self.seats)

    def masks(self) -> np.ndarray:
        return self.game.legal(self.positions)

    def infos(self) -> dict[str, Any]:
        return {
            "action_mask": self.masks().view(np.int8),
            "seat": self.seats.copy(),
            "illegal_move": self.forfeited & (self.positions["player"] == self.seats),
        }
