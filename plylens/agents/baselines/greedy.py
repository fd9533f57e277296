"""The opponent that looks one move ahead, and scores the result by the game's heuristic."""

import numpy as np

from plylens.agents.contract import Analysis, SamplingAgent, spread_evenly
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead
from plylens.errors import PlylensError

DETERMINIZATIONS = 4  # of chance and hidden cards
WIN_SCORE = 1e6
MAX_ROWS = 1024


class GreedyAgent(SamplingAgent):
    name = "greedy"

    def __init__(self, game: Game) -> None:
        if game.rules.heuristic is None:
            raise PlylensError(f"{game} has no `heuristic` for greedy to go by. Try hard or uct.")
        game.check_lookahead()
        self.game = game

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        self.game.check_unfinished(positions)
        rng = np.random.default_rng(rng)
        parts = np.split(positions, range(MAX_ROWS, len(positions), MAX_ROWS))
        scores = np.concatenate([self._scores(part, rng) for part in parts])
        return spread_evenly(scores >= scores.max(axis=1, keepdims=True) - 1e-9)

    def _scores(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        game = self.game
        legal = game.legal(positions)
        rows, moves = legal.nonzero()
        scores = np.where(legal, 0, -np.inf)
        movers = positions["player"][rows]
        samples = 1 if game.predictable else DETERMINIZATIONS
        passing = np.isin(moves, [game.notation.move(name) for name in game.rules.passes])
        for _ in range(samples):
            before = game.resample(positions, rng).take(rows)
            after = game.step(before, moves, rng)
            estimates = np.where(passing, game.heuristic(before), game.heuristic(after, movers))
            result = WIN_SCORE * np.sign(lead(after, movers))
            scores[rows, moves] += np.where(after["over"], result, estimates) / samples
        return scores
