"""Finding hidden information that a game's `resample` does not cover, and that search would peek at."""

from typing import TYPE_CHECKING

import numpy as np

from plylens.envs.chance import sample, streams

if TYPE_CHECKING:
    from plylens.envs.game import Game, Positions

GAMES = {True: 512, False: 48}  # with and without compiled rules
PLIES = 12  # later positions seldom look alike
FOLLOW_UP_PLIES = 40


def find_secret(game: "Game", seed: int = 0) -> tuple[list[int], list[int]] | None:
    """Look for two positions that the mover cannot tell apart, yet that play differently after resampling.

    Return the moves that led to each, in the earliest such pair.
    """
    rng = np.random.default_rng(seed)
    positions = game.start(GAMES[game.compiled], rng)
    history = np.zeros((len(positions), 0), np.int64)
    for _ in range(PLIES):
        live = ~game.finished(positions)
        positions, history = positions[live], history[live]
        if len(positions) == 0:
            break
        _, firsts, groups = np.unique(_view(game, positions), axis=0, return_index=True, return_inverse=True)
        twins = firsts[groups.ravel()]
        rows = np.flatnonzero(positions != positions[twins])
        if (differ := rows[_diverge(game, positions[rows], positions[twins[rows]], rng)]).size:
            return history[differ[0]].tolist(), history[twins[differ[0]]].tolist()
        moves = sample(game.legal(positions), rng)
        positions, history = game.step(positions, moves, rng), np.column_stack([history, moves])
    return None


def _view(game: "Game", positions: "Positions") -> np.ndarray:
    observations = game.observe(positions).reshape(len(positions), -1)
    return np.column_stack([observations, game.legal(positions), positions["player"]])


def _diverge(game: "Game", these: "Positions", those: "Positions", rng: np.random.Generator) -> np.ndarray:
    """[rows]: whether two positions differ in what they pay or allow, under the same moves and dice."""
    diverged, rows, dice = np.zeros(len(these), np.bool_), np.arange(len(these)), streams(rng, len(these))
    these, those = game.resample(these, dice.copy()), game.resample(those, dice)
    gap = these["returns"] - those["returns"]
    for _ in range(FOLLOW_UP_PLIES):
        legal = game.legal(these)
        diverged[rows] = (legal != game.legal(those)).any(axis=1) | (these["player"] != those["player"])
        diverged[rows] |= ~np.isclose(these["returns"] - those["returns"], gap, atol=1e-4).all(axis=1)
        live = legal.any(axis=1) & ~diverged[rows]
        if not live.any():
            break
        rows, gap, moves, dice = rows[live], gap[live], sample(legal[live], rng), streams(rng, live.sum())
        these, those = game.step(these[live], moves, dice.copy()), game.step(those[live], moves, dice)
    return diverged
