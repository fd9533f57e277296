"""Wins and blocks, found by trying moves out."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead

Tactic: TypeAlias = Callable[[Game, Positions, np.random.Generator], np.ndarray]
"""Marks the moves [rows, moves] that serve some purpose."""

DETERMINIZATIONS = 16  # under chance or hidden information, a tactic must hold in all of these
MAX_BYTES = 2**27  # of the positions and masks that are tried out at once


def sure_moves(tactic: Tactic, game: Game, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    """Apply a tactic to any number of positions, knowing only what their movers know."""
    found = game.legal(positions)
    tries = int(found.sum(axis=1).max(initial=1)) ** (1 if game.rules.hand_over else 2)
    for batch in _batches(game, np.arange(len(positions)), tries):
        rows = batch
        for _ in range(1 if game.predictable else DETERMINIZATIONS):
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
    """Where the opponent would win if it were their turn, mark the moves that leave them no winning reply.

    If there are none, mark the moves that the opponent would win by, as the paper's players do.
    Where the turn cannot be handed over, mark those that neither lose nor allow a winning reply.
    """
    moves = game.legal(positions)
    if not game.rules.hand_over:
        before, after = _try_each(game, positions, moves, rng)
        lost = after["over"] & (lead(after, before["player"]) < 0)
        punished = (after["player"] != before["player"]) & winning_moves(game, after, rng).any(axis=1)
        moves[moves.nonzero()] = ~(lost | punished)
        return moves
    threats = winning_moves(game, game.hand_over(positions), rng)
    blocks = moves & threats
    if len(rows := np.flatnonzero(threats.any(axis=1))):
        blocks[rows] = _defences(game, positions.take(rows), moves[rows], threats[rows], rng)
    return blocks


def _defences(
    game: Game, positions: Positions, moves: np.ndarray, threats: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Mark those of `moves` that neither decide the game nor allow a winning reply, or else the `threats`."""
    rows, fallback = moves.nonzero()[0], moves & threats
    before, after = _try_each(game, positions, moves, rng)
    # One threat refutes most moves, which saves trying every reply to them.
    replied, illegal = game.step_or_forfeit(after, threats.argmax(axis=1)[rows], rng)
    passes_turn = after["player"] != before["player"]
    refuted = passes_turn & ~illegal & replied["over"] & (lead(replied, after["player"]) > 0)
    holds = ~refuted & ~(after["over"] & (lead(after, before["player"]) != 0))
    # A lone candidate that is also the fallback is marked whether it holds or not.
    settled = (np.bincount(rows, holds) == 1) & (np.bincount(rows, holds != fallback[moves]) == 0)
    for batch in _batches(game, np.flatnonzero(holds & passes_turn & ~settled[rows]), game.moves):
        holds[batch] = ~winning_moves(game, after.take(batch), rng).any(axis=1)
    defences = np.zeros_like(moves)
    defences[moves] = holds
    return np.where(np.any(defences, axis=1, keepdims=True), defences, fallback)


def _batches(game: Game, rows: np.ndarray, tries: int) -> Iterator[np.ndarray]:
    """Split `rows` so that `tries` positions for each fit in memory."""
    step = max(1, MAX_BYTES // (tries * (game.dtype.itemsize + game.moves)))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _try_each(
    game: Game, positions: Positions, moves: np.ndarray, rng: np.random.Generator
) -> tuple[Positions, Positions]:
    rows, columns = moves.nonzero()
    before = positions.take(rows)
    return before, game.step(before, columns, rng)
