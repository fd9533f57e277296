"""Certain results in predictable games: an edge is proven once its outcome under best play is known.

A solved node only remembers its best edge. Simulations follow that edge to the end of the game, so proofs
hold for any number of players, and with rewards along the way.
"""

import math

import numpy as np

from plylens.envs.chance import Stream
from plylens.envs.compiler.specialise import rules
from plylens.envs.dtypes import Record
from plylens.envs.kernels import fill_legal, finished
from plylens.envs.rules import State


def is_proven(edge: Record) -> bool:
    return not math.isnan(edge.exact)


def is_lost(edge: Record, jackpot: float) -> bool:
    return edge.exact <= -jackpot


def settle(node: Record, edges: np.ndarray, favourite: int, jackpot: float) -> None:
    """Solve the node if it has an edge that none can beat. `favourite` wins ties."""
    best, complete = favourite, True
    for index, edge in enumerate(edges):
        if not is_proven(edge):
            complete = False
        elif not edge.exact <= edges[best].exact:
            best = index
    if complete or edges[best].exact >= jackpot:
        node.best = best


def probe(
    edges: np.ndarray, trials: np.ndarray, legal: np.ndarray, rng: Stream, plies: int, jackpot: float
) -> int:
    """Prove the edges that decide the game within one or two plies, and return how many are not lost.

    `trials[0]` is the node's position, and the other two are working space.
    """
    s, after, playable = trials[0], trials[1], 0
    for edge in edges:
        trials[1] = s
        rules.play(after, edge.move, rng)
        if after.over:
            edge.exact = gain(s, after)
            if edge.exact >= jackpot:
                plies = 1  # the node is solved, and only equal wins are still of interest
        elif plies == 2 and not finished(after) and can_win(trials, legal, rng, jackpot):
            edge.exact = gain(s, trials[2])
        playable += not is_lost(edge, jackpot)
    return playable


def can_win(trials: np.ndarray, legal: np.ndarray, rng: Stream, jackpot: float) -> bool:
    """Whether a move from `trials[1]` wins the most there is. If so, `trials[2]` is where it leads."""
    fill_legal(trials[1], legal)
    for move in range(len(legal)):
        if legal[move]:
            trials[2] = trials[1]
            rules.play(trials[2], move, rng)
            if trials[2].over and gain(trials[1], trials[2]) >= jackpot:
                return True
    return False


def gain(before: State, after: State) -> float:
    return after.returns[before.player] - before.returns[before.player]
