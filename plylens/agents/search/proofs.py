"""Proofs of exact length, by iterative deepening, as in a chess engine's search for mate.

MCTS-Solver stops at the first win that it proves, which need not be the shortest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plylens.agents.contract import Analysis
from plylens.agents.search.alpha_beta import BEST, WORST, Stack, move_value, new_stack
from plylens.envs.game import Game
from plylens.envs.kernels import NONE
from plylens.envs.positions import Positions, copy_of

MAX_DEPTH, MAX_ENTRIES = 42, 2**16


class Proofs(NamedTuple):
    q: np.ndarray  # [rows, moves]: what the mover earns under best play, or NaN
    plies: np.ndarray  # [rows, moves]: how long the game then lasts, or 0
    depth: np.ndarray  # [rows]: every proof of up to this many plies has been found


def can_prove(game: Game) -> bool:
    """Whether a position has one value under best play."""
    return game.predictable and game.can_look_ahead and (game.zero_sum or game.players == 1)


def prove(
    game: Game, positions: Positions, moves: np.ndarray, steps: int, depth: int | np.ndarray = MAX_DEPTH
) -> Proofs:
    """Prove what it can of `moves` [rows, moves], to `depth` plies and in `steps` steps a position.

    Where positions have no one value, that is only the moves that end the game.
    """
    depths = np.minimum(np.full(len(positions), depth, np.int64), MAX_DEPTH if can_prove(game) else 1)
    found = Proofs(np.full(moves.shape, np.nan, np.float32), np.zeros(moves.shape, np.int32), 0 * depths)
    if game.predictable and game.can_look_ahead and moves.any():
        deepest = int(depths.max())
        stack = new_stack(game, deepest, min(MAX_ENTRIES, 1 + steps // 4, 4**deepest))
        win, moves = game.win_value, np.ascontiguousarray(moves)
        game.kernel(deepen)(copy_of(positions), moves, depths, steps, win, stack, found)
    return found


def deepen(
    roots: np.ndarray,
    moves: np.ndarray,
    depths: np.ndarray,
    steps: int,
    win: float,
    stack: Stack,
    found: Proofs,
) -> None:
    for row in range(len(roots)):
        root, stack.steps[0] = roots[row], steps
        for depth in range(1, depths[row] + 1):
            for move in range(moves.shape[1]):
                if moves[row, move] and found.plies[row, move] == 0:
                    low = high = np.nan
                    for unfinished in (WORST, BEST):  # as a loop, the search is compiled only once
                        low, high = high, move_value(stack, root, move, depth, -win, win, unfinished)
                    if stack.steps[0] >= 0 and (low >= win or high <= -win or low == high):
                        found.q[row, move] = (low if low >= win else high) - root.returns[root.player]
                        found.plies[row, move] = depth
            if stack.steps[0] < 0:
                break
            found.depth[row] = depth


def with_proofs(found: Analysis, proofs: Proofs) -> Analysis:
    """Put exact values and lengths in the place of an analysis' estimates and bounds."""
    proven = proofs.plies > 0
    return replace(
        found,
        q=np.where(proven, proofs.q, np.nan if found.q is None else found.q),
        plies=np.where(proven, proofs.plies, 0 if found.plies is None else found.plies),
        depth=np.maximum(proofs.depth, 0 if found.depth is None else found.depth),
    )


def best_proven(q: np.ndarray, plies: np.ndarray) -> np.ndarray:
    """Mark the proven moves [..., moves] that earn most: soonest if that is a gain, and else latest."""
    values = np.where(plies > 0, q, -np.inf)
    best = (plies > 0) & (values == values.max(axis=-1, keepdims=True))
    delays = np.where(best, np.sign(q) * plies, np.inf)
    return best & (delays == delays.min(axis=-1, keepdims=True))


def with_best_lengths(game: Game, positions: Positions, found: Analysis, steps: int) -> Analysis:
    """Where a search has proven a win or a loss, look for a shorter win or a longer defence."""
    assert found.q is not None and found.plies is not None and found.variation is not None
    value, length = (each[np.arange(len(positions)), found.move] for each in (found.q, found.plies))
    is_decided = (np.abs(value) >= game.rules.max_return) & (length > 1)
    if not (is_decided.any() and can_prove(game)):
        return found
    moves = game.legal(positions)
    is_decided &= (value > 0) | (moves == (found.plies > 0)).all(axis=1)
    proofs = prove(game, positions, moves & is_decided[:, None], steps, is_decided * (length - 1))
    exact = with_proofs(found, proofs)
    assert exact.q is not None and exact.plies is not None
    best = best_proven(exact.q, exact.plies)
    for row in np.flatnonzero(is_decided):
        position, choice = positions[[row]], found.move[row]
        if value[row] < 0 and length[row] == 2:
            best[row], _ = _blocks(game, position, best[row], 1, steps)
        weights = best[row] * (found.policy[row] if best[row, choice] else 1)
        found.policy[row] = weights / weights.sum()
        found.move[row] = move = choice if best[row, choice] else weights.argmax()
        if move != choice or proofs.plies[row, move]:
            line = proof_line(game, position, move, exact.plies[row, move], steps)
            found.variation[row] = (line + [NONE] * MAX_DEPTH)[: found.variation.shape[1]]
    return exact


def proof_line(game: Game, position: Positions, move: int, plies: int, steps: int) -> list[int]:
    """Play out a move's proof of `plies` plies, as far as `steps` steps a position allow.

    Of equally long lines it takes one in which the loser blocks a threat, and the winner carries out another.
    """
    line, position, threats = [int(move)], game.step(position, [move]), np.zeros(game.moves)
    while len(line) < plies and not game.finished(position)[0]:
        legal = game.legal(position)
        (q,), (lengths,), _ = prove(game, position, legal, steps, plies - len(line))
        if not (best := best_proven(q, lengths)).any() or (q[best][0] < 0 and not lengths[legal[0]].all()):
            break
        if q[best][0] < 0 and best.sum() > 1:
            best, threats = _blocks(game, position, best, int(lengths[best][0]) - 1, steps)
        line.append(int(np.where(best, threats, -1).argmax()))
        position = game.step(position, line[-1:])
    return line


def _blocks(
    game: Game, position: Positions, defences: np.ndarray, plies: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Mark those of the `defences` [moves] that play a threat first, and then leave the fewest wins.

    Also return how many of them each move [moves] wins against. A threat wins against all but one.
    """
    after = game.step(position.repeat(defences.sum()), defences.nonzero()[0])
    wins = prove(game, after, game.legal(after), steps // len(after), plies).q > 0
    merits, beaten = np.full(game.moves, -np.inf), wins.sum(axis=0)
    merits[defences] = game.moves * (beaten[defences] >= max(1, len(after) - 1)) - wins.sum(axis=1)
    return merits == merits.max(), beaten
