"""Finding hidden information that a game's `resample` does not cover, and that search would peek at."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from plylens.envs.chance import sample, streams
from plylens.envs.positions import Positions
from plylens.errors import PlylensError

if TYPE_CHECKING:
    from plylens.envs.game import Game

GAMES = {True: 512, False: 48}  # with and without compiled rules
PLIES = 12  # later positions seldom look alike
FOLLOW_UP_PLIES = 40
GRAFTS, MAX_ENTRIES = 32, 64  # deals, and entries of each field, that `unseen_deal` tries


def find_secret(
    game: "Game", seed: int = 0, *, shown_to_another: bool = False
) -> tuple[list[int], list[int]] | None:
    """Look for two positions that the mover cannot tell apart, yet that play differently after resampling.

    Return the moves that led to each, in the earliest such pair. With `shown_to_another`, a pair counts only
    if some other player can tell it apart.
    """
    rng = np.random.default_rng(seed)
    positions = game.start(GAMES[game.compiled], rng)
    history = np.zeros((len(positions), 0), np.int64)
    for _ in range(PLIES):
        live = game.legal(positions).any(axis=1)
        positions, history = positions[live], history[live]
        if len(positions) == 0:
            break
        firsts: dict[bytes, int] = {}
        twins = np.array(
            [firsts.setdefault(bytes(view), row) for row, view in enumerate(_view(game, positions))]
        )
        rows = np.flatnonzero(positions != positions[twins])
        if shown_to_another:
            these, those = (_all_views(game, positions[each]) for each in (rows, twins[rows]))
            rows = rows[(these != those).any(axis=1)]
        if (differ := rows[_diverge(game, positions[rows], positions[twins[rows]], rng)]).size:
            return history[differ[0]].tolist(), history[twins[differ[0]]].tolist()
        moves = sample(game.legal(positions), rng)
        positions, history = game.step(positions, moves, rng), np.column_stack([history, moves])
    return None


def unseen_deal(game: "Game") -> str | None:
    """Name a field that `start` fills by chance, with an entry that the first mover's view never depends on.

    This finds the large decks that `find_secret` cannot, where no two deals look alike.
    """
    if game.deterministic:
        return None
    deals = game.start(GRAFTS, 0)
    seen = _view(game, deals)
    for name in game.rules.state:
        entries = deals[name].reshape(GRAFTS, -1)
        for index in np.flatnonzero((entries != entries[0]).any(axis=0))[::-1][:MAX_ENTRIES]:
            changed, grafted = entries.copy(), deals.copy()
            changed[:, index] = np.roll(entries[:, index], 1)
            grafted[name] = changed.reshape(deals[name].shape)
            with suppress(PlylensError, LookupError):  # rules that trip over the entry have read it
                if np.array_equal(_view(game, grafted), seen):
                    return name
    return None


def _all_views(game: "Game", positions: Positions) -> np.ndarray:
    size = math.prod(game.rules.observation)
    return np.hstack([game.observe(positions, seat).reshape(-1, size) for seat in range(game.players)])


def _view(game: "Game", positions: Positions) -> np.ndarray:
    observations = game.observe(positions).reshape(len(positions), -1)
    return np.column_stack([observations, game.legal(positions), positions["player"]])


def _diverge(game: "Game", these: Positions, those: Positions, rng: np.random.Generator) -> np.ndarray:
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
