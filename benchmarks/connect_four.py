"""Error rates on Pascal Pons' exactly scored Connect Four positions, beside depth-5 minimax.

    python benchmarks/connect_four.py FOLDER [--seconds 300 | --agent RUN]

FOLDER holds one .tsv file a set. A line has the moves, then the score of each column, blank if it is full.
An error is a move whose win, draw or loss is worse than the best move's.
"""

import json
import tempfile
from pathlib import Path

import cyclopts
import numpy as np

import plylens


def read_set(game, path):
    """Return the positions, and the result of each move: 1, 0, -1, or NaN for a full column."""
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    positions = np.concatenate([game.position(line[0]) for line in lines])
    return positions, np.sign([[float(score or "nan") for score in line[1:]] for line in lines])


def error_rate(agent, positions, results):
    """An agent that spreads its choice over several moves is charged its expected error."""
    analysis = agent.analyze(positions, 0)
    errors = results < np.nanmax(results, axis=1, keepdims=True)
    choice = np.eye(7)[analysis.move] if agent.deterministic else analysis.policy
    return round(100 * float((choice * errors).sum(axis=1).mean()), 1)


def main(
    folder: Path, *, agent: Path | None = None, seconds: float = 300, seed: int = 0, simulations: int = 600
):
    """Train an agent with default settings, or open one, and print one JSON line of percentages a player."""
    game = plylens.load_game("connect_four")
    sets = {path.stem: read_set(game, path) for path in sorted(folder.glob("*.tsv"))}
    if not sets:
        raise SystemExit(f"{folder} has no .tsv files.")
    with tempfile.TemporaryDirectory() as scratch:
        if agent is None:
            agent = Path(scratch)
            plylens.train(game, agent, seconds=seconds, seed=seed)
        players = {
            "trained": plylens.load_agent(game, agent, simulations=simulations),
            "network alone": plylens.load_agent(game, agent, simulations=0),
            "untrained": plylens.NetworkAgent(game, plylens.build_network(game), simulations),
            "minimax:depth=5": plylens.load_agent(game, "minimax:depth=5"),
        }
    for name, player in players.items():
        print(
            json.dumps({"agent": name} | {key: error_rate(player, *scored) for key, scored in sets.items()})
        )


if __name__ == "__main__":
    cyclopts.run(main)
