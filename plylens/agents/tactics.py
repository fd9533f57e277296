"""Wins and blocks, found by trying moves out."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead

Tactic: TypeAlias = Callable[[Game, Positions, np.random.Generator], np.ndarray]
"""Marks the moves [rows, moves] that serve some purpose."""

GUESSES = 16  # under chance or hidden information, a tactic must hold in this many guesses at the truth
MAX_BYTES = 2**27  # of the positions and masks that are tried out at once


def sure_moves(tactic: Tactic, game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    """Apply a tactic to any number of positions, knowing only what their movers know."""
    found = game.legal(positions)
    tries = int(found.sum(axis=1).max(initial=1)) ** (1 if game.rules.hand_over else 2)
    step = max(1, MAX_BYTES // (tries * (game.dtype.itemsize + game.moves)))
    for start in range(0, len(positions), step):
        rows = np.arange(start, min(start + step, len(positions)))
        for _ in range(1 if game.predictable else GUESSES):
            found[rows] &= tactic(game, game.resample(positions.take(rows), rng), rng)
            if not len(rows := rows[found[rows].any(axis=1)]):
                break
    return found


def any_move(game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    return np.ones((len(positions), game.moves), np.bool_)


def legal_moves(game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    return game.legal(positions)


def winning_moves(game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    moves = game.legal(positions)
    before, after = _try_each(game, positions, moves, rng)
    moves[moves.nonzero()] = after["over"] & (lead(after, before["player"]) > 0)
    return moves


def blocking_moves(game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    """Mark the moves that would win for the opponent, were it their turn.

    Where the turn cannot be handed over, mark those that neither lose nor allow a winning reply.
    """
    moves = game.legal(positions)
    if game.rules.hand_over:
        return moves & winning_moves(game, game.hand_over(positions), rng)
    before, after = _try_each(game, positions, moves, rng)
    lost = after["over"] & (lead(after, before["player"]) < 0)
    punished = (after["player"] != before["player"]) & winning_moves(game, after, rng).any(axis=1)
    moves[moves.nonzero()] = ~(lost | punished)
    return moves


def _try_each(
    game: Game, positions: Positions, moves: np.ndarray, rng: np.random.Generator
) -> tuple[Positions, Positions]:
    rows, columns = moves.nonzero()
    before = positions.take(rows)
    return before, game.step(before, columns, rng)
