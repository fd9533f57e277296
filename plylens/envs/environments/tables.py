"""Games seen from one seat, with an opponent in the others. Both Gymnasium environments are built on it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from plylens.envs.game import Game, Positions
from plylens.errors import PlylensError, check_count

Opponent: TypeAlias = Callable[[Positions, np.random.Generator], np.ndarray]
"""From a batch of positions to one move for each."""

NOBODY = -1
MAX_DEALS = 1000


class Tables:
    """An illegal move forfeits its game: the offender loses the game's largest stake to the other side."""

    def __init__(self, game: Game, opponent: Opponent, count: int, seat: int | None) -> None:
        if seat is not None:
            check_count("seat", seat, 0, game.players - 1)
        self.game, self.opponent, self._seat = game, opponent, seat
        self.positions, self.seats = np.zeros(count, game.dtype), np.zeros(count, np.int64)
        self._offender = np.full(count, NOBODY)
        self._paid = np.zeros(count)

    @property
    def terminated(self) -> np.ndarray:
        return self.positions["over"] | (self._offender != NOBODY)

    @property
    def done(self) -> np.ndarray:
        return self.game.finished(self.positions) | (self._offender != NOBODY)

    def deal(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Start new games and play up to the learner's first turn, again if a game ends before it."""
        for _ in range(MAX_DEALS):
            self.positions[rows] = self.game.start(len(rows), rng)
            self.seats[rows] = (
                rng.integers(self.game.players, size=len(rows)) if self._seat is None else self._seat
            )
            self._offender[rows], self._paid[rows] = NOBODY, 0
            self._let_opponents_move(rng)
            if (rows := rows[self.done[rows]]).size == 0:
                return
        raise PlylensError(f"{MAX_DEALS} games in a row ended before the learner's first turn.")

    def step(self, rows: np.ndarray, moves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Play the learner's moves in `rows` and the replies. Return its rewards at all tables."""
        self._play(rows, moves, rng)
        self._let_opponents_move(rng)
        earned = np.zeros(len(self.seats))
        earned[rows] = self.positions["returns"][rows, self.seats[rows]] - self._paid[rows]
        self._paid += earned
        forfeited = rows[self._offender[rows] != NOBODY]
        stake = self.game.rules.max_return
        earned[forfeited] += np.where(self._offender[forfeited] == self.seats[forfeited], -stake, stake)
        return earned

    def observe(self) -> np.ndarray:
        return self.game.observe(self.positions, self.seats)

    def masks(self) -> np.ndarray:
        return self.game.legal(self.positions) & ~self.done[:, None]

    def infos(self) -> dict[str, Any]:
        return {
            "action_mask": self.masks().view(np.int8),
            "seat": self.seats.copy(),
            "illegal_move": self._offender == self.seats,
        }

    def _let_opponents_move(self, rng: np.random.Generator) -> None:
        while (rows := np.flatnonzero(~self.done & (self.positions["player"] != self.seats))).size:
            self._play(rows, np.asarray(self.opponent(self.positions[rows], rng)), rng)

    def _play(self, rows: np.ndarray, moves: np.ndarray, rng: np.random.Generator) -> None:
        positions = self.positions[rows]
        if not (allowed := self.game.allows(positions, moves)).all():
            self._offender[rows[~allowed]] = positions["player"][~allowed]
            rows, positions, moves = rows[allowed], positions[allowed], moves[allowed]
        self.positions[rows] = self.game.step(positions, moves, rng)
