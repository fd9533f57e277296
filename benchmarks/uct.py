"""Simulations a second of UCT with random rollouts on one core: plylens beside OpenSpiel's C++ MCTS.

Both search the same positions at mixed stages, one position a call, with one rollout a leaf and no solver.
The sides take turns, and each figure is a median over the turns.
"""

import json
import os
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import cyclopts
import numpy as np
import pyspiel

import plylens

POSITIONS = {"connect_four": 40, "othello": 8}
OPENING_PLIES = 20


def openings(game, peer, count, rng):
    """Play the same random moves on both sides. Their move numbers agree in these games."""
    for plies in rng.integers(OPENING_PLIES, size=count):
        position, state = game.start(), peer.new_initial_state()
        for _ in range(plies):
            move = int(rng.choice(state.legal_actions()))
            if state.child(move).is_terminal():
                break
            position, state = game.step(position, [move]), state.child(move)
        yield position, state


def seconds(search, positions):
    began = time.perf_counter()
    for position in positions:
        search(position)
    return time.perf_counter() - began


def main(*, simulations: int = 1000, turns: int = 3):
    for name, count in POSITIONS.items():
        game, peer, rng = plylens.load_game(name), pyspiel.load_game(name), np.random.default_rng(0)
        positions, states = zip(*openings(game, peer, count, rng), strict=True)
        agent = plylens.load_agent(game, "uct", simulations=simulations)
        rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
        bot = pyspiel.MCTSBot(peer, rollouts, 1.4, simulations, 1000, False, 0, False)
        agent.act(positions[0])
        times = [(seconds(agent.act, positions), seconds(bot.step, states)) for _ in range(turns)]
        ours, theirs = len(positions) * simulations / np.median(times, axis=0)
        figures = {"ours": round(ours), "peer": round(theirs), "ratio": round(ours / theirs, 1)}
        print(json.dumps({"game": name} | figures))


if __name__ == "__main__":
    cyclopts.run(main)
