"""Training beside busy processes, and how closely runs keep to `seconds` and to their memory."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cyclopts
import numpy as np

import plylens

HEX = f"{Path(__file__).parents[1] / 'examples' / 'hex.py'}:size=19"


def wide():
    """A tug of war of ten plies, with 5,000 moves."""

    def legal(s, mask):
        mask[:] = True

    def step(s, move):
        s.rope += move if s.player == 0 else -move
        if s.ply == 9:
            plylens.win(s, int(s.rope <= 0))
        plylens.next_player(s)

    def observe(s, player, out):
        out[0], out[1], out[2] = s.rope / 10, s.ply, player

    parts = {"legal": legal, "step": step, "observe": observe}
    return plylens.Rules(state={"rope": np.int32}, moves=5000, observation=(3,), **parts)


def _train(game, settings):
    train = plylens.train  # imports torch
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        train(game, folder, **settings)
        return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(game, turns, **settings):
    """The medians of `train`'s seconds and peak gigabytes, each turn in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = [pool.submit(_train, game, settings).result() for _ in range(turns)]
    return [round(statistics.median(column), 2) for column in zip(*results, strict=True)]


def main(*, turns: int = 3, seconds: float = 5):
    for algo, iterations in (("ppo", 40), ("alphazero", 8)):
        alone, _ = measure("connect_four", turns, algo=algo, iterations=iterations)
        rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
        try:
            busy, _ = measure("connect_four", turns, algo=algo, iterations=iterations)
        finally:
            for rival in rivals:
                rival.kill()
        print(json.dumps({"algo": algo, "alone": alone, "busy": busy, "ratio": round(busy / alone, 2)}))
    for name, game in (("connect_four", "connect_four"), ("hex 19x19", HEX), ("5,000 moves", wide)):
        for algo in ("alphazero", "ppo"):
            took, gigabytes = measure(game, turns, algo=algo, seconds=seconds)
            print(json.dumps({"game": name, "algo": algo, "seconds": took, "gigabytes": gigabytes}))


if __name__ == "__main__":
    cyclopts.run(main)
