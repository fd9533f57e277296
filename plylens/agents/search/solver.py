"""MCTS-Solver, for predictable games: an edge is proven once its value under best play is known.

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


def is_lost(edge: Record, win_value: float) -> bool:
    """Whether the move is proven to lose the most there is."""
    return edge.exact <= -win_value


def q_value(edge: Record, unvisited: float) -> float:
    """What the mover earns from this move on: the proven value, or else the mean, or else `unvisited`."""
    return edge.exact if is_proven(edge) else edge.total / edge.visits if edge.visits else unvisited


def solve(node: Record, edges: np.ndarray, preferred: int, win_value: float) -> None:
    """Solve the node if it has an edge that none can beat. `preferred` wins ties."""
    best, complete = preferred, True
    for index, edge in enumerate(edges):
        if not is_proven(edge):
            complete = False
        elif not edge.exact <= edges[best].exact:
            best = index
    if complete or edges[best].exact >= win_value:
        node.best = best


def look_ahead(
    edges: np.ndarray, positions: np.ndarray, legal: np.ndarray, rng: Stream, plies: int, win_value: float
) -> int:
    """Prove the edges that decide the game within one or two plies, and return how many are not lost.

    `positions[0]` is the node's position, and the other two are working space.
    """
    s, after, playable = positions[0], positions[1], 0
    for edge in edges:
        positions[1] = s
        rules.play(after, edge.move, rng)
        if after.over:
            edge.exact = gain(s, after)
            if edge.exact >= win_value:
                plies = 1  # the node is solved, and only equal wins are still of interest
        elif plies == 2 and not finished(after) and can_win(positions, legal, rng, win_value):
            edge.exact = gain(s, positions[2])
        playable += not is_lost(edge, win_value)
    return playable


def can_win(positions: np.ndarray, legal: np.ndarray, rng: Stream, win_value: float) -> bool:
    """Whether a move from `positions[1]` wins the most there is. If so, `positions[2]` is where it leads."""
    fill_legal(positions[1], legal)
    for move in range(len(legal)):
        if legal[move]:
            positions[2] = positions[1]
            rules.play(positions[2], move, rng)
            if positions[2].over and gain(positions[1], positions[2]) >= win_value:
                return True
    return False


def gain(before: State, after: State) -> float:
    return after.returns[before.player] - before.returns[before.player]
