"""MCTS-Solver, for predictable games: an edge is proven once its value under best play is known.

A solved node only remembers its best edge. Simulations follow that edge to the end of the game, so proofs
hold for any number of players, and with rewards along the way. Of equal values, a gain is better the sooner
it comes, and a loss the later.
"""

import math

import numpy as np

from plylens.envs.chance import Stream
from plylens.envs.compiler.specialise import rules
from plylens.envs.dtypes import Record
from plylens.envs.kernels import NONE, fill_legal, finished
from plylens.envs.rules import State


def is_proven(edge: Record) -> bool:
    return not math.isnan(edge.exact)


def is_lost(edge: Record, win_value: float) -> bool:
    """Whether the move is proven to lose the most there is."""
    return edge.exact <= -win_value


def q_value(edge: Record, unvisited: float) -> float:
    """What the mover earns from this move on: the proven value, or else the mean, or else `unvisited`."""
    return edge.exact if is_proven(edge) else edge.total / edge.visits if edge.visits else unvisited


def is_as_good(edge: Record, other: Record) -> bool:
    """Whether an edge is proven, and worth at least as much as another, as early or as late."""
    if edge.exact != other.exact:
        return edge.exact > other.exact
    return edge.exact * (other.plies - edge.plies) >= 0


def solve(node: Record, edges: np.ndarray, preferred: int, win_value: float) -> None:
    """Solve the node if it has an edge whose value none can beat. `preferred` wins ties."""
    best, complete = preferred, True
    for index, edge in enumerate(edges):
        if not is_proven(edge):
            complete = False
        elif not is_as_good(edges[best], edge):
            best = index
    if complete or edges[best].exact >= win_value:
        node.best = best


def look_ahead(
    edges: np.ndarray, positions: np.ndarray, legal: np.ndarray, rng: Stream, plies: int, win_value: float
) -> tuple[int, int]:
    """Prove the edges that decide the game within one or two plies.

    Return how many are not lost, and the index of one that takes a winning move from the opponent, or else 0.
    `positions[0]` is the node's position, and the other two are working space.
    """
    s, after, playable, threat = positions[0], positions[1], 0, NONE
    for edge in edges:
        positions[1] = s
        rules.play(after, edge.move, rng)
        if after.over:
            edge.exact, edge.plies = gain(s, after), 1
            if edge.exact >= win_value:
                plies = 1  # the node is solved, and only equal wins are still of interest
        elif plies == 2 and not finished(after):
            reply = winning_move(positions, legal, rng, win_value)
            if reply != NONE:
                edge.exact, edge.plies = gain(s, positions[2]), 2
                threat = reply if threat == NONE else threat
        playable += not is_lost(edge, win_value)
    block = 0
    for index, edge in enumerate(edges):
        block = index if edge.move == threat else block
    return playable, block


def winning_move(positions: np.ndarray, legal: np.ndarray, rng: Stream, win_value: float) -> int:
    """Return a move from `positions[1]` that wins the most there is, or NONE. It leads to `positions[2]`."""
    fill_legal(positions[1], legal)
    for move in range(len(legal)):
        if legal[move]:
            positions[2] = positions[1]
            rules.play(positions[2], move, rng)
            if positions[2].over and gain(positions[1], positions[2]) >= win_value:
                return move
    return NONE


def gain(before: State, after: State) -> float:
    return after.returns[before.player] - before.returns[before.player]
