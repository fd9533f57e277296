"""The time and memory of one search on one core, with ten times the trees and ten times the simulations.

The evaluator is the default network for Connect Four, untrained. Proofs and the cache are off, so that
every size does the same work a simulation. Memory is the most that NumPy holds.
"""

import json
import time
import tracemalloc

import numpy as np

import plylens
from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.agents.search.driver import Search

GAME = plylens.load_game("connect_four")
TREES, SIMULATIONS = 256, 64


def measure(evaluator, trees, simulations):
    rng = np.random.default_rng(0)
    positions = GAME.wander(GAME.start(trees), rng.integers(8, size=trees), rng)

    def search():
        began = time.perf_counter()
        Search(GAME, evaluator, plylens.Puct(proofs=False), simulations, trees, cache=False).run(
            positions, rng
        )
        return time.perf_counter() - began

    seconds = np.median([search() for _ in range(5)])
    tracemalloc.start()
    search()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return np.array([seconds, peak / 2**20])


if __name__ == "__main__":
    evaluator = RuntimeEvaluator(GAME, plylens.build_network(GAME), random_observations(GAME), threads=1)
    base = measure(evaluator, TREES, SIMULATIONS)
    print(json.dumps({"seconds": round(base[0], 3), "megabytes": round(base[1], 1)}))
    for trees, simulations in ((10 * TREES, SIMULATIONS), (TREES, 10 * SIMULATIONS)):
        slower, larger = (measure(evaluator, trees, simulations) / base).round(1)
        print(json.dumps({"trees": trees, "simulations": simulations, "time": slower, "memory": larger}))
