"""The opponent that looks one move ahead, and judges by the game's own rule of thumb."""

import numpy as np

from plylens.agents.contract import Analysis, SamplingAgent, spread_evenly
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions, lead
from plylens.errors import PlylensError

GUESSES = 4  # at chance and hidden cards
DECISIVE = 1e6  # what a win is worth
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
        worths = np.concatenate([self._worths(part, rng) for part in parts])
        return spread_evenly(worths >= worths.max(axis=1, keepdims=True) - 1e-9)

    def _worths(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        game = self.game
        legal = game.legal(positions)
        rows, moves = legal.nonzero()
        worths = np.where(legal, 0, -np.inf)
        movers = positions["player"][rows]
        guesses = 1 if game.predictable else GUESSES
        passing = np.isin(moves, [game.notation.move(name) for name in game.rules.passes])
        for _ in range(guesses):
            before = game.resample(positions, rng).take(rows)
            after = game.step(before, moves, rng)
            guessed = np.where(passing, game.heuristic(before), game.heuristic(after, movers))
            result = DECISIVE * np.sign(lead(after, movers))
            worths[rows, moves] += np.where(after["over"], result, guessed) / guesses
        return worths
