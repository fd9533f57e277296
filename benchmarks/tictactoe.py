"""Default training on tic-tac-toe: its time, and how the network alone then plays in every position.

python benchmarks/tictactoe.py [further flags of `plylens train`]
"""

import json
import subprocess
import sys
import tempfile
import time

import numpy as np

import plylens

GAME = plylens.load_game("tictactoe")


def replies(positions):
    rows, moves = GAME.legal(positions).nonzero()
    return GAME.step(positions[rows], moves)


def optimal_share(agent):
    layers = [GAME.start()]
    while len(layers[-1]):
        layer = np.unique(replies(layers[-1]))
        layers.append(layer[~layer["over"]])
    positions = np.concatenate(layers)
    best = plylens.load_agent(GAME, "optimal").analyze(positions).policy > 0
    return best[np.arange(len(positions)), agent.act(positions)].mean()


def lines_lost(agent, seat):
    positions, lost = GAME.start(), 0
    while len(positions):
        positions = (
            GAME.step(positions, agent.act(positions))
            if positions["player"][0] == seat
            else replies(positions)
        )
        lost += int((positions["returns"][:, seat] < 0).sum())
        positions = positions[~positions["over"]]
    return lost


def timed_training(folder, *flags):
    began = time.perf_counter()
    command = [sys.executable, "-m", "plylens", "train", "tictactoe", "--out", folder, *flags, *sys.argv[1:]]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        timed_training(f"{scratch}/compile", "--iterations", "2")
        for seed in range(5):
            seconds = timed_training(f"{scratch}/{seed}", "--seed", str(seed))
            agent = plylens.load_agent(GAME, f"{scratch}/{seed}", simulations=0)
            strength = {
                "optimal": round(optimal_share(agent), 4),
                "lines_lost": lines_lost(agent, 0) + lines_lost(agent, 1),
            }
            print(json.dumps({"seed": seed, "seconds": round(seconds, 1)} | strength), flush=True)
