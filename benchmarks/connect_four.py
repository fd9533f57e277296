"""Error rates on Pascal Pons' exactly scored Connect Four positions.

    python benchmarks/connect_four.py FOLDER [--seconds 600 | --agent AGENT] [--seed N] [--out RUN]

FOLDER holds one .tsv file a set. A line has the moves, then the score of each column, blank if it is full.
An error is a move whose win, draw or loss is worse than the best move's. learning_curve.py plots the output.
"""

import copy
import json
import re
import tempfile
from pathlib import Path

import cyclopts
import numpy as np

import plylens

FIRST_LOOK = 14  # seconds of training. The network is kept again each time that they double.


def read_set(game, path):
    """Return the positions, and the result of each move: 1, 0, -1, or NaN for a full column."""
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    positions = np.concatenate([game.position(line[0]) for line in lines])
    return positions, np.sign([[float(score or "nan") for score in line[1:]] for line in lines])


def error_rate(agent, positions, results):
    errors = results < np.nanmax(results, axis=1, keepdims=True)
    return round(100 * float(errors[np.arange(len(positions)), agent.act(positions, 0)].mean()), 1)


def megabytes(field):
    """On Linux: VmRSS is what this process holds now, and VmHWM the most that it has held."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def train_and_watch(game, out, seconds, seed):
    """Return the final network, and earlier ones with the time and memory used. Scoring them comes later."""
    earlier = []

    def watch(progress):
        if FIRST_LOOK * 2 ** len(earlier) <= progress.seconds < 0.7 * seconds:
            figures = {"seconds": round(progress.seconds), "megabytes": megabytes("VmRSS")}
            earlier.append((copy.deepcopy(progress.network), figures))

    return plylens.train(game, out, seconds=seconds, seed=seed, on_iteration=watch).network, earlier


def main(
    folder: Path,
    *,
    agent: str | None = None,
    seconds: float = 600,
    seed: int = 0,
    out: Path | None = None,
    simulations: int = 600,
    curve: bool = False,
):
    """Train an agent with default settings, or open one, and print one JSON line of percentages a player."""
    game = plylens.load_game("connect_four")
    sets = {path.stem: read_set(game, path) for path in sorted(folder.glob("*.tsv"))}
    if not sets:
        raise SystemExit(f"{folder} has no .tsv files.")

    def score(name, network, figures, simulations=simulations, proofs=True):
        player = plylens.NetworkAgent(game, network, simulations, plylens.Puct(proofs=proofs))
        errors = {key: error_rate(player, *scored) for key, scored in sets.items()}
        print(json.dumps({"agent": name} | figures | errors), flush=True)

    if agent:
        network, earlier, figures = plylens.load_agent(game, agent).network, [], {}
    else:
        with tempfile.TemporaryDirectory() as scratch:
            network, earlier = train_and_watch(game, out or scratch, seconds, seed)
        figures = {"seconds": seconds, "megabytes": megabytes("VmRSS"), "peak": megabytes("VmHWM")}
    score("trained", network, figures)
    score("proofs off", network, {}, proofs=False)
    score("network alone", network, {}, simulations=0)
    score("untrained", plylens.build_network(game, network.architecture, seed), {})
    for snapshot, figures in earlier if curve else ():
        score("on the way", snapshot, figures)


if __name__ == "__main__":
    cyclopts.run(main)
