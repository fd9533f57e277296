"""Minimax with alpha-beta pruning, to a fixed depth or to the end of the game.

A position at the depth limit is worth what has been earned so far.
"""

import numpy as np

from plylens.agents.contract import Analysis, Capabilities, SamplingAgent, spread_evenly
from plylens.agents.search.alpha_beta import SO_FAR, Stack, move_value, new_stack
from plylens.envs.chance import Seed
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions, movers_entry
from plylens.errors import PlylensError, check_count

MAX_STEPS = CompiledOrPlain(30_000_000, 300_000)  # for one position
TIE = 1e-5  # values this close are equal


def score_moves(
    roots: np.ndarray, legal: np.ndarray, depth: int, stack: Stack, max_steps: int, values: np.ndarray
) -> bool:
    """Fill `values` [rows, moves], exactly for the best moves. Return False if the steps run out."""
    for row in range(len(roots)):
        stack.steps[0], best = max_steps, -np.inf
        for move in range(legal.shape[1]):
            if legal[row, move]:
                values[row, move] = move_value(stack, roots[row], move, depth, best - 2 * TIE, np.inf, SO_FAR)
                best = max(best, values[row, move])
                if stack.steps[0] < 0:
                    return False
    return True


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
        legal, stack = game.legal(positions), new_stack(game, self.depth, 4 ** min(self.depth, 9))
        if not game.kernel(score_moves)(positions.copy(), legal, self.depth, stack, max_steps, values):
            raise PlylensError(
                f"{game} is too large for {self.name}: one position took over {max_steps:,} steps. "
                "Use minimax with a small depth, or uct."
            )
        best = values.max(axis=1)
        earned = movers_entry(positions, positions["returns"])
        return spread_evenly(values > best[:, None] - TIE, best - earned)
