"""The opponents of Heckel's paper, for any game. They give their exact move probabilities."""

import numpy as np

from plylens.agents.baselines.tactics import (
    Tactic,
    any_move,
    blocking_moves,
    legal_moves,
    sure_moves,
    winning_moves,
)
from plylens.agents.contract import Analysis, SamplingAgent, spread_evenly
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions

TACTICS: dict[str, tuple[Tactic, tuple[Tactic, ...]]] = {
    "blind": (any_move, ()),
    "random": (legal_moves, ()),
    "easy": (legal_moves, ()),
    "medium": (legal_moves, (blocking_moves,)),
    "hard": (legal_moves, (blocking_moves, winning_moves)),
}
"""Each opponent's moves when nothing is at stake, and its tactics, each overruling those before it."""


class ScriptedAgent(SamplingAgent):
    def __init__(self, game: Game, name: str) -> None:
        self.game, self.name = game, name
        self._otherwise, self._tactics = TACTICS[name]
        if self._tactics:
            game.check_lookahead()

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        game, rng = self.game, np.random.default_rng(rng)
        game.check_unfinished(positions)
        moves = self._otherwise(game, positions, rng)
        for tactic in self._tactics:
            found = sure_moves(tactic, game, positions, rng)
            moves = np.where(np.any(found, axis=1, keepdims=True), found, moves)
        return spread_evenly(moves)
