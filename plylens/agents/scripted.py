"""The opponents of Heckel's paper, for any game. They give their exact move probabilities."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from plylens.agents.contract import Analysis, SamplingAgent, spread_evenly
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead

Tactic: TypeAlias = Callable[[Game, Positions, np.random.Generator], np.ndarray]
"""Marks the moves [rows, moves] that serve some purpose."""

GUESSES = 16  # under chance or hidden information, a tactic must hold in this many guesses at the truth
MAX_TRIES = 2**21  # moves that are tried out at once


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


STYLES: dict[str, tuple[Tactic, tuple[Tactic, ...]]] = {
    "blind": (any_move, ()),
    "easy": (legal_moves, ()),
    "medium": (legal_moves, (blocking_moves,)),
    "hard": (legal_moves, (blocking_moves, winning_moves)),
}
"""Each opponent's moves when nothing is at stake, and its tactics, each overruling those before it."""


class ScriptedAgent(SamplingAgent):
    def __init__(self, game: Game, name: str) -> None:
        self.game, self.name = game, name
        self._otherwise, self._tactics = STYLES[name]
        if self._tactics:
            game.check_lookahead()

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        game, rng = self.game, np.random.default_rng(rng)
        game.check_unfinished(positions)
        rows = max(1, MAX_TRIES // game.moves ** (1 if game.rules.hand_over or not self._tactics else 2))
        parts = np.split(positions, range(rows, len(positions), rows))
        return spread_evenly(np.concatenate([self._choices(part, rng) for part in parts]))

    def _choices(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        game, moves = self.game, self._otherwise(self.game, positions, rng)
        for tactic in self._tactics:
            found = np.ones_like(moves)
            for _ in range(1 if game.predictable else GUESSES):
                found &= tactic(game, game.resample(positions, rng), rng)
            moves = np.where(found.any(axis=1, keepdims=True), found, moves)
        return moves
