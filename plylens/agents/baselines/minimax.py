"""Minimax with alpha-beta pruning, to a fixed depth or to the end of the game.

The search is paranoid: every other player is taken to minimise the mover's return. In a two-player
zero-sum game that is perfect play. A position at the depth limit is worth what has been earned so far.
"""

from typing import NamedTuple

import numpy as np

from plylens.agents.contract import Analysis, Capabilities, SamplingAgent, spread_evenly
from plylens.agents.search.hashing import hash_words, new_salts
from plylens.envs.chance import STREAM, Seed
from plylens.envs.compiler.specialise import rules
from plylens.envs.dtypes import Record, record
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.kernels import NONE, count_legal, fill_legal, finished
from plylens.envs.positions import Positions, movers_entry
from plylens.errors import PlylensError, check_count

MAX_STEPS = CompiledOrPlain(30_000_000, 300_000)  # for one position
TABLE_SIZE = 2**18
TIE = 1e-5  # values this close are equal

FRAME = record(key=np.int64, move=np.int64, alpha=np.float64, beta=np.float64, best=np.float64)
ENTRY = record(key=np.int64, low=np.float64, high=np.float64)


class Stack(NamedTuple):
    """The line under study, one row a ply. Numba cannot cache recursive functions."""

    positions: np.ndarray
    words: np.ndarray  # [plies, bytes]: the same memory, for hashing
    frames: np.ndarray  # [plies] of FRAME
    legal: np.ndarray  # [plies, moves]
    salts: np.ndarray
    table: np.ndarray  # of ENTRY: the transposition table, with bounds on the values of positions met before
    rngs: np.ndarray


def score_moves(roots: np.ndarray, depth: int, stack: Stack, max_steps: int, values: np.ndarray) -> bool:
    """Fill `values` [rows, moves], exactly for the best moves. Return False if the steps run out."""
    for row in range(len(roots)):
        stack.positions[0] = roots[row]
        me, steps, level = int(roots[row].player), 0, 0
        horizon = min(int(roots[row].ply) + depth, rules.max_moves)
        salt = me + 256 * horizon  # values depend on both
        enter(stack, 0, me, -np.inf, np.inf, salt)
        stack.frames[0].move, stack.frames[0].best = NONE, -np.inf  # the root needs every move's value
        while level >= 0:
            s, frame = stack.positions[level], stack.frames[level]
            alpha, beta = window(frame, s.player == me)
            frame.move = next_legal(stack.legal[level], frame.move) if alpha < beta else NONE
            if frame.move == NONE:
                value = leave(frame, stack.table)
                level -= 1
            else:
                stack.positions[level + 1] = stack.positions[level]
                child = stack.positions[level + 1]
                rules.play(child, frame.move, stack.rngs[0])
                steps += 1
                if steps > max_steps:
                    return False
                if not finished(child) and level + 1 < depth:
                    level += 1
                    enter(stack, level, me, alpha - (2 * TIE if level == 1 else 0), beta, salt)
                    continue
                value = child.returns[me]
            if level >= 0:
                frame, mine = stack.frames[level], stack.positions[level].player == me
                frame.best = max(frame.best, value) if mine else min(frame.best, value)
            if level == 0:
                values[row, frame.move] = value
    return True


def enter(stack: Stack, level: int, me: int, alpha: float, beta: float, salt: int) -> None:
    """Open a frame. If the table already decides it, leave it no moves to try."""
    s, frame = stack.positions[level], stack.frames[level]
    fill_legal(s, stack.legal[level])
    count_legal(stack.legal[level])
    frame.alpha, frame.beta = alpha, beta
    frame.move, frame.best = NONE, -np.inf if s.player == me else np.inf
    frame.key = hash_words(stack.words[level], stack.salts) ^ salt if stack.words.shape[1] else NONE
    entry = stack.table[frame.key % len(stack.table)]
    if frame.key != NONE and entry.key == frame.key:
        if entry.low >= beta or entry.low == entry.high:
            frame.move, frame.best = stack.legal.shape[1], entry.low
        elif entry.high <= alpha:
            frame.move, frame.best = stack.legal.shape[1], entry.high


def leave(frame: Record, table: np.ndarray) -> float:
    """Record what a finished frame has shown. A value outside its window is only a bound."""
    entry = table[frame.key % len(table)]
    entry.key = frame.key
    entry.low = frame.best if frame.best > frame.alpha else -np.inf
    entry.high = frame.best if frame.best < frame.beta else np.inf
    return frame.best


def window(frame: Record, maximising: bool) -> tuple[float, float]:
    if maximising:
        return max(frame.alpha, frame.best), frame.beta
    return frame.alpha, min(frame.beta, frame.best)


def next_legal(legal: np.ndarray, after: int) -> int:
    for move in range(after + 1, len(legal)):
        if legal[move]:
            return move
    return NONE


class MinimaxAgent(SamplingAgent):
    """Spreads its probability evenly over the best moves. With no `depth`, it plays optimally."""

    capabilities = Capabilities(search=True, values=True, repeatable=True)

    def __init__(self, game: Game, depth: int | None = None) -> None:
        self.game, self.name = game, "optimal" if depth is None else f"minimax:depth={depth}"
        if depth is not None:
            check_count("depth", depth, 1, 1000)
        game.check_lookahead()
        if not game.predictable:
            raise PlylensError(
                f"{self.name} cannot play {game}: it has chance or hidden information. Use uct."
            )
        self.depth = min(depth or game.rules.max_moves, game.rules.max_moves)

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        game, max_steps = self.game, MAX_STEPS.of(self.game)
        game.check_unfinished(positions)
        values = np.full((len(positions), game.moves), -np.inf)
        if not game.kernel(score_moves)(positions.copy(), self.depth, self._stack(), max_steps, values):
            raise PlylensError(
                f"{game} is too large for {self.name}: one position took over {max_steps:,} steps. "
                "Use minimax with a small depth, or uct."
            )
        best = values.max(axis=1)
        earned = movers_entry(positions, positions["returns"])
        return spread_evenly(values > best[:, None] - TIE, best - earned)

    def _stack(self) -> Stack:
        game, plies = self.game, self.depth + 1
        positions = np.zeros(plies, game.dtype)
        words = np.zeros((plies, 0), np.uint8) if game.foreign else positions[:, None].view(np.uint8)
        table = np.zeros(min(TABLE_SIZE, 4 ** min(self.depth, 16)), ENTRY)
        table["key"] = NONE
        legal = np.zeros((plies, game.moves), np.bool_)
        salts = new_salts(words.shape[1])
        return Stack(positions, words, np.zeros(plies, FRAME), legal, salts, table, np.zeros(1, STREAM))
