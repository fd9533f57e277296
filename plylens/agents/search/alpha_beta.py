"""Depth-limited alpha-beta search, with a transposition table and killer moves.

It is paranoid: every other player is taken to minimise the mover's return. In a two-player zero-sum game that
is perfect play.
"""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.hashing import hash_words, new_salts
from plylens.envs.chance import STREAM
from plylens.envs.compiler.specialise import rules
from plylens.envs.dtypes import Record, record
from plylens.envs.game import Game
from plylens.envs.kernels import NONE, count_legal, fill_legal, finished
from plylens.envs.rules import State

WORST, SO_FAR, BEST = -1, 0, 1
"""What an unfinished game is worth at the depth limit. The first and last make a value a bound."""

FRAME = record(
    key=np.int64,
    move=np.int64,
    killer=np.int64,  # the last move to cause a cut-off at this ply, from which the next frame's moves begin
    tried=np.int64,  # how many moves from the killer on have been passed
    alpha=np.float64,
    beta=np.float64,
    best=np.float64,
)
ENTRY = record(key=np.int64, low=np.float64, high=np.float64)


class Stack(NamedTuple):
    """The line under study, one row a ply. Numba cannot cache recursive functions."""

    positions: np.ndarray
    words: np.ndarray  # [plies, words]: the same memory, for hashing
    frames: np.ndarray  # [plies] of FRAME
    legal: np.ndarray  # [plies, moves]
    salts: np.ndarray
    table: np.ndarray  # of ENTRY: the transposition table, with bounds on the values of positions met before
    rngs: np.ndarray
    steps: np.ndarray  # [1]: how many more moves may be played. Below zero, the last value means nothing.


def new_stack(game: Game, depth: int, entries: int) -> Stack:
    positions, table = np.zeros(depth + 1, game.dtype), np.zeros(entries, ENTRY)
    words = np.zeros((depth + 1, 0), np.uint32) if game.foreign else positions[:, None].view(np.uint32)
    table["key"] = NONE
    frames, legal = np.zeros(depth + 1, FRAME), np.zeros((depth + 1, game.moves), np.bool_)
    salts = new_salts(words.shape[1])
    return Stack(positions, words, frames, legal, salts, table, np.zeros(1, STREAM), np.zeros(1, np.int64))


def move_value(
    stack: Stack, root: State, move: int, depth: int, alpha: float, beta: float, unfinished: int
) -> float:
    """Return the mover's return after `move` and `depth` plies in all. Outside the window it is a bound."""
    me, level = int(root.player), 0
    horizon = min(int(root.ply) + depth, rules.max_moves)
    salt = me + 256 * (unfinished + 1 + 4 * horizon)  # values depend on all three
    stack.positions[0] = root
    while stack.steps[0] >= 0:
        if move == NONE:
            value = leave(stack.frames[level], stack.table)
            level -= 1
        else:
            stack.positions[level + 1] = stack.positions[level]
            child = stack.positions[level + 1]
            rules.play(child, move, stack.rngs[0])
            stack.steps[0] -= 1
            if not finished(child) and level + 1 < depth:
                level += 1
                enter(stack, level, me, alpha, beta, salt)
                move = next_move(stack.frames[level], stack.legal[level])
                continue
            value = child.returns[me] if child.over or unfinished == SO_FAR else unfinished * np.inf
        if level == 0:
            return value
        frame = stack.frames[level]
        if stack.positions[level].player == me:
            frame.best = max(frame.best, value)
            alpha, beta = max(frame.alpha, frame.best), frame.beta
        else:
            frame.best = min(frame.best, value)
            alpha, beta = frame.alpha, min(frame.beta, frame.best)
        if alpha < beta:
            move = next_move(frame, stack.legal[level])
        else:
            frame.killer, move = frame.move, NONE
    return np.nan


def enter(stack: Stack, level: int, me: int, alpha: float, beta: float, salt: int) -> None:
    """Open a frame. If the table already decides it, leave it no moves to try."""
    s, frame = stack.positions[level], stack.frames[level]
    fill_legal(s, stack.legal[level])
    count_legal(stack.legal[level])
    frame.alpha, frame.beta = alpha, beta
    frame.tried, frame.best = 0, -np.inf if s.player == me else np.inf
    frame.key = hash_words(stack.words[level], stack.salts) ^ salt if stack.words.shape[1] else NONE
    entry = stack.table[frame.key % len(stack.table)]
    if frame.key != NONE and entry.key == frame.key:
        if entry.low >= beta or entry.low == entry.high:
            frame.tried, frame.best = stack.legal.shape[1], entry.low
        elif entry.high <= alpha:
            frame.tried, frame.best = stack.legal.shape[1], entry.high


def leave(frame: Record, table: np.ndarray) -> float:
    """Record what a finished frame has shown. A value outside its window is only a bound."""
    entry = table[frame.key % len(table)]
    entry.key = frame.key
    entry.low = frame.best if frame.best > frame.alpha else -np.inf
    entry.high = frame.best if frame.best < frame.beta else np.inf
    return frame.best


def next_move(frame: Record, legal: np.ndarray) -> int:
    while frame.tried < len(legal):
        move = frame.killer + frame.tried
        frame.move = move if move < len(legal) else move - len(legal)
        frame.tried += 1
        if legal[frame.move]:
            return frame.move
    return NONE
