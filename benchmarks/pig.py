"""A trained Pig agent against the optimal policy, which value iteration finds.

python benchmarks/pig.py [--seconds 300 | --agent RUN]
"""

import json
import tempfile
from pathlib import Path

import cyclopts
import numba
import numpy as np

import plylens


@numba.njit
def solve(target):
    """Return the mover's chance to win and whether to hold, by [own score, other score, points at stake]."""
    wins, holds = np.ones((target, target, target + 6)), np.zeros((target, target, target), np.bool_)
    # Scores never fall, so positions are solved from the highest total down. Only a pair of swapped scores
    # depends on itself.
    for total in range(2 * target - 2, -1, -1):
        for score in range(max(0, total - target + 1), total // 2 + 1):
            change = 1.0
            while change > 1e-12:
                change = 0.0
                for own, other in ((score, total - score), (total - score, score)):
                    for stake in range(target - own - 1, -1, -1):
                        roll = (1 - wins[other, own, 0] + wins[own, other, stake + 2 : stake + 7].sum()) / 6
                        hold = 1 - wins[other, own + stake, 0] if stake else 0.0
                        change = max(change, abs(max(roll, hold) - wins[own, other, stake]))
                        wins[own, other, stake], holds[own, other, stake] = max(roll, hold), hold > roll
    return wins, holds


class Optimal(plylens.Agent):
    name, deterministic = "value iteration", True

    def __init__(self, game):
        self.game, (self.wins, self.holds) = game, solve(game.options["target"])

    def analyze(self, positions, rng=None):
        rows, mover, scores = np.arange(len(positions)), positions["player"], positions["scores"]
        moves = self.holds[scores[rows, mover], scores[rows, 1 - mover], positions["at_stake"]].astype(int)
        return plylens.Analysis(moves, np.eye(2)[moves])


def main(*, agent: Path | None = None, seconds: float = 300, seed: int = 0, games: int = 20_000):
    """Train an agent with default settings, or open one, and print its score with and without search."""
    game = plylens.load_game("pig")
    with tempfile.TemporaryDirectory() as scratch:
        if agent is None:
            agent = Path(scratch)
            plylens.train(game, agent, seconds=seconds, seed=seed)
        players = [plylens.load_agent(game, agent, simulations=0), plylens.load_agent(game, agent)]
    optimal = Optimal(game)
    for player in players:
        result = plylens.match(game, player, optimal, games=games, seed=seed)
        print(
            json.dumps(
                {"simulations": player.simulations, "score": result.score, "interval": result.interval}
            )
        )


if __name__ == "__main__":
    cyclopts.run(main)
