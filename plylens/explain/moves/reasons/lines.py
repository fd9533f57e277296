"""Playing lines out by the rules, and finding the pieces that they need."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead
from plylens.envs.render.names import move_cell, move_label
from plylens.explain.moves.reasons.result import Ply

NULL_MOVE = -1  # hands the turn over
MAX_PIECE_SAMPLES = 16


def play(game: Game, position: Positions, line: Sequence[int]) -> Positions:
    """Return every position [plies + 1] of a line in a predictable game."""
    positions = [position]
    for move in line:
        positions.append(
            game.hand_over(positions[-1]) if move == NULL_MOVE else game.step(positions[-1], [move])
        )
    return np.concatenate(positions)


def ply_of(game: Game, position: Positions, move: int) -> Ply:
    label, cell = move_label(game, position, move), move_cell(game, position, move)
    return Ply(game.notation.names[move], label, int(position["player"][0]), cell)


def plies_of(game: Game, positions: Positions, line: Sequence[int]) -> list[Ply]:
    return [ply_of(game, positions[[ply]], move) for ply, move in enumerate(line)]


def winning_pieces(game: Game, samples: Positions, line: Sequence[int], winner: int) -> list[str]:
    """Return a minimal set of pieces with which `line` still wins in all the `samples` of one position.

    Where pieces change hands, as in Othello, a win rests on no few of them, and none is returned.
    """
    if game.rules.pieces is None or _changes_hands(game, samples[:1], line):
        return []
    samples = samples[:MAX_PIECE_SAMPLES]

    def wins(kept: np.ndarray) -> np.ndarray:
        positions = game.remove(np.tile(samples, len(kept)), ~kept.repeat(len(samples), axis=0))
        playable = np.ones(len(positions), np.bool_)
        for move in line:
            if move == NULL_MOVE:
                positions = game.hand_over(positions)
            else:
                was_over = positions["over"]
                positions, illegal = game.step_or_forfeit(positions, np.full(len(positions), move), 0)
                playable &= was_over | ~illegal
        won = playable & positions["over"] & (lead(positions, np.full(len(positions), winner)) > 0)
        return won.reshape(len(kept), -1).all(axis=1)

    needed = _eliminate(wins, np.logical_and.reduce(game.pieces(samples)))
    return list(compress(game.rules.pieces.names, needed))


def _eliminate(holds: Callable[[np.ndarray], np.ndarray], kept: np.ndarray) -> np.ndarray:
    """Backward elimination, in which one call of `holds` drops a whole run of pieces."""
    if not holds(kept[None])[0]:
        return np.zeros_like(kept)
    spare = np.eye(len(kept), dtype=np.bool_)[kept]
    while len(spare) and len(spare := spare[holds(kept & ~spare)]):
        fewer = kept & ~np.logical_or.accumulate(spare)
        run = max(1, int(np.logical_and.accumulate(holds(fewer)).sum()))
        kept, spare = fewer[run - 1], spare[run:]
    return kept


def _changes_hands(game: Game, position: Positions, line: Sequence[int]) -> bool:
    if not (game.rules.board and game.predictable):
        return False
    owners = game.owners(play(game, position, line))
    return bool(
        ((owners[1:] != owners[:-1]) & (owners[1:] >= 0) & (owners[:-1] >= 0)).sum(axis=(1, 2)).max() > 1
    )
