"""Default training on any game, then a match of 100 simulations against UCT with 1,000.

python benchmarks/against_uct.py GAME [--seconds 600] [--out RUN]
"""

import json
import tempfile
from pathlib import Path

import cyclopts

import plylens


def main(game: str, *, seconds: float = 600, games: int = 200, seed: int = 0, out: Path | None = None):
    loaded = plylens.load_game(game)
    with tempfile.TemporaryDirectory() as scratch:
        network = plylens.train(loaded, out or scratch, seconds=seconds, seed=seed).network
    for simulations in (100, 0):
        agent = plylens.NetworkAgent(loaded, network, simulations)
        result = plylens.match(loaded, agent, "uct:simulations=1000", games=games, seed=seed)
        figures = {
            "score": result.score,
            "interval": result.interval,
            "distinct_games": result.distinct_games,
        }
        print(json.dumps({"game": str(loaded), "simulations": simulations} | figures), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
