"""Batched steps a second on one core, each with its masks and observations: plylens beside Pgx, in one run.

Both sides replay the same recorded random games, for as long as all of them last. Compiling is not timed.
Each side gets its best batch size, and each figure is a median over turns taken alternately.
"""

import json
import os
import statistics
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before any library counts the cores
os.environ["JAX_PLATFORMS"] = "cpu"

import cyclopts
import jax
import numpy as np
import pgx

import plylens
from plylens.envs.chance import sample

PLIES = {"connect_four": 20, "othello": 50}
BATCH_SIZES = 256, 1024, 4096


def record_games(game, plies, count):
    """Return moves [plies, count] of random games that are still going after `plies`."""
    rng, positions = np.random.default_rng(0), game.start(4 * count)
    history = np.zeros((0, len(positions)), np.int64)
    for _ in range(plies):
        moves = sample(game.legal(positions), rng)
        positions, history = game.step(positions, moves), np.vstack([history, moves])
        positions, history = positions[~positions["over"]], history[:, ~positions["over"]]
    return np.ascontiguousarray(history[:, :count])


def ours(game, history):
    start = game.start(history.shape[1])

    def replay():
        positions = start
        for moves in history:
            positions = game.step(positions, moves)
            game.legal(positions), game.observe(positions)

    return replay


def peer(name, history):
    env, history = pgx.make(name), [jax.numpy.asarray(moves) for moves in history]
    step, start = (
        jax.jit(jax.vmap(env.step)),
        jax.vmap(env.init)(jax.random.split(jax.random.key(0), len(history[0]))),
    )

    def replay():
        states = start
        for moves in history:
            states = step(states, moves)
        jax.block_until_ready(states)

    return replay


def rate(replay, steps):
    began = time.perf_counter()
    replay()
    return steps / (time.perf_counter() - began)


def main(*, turns: int = 7):
    """Print one JSON line a game."""
    for name, plies in PLIES.items():
        game, medians = plylens.load_game(name), []
        for size in BATCH_SIZES:
            history = record_games(game, plies, size)
            sides = ours(game, history), peer(name, history)
            rates = [[rate(replay, history.size) for replay in sides] for _ in range(1 + turns)][1:]
            medians.append([statistics.median(side) for side in zip(*rates, strict=True)])
        own, other = np.max(medians, axis=0)
        print(
            json.dumps(
                {"game": name, "ours": round(own), "peer": round(other), "ratio": round(own / other, 2)}
            )
        )


if __name__ == "__main__":
    cyclopts.run(main)
